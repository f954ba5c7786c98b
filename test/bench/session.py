"""What each part of the benchmark is given: the server, the data and the judge."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2

from support import watch
from support.stage import Stage

from .datasets import Datasets
from .measure import Failure, Judge, Run


def cpu_seconds(pids: list[int]) -> float:
    """The number is what clock_getcpuclockid(3) gives, which Python lacks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


class Client:
    """A connection, and the workers whose CPU time counts with its backend's."""

    def __init__(self, connection: Any, workers: list[int]) -> None:
        self.connection = connection
        self.workers = workers

    def close(self) -> None:
        self.connection.close()

    def run(self, sql: str, fetch: bool = True) -> Run:
        """Without `fetch` the rows reach libpq but do not become Python's objects, and the answer is their count."""
        pids = [self.connection.info.backend_pid, *self.workers]
        with self.connection.cursor() as cursor:
            cpu, wall = cpu_seconds(pids), time.perf_counter()
            try:
                cursor.execute(sql)
            except psycopg2.Error as error:
                raise Failure(str(error)) from error
            rows = cursor.fetchall() if fetch and cursor.description else [(cursor.rowcount,)]
            wall = time.perf_counter() - wall
            return Run(rows, wall, cpu_seconds(pids) - cpu)

    def width(self, sql: str) -> int:
        """How many columns a query has, without running it."""
        with self.connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM ({sql}) AS described LIMIT 0")
            return len(cursor.description)

    def import_tables(self, folder: Path, server: str = "lake") -> None:
        """As a user would: no ANALYZE and no options."""
        self.run(f"IMPORT FOREIGN SCHEMA files FROM SERVER {server} INTO public OPTIONS (path '{folder}')")


@dataclass
class Session:
    stage: Stage
    data: Datasets
    judge: Judge
    queries: list[str]

    def connect(self, database: str = "bytewise") -> Client:
        return Client(self.stage.server.connect(database), watch.local_workers(self.stage.server.pid))

    @contextmanager
    def lake(self, database: str = "bytewise", cache: bool = False) -> Iterator[Client]:
        """A database with no tables and the server `lake`, with its local worker running."""
        with closing(self.connect(database)) as client:
            client.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE EXTENSION IF NOT EXISTS drill_fdw")
            client.run("CREATE SERVER IF NOT EXISTS lake FOREIGN DATA WRAPPER drill_fdw")
            client.run(f"SET drill.cache = {cache}")
            client.run(f"SELECT * FROM drill.describe('{self.data.tiny()}', server => 'lake')")
            client.workers = watch.local_workers(self.stage.server.pid)
            yield client
