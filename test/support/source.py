"""Another database as the source of a Lake's foreign tables."""

from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import Any

from .lake import Lake, Rows
from .sandbox import wait_until
from .server import Server

_serial = count(1)


class Source:
    """A schema in a database of `server`, and a foreign server that leads there with the Lake's workers."""

    def __init__(self, lake: Lake, server: Server | None = None, database: str = "english", **options: str) -> None:
        """The options are the foreign server's. Ranges are tiny, so that small tables have many."""
        self.lake = lake
        self.postgres = server or lake.postgres
        self.database = database
        self.name = f"source_{next(_serial)}"  # of the schema, the foreign server and its connections
        self.connection = self.connect()
        self.execute(f"CREATE SCHEMA {self.name}")
        self.create_server(self.name, self.postgres, **options)

    def create_server(self, name: str, postgres: Server, **options: str) -> None:
        """Creates a foreign server, and the superuser's mapping."""
        workers, secret = self.lake.execute(
            "SELECT srvoptions, umoptions FROM pg_foreign_server s LEFT JOIN pg_user_mappings m ON srvid = s.oid"
            " WHERE s.srvname = %s", [self.lake.server],
        )[0]
        options = {"host": str(postgres.folder), "port": "5432", "dbname": self.database, "range_blocks": "2",
                   "application_name": self.name, **dict(item.split("=", 1) for item in workers or []), **options}
        login = {"user": "postgres", **dict(item.split("=", 1) for item in secret or [])}
        self.lake.execute(
            f"CREATE SERVER {name} FOREIGN DATA WRAPPER drill_fdw {options_sql(options)};"
            f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name} {options_sql(login)}"
        )

    def close(self) -> None:
        self.connection.close()

    def connect(self) -> Any:
        connection = self.postgres.connect(self.database)
        connection.cursor().execute(f"SET search_path = {self.name}")
        return connection

    def execute(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor) if cursor.description is not None else []

    def foreign_table(self, name: str, columns: str, remote: str | None = None, server: str | None = None) -> None:
        table = f"{self.lake.files_schema}.{name}"
        options = options_sql({"schema_name": self.name, "table_name": remote or name})
        self.lake.execute(f"DROP FOREIGN TABLE IF EXISTS {table} CASCADE;"
                          f"CREATE FOREIGN TABLE {table} ({columns}) SERVER {server or self.name} {options}")

    def table(self, name: str, columns: str, rows: Rows, stored_as: str | None = None) -> None:
        """As Lake.table does. `stored_as` gives the source's columns, if they are declared otherwise."""
        self.lake.heap_table(name, columns, rows)
        self.execute(f"DROP TABLE IF EXISTS {name} CASCADE; CREATE TABLE {name} ({stored_as or columns})")
        spelled = [row for row, in self.lake.execute(f"SELECT (t.*)::text FROM {self.lake.heap_schema}.{name} t")]
        self.execute(f"INSERT INTO {name} SELECT * FROM unnest(%s::text[]::{self.name}.{name}[]); ANALYZE {name}",
                     [spelled])
        self.foreign_table(name, columns)

    def backends(self, condition: str = "true") -> list[int]:
        """The source's processes that serve the workers."""
        sql = f"SELECT pid FROM pg_stat_activity WHERE application_name = '{self.name}' AND {condition}"
        return [pid for pid, in self.execute(sql)]

    def wait_until_left(self) -> None:
        wait_until(lambda: not self.backends(), "the workers' connections to close")


def options_sql(options: dict[str, str]) -> str:
    quoted = (f'''"{name}" '{value.replace("'", "''")}\'''' for name, value in options.items())
    return f"OPTIONS ({', '.join(quoted)})"


def open_source(lake: Lake, server: Server | None = None, **options: str) -> Iterator[Source]:
    """For a fixture to yield from."""
    with closing(Source(lake, server, **options)) as source:
        yield source
