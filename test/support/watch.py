"""What /proc tells about the processes that a test has started."""

import time
from pathlib import Path

from .sandbox import wait_until


def _stat(pid: int) -> list[str]:
    """The fields after the program's name, of which the state is the first."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_alive(pid: int) -> bool:
    try:
        return _stat(pid)[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def cpu_ticks(pid: int) -> int:
    return sum(map(int, _stat(pid)[11:13]))


def megabytes(pid: int, field: str) -> float:
    """A line of its status, such as VmHWM."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def descendants(pid: int) -> list[int]:
    try:
        children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []
    return children + [further for child in children for further in descendants(child)]


def parent(pid: int) -> int:
    return int(_stat(pid)[1])


def _is_worker(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/comm").read_text() == "drill-worker\n" and is_alive(pid)
    except (FileNotFoundError, ProcessLookupError):
        return False


def local_workers(postmaster: int) -> list[int]:
    return [pid for pid in descendants(postmaster) if _is_worker(pid)]


def wait_until_busy(pids: list[int]) -> None:
    before = sum(map(cpu_ticks, pids))
    wait_until(lambda: sum(map(cpu_ticks, pids)) > before + 10, "the workers to be busy")


def wait_until_idle(pids: list[int]) -> None:
    def is_idle() -> bool:
        before = sum(map(cpu_ticks, pids))
        time.sleep(0.3)
        return sum(map(cpu_ticks, pids)) <= before + 1

    wait_until(is_idle, "the workers to be idle", 15)
