"""Little memory: right answers, a bounded resident size, and nothing left behind."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bench.measure import check_agreement, print_table
from bench.peer import open_peer
from bench.session import Client, Session
from bench.workload import parquet_views, read_queries
from support import parquet, watch
from support.answer import Answer, ask
from support.daemon import Cluster
from support.lake import Lake
from support.parquet import Column, types
from support.sandbox import wait_until
from support.stage import Stage

from .trial import Trial

IDS = 20_000
IDLE_ACCOUNTED_BYTES = 64 << 10  # its options and connections
IDLE_MARGIN_MB = 40  # code that has been paged in, stacks, and footers


class Worker:
    """One daemon with a spill folder of its own, and a Lake on it."""

    def __init__(self, stage: Stage, options: Sequence[str] = (), roots: Sequence[Path] = ()) -> None:
        self.sandbox = stage.sandbox
        self.spill_folder = stage.sandbox.new_folder("spill")
        cluster = Cluster(stage.sandbox, 1, [stage.sandbox.folder, *roots],
                          options=[f"--spill-dir={self.spill_folder}", *options])
        self.daemon = cluster.daemons[0]
        self.daemon.start()
        self.lake = Lake(stage.server, "bytewise", "local", cluster)
        self.lake.settings.update({"drill.cache": "off", "statement_timeout": "10min"})
        self.lake.reset()
        self.idle_megabytes = watch.megabytes(self.daemon.pid, "VmRSS")

    def close(self) -> None:
        self.lake.close()
        self.daemon.stop()

    def spill_files(self) -> list[str]:
        """The paths of its descriptors. Only its own user is sure to be let in."""
        descriptors = f"/proc/{self.daemon.pid}/fd"
        found = self.sandbox.run("/usr/bin/find", descriptors, "-lname", f"{self.spill_folder}/*", check=False)
        assert "denied" not in found.stderr, found.stderr
        return found.stdout.split()

    def is_at_rest(self) -> bool:
        """By its own accounts, it holds nothing but its caches."""
        (memory, spilled), = self.lake.execute(
            "SELECT memory_bytes - cache_bytes, spill_bytes FROM drill.workers WHERE server = %s", [self.lake.server]
        )
        return bool(memory < IDLE_ACCOUNTED_BYTES and spilled == 0)

    def add_numbers(self) -> None:
        """The table that large_join reads."""
        columns = [Column("id", types.INT64), Column("name", types.STRING)]
        rows = [(n, f"the name of {n}") for n in range(IDS)]
        path = parquet.write(self.lake.folder / "numbers.parquet", columns, rows, row_group_rows=2000)
        self.lake.foreign_table("numbers", "id bigint, name text", path)


def large_join(copies: int, output: str = "count(*), sum(a.k), sum((a.name = b.name)::int)") -> str:
    """Each side has IDS * copies rows, of about 50 bytes in a table, and each row has one match."""
    side = f"(SELECT n.id * {copies} + c.id AS k, n.name FROM numbers n, numbers c WHERE c.id < {copies})"
    return f"SELECT {output} FROM {side} a JOIN {side} b ON a.k = b.k"


def is_right(answer: Answer, copies: int) -> bool:
    rows = IDS * copies
    return [tuple(row) for row in answer.rows] == [(str(rows), str(rows * (rows - 1) // 2), str(rows))]


@contextmanager
def _watched(trial: Trial, what: str, megabytes: int, roots: Sequence[Path] = ()) -> Iterator[Worker]:
    """Afterwards, judges the worker's peak size."""
    with closing(Worker(trial.stage, [f"--memory={megabytes}MB"], roots)) as worker:
        yield worker
        peak = watch.megabytes(worker.daemon.pid, "VmHWM")
        trial.judge.at_most(f"{what}, peak resident size", peak, megabytes * 1.1, " MB")


def _judge_idle(trial: Trial, what: str, worker: Worker) -> None:
    def growth() -> float:
        return watch.megabytes(worker.daemon.pid, "VmRSS") - worker.idle_megabytes

    wait_until(lambda: not worker.spill_files(), "the spill files to go")
    wait_until(worker.is_at_rest, "the worker's accounts to be at their idle level")
    wait_until(lambda: growth() <= IDLE_MARGIN_MB, "the worker to give back its memory")
    trial.judge.at_most(f"{what}, resident size afterwards, above a new worker's", growth(), IDLE_MARGIN_MB, " MB")


def _ask_at_once(worker: Worker, statements: list[str]) -> list[Answer]:
    def ask_alone(sql: str) -> Answer:
        with closing(worker.lake.connect()) as connection:
            return ask(connection, sql)

    with ThreadPoolExecutor(len(statements)) as pool:
        return list(pool.map(ask_alone, statements))


def _joins_at_once(trial: Trial) -> None:
    random = Random(trial.seed)
    with _watched(trial, "Twenty joins at once in 256 MB", 256) as worker:
        worker.add_numbers()

        # Each is within its own limit, so only the worker's makes them spill.
        sizes = [random.randint(*((100, 300) if trial.long else (10, 30))) for _ in range(20)]
        answers = _ask_at_once(worker, [large_join(copies) for copies in sizes])
        right = sum(map(is_right, answers, sizes))
        trial.judge.require(f"Joins that together outgrow the worker: {right} of 20 right", right == 20)

        limits = {"53200": "0", "53400": "'1MB'", None: "-1"}
        fates = random.sample(["53200"] * 3 + ["53400"] * 7 + [None] * 10, 20)
        sizes = [100 if fate else random.randint(3, 10) for fate in fates]
        answers = _ask_at_once(worker, [
            f"SET drill.query_memory = '2MB'; SET drill.spill_limit = {limits[fate]}; {large_join(copies)}"
            for fate, copies in zip(fates, sizes)
        ])
        met = sum(answer.sqlstate == fate and bool(fate or is_right(answer, copies))
                  for answer, fate, copies in zip(answers, fates, sizes))
        trial.judge.require(f"Ten joins past a limit fail, and ten beside them are right: {met} of 20", met == 20)
        _judge_idle(trial, "Twenty joins at once", worker)


def _write_long_strings(trial: Trial, folder: Path) -> None:
    """20,000 of 100 kB. The short version's are the same hundred again and again."""
    if trial.long:
        with open_peer() as peer:
            peer.run(f"COPY (SELECT rpad(n::TEXT, 100000, 'x') AS s FROM range(20000) r(n)) TO '{folder}/0.parquet'")
        return
    rows = [(str(n).ljust(100_000, "x"),) for n in range(100)]
    first = parquet.write(folder / "0.parquet", [Column("s", types.STRING)], rows, compression="zstd", dictionary=False)
    for number in range(1, 200):
        (folder / f"{number}.parquet").hardlink_to(first)


def _long_strings(trial: Trial) -> None:
    with _watched(trial, "20,000 strings of 100 kB in 256 MB", 256) as worker:
        folder = trial.stage.sandbox.new_folder("strings")
        _write_long_strings(trial, folder)
        worker.lake.foreign_table("strings", "s text", folder)
        answer = worker.lake.execute("SET drill.cache = on; SELECT count(*), max(length(s)) FROM strings")
        trial.judge.require(f"Their number and greatest length: {answer[0]}", answer == [(20_000, 100_000)])


def _sum_of(node: Any, metric: str) -> int:
    if isinstance(node, dict):
        return int(node.get(metric, 0)) + _sum_of(list(node.values()), metric)
    return sum(_sum_of(child, metric) for child in node) if isinstance(node, list) else 0


def _tpch_client(worker: Worker, data: Path) -> Client:
    lake = worker.lake
    lake.execute(f"IMPORT FOREIGN SCHEMA files FROM SERVER {lake.server} INTO {lake.files_schema}"
                 f" OPTIONS (path '{data}/tables')")
    return Client(lake.connection, [worker.daemon.pid])


def _tpch(trial: Trial) -> None:
    scale = trial.scale or 10
    data = trial.data.tpch(scale).resolve()
    what = f"TPC-H at scale {scale:g} in 512 MB"
    with _watched(trial, what, 512, [data]) as small, closing(Worker(trial.stage, ["--memory=1TB"], [data])) as large:
        limited, unlimited = _tpch_client(small, data), _tpch_client(large, data)
        queries = read_queries(Session(trial.stage, trial.data, trial.judge, []), limited, data / "queries.sql")
        rows = []
        for name, sql, _ in queries:
            ours, free = trial.judge.race([partial(limited.run, sql), partial(unlimited.run, sql)], runs=1)
            spilled = _sum_of(small.lake.plan(sql, analyze=True), "Spilled Bytes")
            rows.append((name, ours, free, ours / free, spilled / 2**20))
        total, free_total = sum(row[1] for row in rows), sum(row[2] for row in rows)
        rows.append(("All", total, free_total, total / free_total, sum(row[4] for row in rows)))
        print_table(["Query", "512 MB, ms", "Unlimited, ms", "Ratio", "Spilled, MB"], rows)
        trial.judge.at_most(f"{what}, time beside unlimited", total / free_total, 3)
        _judge_idle(trial, what, small)

        # Now the cache competes for the memory.
        limited.run("SET drill.cache = on")
        with open_peer(parquet_views(data)) as peer:
            for query in queries:
                check_agreement([limited.run(query.sql), peer.run(query.peer_sql)])
        trial.judge.require(f"{what}, with the cache on: {len(queries)} answers are DuckDB's", len(queries) == 22)


def run(trial: Trial) -> None:
    _joins_at_once(trial)
    _long_strings(trial)
    if trial.long:
        _tpch(trial)
