"""A temporary folder, and the private PostgreSQL's programs run in it as the server's OS user."""

import ctypes
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

INSTALLATION = Path(os.environ.get("DRILL_POSTGRES", Path(__file__).resolve().parents[2] / "build/postgres"))

# A program to run in place of drill-worker, as daemons and as the local worker.
OTHER_WORKER = os.environ.get("DRILL_WORKER")

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@cache
def postgres_version() -> int:
    """The major version."""
    return int(re.findall(r"\d+", _output(INSTALLATION / "bin/pg_config", "--version"))[0])


@cache
def icu_version(program: str) -> str | None:
    """Of the ICU that "postgres" or "drill-worker" sorts with. PostgreSQL may have its own, or none."""
    found = re.search(r"libicui18n\.so\.(\d+)", _output("ldd", (INSTALLATION / "bin" / program).resolve()))
    return found[1] if found else None


def workers_follow_icu() -> bool:
    return icu_version("postgres") == icu_version("drill-worker")


def wait_until(condition: Callable[[], Any], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


class Sandbox:
    """PostgreSQL refuses to run as root, so root's programs run as `postgres`."""

    def __init__(self) -> None:
        if not (INSTALLATION / "bin").exists():
            raise FileNotFoundError(f"{INSTALLATION} is missing: run `make private-install`")
        os.umask(0o022)
        self.user = pwd.getpwnam("postgres") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        # Not under TMPDIR, which may be private, or too long for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="drill-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.give(self.folder)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        self.environment.update(LC_ALL="C.UTF-8", HOME=str(self.folder), TMPDIR=str(self.folder))

        installation = INSTALLATION
        if OTHER_WORKER or not self.can_read(installation / "bin/postgres"):
            installation = shutil.copytree(installation, self.folder / "postgres", symlinks=True)
        self.bindir = (installation / "bin").resolve()
        if OTHER_WORKER:
            shutil.copyfile(OTHER_WORKER, self.bindir / "drill-worker")
        if (installation / "locale").exists():
            self.environment["LOCPATH"] = str(installation / "locale")

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def give(self, path: Path) -> None:
        """Makes the server's OS user the owner."""
        os.chown(path, self.user.pw_uid, -1)

    def new_folder(self, prefix: str) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.folder))
        folder.chmod(0o755)
        self.give(folder)
        return folder

    def can_read(self, path: Path) -> bool:
        searchable = ["-a", "-x", path] if path.is_dir() else []
        return self.run("/usr/bin/test", "-r", path, *searchable, check=False).returncode == 0

    def run(self, program: str, *arguments: str | Path, check: bool = True) -> "subprocess.CompletedProcess[str]":
        """Runs one of the installation's programs, or any by its absolute path, to its end."""
        command = [program if program.startswith("/") else self.bindir / program, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **self._process_options())
        if check and result.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}")
        return result

    def spawn(self, program: str, *arguments: str | Path, log: Path) -> "subprocess.Popen[bytes]":
        """Starts a program that Ctrl-C does not reach, and that does not outlive this process."""
        with log.open("ab") as output:
            return subprocess.Popen(
                [self.bindir / program, *arguments], stdout=output, stderr=output, start_new_session=True,
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, int(signal.SIGINT)), **self._process_options(),
            )

    def _process_options(self) -> dict[str, Any]:
        options = {"cwd": self.folder, "env": self.environment, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            groups = os.getgrouplist(self.user.pw_name, self.user.pw_gid)
            options.update(user=self.user.pw_uid, group=self.user.pw_gid, extra_groups=groups)
        return options
