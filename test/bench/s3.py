"""TPC-H from S3 servers on the same cores, beside the same files on local disk."""

import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from support.relay import Relay
from support.s3 import REGION, ROOT, RcloneServer, S3Server, Unavailable

from .measure import Failure, Run, print_table
from .session import Client, Session, cpu_seconds
from .workload import read_queries

BUCKET = "bench"
DELAY_SECONDS = 0.03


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
        sql = (data / "queries.sql").read_text().split("-- name: q06\n")[1].split(";")[0]
        relay.delay(0)
        prompt, = session.judge.race([_Meter(remote, sql, store)])
        relay.delay(DELAY_SECONDS)
        delayed, = session.judge.race([_Meter(remote, sql, store)])
    print_table(["Query", "No delay, ms", "30 ms a request, ms"], [("q06 at scale 1", prompt, delayed)])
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


def s3(session: Session) -> None:
    """TPC-H from S3 servers that share the cores"""
    data = session.data.tpch()
    with _filled(RcloneServer, session, {data}) as store:
        ratio = _beside_local_files(session, store, data)
    session.judge.at_most("TPC-H from rclone's S3 server, objects in memory, geometric mean", ratio, 1.5)
    with _filled(S3Server, session, {data, session.data.tpch(1)}) as store:
        print(f"- TPC-H from MinIO, geometric mean: {_beside_local_files(session, store, data):.2f}×")
        _with_delay(session, store, session.data.tpch(1))
