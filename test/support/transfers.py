"""Keeps writing to a table of accounts, in ways that leave its count and its sum as they are."""

import random
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .sandbox import wait_until


class Transfers(threading.Thread):
    def __init__(self, connection: Any, accounts: int, pause: float) -> None:
        super().__init__()
        self.connection = connection
        self.accounts = accounts
        self.pause = pause
        self.committed = 0
        self.stopped = threading.Event()

    def run(self) -> None:
        chance = random.Random(1)
        with closing(self.connection), self.connection.cursor() as cursor:
            while not self.stopped.wait(self.pause):
                payer, payee = chance.sample(range(1, self.accounts + 1), 2)
                cursor.execute(
                    "UPDATE accounts SET balance = balance + CASE id WHEN %(payer)s THEN -1 ELSE 1 END * %(sum)s"
                    " WHERE id IN (%(payer)s, %(payee)s)",
                    {"payer": payer, "payee": payee, "sum": chance.randint(1, 1000)},
                )
                self.committed += 1


@contextmanager
def transferring(connection: Any, accounts: int, pause: float = 0.001) -> Iterator[Transfers]:
    """Takes over the connection. `accounts` has a `balance`, and ids from 1 to the given number."""
    writer = Transfers(connection, accounts, pause)
    writer.start()
    try:
        wait_until(lambda: writer.committed > 0, "the first transfer")
        yield writer
        if not writer.is_alive():
            raise RuntimeError("the transfers have stopped")
    finally:
        writer.stopped.set()
        writer.join()
