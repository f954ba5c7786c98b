"""A throw-away PostgreSQL server, reached only through a socket in its own folder."""

import signal
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2

from .process import Process
from .sandbox import Sandbox, icu_version

DATABASES = {
    "bytewise": "LOCALE 'C'",
    "english": "LOCALE 'en_US.UTF-8'",
    "icu": "LOCALE 'C.UTF-8' LOCALE_PROVIDER icu ICU_LOCALE 'en-US'",
    "latin1": "LOCALE 'C' ENCODING 'LATIN1'",
}
if not icu_version("postgres"):
    del DATABASES["icu"]
_SETTINGS = ["listen_addresses=", "fsync=off", "timezone=UTC", "autovacuum=off"]


class Server(Process):
    stop_signal = signal.SIGINT

    def __init__(self, sandbox: Sandbox, *settings: str) -> None:
        """Each setting is "name=value"."""
        super().__init__(sandbox, "server")
        self.data = self.folder / "data"
        self._databases = {"postgres"}
        sandbox.run("initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "--locale=C.UTF-8", "--no-sync")
        # Whoever can reach the socket is trusted, so other users of the machine must not.
        settings = (*_SETTINGS, f"unix_socket_directories={self.folder}", "unix_socket_permissions=0700", *settings)
        with (self.data / "postgresql.conf").open("a") as configuration:
            for name, _, value in (setting.partition("=") for setting in settings):
                print(f"{name} = '{value}'", file=configuration)

    def _command(self) -> tuple[str, list[str | Path]]:
        return "postgres", ["-D", self.data]

    def _is_ready(self) -> bool:
        try:
            self.connect().close()
        except psycopg2.OperationalError:
            return False
        return True

    def environment(self, database: str = "postgres") -> dict[str, str]:
        """The variables that lead psql and its kin here."""
        return {"PGHOST": str(self.folder), "PGPORT": "5432", "PGUSER": "postgres", "PGDATABASE": database}

    def connect(self, database: str = "postgres", user: str = "postgres") -> Any:
        """A psycopg2 connection in autocommit mode. Each of DATABASES is created on first use."""
        if database in DATABASES and database not in self._databases:
            self._create_database(database)
        connection = psycopg2.connect(
            host=str(self.folder), port=5432, dbname=database, user=user, client_encoding="UTF8"
        )
        connection.autocommit = True
        return connection

    def execute(self, sql: str, parameters: Any = None, database: str = "postgres") -> None:
        with closing(self.connect(database)) as connection:
            connection.cursor().execute(sql, parameters)

    def _create_database(self, name: str) -> None:
        self.execute(f"CREATE DATABASE {name} TEMPLATE template0 STRATEGY file_copy {DATABASES[name]}")
        self._databases.add(name)
        if name != "latin1":
            # initdb does not see a locale that only LOCPATH leads to.
            self.execute("""CREATE COLLATION IF NOT EXISTS pg_catalog."en_US" (locale = 'en_US.UTF-8')""", None, name)
