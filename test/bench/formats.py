"""Other formats and layouts than one flat Parquet file."""

import shutil
from functools import partial
from pathlib import Path

from . import workload
from .measure import Run, print_table
from .peer import Peer, open_peer
from .session import Client, Session
from .workload import QUERIES, Query, read_queries

# Both engines are told the columns of text files, so that neither is timed inferring them.
_EVENT_COLUMNS = "id bigint, kind text, created timestamptz, actor jsonb, project jsonb, tags text[], payload jsonb"
_PEER_EVENT_COLUMNS = {
    "id": "BIGINT",
    "kind": "VARCHAR",
    "created": "TIMESTAMP",
    "actor": "STRUCT(id BIGINT, login VARCHAR, bot BOOLEAN)",
    "project": "STRUCT(id BIGINT, name VARCHAR)",
    "tags": "VARCHAR[]",
    "payload": "STRUCT(size INTEGER, branch VARCHAR, commits STRUCT(sha VARCHAR, message VARCHAR)[],"
               " body VARCHAR, score DOUBLE, version VARCHAR, draft BOOLEAN)",
}


def _declare_views(client: Client, flat: Path, options: str, table: str = "views") -> None:
    """A table with the columns of the Parquet file."""
    described = client.run(f"SELECT * FROM drill.describe('{flat}/views.parquet', server => 'lake')").rows
    columns = ", ".join(f"{name} {kind}" for name, kind, *_ in described)
    client.run(f"CREATE FOREIGN TABLE {table} ({columns}) SERVER lake OPTIONS ({options})")


def _declare_events(client: Client, file: Path) -> None:
    client.run(f"CREATE FOREIGN TABLE events ({_EVENT_COLUMNS}) SERVER lake OPTIONS (path '{file}')")


def nested(session: Session) -> None:
    """Nested Parquet"""
    file = session.data.events() / "events.parquet"
    with session.lake() as client, open_peer({"events": f"'{file}'"}) as peer:
        _declare_events(client, file)
        times = workload.race(session, client, peer, read_queries(session, client, QUERIES / "events.sql"))
    workload.report(session, "Nested Parquet", times, 1.5)


def csv(session: Session) -> None:
    """CSV"""
    flat = session.data.flat()
    with session.lake() as client, open_peer() as peer:
        _declare_views(client, flat, f"path '{flat}/views.csv', header 'true'")
        columns = {name: kind for name, kind, *_ in peer.run(f"DESCRIBE FROM '{flat}/views.parquet'").rows}
        peer.run(f"CREATE VIEW views AS FROM read_csv('{flat}/views.csv', header = true, auto_detect = false,"
                 f" columns = {columns})")
        times = workload.race(session, client, peer, read_queries(session, client, QUERIES / "flat.sql"))
    workload.report(session, "CSV", times, 1.5)


def files(session: Session) -> None:
    """10,000 Parquet files of 100 rows"""
    folder = session.data.small_files()
    with session.lake() as client, open_peer({"views": f"'{folder}/*.parquet'"}) as peer:
        client.run(f"SELECT drill.attach('views', '{folder}', server => 'lake')")
        times = workload.race(session, client, peer, read_queries(session, client, QUERIES / "flat.sql"))
    workload.report(session, "Small files", times, 1.5)


def _read_new_copy(session: Session, client: Client, file: Path, query: Query) -> Run:
    """A worker remembers facts about a file, so each run gets one that it has never seen."""
    copy = Path(shutil.copy(file, session.stage.sandbox.new_folder("json")))
    try:
        client.run(f"ALTER FOREIGN TABLE events OPTIONS (SET path '{copy}')")
        return client.run(query.sql)
    finally:
        copy.unlink()


def _first_reads(session: Session, client: Client, peer: Peer, file: Path) -> dict[str, list[float]]:
    return {
        query.name: session.judge.race(
            [partial(_read_new_copy, session, client, file, query), partial(peer.run, query.peer_sql)]
        )
        for query in read_queries(session, client, QUERIES / "events.sql")
    }


def json(session: Session) -> None:
    """The first ever read of a JSON file"""
    file = session.data.events() / "events.jsonl"
    source = f"read_ndjson('{file}', columns = {_PEER_EVENT_COLUMNS})"
    with session.lake() as client, open_peer({"events": source}) as peer:
        _declare_events(client, file)
        times = _first_reads(session, client, peer, file)
    workload.report(session, "First read of JSON", times, 1.3)


def avro(session: Session) -> None:
    """Avro, which DuckDB reads only with an extension, beside the same rows in other formats"""
    flat = session.data.flat()
    options = {
        "Avro": f"path '{session.data.avro()}'",
        "CSV": f"path '{flat}/views.csv', header 'true'",
        "JSON": f"path '{flat}/views.jsonl'",
        "Parquet": f"path '{flat}/views.parquet'",
    }
    rows: list[list[str | float]] = []
    with session.lake() as client:
        _declare_views(client, flat, options["Parquet"])
        for name, option in options.items():
            _declare_views(client, flat, option, f"in_{name}")
        for query in read_queries(session, client, QUERIES / "flat.sql"):
            spellings = (query.sql.replace("FROM views", f"FROM in_{name}") for name in options)
            rows.append([query.name, *session.judge.race([partial(client.run, sql) for sql in spellings])])
    print_table(["Query", *(f"{name}, ms" for name in options)], rows)
