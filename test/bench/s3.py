"""TPC-H from an S3 server on the same cores, beside the same files on local disk."""

import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from support.relay import Relay
from support.s3 import REGION, ROOT, S3Server, Unavailable

from .measure import Failure, print_table
from .session import Client, Session
from .workload import read_queries

BUCKET = "bench"
DELAY_SECONDS = 0.03


@contextmanager
def _client_of(session: Session, store: S3Server, endpoint: str, prefix: str) -> Iterator[Client]:
    """The store's CPU time counts with the query's."""
    with closing(session.connect()) as client:
        client.run(f"""
            CREATE SERVER store FOREIGN DATA WRAPPER drill_fdw OPTIONS (s3_endpoint '{endpoint}', s3_region '{REGION}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER store
                OPTIONS (s3_access_key '{ROOT.s3_access_key}', s3_secret_key '{ROOT.s3_secret_key}');
            CREATE SCHEMA objects; SET search_path = objects; SET drill.cache = off;
            IMPORT FOREIGN SCHEMA files FROM SERVER store INTO objects OPTIONS (path 's3://{BUCKET}/{prefix}')""")
        client.workers.append(store.pid)
        try:
            yield client
        finally:
            client.run("DROP SCHEMA objects CASCADE; DROP SERVER store CASCADE")


def _beside_local_files(session: Session, store: S3Server, data: Path) -> None:
    rows = []
    with session.lake() as local, _client_of(session, store, store.endpoint, data.name) as remote:
        local.import_tables(data / "tables")
        for name, sql, _ in read_queries(session, local, data / "queries.sql"):
            from_files, from_store = session.judge.race([partial(local.run, sql), partial(remote.run, sql)])
            rows.append((name, from_files, from_store, from_store / from_files))
    print_table(["Query", "Local files, ms", "S3, ms", "Ratio"], rows)
    session.judge.at_most("TPC-H from S3, geometric mean", statistics.geometric_mean(row[3] for row in rows), 1.5)


def _with_delay(session: Session, store: S3Server, data: Path) -> None:
    with session.lake(), closing(Relay(store.port)) as relay, \
            _client_of(session, store, relay.endpoint, data.name) as remote:
        sql = (data / "queries.sql").read_text().split("-- name: q06\n")[1].split(";")[0]
        relay.delay(0)
        prompt, = session.judge.race([partial(remote.run, sql)])
        relay.delay(DELAY_SECONDS)
        delayed, = session.judge.race([partial(remote.run, sql)])
    print_table(["Query", "No delay, ms", "30 ms a request, ms"], [("q06 at scale 1", prompt, delayed)])
    session.judge.at_most("Q6 with 30 ms added to each request, longer by", (delayed - prompt) / 1000, 1, " s")


def s3(session: Session) -> None:
    """TPC-H from an S3 server that shares the cores"""
    try:
        store = S3Server(session.stage.sandbox)
    except Unavailable as error:
        raise Failure(str(error)) from error
    try:
        store.start()
        store.create_bucket(BUCKET)
        for data in {session.data.tpch(), session.data.tpch(1)}:
            store.put_folder(BUCKET, data.name, data / "tables")
        _beside_local_files(session, store, session.data.tpch())
        _with_delay(session, store, session.data.tpch(1))
    finally:
        store.stop()
