"""Queries that keep a worker busy for far longer than any test waits, each in another kind of work."""

import gzip
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from .lake import Lake

JOIN = "SELECT max(a.n + b.n + c.n) FROM series a, series b, series c"
PAIRS = "(SELECT a.n * 20000 + b.n AS n FROM series a, series b) pairs"

QUERIES = {
    "Cross join": JOIN,
    "Join build": f"SELECT count(*) FROM {PAIRS} JOIN (SELECT * FROM {PAIRS}) again USING (n)",
    "Aggregate": f"SELECT count(DISTINCT n) FROM {PAIRS}",
    "Sort": f"SELECT n FROM {PAIRS} ORDER BY n % 1009, n OFFSET 399999999",
    "Window": f"SELECT max(r) FROM (SELECT rank() OVER (ORDER BY n % 1009) AS r FROM {PAIRS}) ranked",
    "Regular expression": "SELECT count(*) FROM series WHERE repeat('a', 20000) || n ~ '(a|aa)+a{50}[xy]'",
    "Long numerics": "SELECT max(sqrt((repeat('7', 100000) || n)::numeric)) FROM series",
    "Compressed JSON": "SELECT sum(n) FROM packed_json WHERE n < 0",
    "Compressed CSV": "SELECT sum(n) FROM packed_csv WHERE n < 0",
    "Blank lines": "SELECT sum(n) FROM packed_blanks",
    "ANALYZE": "ANALYZE packed_json",
}

_GIGABYTES = 20


def _write_packed(lake: Lake, name: str, extension: str, line: bytes) -> None:
    """A gzip file may be many joined, and a file may have many names."""
    folder = lake.folder / name
    folder.mkdir()
    (first := folder / f"0.{extension}.gz").write_bytes(gzip.compress(line * (2**20 // len(line))) * 1024)
    for number in range(1, _GIGABYTES):
        os.link(first, folder / f"{number}.{extension}.gz")
    lake.foreign_table(name, "n int", folder, **({"header": "false"} if extension == "csv" else {}))


def create_series(lake: Lake) -> None:
    lake.table("series", "n int", "SELECT generate_series(1, 20000)", row_group_rows=1000)


def create_tables(lake: Lake) -> None:
    create_series(lake)
    _write_packed(lake, "packed_json", "json", b'{"n": 1}\n')
    _write_packed(lake, "packed_csv", "csv", b"1\n")
    _write_packed(lake, "packed_blanks", "json", b"\n")


@contextmanager
def running(lake: Lake, count: int, sql: str = JOIN) -> Iterator[None]:
    """So many further connections run the query, and are cancelled at the end."""
    connections = [lake.connect() for _ in range(count)]
    with ThreadPoolExecutor(count) as executor:
        runs = [executor.submit(each.cursor().execute, f"SET statement_timeout = 0; {sql}") for each in connections]
        try:
            yield
        finally:
            # A cancel that comes before its query is lost.
            while wait(runs, 0.05).not_done:
                for connection in connections:
                    connection.cancel()
    for connection, run in zip(connections, runs):
        connection.close()
        assert getattr(run.exception(), "pgcode", None) == "57014", run.exception()
