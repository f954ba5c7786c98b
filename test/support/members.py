"""What tests of membership and lost workers ask of a Lake."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import psycopg2

from .lake import Lake
from .sandbox import wait_until

Result = TypeVar("Result")


def freeze(pid: int) -> None:
    def is_frozen() -> bool:
        try:
            return all(") T " in (task / "stat").read_text() for task in Path(f"/proc/{pid}/task").iterdir())
        except (FileNotFoundError, ProcessLookupError):
            return False  # a thread has just ended

    os.kill(pid, signal.SIGSTOP)
    wait_until(is_frozen, "all threads to stop")


def states(lake: Lake) -> dict[str, str]:
    """By address."""
    return dict(lake.execute("SELECT address, state FROM drill.workers WHERE server = %s", [lake.server]))


def wait_for_states(lake: Lake, expected: dict[str, str]) -> None:
    wait_until(lambda: states(lake) == expected, f"the workers to be {expected}")


def count_workers(lake: Lake) -> str:
    """Makes a local table with one row on each worker, and returns the query that counts them."""
    folder = lake.postgres.sandbox.new_folder("own")
    (folder / "a.json").write_text('{"n": 1}\n')
    lake.foreign_table("own", "n int", folder, placement="local")
    return "SELECT count(*) FROM own"


def wait_for_missing(lake: Lake, sql: str, address: str) -> None:
    """Until the query fails for want of that worker alone."""
    def is_missed() -> bool:
        try:
            lake.execute(sql)
        except psycopg2.Error as error:
            return error.pgcode == "08006" and str(error.diag.message_primary).endswith(f"without worker {address}")
        return False

    wait_until(is_missed, f"{address} to be missed")


def reruns(lake: Lake) -> list[str]:
    """Why the connection has run queries again, as the server's log says."""
    mark = f"[{lake.connection.get_backend_pid()}] LOG:  running the query again: "
    return [line.partition(mark)[2] for line in lake.postgres.log().splitlines() if mark in line]


def while_waiting(lake: Lake, wait_type: str, run: Callable[[], Result], disturb: Callable[[], object]) -> Result:
    """Calls `disturb` once the statement that `run` sends is in that kind of wait."""
    with ThreadPoolExecutor(1) as executor, closing(lake.connect()) as watcher, watcher.cursor() as cursor:
        def is_waiting() -> bool:
            cursor.execute("SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event_type = %s", [pid, wait_type])
            return bool(cursor.rowcount) or result.done()

        pid = lake.connection.get_backend_pid()
        result = executor.submit(run)
        try:
            wait_until(is_waiting, "the query to wait")
        finally:
            disturb()
        return result.result()
