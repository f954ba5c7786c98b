"""What it costs to get rows into PostgreSQL, and to ask a small question."""

import statistics
from contextlib import closing
from functools import partial

from .measure import Failure, Run, print_table
from .session import Client, Session


def _fill(client: Client, table: str, preparation: str, sql: str) -> Run:
    client.run(f"DROP TABLE IF EXISTS {table}; {preparation}")
    return client.run(sql)


def load(session: Session) -> None:
    """Whole tables: into a heap table, and to a client"""
    data = session.data.flat()
    with session.lake() as client:
        client.run(f"SELECT drill.attach('views', '{data}/views.parquet', server => 'lake')")
        created, copied = session.judge.race([
            partial(_fill, client, "created", "", "CREATE UNLOGGED TABLE created AS SELECT * FROM views"),
            partial(_fill, client, "copied", "CREATE UNLOGGED TABLE copied (LIKE views)",
                    f"COPY copied FROM '{data}/views.csv' (FORMAT csv, HEADER)"),
        ])
        digest = "SELECT sum(hash_record_extended(t, 0)) FROM {} t"
        if client.run(digest.format("created")).rows != client.run(digest.format("copied")).rows:
            raise Failure("the tables differ")
        client.run("VACUUM copied")
        ours, heap = session.judge.race([partial(client.run, f"TABLE {t}", False) for t in ("views", "copied")], 5)
    print_table(["Statement", "From Parquet, ms", "Beside", "ms"], [
        ("CREATE UNLOGGED TABLE AS", created, "COPY from CSV", copied), ("SELECT *", ours, "a heap table", heap),
    ])
    session.judge.at_most("CREATE TABLE AS, in COPY's time", created / copied, 0.5)
    session.judge.at_most("SELECT *, in a heap table's time", ours / heap, 1)


def _first_query(session: Session, sql: str) -> Run:
    with closing(session.connect()) as client:
        return client.run(sql)


def _cost_of_library(session: Session, sql: str) -> float:
    """Backends differ by a few percent whatever they have loaded, so many pairs are compared."""
    ratios = []
    for _ in range(15):
        with closing(session.connect()) as loaded, closing(session.connect()) as plain:
            loaded.run("LOAD 'drill_fdw'")
            with_library, without = session.judge.race([partial(loaded.run, sql), partial(plain.run, sql)], 300)
            ratios.append(with_library / without)
    return statistics.median(ratios)


def latency(session: Session) -> None:
    """A file of 100 rows"""
    query = "SELECT name, count(*) FROM {} WHERE id > 10 GROUP BY 1 ORDER BY 1"
    on_file, on_heap = query.format("tiny"), query.format("heap")
    with session.lake() as client:
        client.run(f"SELECT drill.attach('tiny', '{session.data.tiny()}', server => 'lake')")
        client.run("CREATE TABLE heap AS TABLE tiny; ANALYZE heap")
        warm = session.judge.race([partial(client.run, sql) for sql in (on_file, on_heap)], 1000)
        first = session.judge.race([partial(_first_query, session, sql) for sql in (on_file, on_heap)], 40)
    print_table(["Query", "File, ms", "Heap table, ms"], [
        ("On an open connection", *warm), ("A new connection's first", *first),
    ])
    session.judge.at_most("On an open connection", warm[0], 1, " ms")
    session.judge.at_most("A new connection's first", first[0], 10, " ms")
    cost = _cost_of_library(session, on_heap)
    session.judge.at_most("A heap table's query with the library loaded (3% is noise)", cost, 1.03)
