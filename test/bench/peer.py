"""DuckDB, in a process of its own: its memory can be measured, and the tests' Python need not have it."""

import os
import pickle
import shutil
import subprocess
from pathlib import Path
from types import TracebackType

from support.sandbox import INSTALLATION

from .measure import Failure, Run

# Spells PostgreSQL's rules, and keeps footers as our workers do.
_SETTINGS = """SET TimeZone = 'UTC'; SET parquet_metadata_cache = true; SET integer_division = true;
               SET default_null_order = 'nulls_last_on_asc_first_on_desc'"""


def _python(variable: str, version: str) -> Path:
    """The Python that the variable names, or else one with this DuckDB, made on first use."""
    if variable in os.environ:
        return Path(os.environ[variable])
    prefix = INSTALLATION.parent / f"duckdb-{version}"
    if not (prefix / "bin/python").exists():
        if not shutil.which("micromamba"):
            raise SystemExit(f"Install micromamba, or set {variable} to a Python that has DuckDB {version}.")
        packages = ["-c", "conda-forge", f"python-duckdb={version}"]
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), *packages], check=True)
    return prefix / "bin/python"


class Peer:
    def __init__(self, python: Path) -> None:
        script = Path(__file__).with_name("peer_process.py")
        self._child = subprocess.Popen([python, "-I", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self._child.pid
        self.run("SET enable_progress_bar = false")

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._child.kill()
        self._child.communicate()

    def run(self, sql: str) -> Run:
        """Timed in the other process, so the pipe costs DuckDB nothing."""
        assert self._child.stdin and self._child.stdout
        pickle.dump(sql, self._child.stdin)
        self._child.stdin.flush()
        reply = pickle.load(self._child.stdout)
        if isinstance(reply, str):
            raise Failure(f"DuckDB: {reply}")
        return Run(*reply)


def open_peer(views: dict[str, str] | None = None, in_memory: bool = False) -> Peer:
    """Each view is a name and what follows FROM. With `in_memory`, they are loaded into DuckDB's own tables."""
    peer = Peer(_python("BENCH_PYTHON", "1.5.1"))
    peer.run(_SETTINGS)
    for name, source in (views or {}).items():
        peer.run(f"CREATE {'TABLE' if in_memory else 'VIEW'} {name} AS FROM {source}")
    return peer


def open_generator() -> Peer:
    """conda-forge's build of this older version has the TPC-H generator and queries built in."""
    return Peer(_python("BENCH_GENERATOR", "0.10.2"))
