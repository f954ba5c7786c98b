"""Many connections at once.

They run a mix of short, long and spilling queries and cursors on one daemon, and every answer is checked. The long
version also measures throughput, cancels, and a short query beside long ones.
"""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from random import Random
from typing import Any, NamedTuple

import psycopg2

from bench.measure import Failure, Run, check_agreement, print_table
from bench.session import cpu_seconds
from bench.workload import break_ties
from support import endless, watch
from support.daemon import Cluster, Daemon
from support.lake import Lake
from support.sandbox import wait_until

from .trial import Trial

CONNECTIONS = 64
FEWER_CONNECTIONS = (1, 2, 4, 8, 16)
LONG_SECONDS = 600
SHORT_QUERIES = 250
MEGABYTES = 1024

SHORT = "SELECT name, count(*) FROM keys WHERE k < 500 GROUP BY 1 ORDER BY 1"
SPILLING = "SET LOCAL drill.query_memory = '2MB';"
MANY = "(SELECT id * 100 + copy AS id, k, amount, note FROM facts, copies) many"

# Each with how often it comes in a round. A cursor is fetched in three parts, between which it is idle.
MIX = [
    (SHORT, 20),
    ("SELECT * FROM facts WHERE id = 1234", 10),
    ("SELECT name, sum(amount) FROM facts JOIN keys USING (k) GROUP BY 1 ORDER BY 1", 6),
    ("SELECT count(*), sum(amount) FROM facts JOIN in_heap USING (id)", 3),
    (f"SELECT count(DISTINCT id), max(note) FROM {MANY}", 2),
    (f"{SPILLING} SELECT count(*), max(s) FROM (SELECT sum(amount) AS s FROM {MANY} GROUP BY id, note) g", 1),
    (f"{SPILLING} WITH c AS MATERIALIZED (SELECT * FROM {MANY})"
     " SELECT count(*), max(a.note) FROM c a JOIN c b ON a.id = b.id + 100", 1),
    (f"{SPILLING} SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) AS r FROM {MANY}) w", 1),
    (f"DECLARE c NO SCROLL CURSOR FOR SELECT id, note FROM {MANY} ORDER BY amount, id", 2),
]


class Query(NamedTuple):
    sql: str
    answer: Run
    cpu_seconds: float = 0  # when it runs alone


class Throughput(NamedTuple):
    queries: int
    work: float  # the CPU time that those queries take alone, which evens out the luck of the mix
    seconds: float
    cpu_seconds: float


def _run(connection: Any, sql: str) -> Run:
    with connection.cursor() as cursor:
        if not sql.startswith("DECLARE"):
            cursor.execute(sql)
            return Run(cursor.fetchall(), 0, 0)
        cursor.execute(f"BEGIN; {sql}")
        rows = []
        for _ in range(3):
            cursor.execute("MOVE 5000 IN c; FETCH 100 FROM c")
            rows += cursor.fetchall()
            time.sleep(0.005)
        cursor.execute("COMMIT")
        return Run(rows, 0, 0)


def _create_tables(lake: Lake, copies: int) -> None:
    lake.table("facts", "id int, k int, amount numeric(12,2), note text",
               "SELECT n, n % 1009, n % 7919 * 0.37, md5(n::text) FROM generate_series(1, 20000) n",
               row_group_rows=2000)
    lake.table("keys", "k int, name text", "SELECT n, 'key ' || n % 50 FROM generate_series(0, 1100) n")
    lake.table("copies", "copy int", f"SELECT generate_series(1, {copies})", files=1)
    lake.heap_table("in_heap", "id int", "SELECT generate_series(1, 20000, 7)")


def _tpch_queries(trial: Trial, lake: Lake) -> Iterator[str]:
    data = trial.data.tpch(trial.scale or 1)
    lake.execute(f"IMPORT FOREIGN SCHEMA files FROM SERVER {lake.server} INTO {lake.files_schema}"
                 f" OPTIONS (path '{data}/tables')")
    for block in (data / "queries.sql").read_text().split("-- name: ")[1:]:
        sql = block.split("\n", 1)[1].strip().rstrip(";")
        with lake.connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM ({sql}) described LIMIT 0")
            yield break_ties(sql, len(cursor.description))


def _prepare_round(trial: Trial, lake: Lake, worker: int) -> list[Query]:
    """Answers come from heap tables, and for TPC-H from a run with nothing beside it."""
    with lake.on_heap():
        mix = [(Query(sql, _run(lake.connection, sql)), times) for sql, times in MIX]
    if trial.long:
        mix += [(Query(sql, _run(lake.connection, sql)), 1) for sql in _tpch_queries(trial, lake)]
    pids = [worker, lake.connection.info.backend_pid]
    queries = []
    for query, times in mix:
        before = cpu_seconds(pids)
        _run(lake.connection, query.sql)
        queries += [query._replace(cpu_seconds=cpu_seconds(pids) - before)] * times
    return queries


def _drive(trial: Trial, lake: Lake, worker: int, queries: list[Query], width: int, seconds: float) -> Throughput:
    """The connections take turns at one shuffled list. With no duration, they run SHORT_QUERIES."""
    order = Random(trial.seed).sample(queries, len(queries))
    turns = count()
    failures: list[str] = []

    def keep_asking(connection: Any) -> list[Query]:
        done = []
        for turn in turns:
            if failures or (time.monotonic() > started + seconds if seconds else turn >= SHORT_QUERIES):
                break
            query = order[turn % len(order)]
            try:
                check_agreement([query.answer, _run(connection, query.sql)])
            except (psycopg2.Error, Failure) as error:
                failures.append(f"{' '.join(str(error).split())} in {query.sql}")
            done.append(query)
        return done

    connections = [lake.connect() for _ in range(width)]
    pids = [worker, *(connection.info.backend_pid for connection in connections)]
    started, cpu_before = time.monotonic(), cpu_seconds(pids)
    with ThreadPoolExecutor(width) as executor:
        done = [query for part in executor.map(keep_asking, connections) for query in part]
    result = Throughput(len(done), sum(query.cpu_seconds for query in done), time.monotonic() - started,
                        cpu_seconds(pids) - cpu_before)
    for connection in connections:
        connection.close()
    if failures:
        raise Failure(f"at {width} connections: {failures[0]}")
    return result


def _measure_throughput(trial: Trial, lake: Lake, worker: int, queries: list[Query]) -> None:
    seconds = trial.seconds or LONG_SECONDS
    runs = {width: _drive(trial, lake, worker, queries, width, seconds / 50) for width in FEWER_CONNECTIONS}
    best = max(run.work / run.seconds for run in runs.values())
    most = runs[CONNECTIONS] = _drive(trial, lake, worker, queries, CONNECTIONS, seconds)
    print_table(["Connections", "Queries", "Per second", "Work per second", "Work per CPU-second"], [
        (str(width), str(run.queries), run.queries / run.seconds, run.work / run.seconds, run.work / run.cpu_seconds)
        for width, run in runs.items()
    ])
    trial.judge.at_least(f"Work per second at {CONNECTIONS} connections, of the best at fewer",
                         100 * most.work / most.seconds / best, 90, "%")


def _check_idle(trial: Trial, lake: Lake, daemon: Daemon, descriptors: int) -> None:
    """A spill file has no name, so it is gone when its descriptor is."""
    wait_until(lambda: watch.descriptors(daemon.pid) <= descriptors, "the daemon to close its descriptors")
    print(f"- Descriptors, spill files among them: {descriptors} before, {watch.descriptors(daemon.pid)} afterwards")
    if trial.long:
        trial.judge.at_most("Peak resident memory", watch.megabytes(daemon.pid, "VmHWM"), MEGABYTES * 1.1, " MB")


def _trimmed_megabytes(worker: int) -> float:
    """A worker gives memory back to the system after ten idle seconds."""
    time.sleep(12)
    return float(watch.megabytes(worker, "RssAnon"))


def _seconds_until_idle(worker: int, since: float) -> float:
    while True:
        moment, used = time.monotonic(), cpu_seconds([worker])
        time.sleep(0.02)
        if cpu_seconds([worker]) - used < 0.001 or moment > since + 10:
            return moment - since


def _cancel_once(lake: Lake, worker: int, sql: str, delay: float) -> tuple[float, float]:
    with ThreadPoolExecutor(1) as executor:
        error = executor.submit(lake.error, sql)
        time.sleep(delay)
        started = time.monotonic()
        lake.connection.cancel()
        if error.result().pgcode != "57014":
            raise Failure(f"{sql}: {error.result()}")
        return time.monotonic() - started, _seconds_until_idle(worker, started)


def _measure_cancels(trial: Trial, lake: Lake, worker: int) -> None:
    rows = []
    for name, sql in endless.QUERIES.items():
        times = [_cancel_once(lake, worker, sql, delay) for delay in (0.1, 0.3, 0.7)]
        rows.append((name, *(1000 * max(column) for column in zip(*times))))
    print_table(["Cancelled, worst of three", "Error, ms", "Worker idle, ms"], rows)
    trial.judge.at_most("The slowest cancel", max(max(row[1:]) for row in rows), 100, " ms")


def _short_milliseconds(lake: Lake) -> list[float]:
    times = []
    for _ in range(200):
        started = time.monotonic()
        lake.execute(SHORT)
        times.append(1000 * (time.monotonic() - started))
    return times


def _measure_short_beside_long(trial: Trial, lake: Lake, worker: int) -> None:
    times = {"Alone": _short_milliseconds(lake)}
    with endless.running(lake, 16):
        watch.wait_until_busy([worker])
        times["Beside 16 endless joins"] = beside = _short_milliseconds(lake)
    print_table(["A short query", "Median, ms", "Slowest, ms"],
                [(name, statistics.median(each), max(each)) for name, each in times.items()])
    trial.judge.at_most("A short query beside long ones, slowest", max(beside), 100, " ms")


def _measure_wide_insert(trial: Trial, lake: Lake) -> None:
    """Into a temporary table, since shared buffers would count as the backend's memory."""
    columns = ", ".join(f"id + {n} AS c{n}" for n in range(100))
    copies = 100 if trial.long else 7
    backend = lake.connection.info.backend_pid
    lake.execute(f"CREATE TEMP TABLE sink AS SELECT {columns} FROM facts")
    before = watch.megabytes(backend, "VmHWM")
    lake.execute(f"INSERT INTO sink SELECT {columns} FROM facts, keys WHERE keys.k < {copies}")
    trial.judge.at_most(f"The backend's growth over an INSERT of {20000 * copies} rows of 100 columns",
                        watch.megabytes(backend, "VmHWM") - before, 30, " MB")
    trial.judge.require("All of them arrive", lake.value("SELECT count(*) FROM sink") == 20000 * (copies + 1))
    lake.execute("DROP TABLE sink")


def run(trial: Trial) -> None:
    roots = [trial.stage.sandbox.folder, *([trial.data.home] if trial.long else [])]
    threads = len(os.sched_getaffinity(0)) if trial.long else 2
    cluster = Cluster(trial.stage.sandbox, 1, roots, threads, [f"--memory={MEGABYTES}MB"])
    daemon = cluster.daemons[0]
    with closing(Lake(trial.stage.server, "bytewise", "local", cluster)) as lake:
        trial.stage.callback(cluster.stop)
        cluster.start()
        lake.settings |= {"drill.cache": "off", "drill.retries": "0", "statement_timeout": "300s", "jit": "off"}
        lake.reset()
        _create_tables(lake, 25 if trial.long else 3)
        _measure_wide_insert(trial, lake)
        queries = _prepare_round(trial, lake, daemon.pid)
        watch.wait_until_idle([daemon.pid])
        descriptors = watch.descriptors(daemon.pid)
        if not trial.long:
            _drive(trial, lake, daemon.pid, queries, CONNECTIONS, 0)
            _check_idle(trial, lake, daemon, descriptors)
            cluster.stop()
            return
        before = _trimmed_megabytes(daemon.pid)
        _measure_throughput(trial, lake, daemon.pid, queries)
        _check_idle(trial, lake, daemon, descriptors)
        trial.judge.at_most(f"Resident memory at idle, beyond the {before:.0f} MB before",
                            _trimmed_megabytes(daemon.pid) - before, MEGABYTES / 20, " MB")
        endless.create_tables(lake)
        _measure_cancels(trial, lake, daemon.pid)
        _measure_short_beside_long(trial, lake, daemon.pid)
