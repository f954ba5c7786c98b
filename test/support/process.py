"""A background program with a log: what the PostgreSQL server and the worker daemon have in common."""

import signal
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from .sandbox import Sandbox, wait_until


class Process(ABC):
    stop_signal = signal.SIGTERM

    def __init__(self, sandbox: Sandbox, kind: str) -> None:
        self.sandbox = sandbox
        self.folder = sandbox.new_folder(kind)
        self.log_file = self.folder / "log"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _command(self) -> tuple[str, list[str | Path]]:
        """The program and its arguments."""

    @abstractmethod
    def _is_ready(self) -> bool:
        """Whether it takes connections."""

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self) -> str:
        return self.log_since(0)

    def log_since(self, offset: int) -> str:
        with self.log_file.open("rb") as log:
            log.seek(offset)
            return log.read().decode(errors="replace")

    def start(self) -> None:
        """Does nothing if it is running."""
        if self.running:
            return
        program, arguments = self._command()
        self._child = self.sandbox.spawn(program, *arguments, log=self.log_file)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        program, _ = self._command()
        wait_until(lambda: not self.running or self._is_ready(), f"{program} to take connections")
        if not self.running:
            raise RuntimeError(f"{program} has ended:\n{self.log()[-3000:]}")

    def send_signal(self, number: int) -> None:
        assert self._child
        self._child.send_signal(number)

    def stop(self) -> int | None:
        """Asks it to end, and returns its exit status."""
        if self._child is None:
            return None
        self.send_signal(self.stop_signal)
        self.send_signal(signal.SIGCONT)
        try:
            return self._child.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def kill(self) -> None:
        assert self._child
        self._child.kill()
        self._child.wait()
