"""drill-worker daemons on loopback."""

import itertools
import secrets
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .process import Process
from .sandbox import Sandbox
from .server import Server


def _own_ports() -> Iterator[int]:
    """A block of ports that stay free while their daemons are down.

    It lies below the range from which the system hands out ports, and holding its first keeps other test runs off it.
    """
    for first in range(12000, 32000, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", first)):
            yield from itertools.cycle(range(first + 1, first + 1000))


_PORTS = _own_ports()


def free_port() -> int:
    for port in itertools.islice(_PORTS, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("found no free port")


class Daemon(Process):
    """Keeps its ports when it is started again."""

    stop_signal = signal.SIGINT  # SIGTERM would wait for open cursors
    program = "drill-worker"

    def __init__(
        self, sandbox: Sandbox, secret: str, roots: Sequence[Path] = (), threads: int = 2, options: Sequence[str] = ()
    ) -> None:
        """The root is by default the sandbox's folder. The options are further command-line arguments."""
        super().__init__(sandbox, "worker")
        self.listen_on("127.0.0.1", free_port())
        self.data_port = free_port()
        self.secret_file = self.folder / "secret"
        self.secret_file.touch(0o600)
        self.secret_file.write_text(secret + "\n")
        sandbox.give(self.secret_file)
        self.options = [f"--threads={threads}", *(f"--root={root}" for root in roots or [sandbox.folder]), *options]

    def listen_on(self, host: str, port: int) -> None:
        self.host, self.port = host, port
        self.address = f"{host}:{port}"

    def _command(self) -> tuple[str, list[str | Path]]:
        ports = [f"--listen={self.address}", f"--data-port={self.data_port}"]
        return self.program, [*ports, f"--secret-file={self.secret_file}", *self.options]

    def _is_ready(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex((self.host, self.port)) == 0

    def wait(self) -> int:
        """For its exit status."""
        assert self._child
        return self._child.wait(60)

    def drain(self) -> int:
        self.send_signal(signal.SIGTERM)
        return self.wait()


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
