"""drill-worker daemons on loopback."""

import secrets
import signal
import socket
from collections.abc import Sequence
from pathlib import Path

from .process import Process
from .sandbox import Sandbox
from .server import Server


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Daemon(Process):
    """Keeps its port when it is started again."""

    stop_signal = signal.SIGINT  # SIGTERM would wait for open cursors

    def __init__(
        self, sandbox: Sandbox, secret: str, roots: Sequence[Path] = (), threads: int = 2, options: Sequence[str] = ()
    ) -> None:
        """The root is by default the sandbox's folder. The options are further command-line arguments."""
        super().__init__(sandbox, "worker")
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.secret_file = self.folder / "secret"
        self.secret_file.touch(0o600)
        self.secret_file.write_text(secret + "\n")
        sandbox.give(self.secret_file)
        self.options = [f"--threads={threads}", *(f"--root={root}" for root in roots or [sandbox.folder]), *options]

    def _command(self) -> tuple[str, list[str | Path]]:
        return "drill-worker", [f"--listen={self.address}", f"--secret-file={self.secret_file}", *self.options]

    def _is_ready(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0


class Cluster:
    """Daemons that share a secret."""

    def __init__(
        self, sandbox: Sandbox, size: int, roots: Sequence[Path] = (), threads: int = 2, options: Sequence[str] = ()
    ) -> None:
        self.secret = secrets.token_hex(32)
        self.daemons = [Daemon(sandbox, self.secret, roots, threads, options) for _ in range(size)]
        self.addresses = ",".join(daemon.address for daemon in self.daemons)

    def start(self) -> None:
        """Starts those that are not running."""
        for daemon in self.daemons:
            daemon.start()

    def stop(self) -> None:
        for daemon in self.daemons:
            daemon.stop()

    def create_server(self, server: Server, database: str, name: str) -> None:
        """Creates a foreign server for these daemons, and the superuser's mapping."""
        server.execute(
            f"CREATE SERVER {name} FOREIGN DATA WRAPPER drill_fdw OPTIONS (workers %s);"
            f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (secret %s)",
            [self.addresses, self.secret], database,
        )
