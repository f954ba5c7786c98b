"""Starts a server and daemons, and ends them all and removes their files on leaving a `with` block."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from .daemon import Cluster
from .sandbox import Sandbox
from .server import Server


class Stage(ExitStack):
    def __init__(self, *settings: str) -> None:
        super().__init__()
        with ExitStack() as unless_started:
            unless_started.callback(self.close)
            self.sandbox = Sandbox()
            self.callback(self.sandbox.close)
            self.server = Server(self.sandbox, *settings)
            self.callback(self.server.stop)
            self.server.start()
            unless_started.pop_all()

    def start_cluster(self, size: int, roots: Sequence[Path] = ()) -> Cluster:
        cluster = Cluster(self.sandbox, size, roots)
        self.callback(cluster.stop)
        cluster.start()
        return cluster

    def run_client(self, command: Sequence[str], database: str = "postgres") -> int:
        """Runs a command that is pointed at the server, and leaves Ctrl-C to it."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        environment.update(self.server.environment(database), PATH=f"{self.sandbox.bindir}:{os.environ['PATH']}")
        previous = signal.signal(signal.SIGINT, lambda number, frame: None)
        try:
            # Descriptors stay open for make's job server.
            return subprocess.run(command, env=environment, close_fds=False).returncode
        finally:
            signal.signal(signal.SIGINT, previous)
