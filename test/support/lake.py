"""The differential method: the same rows in heap tables and in files, and the same query on both."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import psycopg2
from psycopg2.extras import execute_values

from . import export, extremes
from .answer import Answer, Row, ask, difference
from .daemon import Cluster
from .sandbox import workers_follow_icu
from .server import Server

# Where queries run, and the settings that force each kind of exchange.
MODES = {
    "local": {},
    "hash": {"drill.slice_target": "1", "drill.broadcast_threshold": "0"},
    "broadcast": {"drill.slice_target": "1"},
}

Rows = str | Iterable[Sequence[Any]]

_FLOAT_SUMS = re.compile(r"\b(sum|avg|stddev\w*|var_\w+|variance|corr|covar_\w+|regr_\w+)\s*\(", re.IGNORECASE)
_serial = count(1)


class Lake:
    """A connection with two schemas of its own. A table's name means the foreign table, if there is one."""

    def __init__(self, server: Server, database: str, mode: str = "local", cluster: Cluster | None = None) -> None:
        number = next(_serial)
        self.postgres = server
        self.database = database
        self.mode = mode
        self.server = f"lake_{number}"  # the foreign server's name
        self.heap_schema = f"heap_{number}"
        self.files_schema = f"files_{number}"
        self.folder = server.sandbox.new_folder("files")
        # Of each new connection.
        self.settings = {"search_path": self._search_path(), "statement_timeout": "60s", **MODES[mode]}
        self.connection = server.connect(database)
        self.execute(f"CREATE SCHEMA {self.heap_schema}; CREATE SCHEMA {self.files_schema}")
        self._create_server(cluster)
        self.reset()

    def _create_server(self, cluster: Cluster | None) -> None:
        self.execute("CREATE EXTENSION IF NOT EXISTS drill_fdw")
        if cluster:
            cluster.create_server(self.postgres, self.database, self.server)
        else:
            self.execute(f"CREATE SERVER {self.server} FOREIGN DATA WRAPPER drill_fdw")

    def close(self) -> None:
        self.connection.close()

    def drop(self) -> None:
        """Removes its tables and files."""
        self.execute(f"DROP SCHEMA {self.files_schema}, {self.heap_schema} CASCADE")
        shutil.rmtree(self.folder)

    def reset(self) -> None:
        """Takes a new connection, which has not loaded the extension's library yet."""
        self.connection.close()
        self.connection = self.connect()

    def connect(self, user: str = "postgres") -> Any:
        """A further psycopg2 connection that sees the foreign tables."""
        connection = self.postgres.connect(self.database, user)
        for setting in self.settings.items():
            connection.cursor().execute("SELECT set_config(%s, %s, false)", setting)
        return connection

    def _search_path(self) -> str:
        return f"{self.files_schema}, {self.heap_schema}, public"

    def execute(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        """Returns the rows, if any, as Python values. An error is raised."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor) if cursor.description is not None else []

    def value(self, sql: str, parameters: Any = None) -> Any:
        (value,), = self.execute(sql, parameters)
        return value

    def error(self, sql: str, parameters: Any = None) -> Any:
        """The psycopg2 error, with its pgcode and diag, of a statement that must fail."""
        try:
            self.execute(sql, parameters)
        except psycopg2.Error as error:
            if self.connection.closed:
                raise
            return error
        raise AssertionError(f"no error from: {sql}")

    @contextmanager
    def on_heap(self) -> Iterator[None]:
        """Within this, names mean the heap tables."""
        self.execute(f"SET search_path = {self.heap_schema}, public")
        try:
            yield
        finally:
            if not self.connection.closed:
                self.execute(f"SET search_path = {self._search_path()}")

    def on_both(self, sql: str) -> None:
        """Runs a statement, such as CREATE VIEW, on each side."""
        with self.on_heap():
            self.execute(sql)
        self.execute(sql)

    def heap_table(self, name: str, columns: str, rows: Rows) -> None:
        """A table that is a heap table on both sides. The rows are Python values, or a query on heap tables."""
        table = f"{self.heap_schema}.{name}"
        self._drop_copy(name)
        self.execute(f"DROP TABLE IF EXISTS {table} CASCADE; CREATE TABLE {table} ({columns})")
        with self.on_heap(), self.connection.cursor() as cursor:
            if isinstance(rows, str):
                cursor.execute(f"INSERT INTO {table} {rows}")
            else:
                # As a literal, -0.0 would be the numeric 0.
                exact = ([repr(value) if isinstance(value, float) else value for value in row] for row in rows)
                execute_values(cursor, f"INSERT INTO {table} VALUES %s", exact, page_size=1000)
        self.execute(f"ANALYZE {table}")

    def table(
        self, name: str, columns: str, rows: Rows, files: int = 3, format: str = "parquet", **settings: Any
    ) -> Path:
        """Makes or replaces a table on both sides, and returns its folder. The settings are parquet.Options."""
        self.heap_table(name, columns, rows)
        folder = self.folder / f"{name}-{next(_serial)}"
        write = export.to_parquet if format == "parquet" else export.to_json
        with self.connection.cursor() as cursor:
            write(cursor, f"{self.heap_schema}.{name}", folder, files, **settings)
        self.foreign_table(name, columns, folder)
        return folder

    def foreign_table(self, name: str, columns: str, path: Path | str, **options: str) -> None:
        """Makes or replaces a foreign table over files that exist."""
        options = {"path": str(path), **options}
        listed = ", ".join(f"{option} {self.value('SELECT quote_literal(%s)', [v])}" for option, v in options.items())
        self._drop_copy(name)
        self.execute(
            f"CREATE FOREIGN TABLE {self.files_schema}.{name} ({columns}) SERVER {self.server} OPTIONS ({listed})"
        )

    def _drop_copy(self, name: str) -> None:
        self.execute(f"DROP FOREIGN TABLE IF EXISTS {self.files_schema}.{name} CASCADE")

    def extremes(self, name: str = "extremes", format: str = "parquet") -> None:
        self.table(name, *extremes.table(format, self.database == "latin1"), format=format)

    def explain(self, sql: str, options: str = "COSTS off", parameters: Any = None) -> str:
        return "\n".join(line for line, in self.execute(f"EXPLAIN ({options}) {sql}", parameters))

    def plan(self, sql: str, analyze: bool = False, parameters: Any = None) -> Any:
        """The top node of EXPLAIN (FORMAT JSON)."""
        return self.value(f"EXPLAIN (FORMAT JSON, ANALYZE {analyze}) {sql}", parameters)[0]["Plan"]

    def runs_whole(self, sql: str, parameters: Any = None) -> bool:
        """Whether PostgreSQL's executor is left with nothing but receiving the result."""
        plan = self.plan(sql, parameters=parameters)
        return plan["Node Type"] in ("Foreign Scan", "Custom Scan") and "Plans" not in plan and "Filter" not in plan

    def is_kept_for_icu(self, sql: str, parameters: Any = None) -> bool:
        """Whether the server has another ICU than the workers, and keeps a part of the query for that reason."""
        return not workers_follow_icu() and "with their ICU" in self.explain(sql, parameters=parameters)

    def answers(self, sql: str, parameters: Any = None) -> tuple[Answer, Answer]:
        """From the heap tables, and from the files."""
        with self.on_heap():
            expected = ask(self.connection, sql, parameters)
        return expected, ask(self.connection, sql, parameters)

    def same(
        self, sql: str, parameters: Any = None, *, whole: bool = True, ordered: bool = False, error: str | None = None
    ) -> list[Row]:
        """Asserts that both sides give the same types and rows, or SQLSTATE. Returns the rows as text.

        With `error`, both must fail with that SQLSTATE. Floats may differ slightly only in a query that sums.
        """
        __tracebackhide__ = True
        expected, actual = self.answers(sql, parameters)
        # Both sides would agree on a mistyped query, which tests nothing.
        if expected.sqlstate != error and (error or not str(expected.sqlstate).startswith(("21", "22"))):
            raise AssertionError(f"{sql}\non heap tables gives {expected}")
        inexact = range(len(expected.types)) if _FLOAT_SUMS.search(sql) else ()
        if fault := difference(expected, actual, ordered, inexact):
            raise AssertionError(f"{sql}\n{fault}")
        if whole and not self.runs_whole(sql, parameters) and not self.is_kept_for_icu(sql, parameters):
            raise AssertionError(f"{sql}\nis not shipped whole:\n{self.explain(sql, parameters=parameters)}")
        return actual.rows
