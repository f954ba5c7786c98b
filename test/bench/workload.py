"""Files of named queries, and a race of them between drill_fdw and DuckDB."""

import re
import statistics
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .measure import Failure, print_table
from .peer import Peer
from .session import Client, Session

QUERIES = Path(__file__).with_name("queries")


class Query(NamedTuple):
    name: str
    sql: str
    peer_sql: str


def break_ties(sql: str, width: int) -> str:
    """Extends a final ORDER BY over all output columns, so that one answer is right."""
    start = max((match.start() for match in re.finditer(r"ORDER\s+BY", sql, re.IGNORECASE)), default=None)
    if start is None or sql.count("(", 0, start) != sql.count(")", 0, start):
        return sql
    limit = re.search(r"\s(LIMIT|OFFSET)\s", sql[start:], re.IGNORECASE)
    end = start + limit.start() if limit else len(sql)
    return sql[:end] + "".join(f", {column + 1}" for column in range(width)) + sql[end:]


def read_queries(session: Session, client: Client, file: Path) -> list[Query]:
    """Each follows "-- name: NAME", and DuckDB's spelling, if it has another, follows "-- peer:"."""
    queries = []
    for block in file.read_text().split("-- name: ")[1:]:
        name, text = block.split("\n", 1)
        if not session.queries or name in session.queries:
            sql, _, peer_sql = (part.strip().rstrip(";") for part in text.partition("-- peer:"))
            width = client.width(sql)
            queries.append(Query(name, break_ties(sql, width), break_ties(peer_sql or sql, width)))
    return queries


def parquet_views(data: Path) -> dict[str, str]:
    return {folder.name: f"'{folder}/*.parquet'" for folder in (data / "tables").iterdir()}


def race(session: Session, client: Client, peer: Peer, queries: list[Query], runs: int = 3) -> dict[str, list[float]]:
    """Our milliseconds and DuckDB's, by query."""
    times = {}
    for query in queries:
        try:
            times[query.name] = session.judge.race(
                [partial(client.run, query.sql), partial(peer.run, query.peer_sql)], runs
            )
        except Failure as failure:
            session.judge.fail(query.name, failure)
    if not times:
        raise Failure("no query ran")
    return times


def report(session: Session, what: str, times: dict[str, list[float]], target: float) -> None:
    rows: list[list[str | float]] = [[name, ours, theirs, theirs / ours] for name, (ours, theirs) in times.items()]
    print_table(["Query", "drill_fdw, ms", "DuckDB, ms", "Speed-up"], rows)
    mean = statistics.geometric_mean(theirs / ours for ours, theirs in times.values())
    session.judge.at_least(f"{what}, geometric mean", mean, target)
