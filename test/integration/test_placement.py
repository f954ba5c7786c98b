"""Tables on the workers' own disks, and shared tables whose workers do not see the same files."""

import os
import shutil
import threading
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from support import json_lines, parquet
from support.lake import Lake
from support.members import freeze, reruns, while_waiting
from support.metrics import scan_metrics
from support.nodes import DISK, Nodes
from support.parquet import Column, types
from support.sandbox import wait_until

DISAGREEMENT = "55000"
_names = (f"t{number}" for number in count())

SETTINGS = [
    "drill.slice_target = 100000", "drill.slice_target = 1", "drill.max_width = 1", "drill.max_width = 2",
    "drill.slice_target = 1; SET drill.max_width_per_node = 2; SET drill.max_width = 5",
    "drill.slice_target = 1; SET drill.broadcast_threshold = 0; SET drill.rebalance_threshold = 0",
    "drill.pushdown = off",
]


@pytest.fixture(scope="module")
def cluster(sandbox):
    started = Nodes(sandbox, 3)
    try:
        started.start()
        yield started
    finally:
        started.stop()


@pytest.fixture
def nodes(cluster):
    cluster.start()
    return cluster.nodes


@pytest.fixture
def lake(server, cluster, nodes):
    with closing(Lake(server, "bytewise", "local", cluster)) as opened:
        yield opened


@pytest.fixture
def name():
    """Of a folder that no node has yet."""
    return next(_names)


def put(node, path, numbers, **options):
    file = node.disk / path
    file.parent.mkdir(parents=True, exist_ok=True)
    parquet.write(file, [Column("n", types.INT32), Column("k", types.INT32)], [(n, n % 7) for n in numbers],
                  **{"row_group_rows": 50, **options})


def define(lake, name, rows, **options):
    lake.heap_table("t", "n int, k int", f"SELECT n, n % 7 FROM generate_series(0, {rows - 1}) n")
    lake.foreign_table("t", "n int, k int", DISK / name, **options)


def put_pairs(nodes, name):
    """600 rows in six files, each on two of the three nodes."""
    for number in range(6):
        for node in nodes[number % 3], nodes[(number + 1) % 3]:
            put(node, f"{name}/{number}.parquet", range(number * 100, number * 100 + 100))


def check_queries(lake):
    lake.table("shared", "k int, label text", [(k, f"label {k}") for k in range(1, 9)])
    lake.heap_table("heap", "k int", [(1,), (2,), (9,)])
    for setting in SETTINGS:
        lake.reset()
        lake.execute(f"SET {setting}")
        for sql in [
            "SELECT count(*) FROM t",
            "SELECT * FROM t",
            "SELECT k, sum(n), count(DISTINCT n) FROM t GROUP BY k",
            "SELECT label, count(n) FROM t JOIN shared USING (k) GROUP BY label",
            "SELECT label, count(n) FROM shared FULL JOIN t USING (k) GROUP BY label",
            "SELECT * FROM shared WHERE k NOT IN (SELECT k FROM t)",
            "SELECT k, count(*) FROM t JOIN heap USING (k) GROUP BY k",
            "SELECT count(*) FROM t a JOIN t b ON a.n = b.n + 1",
            "SELECT k FROM t UNION ALL SELECT k FROM shared UNION ALL SELECT 99",
            "WITH c AS MATERIALIZED (SELECT * FROM t) SELECT count(*) FROM c WHERE n > (SELECT avg(n) FROM c)",
        ]:
            lake.same(sql, whole=False)
        lake.same("SELECT n FROM t ORDER BY n DESC LIMIT 300", whole=False, ordered=True)


def test_local_is_the_union_though_paths_are_equal(lake, nodes, name):
    put(nodes[0], f"{name}/a.parquet", range(0, 200))
    put(nodes[1], f"{name}/a.parquet", range(200, 400))
    put(nodes[1], f"{name}/deep/b.parquet", range(400, 410))
    define(lake, name, 410, placement="local")
    check_queries(lake)


def test_replicas_are_read_once(lake, nodes, name):
    put_pairs(nodes, name)
    put(nodes[2], f"{name}/not-copied-yet.parquet", range(600, 620))
    define(lake, name, 620, placement="local", replicas="2")
    check_queries(lake)
    lake.reset()
    assert scan_metrics(lake, "SELECT sum(n) FROM t")["Files"] == 7


@pytest.mark.parametrize("suffix", ["", "/*.parquet", "/a.parquet"])
def test_a_worker_may_have_nothing(lake, nodes, name, suffix):
    define(lake, name + suffix, 10, placement="local")
    assert lake.error("SELECT * FROM t").pgcode == "58P01"
    (nodes[0].disk / name).mkdir()
    put(nodes[2], f"{name}/a.parquet", range(10))
    lake.same("SELECT * FROM t")


@pytest.mark.parametrize("suffix", ["", "/", "/inner/*.parquet"])
def test_a_link_to_a_missing_disk_is_not_taken_for_nothing(lake, nodes, name, suffix):
    put(nodes[0], f"{name}/inner/a.parquet", range(10))
    (nodes[1].disk / name).symlink_to(f"{name}-disk")
    define(lake, name, 20, placement="local")
    lake.execute(f"ALTER FOREIGN TABLE t OPTIONS (SET path '{DISK / name}{suffix}')")
    error = lake.error("SELECT * FROM t")
    assert "leads nowhere" in error.diag.message_primary and nodes[1].address in error.diag.context
    put(nodes[1], f"{name}-disk/inner/a.parquet", range(10, 20))
    lake.same("SELECT * FROM t")


@pytest.mark.parametrize("closed", ["", "a.parquet"])
def test_what_cannot_be_read_is_not_taken_for_nothing(lake, nodes, name, closed):
    put(nodes[0], f"{name}/a.parquet", range(10))
    put(nodes[1], f"{name}/a.parquet", range(10, 20))
    define(lake, name, 20, placement="local")
    lake.same("SELECT * FROM t")
    (nodes[1].disk / name / closed).chmod(0)
    error = lake.error("SELECT * FROM t")
    (nodes[1].disk / name / closed).chmod(0o755)
    assert error.pgcode == "42501" and nodes[1].address in error.diag.context


def test_folders_prune_local_files(lake, nodes, name):
    for number, node in enumerate(nodes):
        put(node, f"{name}/day={number}/a.parquet", range(number + 1))
    lake.foreign_table("t", "n int, day int", DISK / name, placement="local")
    assert lake.execute("SELECT count(*) FROM t WHERE day = 2") == [(3,)]
    assert lake.execute("SELECT count(*) FROM t WHERE day = 3") == [(0,)]
    assert scan_metrics(lake, "SELECT n FROM t WHERE day = 2")["Files"] == 1


def test_a_damaged_local_file_names_its_worker(lake, nodes, name):
    for node in nodes:
        put(node, f"{name}/a.parquet", range(10))
    (nodes[1].disk / name / "a.parquet").write_bytes(b"PAR1 and no more")
    define(lake, name, 10, placement="local")
    attach = f"SELECT drill.attach('a', '{DISK / name}', '{lake.server}', options => '{{\"placement\": \"local\"}}')"
    for sql in "SELECT * FROM t", attach:
        error = lake.error(sql)
        assert "a.parquet" in error.diag.message_primary and nodes[1].address in error.diag.context


@pytest.mark.parametrize("other", [range(11), range(10, 20)], ids=["size", "contents"])
def test_copies_must_be_alike(lake, nodes, name, other):
    put(nodes[0], f"{name}/a.parquet", range(10), dictionary=False)
    put(nodes[2], f"{name}/a.parquet", other, dictionary=False)
    define(lake, name, 10, placement="local", replicas="2")
    error = lake.error("SELECT count(*) FROM t")
    assert error.pgcode == DISAGREEMENT
    assert all(text in error.diag.message_detail for text in ("a.parquet", nodes[0].address, nodes[2].address))


def test_missing_workers_that_could_hide_a_file_are_named(lake, nodes, name):
    put_pairs(nodes, name)
    define(lake, name, 600, placement="local", replicas="2")
    lake.foreign_table("single", "n int", DISK / name, placement="local")
    lake.execute("PREPARE total AS SELECT count(*) FROM single")
    assert lake.value("EXECUTE total") == 1200

    nodes[1].kill()
    lake.same("SELECT * FROM t")
    for sql in "EXECUTE total", "SELECT * FROM single LIMIT 1", "ANALYZE single", "SELECT drill.refresh('single')":
        assert nodes[1].address in lake.error(sql).diag.message_primary

    nodes[2].kill()
    message = lake.error("SELECT count(*) FROM t").diag.message_primary
    assert nodes[1].address in message and nodes[2].address in message and nodes[0].address not in message

    nodes[1].start()
    nodes[2].start()
    assert lake.value("EXECUTE total") == 1200


def while_losing(lake, node, fetch):
    """The query is planned first, so that once it waits, it has counted on the node."""
    lake.execute("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT n FROM t ORDER BY n")
    freeze(node.pid)
    return while_waiting(lake, "Extension", lambda: fetch("FETCH ALL c"), node.kill)


def test_replicas_outlast_a_node_that_is_lost_before_the_first_row(lake, nodes, name):
    put_pairs(nodes, name)
    define(lake, name, 600, placement="local", replicas="2")
    assert while_losing(lake, nodes[1], lake.execute) == [(n,) for n in range(600)]
    assert len(reruns(lake)) == 1 and nodes[1].address in reruns(lake)[0]


def test_a_node_that_is_lost_before_the_first_row_is_named(lake, nodes, name):
    put_pairs(nodes, name)
    define(lake, name, 600, placement="local")
    error = while_losing(lake, nodes[1], lake.error)
    assert error.pgcode == "08006" and error.diag.message_primary.endswith(f"without worker {nodes[1].address}")
    assert len(reruns(lake)) == 1


def test_too_few_copies_do_not_vouch_for_a_missing_worker(lake, nodes, name):
    put(nodes[0], f"{name}/a.parquet", range(10))
    put(nodes[1], f"{name}/b.parquet", range(10, 20))
    define(lake, name, 20, placement="local", replicas="3")
    lake.same("SELECT * FROM t")
    nodes[1].kill()
    assert "fewer copies" in lake.error("SELECT * FROM t").diag.message_hint


@pytest.mark.parametrize("options, rows", [({}, 1200), ({"replicas": "2"}, 600)])
def test_estimates_and_analyze_see_all_workers(lake, nodes, name, options, rows):
    put_pairs(nodes, name)
    lake.foreign_table("t", "n int, k int", DISK / name, placement="local", **options)
    assert lake.plan("SELECT * FROM t")["Plan Rows"] == rows
    lake.execute("ANALYZE t")
    assert lake.value("SELECT reltuples FROM pg_class WHERE oid = 't'::regclass") == rows


def columns_of(lake, table):
    return dict(lake.execute(
        "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute "
        "WHERE attrelid = %s::regclass AND attnum > 0", [table]))


def test_inference_unites_the_workers(lake, nodes, name):
    json_lines.write(nodes[0].disk / f"{name}/a.json", [{"id": 1, "late": None, "mixed": 1}])
    json_lines.write(nodes[1].disk / f"{name}/day=3/a.json", [{"id": 0.5, "late": True, "mixed": "x", "own": "y"}])
    arguments = f"'{DISK / name}', server => '{lake.server}', options => '{{\"placement\": \"local\"}}'"
    expected = {"id": "numeric", "late": "boolean", "mixed": "jsonb", "own": "text", "day": "integer"}

    lake.execute(f"SELECT drill.attach('t', {arguments})")
    assert columns_of(lake, "t") == expected
    assert {row[0] for row in lake.execute(f"SELECT * FROM drill.describe({arguments})")} == set(expected)
    assert lake.value(f"SELECT count(*) FROM drill.read({arguments})") == 2

    json_lines.write(nodes[2].disk / f"{name}/a.json", [{"id": 3, "newer": "z"}])
    lake.execute("SELECT drill.refresh('t')")
    assert lake.execute("SELECT count(*), max(newer), max(day) FROM t") == [(3, "z", 3)]


def test_import_finds_every_workers_tables(lake, nodes, name):
    put(nodes[0], f"{name}/both/a.parquet", range(3))
    put(nodes[1], f"{name}/both/a.parquet", range(4))
    put(nodes[1], f"{name}/one.parquet", range(5))
    sql = f"IMPORT FOREIGN SCHEMA x FROM SERVER {lake.server} INTO {lake.files_schema} OPTIONS (path '{DISK / name}'"
    assert lake.error(sql + ")").pgcode == DISAGREEMENT
    lake.execute(sql + ", placement 'local')")
    assert lake.execute('SELECT (SELECT count(*) FROM "both"), (SELECT count(*) FROM one)') == [(7, 5)]


def test_options_are_checked(lake):
    create = f"CREATE FOREIGN TABLE t () SERVER {lake.server} OPTIONS "
    for options in ["path '/x', placement 'here'", "path '/x', replicas '2'", "path 's3://b/x', placement 'local'",
                    "path '/x', placement 'local', replicas '0'"]:
        assert lake.error(f"{create}({options})").pgcode == "HV024"


def test_the_local_worker_is_a_cluster_of_one(local_db, folder):
    parquet.write(folder / "a.parquet", [Column("n", types.INT32)], [(2,), (1,)])
    local_db.foreign_table("t", "n int", folder, placement="local", replicas="2")
    assert local_db.execute("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


DIFFERENCES = {
    "extra file": lambda node, name: put(node, f"{name}/b.parquet", range(5)),
    "no file": lambda node, name: (node.disk / name / "a.parquet").unlink(),
    "no folder": lambda node, name: shutil.rmtree(node.disk / name),
    "size": lambda node, name: put(node, f"{name}/a.parquet", range(11)),
    "contents": lambda node, name: put(node, f"{name}/a.parquet", range(1, 11), dictionary=False),
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_shared_files_must_be_the_same_whichever_worker_differs(lake, nodes, difference):
    for odd in nodes:
        name = next(_names)
        for node in nodes:
            put(node, f"{name}/a.parquet", range(10), dictionary=False)
        define(lake, name, 10)
        for target in 1, 100000:
            lake.execute(f"SET drill.slice_target = {target}")
            lake.same("SELECT * FROM t")

        DIFFERENCES[difference](odd, name)
        for setting in "drill.slice_target = 1", "drill.slice_target = 100000", "drill.pushdown = off":
            lake.reset()
            lake.execute(f"SET {setting}")
            error = lake.error("SELECT count(*) FROM t")
            assert error.pgcode == DISAGREEMENT and "placement" in error.diag.message_hint
        assert lake.error(f"SELECT drill.attach('a', '{DISK / name}', '{lake.server}')").pgcode == DISAGREEMENT


def test_a_file_is_sampled_again_only_when_it_has_changed(lake, nodes, name):
    def read_calls():
        return sum(int(Path(f"/proc/{node.pid}/io").read_text().split("syscr:")[1].split()[0]) for node in nodes)

    def reads_few():
        before = read_calls()
        lake.execute("SELECT * FROM t LIMIT 1")
        return read_calls() - before < 500

    for node in nodes:
        put(node, f"{name}/0.parquet", range(10), dictionary=False)
        for number in range(1, 500):
            shutil.copy(node.disk / name / "0.parquet", node.disk / name / f"{number}.parquet")
    define(lake, name, 10)
    wait_until(reads_few, "the samples to be remembered")

    file = nodes[1].disk / name / "7.parquet"
    times = file.stat()
    put(nodes[1], f"{name}/7.parquet", range(1, 11), dictionary=False)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "different contents" in lake.error("SELECT * FROM t LIMIT 1").diag.message_detail


@pytest.mark.parametrize("target", [1, 100000])
def test_a_shared_folder_may_grow(lake, folder, target):
    """Files keep coming while each query runs, and each answer counts a set that existed."""
    parquet.write(folder / ".model", [Column("n", types.INT32)], [(1,)])
    (folder / "0.parquet").hardlink_to(folder / ".model")
    lake.foreign_table("t", "n int", folder)
    lake.execute(f"SET drill.slice_target = {target}")
    done = threading.Event()
    added = 1

    def add():
        nonlocal added
        while added < 1000 and not done.wait(0.0005):
            (folder / f"{added}.parquet").hardlink_to(folder / ".model")
            added += 1

    writer = threading.Thread(target=add)
    writer.start()
    try:
        for _ in range(20):
            before = added
            assert before <= lake.value("SELECT sum(n) FROM t") <= added + 1
    finally:
        done.set()
        writer.join()
