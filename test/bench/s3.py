"""TPC-H from S3 servers on this machine, beside the same files on local disk."""

import os
import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from support.relay import Relay
from support.s3 import REGION, ROOT, RcloneServer, S3Server, Unavailable
from support.stage import Stage

from .measure import Failure, Run, print_table
from .session import Client, Session, cpu_seconds
from .workload import read_queries

BUCKET = "bench"
DELAY_SECONDS = 0.03
DELAYED_QUERIES = ["q02", "q05", "q06"]  # of nine scans, six and one


@contextmanager
def _client_of(session: Session, endpoint: str, prefix: str) -> Iterator[Client]:
    with closing(session.connect()) as client:
        client.run(f"""
            CREATE SERVER store FOREIGN DATA WRAPPER drill_fdw OPTIONS (s3_endpoint '{endpoint}', s3_region '{REGION}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER store
                OPTIONS (s3_access_key '{ROOT.s3_access_key}', s3_secret_key '{ROOT.s3_secret_key}');
            CREATE SCHEMA objects; SET search_path = objects; SET drill.cache = off;
            IMPORT FOREIGN SCHEMA files FROM SERVER store INTO objects OPTIONS (path 's3://{BUCKET}/{prefix}')""")
        try:
            yield client
        finally:
            client.run("DROP SCHEMA objects CASCADE; DROP SERVER store CASCADE")


class _Meter:
    """Runs one query, and tells the store's CPU time from ours."""

    def __init__(self, client: Client, sql: str, store: S3Server | None = None) -> None:
        self.client = client
        self.sql = sql
        self.store_pids = [store.pid] if store else []
        self.seconds: list[tuple[float, float]] = []

    def __call__(self) -> Run:
        before = cpu_seconds(self.store_pids)
        run = self.client.run(self.sql)
        stores = cpu_seconds(self.store_pids) - before
        self.seconds.append((run.cpu_seconds, stores))
        return run._replace(cpu_seconds=run.cpu_seconds + stores)

    def milliseconds(self) -> list[float]:
        """Ours and the store's: medians, without the first run."""
        return [1000 * statistics.median(column) for column in zip(*self.seconds[1:])]


def _beside_local_files(session: Session, store: S3Server, data: Path) -> float:
    """Returns the geometric mean of the ratios."""
    rows = []
    with session.lake() as local, _client_of(session, store.endpoint, data.name) as remote:
        local.import_tables(data / "tables")
        for name, sql, _ in read_queries(session, local, data / "queries.sql"):
            files, objects = _Meter(local, sql), _Meter(remote, sql, store)
            from_files, from_store = session.judge.race([files, objects])
            figures = [from_files, from_store, from_store / from_files, files.milliseconds()[0]]
            rows.append((name, figures + objects.milliseconds()))
    means = [statistics.geometric_mean(column) for column in zip(*(figures for _, figures in rows))]
    print_table(["Query", "Local files, ms", f"{store.name}, ms", "Ratio", "Our CPU on files, ms",
                 "Our CPU on S3, ms", f"{store.name}'s CPU, ms"],
                [[name, *figures] for name, figures in [*rows, ("Geometric mean", means)]])
    return means[2]


def _with_delay(session: Session, store: S3Server, data: Path) -> None:
    with session.lake(), closing(Relay(store.port)) as relay, \
            _client_of(session, relay.endpoint, data.name) as remote:
        def milliseconds(sql: str, delay: float) -> float:
            relay.delay(delay)
            return session.judge.race([_Meter(remote, sql, store)])[0]

        queries = read_queries(replace(session, queries=DELAYED_QUERIES), remote, data / "queries.sql")
        times = {name: (milliseconds(sql, 0), milliseconds(sql, DELAY_SECONDS)) for name, sql, _ in queries}
    print_table(["At scale 1", "No delay, ms", "30 ms a request, ms"], [(name, *each) for name, each in times.items()])
    prompt, delayed = times["q06"]
    session.judge.at_most("Q6 with 30 ms added to each request, longer by", (delayed - prompt) / 1000, 1, " s")


@contextmanager
def _filled(kind: type[S3Server], session: Session, datasets: set[Path]) -> Iterator[S3Server]:
    try:
        store = kind(session.stage.sandbox)
    except Unavailable as error:
        raise Failure(str(error)) from error
    try:
        store.start()
        store.create_bucket(BUCKET)
        for data in datasets:
            store.put_folder(BUCKET, data.name, data / "tables")
        yield store
    finally:
        store.stop()


def _on_cores_apart(session: Session, data: Path) -> None:
    """As with a store on another machine. A process keeps the cores that it was started on."""
    cores = sorted(os.sched_getaffinity(0))
    half = len(cores) // 2
    if half == 0:
        return
    try:
        os.sched_setaffinity(0, cores[half:])
        with _filled(RcloneServer, session, {data}) as store:
            os.sched_setaffinity(0, cores[:half])
            with Stage() as stage:
                ratio = _beside_local_files(replace(session, stage=stage), store, data)
    finally:
        os.sched_setaffinity(0, cores)
    print(f"- The same with half of the cores for rclone and half for us: {ratio:.2f}×")


def s3(session: Session) -> None:
    """TPC-H from S3 servers on loopback"""
    data = session.data.tpch()
    with _filled(RcloneServer, session, {data}) as store:
        ratio = _beside_local_files(session, store, data)
    session.judge.at_most("TPC-H from rclone's S3 server, objects in memory, geometric mean", ratio, 1.5)
    _on_cores_apart(session, data)
    with _filled(S3Server, session, {data, session.data.tpch(1)}) as store:
        print(f"- TPC-H from MinIO, geometric mean: {_beside_local_files(session, store, data):.2f}×")
        _with_delay(session, store, session.data.tpch(1))
