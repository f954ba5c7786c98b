"""Daemons that each have a disk of their own, under one path, and whose reading a test can hold up."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .daemon import Cluster, Daemon
from .sandbox import Sandbox

# Each process resolves this to its own working directory, which takes no privilege.
DISK = Path("/proc/self/cwd")


class Node(Daemon):
    """What is at `disk / name` here is at `DISK / name` for this daemon."""

    def __init__(self, sandbox: Sandbox, secret: str, threads: int, preload: Path | None) -> None:
        super().__init__(sandbox, secret, threads=threads)
        self.disk = sandbox.new_folder("disk")
        self._environment = [f"LD_PRELOAD={preload}"] if preload else []

    def _command(self) -> tuple[str, list[str | Path]]:
        program, arguments = super()._command()
        return "/usr/bin/env", [f"--chdir={self.disk}", *self._environment, self.sandbox.bindir / program, *arguments]

    def _count(self, name: str) -> int:
        log = self.disk / name
        return log.stat().st_size if log.exists() else 0

    @property
    def reads(self) -> int:
        """How many reads of rows it has made, if it is watched."""
        return self._count("reads")

    @property
    def is_held_up(self) -> bool:
        return self._count("attempts") > self.reads

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """Within this, a watched node's reads of rows do not return."""
        (self.disk / "stalled").touch()
        try:
            yield
        finally:
            (self.disk / "stalled").unlink()


class Nodes(Cluster):
    def __init__(self, sandbox: Sandbox, size: int, threads: int = 2, watched: bool = False) -> None:
        super().__init__(sandbox, 0)
        preload = sandbox.new_folder("preload") / "stall.so" if watched else None
        if preload:
            subprocess.run(["cc", "-shared", "-fPIC", "-o", preload, Path(__file__).with_name("stall.c")], check=True)
        self.nodes = [Node(sandbox, self.secret, threads, preload) for _ in range(size)]
        self.daemons = list(self.nodes)
        self.addresses = ",".join(node.address for node in self.nodes)
