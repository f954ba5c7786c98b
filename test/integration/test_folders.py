"""Folder trees: columns from paths, folders that are never listed, and schemas that differ between files."""

from datetime import date
from decimal import Decimal

import pytest

from support import json_lines, parquet
from support.daemon import Daemon
from support.metrics import scan_metrics
from support.parquet import Column, types


def put(path, *numbers):
    return parquet.write(path, [Column("n", types.INT32)], [(n,) for n in numbers])


def describe(db, path):
    return db.execute("SELECT name, type FROM drill.describe(%s, %s)", [str(path), db.server])


def attach(db, path, name="t"):
    db.execute("SELECT drill.attach(%s, %s, %s, replace => true)", [name, str(path), db.server])


@pytest.fixture(scope="module")
def months(sandbox):
    """Three years of twelve months. Nobody can list the months of the first."""
    top = sandbox.new_folder("months")
    for year in (2022, 2023, 2024):
        for month in range(1, 13):
            put(top / f"year={year}/month={month:02}/part.parquet", year * 100 + month)
    (top / "year=2022").chmod(0)
    yield top
    (top / "year=2022").chmod(0o755)


def test_keys_become_typed_columns(db, folder):
    put(folder / "i=1/big=5000000000/x=1.5/zip=01234/d=2024-02-29/ts=2024-01-01 10%3A00%3A00/b=true/a.parquet", 1)
    put(folder / "i=__HIVE_DEFAULT_PARTITION__/big=2/x=2/zip=a%2Fb%/d=2024-03-01/ts=2024-01-02/b=false/a.parquet", 2)
    assert describe(db, folder) == [
        ("n", "integer"), ("i", "integer"), ("big", "bigint"), ("x", "numeric"), ("zip", "text"), ("d", "date"),
        ("ts", "timestamp without time zone"), ("b", "boolean"),
    ]
    attach(db, folder)
    assert db.execute("SELECT i, big, x, zip, d, ts::text, b FROM t ORDER BY n") == [
        (1, 5000000000, Decimal("1.5"), "01234", date(2024, 2, 29), "2024-01-01 10:00:00", True),
        (None, 2, 2, "a/b%", date(2024, 3, 1), "2024-01-02 00:00:00", False),
    ]


def test_a_key_wins_over_a_field_only_where_it_is(db, folder):
    put(folder / "n=7/a.parquet", 1, 2)
    put(folder / "b.parquet", 3, 7)
    attach(db, folder)
    assert db.execute("SELECT n FROM t ORDER BY n") == [(3,), (7,), (7,), (7,)]
    assert db.value("SELECT count(*) FROM t WHERE n = 7") == 3


def test_a_key_of_the_wrong_type_names_its_folder(db, folder):
    put(folder / "k=x/a.parquet", 1)
    db.foreign_table("t", "n int, k int", folder)
    error = db.error("SELECT n FROM t WHERE k = 1")
    assert error.pgcode == "22P02" and "k=x" in error.diag.context


def test_meta_columns(db, folder):
    put(folder / "eu/2024/a.b.parquet", 1)
    put(folder / "top.parquet", 2)
    assert describe(db, folder) == [("n", "integer"), ("dir0", "text"), ("dir1", "text")]
    metas = ", ".join(f"{name} text OPTIONS (meta '{name}')" for name in ("filename", "filepath", "fqn", "suffix"))
    db.foreign_table("t", f"n int, {metas}, place text OPTIONS (meta 'dir0'), year int OPTIONS (meta 'dir1')", folder)
    assert db.execute("SELECT * FROM t ORDER BY n") == [
        (1, "a.b.parquet", f"{folder}/eu/2024", f"{folder}/eu/2024/a.b.parquet", "parquet", "eu", 2024),
        (2, "top.parquet", str(folder), f"{folder}/top.parquet", "parquet", None, None),
    ]
    (folder / "eu/damaged.parquet").write_bytes(b"")
    assert db.value("SELECT n FROM t WHERE place IS NULL") == 2
    assert db.value("SELECT n FROM t WHERE filename LIKE 'a%'") == 1


@pytest.mark.parametrize("condition, total, files", [
    ("year = 2024 AND month = 3", 202403, 1),
    ("year > 2022 AND month IN (1, 2) AND n % 2 = 0", 202302 + 202402, 4),
    ("year <> 2022 AND year * 100 + month = 202312", 202312, 1),
    ("year = 2030", None, 0),
])
def test_only_matching_folders_are_listed(db, months, condition, total, files):
    db.foreign_table("t", "n int, year int, month int", months)
    sql = f"SELECT sum(n) FROM t WHERE {condition}"
    assert db.value(sql) == total
    assert scan_metrics(db, sql)["Files"] == files


def test_a_folder_that_is_needed_must_be_listed(db, months):
    db.foreign_table("t", "n int, year int, month int", months)
    assert "year=2022" in db.error("SELECT sum(n) FROM t WHERE month = 1").diag.message_primary


def test_a_generic_plan_prunes_and_sees_new_files(db, folder):
    for key in range(5):
        put(folder / f"k={key}/a.parquet", key)
    attach(db, folder)
    db.execute("SET plan_cache_mode = force_generic_plan; PREPARE q (int) AS SELECT sum(n) FROM t WHERE k = $1")
    assert scan_metrics(db, "EXECUTE q (3)")["Files"] == 1
    put(folder / "k=3/b.parquet", 10)
    assert db.value("EXECUTE q (3)") == 13


def test_a_join_prunes_files_by_their_keys(local_db, folder):
    for key in range(10):
        put(folder / f"k={key}/a.parquet", *range(100))
    attach(local_db, folder)
    local_db.table("wanted", "k int, name text", [(3, "yes"), (4, "no")], files=1)
    sql = "SELECT count(*) FROM t JOIN wanted USING (k) WHERE name = 'yes'"
    assert local_db.value(sql) == 100
    assert scan_metrics(local_db, sql)["Files Skipped"] == 9


def test_many_files(db, folder):
    content = put(folder / "0.parquet", 1, 2).read_bytes()
    for number in range(1, 2500):
        (folder / f"{number}.parquet").write_bytes(content)
    attach(db, folder)
    assert db.value("SELECT sum(n) FROM t") == 7500
    assert db.plan("SELECT * FROM t")["Plan Rows"] == 5000


@pytest.mark.parametrize("marker, name", [
    ("_delta_log/0.json", "Delta Lake"), (".hoodie/hoodie.properties", "Hudi"),
    ("metadata/v1.metadata.json", "Iceberg"),
])
def test_table_formats_are_refused_by_name(local_db, folder, marker, name):
    put(folder / "table/data/k=1/a.parquet", 1)
    (folder / "table" / marker).parent.mkdir()
    (folder / "table" / marker).write_text("{}")
    for path in (folder / "table", folder, folder / "table/**/*.parquet", folder / "table/data/k=1"):
        local_db.foreign_table("t", "n int", path)
        error = local_db.error("SELECT n FROM t")
        assert error.pgcode == "0A000" and name in error.diag.message_primary


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_schemas_unite_whatever_the_order(local_db, folder, names):
    parquet.write(folder / f"{names[0]}.parquet",
                  [Column("id", types.INT32), Column("price", types.decimal(5, 2)), Column("old", types.STRING)],
                  [(1, "1.25", "x")])
    parquet.write(folder / f"{names[1]}.parquet",
                  [Column("new", types.DATE), Column("price", types.INT32), Column("ID", types.INT64)],
                  [(date(2024, 1, 1), 7, 2**40)])
    assert {name.lower(): kind for name, kind in describe(local_db, folder)} == {
        "id": "bigint", "price": "numeric(12,2)", "old": "text", "new": "date",
    }
    attach(local_db, folder)
    assert local_db.execute("SELECT price::text, old, new FROM t ORDER BY 1") == [
        ("1.25", "x", None), ("7.00", None, date(2024, 1, 1)),
    ]


def test_any_field_name_makes_a_column(locale_db, folder):
    names = ["userId", "userid", "select", 'a.b "c"', "", "ctid", "é" * 70 + "1", "é" * 70 + "2", "$", "x'); --\\"]
    parquet.write(folder / "a.parquet", [Column(name, types.INT32) for name in names], [range(len(names))])
    attach(locale_db, folder)
    assert locale_db.execute("SELECT * FROM t") == [tuple(range(len(names)))]
    assert [name for name, _ in describe(locale_db, folder)][:6] == [*names[:4], "unnamed", "ctid_2"]
    assert locale_db.execute("SELECT * FROM drill.refresh('t')") == []


def test_refresh_adds_what_new_files_bring(db, folder):
    put(folder / "a.parquet", 1)
    attach(db, folder)
    parquet.write(folder / "k=5/b.parquet", [Column("N", types.INT32), Column("more", types.STRING)], [(2, "x")])
    assert db.execute("SELECT name, type FROM drill.refresh('t')") == [("more", "text"), ("k", "integer")]
    assert db.execute("SELECT * FROM t ORDER BY n") == [(1, None, None), (2, "x", 5)]


def test_import_takes_odd_names_and_passes_over_other_files(new_db, folder):
    db = new_db()
    for path in ("a {1,2}*.parquet", "Same.parquet", "Same/part.parquet", "_hidden.parquet"):
        put(folder / path, 1)
    (folder / "docs").mkdir()
    for path in ("README.md", "docs/notes.txt"):
        (folder / path).write_text("words")
    db.execute(f'IMPORT FOREIGN SCHEMA "{folder}" FROM SERVER {db.server} INTO {db.files_schema}')
    tables = db.execute(
        "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = %s::regnamespace ORDER BY relname",
        [db.files_schema],
    )
    assert tables == [('"Same"',), ('"Same_2"',), ('"a {1,2}*"',)]
    assert [db.value(f"SELECT n FROM {table}") for table, in tables] == [1, 1, 1]


def test_import_does_not_follow_a_link_out(new_db, folder):
    db = new_db()
    put(folder / "lake/a.parquet", 1)
    put(folder / "private/b.parquet", 2)
    (folder / "lake/link").symlink_to(folder / "private")
    statement = f'IMPORT FOREIGN SCHEMA "{folder}/lake" {{}} FROM SERVER {db.server} INTO {db.files_schema}'
    assert db.error(statement.format("")).pgcode == "42501"
    db.execute(statement.format("EXCEPT (link)"))
    db.execute(statement.format("LIMIT TO (link)") + " OPTIONS (follow_links 'true')")
    assert db.execute("SELECT * FROM a, link") == [(1, 2)]


def test_dump_and_restore_need_no_worker(new_cluster, new_db, sandbox, server, folder):
    cluster = new_cluster(1)
    db = new_db(mode="hash", cluster=cluster)
    put(folder / "eu/k=1/a.parquet", 5)
    attach(db, folder)
    cluster.stop()
    dump = sandbox.run("pg_dump", "-h", server.folder, "-U", "postgres", "-n", db.files_schema, db.database).stdout
    db.execute(f"DROP SCHEMA {db.files_schema} CASCADE")
    statements = [line for line in dump.splitlines() if not line.startswith("\\")]
    db.execute("\n".join(statements))
    cluster.start()
    db.reset()
    assert db.execute("SELECT * FROM t") == [(5, 1, "eu")]


def test_read_needs_no_table(db, folder):
    put(folder / "a.parquet", 1, 2)
    put(folder / "b.parquet", 3)
    call = f"drill.read('{folder}', '{db.server}')"
    assert db.runs_whole(f"SELECT count(*) FROM {call}")
    assert db.value(f"SELECT count(*) FROM {call} a, drill.read('{folder}/a.parquet', '{db.server}') b") == 6
    assert db.execute(f"SELECT r FROM {call} r WHERE r ->> 'n' = '3'") == [({"n": 3},)]
    assert sorted(record["n"] for record, in db.execute(f"SELECT {call}")) == [1, 2, 3]
    assert len(db.execute(f"SELECT {call} LIMIT 1")) == 1
    assert db.execute(
        "SELECT name, (SELECT count(*) FROM drill.read(%s || name, %s)) FROM unnest('{a*,b*}'::text[]) name",
        [f"{folder}/", db.server],
    ) == [("a*", 2), ("b*", 1)]


def test_a_shipped_read_checks_its_privileges(local_db, folder):
    put(folder / "a.parquet", 1)
    local_db.execute(f"BEGIN; CREATE ROLE reader; PREPARE q AS SELECT count(*) FROM drill.read('{folder}')")
    assert local_db.value("EXECUTE q") == 1
    local_db.execute("SET ROLE reader")
    assert local_db.error("EXECUTE q").pgcode == "42501"


def test_many_files_and_many_scans_need_few_descriptors(new_cluster, new_db, sandbox, folder, monkeypatch):
    plain = Daemon._command
    limited = ["--nofile=100:100", sandbox.bindir / "drill-worker"]
    monkeypatch.setattr(Daemon, "_command", lambda daemon: ("/usr/bin/prlimit", limited + plain(daemon)[1]))
    db = new_db(mode="hash", cluster=new_cluster(1))
    for n in range(200):
        put(folder / f"n={n}/a.parquet", 0)
    attach(db, folder)
    assert db.value("SELECT count(*) FROM t") == 200
    branches = " UNION ALL ".join(f"SELECT n FROM t WHERE n = {n}" for n in range(200))
    assert db.value(f"SELECT count(*) FROM ({branches}) u") == 200


def test_formats_mix_in_one_table(db, folder):
    put(folder / "k=1/a.parquet", 1)
    json_lines.write(folder / "k=2/b.json", [{"n": 2**40, "note": None}])
    json_lines.write(folder / "k=3/c.json", [{"note": "x"}])
    attach(db, folder)
    assert describe(db, folder) == [("n", "bigint"), ("note", "text"), ("k", "integer")]
    assert db.execute("SELECT * FROM t ORDER BY k") == [(1, None, 1), (2**40, None, 2), (None, "x", 3)]


def test_text_that_becomes_nested_stays_readable(local_db, folder):
    parquet.write(folder / "a.parquet", [Column(name, types.STRING) for name in "abc"], [("x", "y", "007")])
    json_lines.write(folder / "b.jsonl", [{"a": {"k": 1}, "b": [1, 2], "c": 5}])
    local_db.execute("SELECT drill.attach('reshaped', %s)", [str(folder)])
    assert local_db.execute("SELECT * FROM reshaped ORDER BY c") == [("x", "y", "007"), ('{"k": 1}', "[1, 2]", "5")]
