"""Where a scan's work goes: evenly, to the cached copies, and away from a worker that lags."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from soak import many_workers
from soak.trial import run_short
from support import parquet
from support.lake import Lake
from support.metrics import scan_metrics
from support.nodes import DISK, Nodes
from support.parquet import Column, types
from support.sandbox import wait_until

GROUP_ROWS = 600
GROUPS = 120
ROWS = GROUPS * GROUP_ROWS
SUM = "SELECT sum(n) FROM t"


@pytest.fixture(scope="module")
def cluster(sandbox):
    """With one thread each, so that a stalled worker holds one row group."""
    started = Nodes(sandbox, 4, threads=1, watched=True)
    try:
        started.start()
        yield started
    finally:
        started.stop()


def write(file, first_group, groups):
    file.parent.mkdir(exist_ok=True)
    parquet.write(file, [Column("n", types.INT64)],
                  [(n,) for n in range(first_group * GROUP_ROWS, (first_group + groups) * GROUP_ROWS)],
                  row_group_rows=GROUP_ROWS, dictionary=False)


@pytest.fixture(scope="module")
def files(sandbox, cluster):
    """One large file and small ones; each is also on two of the nodes' disks, and on one."""
    folder = sandbox.new_folder("balance")
    write(folder / "part=0/a.parquet", 0, GROUPS // 2)
    for number in range(1, 13):
        write(folder / f"part={number}/a.parquet", GROUPS // 2 + (number - 1) * 5, 5)
    for number in range(13):
        for name, holder in ("single", number), ("double", number), ("double", number + 1):
            shutil.copytree(folder / f"part={number}", cluster.nodes[holder % 4].disk / name / f"part={number}")
    return folder


@pytest.fixture
def placement():
    return "shared"


@pytest.fixture
def lake(server, cluster, files, placement):
    """With the table t, whose row groups take the same number of reads each."""
    path, options = {
        "shared": (files, {}),
        "local": (DISK / "single", {"placement": "local"}),
        "replicas": (DISK / "double", {"placement": "local", "replicas": "2"}),
    }[placement]

    def define_and_sum():
        opened.foreign_table("t", "n bigint, part int", path, **options)
        opened.execute(SUM)

    with closing(Lake(server, "bytewise", "broadcast", cluster)) as opened:
        opened.execute("SET drill.cache = off; SET drill.rebalance_threshold = -1")
        wait_until(lambda: sum(reads_of(cluster, define_and_sum)) % GROUPS == 0, "estimates to stop sampling rows")
        yield opened


def reads_of(cluster, action):
    before = [node.reads for node in cluster.nodes]
    action()
    return [node.reads - earlier for node, earlier in zip(cluster.nodes, before)]


def total_reads(cluster):
    return sum(node.reads for node in cluster.nodes)


@contextmanager
def stalled_in(lake, cluster, slow, action):
    """Gives the action's future, once all but the first row group of the slow node are read by the others."""
    reads = sum(reads_of(cluster, lambda: lake.execute(SUM)))
    start = total_reads(cluster)
    with ThreadPoolExecutor() as pool, slow.stalled():
        # All begin together, or a late starter might have nothing left to be slow about.
        with ExitStack() as others:
            for node in set(cluster.nodes) - {slow}:
                others.enter_context(node.stalled())
            future = pool.submit(action)
            wait_until(lambda: all(node.is_held_up for node in cluster.nodes), "all to begin")
        wait_until(lambda: total_reads(cluster) - start == reads - reads // GROUPS, "the others to read the rest")
        yield future


def test_work_is_balanced_by_bytes(lake, cluster):
    """Opening a file counts as nearly two of these row groups, and there are thirteen."""
    reads = reads_of(cluster, lambda: lake.execute(SUM))
    assert max(reads) <= sum(reads) / 4 * 1.4


def test_the_cache_is_found_again(lake, cluster, files, folder):
    def use(count):
        workers = ",".join(node.address for node in cluster.nodes[:count])
        lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers %s)", [workers])

    def hits(parts=99):
        metrics = scan_metrics(lake, f"{SUM} WHERE part < {parts}")
        return metrics["From Cache"] / metrics["Row Groups"]

    def warm_anew(count):
        """On a copy of the files that no worker has seen."""
        copy = shutil.copytree(files, folder / str(len(list(folder.iterdir()))))
        lake.foreign_table("t", "n bigint, part int", copy)
        use(count)
        wait_until(lambda: hits() == 1, "the whole table to be cached")
        return copy

    lake.execute("SET drill.cache = on")
    warm_anew(3)
    use(4)
    assert hits() > 0.5, "a worker joins"
    warm_anew(4)
    use(3)
    assert hits() > 0.5, "a worker leaves"
    warm_anew(4)
    assert hits(parts=9) > 0.6, "another filter"
    write(warm_anew(4) / "part=-1/a.parquet", GROUPS, 2)
    assert hits() > 0.6, "a new file"


@pytest.mark.parametrize("placement", ["shared", "replicas"])
def test_idle_workers_take_over_from_a_stalled_one(lake, cluster):
    dealt = reads_of(cluster, lambda: lake.execute(SUM))
    lake.execute("SET drill.rebalance_threshold = 0")

    with stalled_in(lake, cluster, cluster.nodes[0], lambda: lake.value(SUM)) as answer:
        assert not answer.done()
    assert answer.result() == sum(range(ROWS))

    with stalled_in(lake, cluster, cluster.nodes[1], lambda: scan_metrics(lake, SUM)) as explained:
        assert not explained.done()
    metrics = explained.result()
    assert metrics["Row Groups"] == GROUPS and metrics["Files"] == 13
    assert metrics["Morsels Moved"] >= dealt[1] * GROUPS // sum(dealt) - 1 > 0
    assert metrics["Bytes Moved"] >= metrics["Morsels Moved"] * GROUP_ROWS * 8


@pytest.mark.parametrize("order", ["", f"ORDER BY n DESC LIMIT {ROWS}"])
def test_moved_rows_come_once_in_any_order_of_reading(lake, cluster, order):
    """A top-N reads files and row groups from both ends."""
    lake.execute("SET drill.rebalance_threshold = 0")
    with stalled_in(lake, cluster, cluster.nodes[2], lambda: lake.execute(f"SELECT n FROM t {order}")) as rows:
        assert not rows.done()
    assert sorted(rows.result()) == [(n,) for n in range(ROWS)]


def test_work_moves_while_the_backend_is_idle(lake, cluster):
    lake.execute("SET drill.rebalance_threshold = 0; BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT n FROM t")
    with stalled_in(lake, cluster, cluster.nodes[0], lambda: lake.execute("FETCH 1 FROM c")) as first:
        rows = first.result() + lake.execute(f"FETCH {ROWS - GROUP_ROWS - 1} FROM c")
    assert sorted(rows + lake.execute("FETCH ALL FROM c")) == [(n,) for n in range(ROWS)]


@pytest.mark.parametrize("placement, threshold", [("local", "0"), ("shared", "-1"), ("shared", "'1d'")])
def test_work_stays_where_it_must(lake, threshold):
    lake.execute(f"SET drill.rebalance_threshold = {threshold}")
    metrics = scan_metrics(lake, SUM)
    assert metrics["Row Groups"] == GROUPS and metrics["Morsels Moved"] == 0


@pytest.mark.parametrize("placement", ["shared", "replicas"])
@pytest.mark.parametrize("per_node", [1, 2])
def test_scans_that_end_early_lose_nothing(lake, per_node):
    lake.execute(f"SET drill.rebalance_threshold = 0; SET drill.max_width_per_node = {per_node}")
    for limit in 1, ROWS // 4, ROWS // 3, ROWS - 1, ROWS + 1:
        sql = f"SELECT count(*), count(DISTINCT n) FROM (SELECT n FROM t LIMIT {limit}) s"
        assert lake.execute(sql) == [(min(limit, ROWS),) * 2]
    assert lake.execute("SELECT n FROM t ORDER BY n DESC LIMIT 2") == [(ROWS - 1,), (ROWS - 2,)]
    assert lake.value("SELECT count(*) FROM t a JOIN t b USING (n) WHERE b.n % 2 = 3") == 0
    assert lake.value("SELECT count(*) FROM t a JOIN t b ON a.n = b.n + 1 WHERE b.part = 3") == 5 * GROUP_ROWS
    assert lake.value("SELECT EXISTS (SELECT FROM t WHERE n + 1 = %s)", [ROWS])


def test_many_workers(stage):
    run_short(many_workers.run, stage)


def test_a_read_that_hangs_does_not_keep_a_worker_from_stopping(lake, cluster):
    stuck = cluster.nodes[0]
    with ThreadPoolExecutor() as pool, stuck.stalled():
        answer = pool.submit(lake.value, SUM)
        wait_until(lambda: stuck.is_held_up, "a read to hang")
        assert stuck.stop() == 0
        assert answer.result() == sum(range(ROWS))
    for log in "attempts", "reads":
        (stuck.disk / log).unlink(missing_ok=True)
    stuck.start()


@pytest.mark.parametrize("format, line, bad", [
    ("csv", '{0},"a\n{1}"\n', "x,y\n"), ("json", '{{"n": {0}, "s": "{1}"}}\n', '{"n": "x"}\n')], ids=["csv", "json"])
def test_text_is_read_and_rejected_once_wherever_it_goes(lake, cluster, folder, format, line, bad):
    rows = 12000
    text = "".join(line.format(n, "s" * 2000) + (bad if n % 1000 == 0 else "") for n in range(rows))
    (folder / f"a.{format}").write_text("n,s\n" + text if format == "csv" else text)
    lake.foreign_table("t", "n bigint, s text", folder, on_error="ignore")
    lake.execute("SET drill.rebalance_threshold = 0")
    for _ in range(5):
        lake.connection.notices.clear()
        assert lake.execute("SELECT count(*), sum(n) FROM t") == [(rows, sum(range(rows)))]
        assert len(lake.connection.notices) == 1 and " 12 " in lake.connection.notices[0]
