"""Runs contenders in turn, checks that they agree, and reports medians as Markdown."""

import math
import statistics
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

Rows = list[tuple[Any, ...]]


class Failure(Exception):
    """An engine gave an error, or the answers differ."""


class Run(NamedTuple):
    rows: Rows
    wall_seconds: float
    cpu_seconds: float


def names(text: str) -> list[str]:
    """An argument such as ONLY's."""
    return text.replace(",", " ").split()


def _close(a: Any, b: Any) -> bool:
    """Loose, as DuckDB computes in floats where PostgreSQL computes in numeric."""
    if isinstance(a, int | float | Decimal) and isinstance(b, int | float | Decimal):
        return a == b if isinstance(a, int) and isinstance(b, int) else math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)
    return bool(a == b)


def check_agreement(runs: Sequence[Run]) -> None:
    first = runs[0].rows
    for run in runs[1:]:
        if len(run.rows) != len(first):
            raise Failure(f"the answers differ: {len(first)} rows and {len(run.rows)}")
        for a, b in zip(first, run.rows):
            if len(a) != len(b) or not all(map(_close, a, b)):
                raise Failure(f"the answers differ: {a} and {b}")


class Judge:
    def __init__(self, by_cpu: bool) -> None:
        self.by_cpu = by_cpu
        self.missed: list[str] = []

    def race(self, contenders: Sequence[Callable[[], Run]], runs: int = 3, alike: int | None = None) -> list[float]:
        """Each one's median milliseconds, after a round that is not counted.

        The first `alike`, by default all, must give the same rows in the same order, and the others as many rows.
        """
        rounds = [[contender() for contender in contenders] for _ in range(runs + 1)]
        for results in rounds:
            check_agreement(results[:alike])
            if len({len(run.rows) for run in results}) > 1:
                raise Failure("the answers differ in their number of rows")
        return [
            1000 * statistics.median(run.cpu_seconds if self.by_cpu else run.wall_seconds for run in results)
            for results in zip(*rounds[1:])
        ]

    def at_least(self, what: str, value: float, target: float, unit: str = "×") -> None:
        self.require(f"{what}: {value:.2f}{unit}, target at least {target:g}{unit}", value >= target)

    def at_most(self, what: str, value: float, target: float, unit: str = "×") -> None:
        self.require(f"{what}: {value:.2f}{unit}, target at most {target:g}{unit}", value <= target)

    def fail(self, what: str, failure: Failure) -> None:
        self.require(f"{what}: {str(failure).splitlines()[0]}", False)

    def require(self, text: str, met: bool) -> None:
        print(f"- {text}{'' if met else ' (**missed**)'}")
        if not met:
            self.missed.append(text)

    def conclude(self) -> int:
        """Lists what was missed, and returns the exit status."""
        print("\n## Missed\n" if self.missed else "\nAll targets are met.", *(f"- {m}" for m in self.missed), sep="\n")
        return 1 if self.missed else 0


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    """The first column names the row; the others are figures."""
    print(f"\n| {' | '.join(header)} |\n| --- |{' ---: |' * (len(header) - 1)}")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.{2 if cell < 10 else 1 if cell < 100 else 0}f}"
                 for cell in row)
        print(f"| {' | '.join(cells)} |")
    print()
