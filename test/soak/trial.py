"""What a soak is given, and how a test runs its short version.

A soak is a module of this folder with `run(trial: Trial) -> None`. The first line of its docstring is its heading.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.datasets import Datasets
from bench.measure import Judge
from support.stage import Stage

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DRILL_BUILD", CHECKOUT / "build"))


@dataclass
class Trial:
    stage: Stage  # a short version shares it with other tests
    judge: Judge
    seed: int
    long: bool = False  # only a long version may judge times
    seconds: float | None = None  # replaces the duration of a soak that runs for a time
    scale: float | None = None  # replaces the scale of a soak's data
    datasets: Datasets | None = None

    @property
    def data(self) -> Datasets:
        """The benchmarks' data, for long versions alone: writing it takes DuckDB."""
        assert self.datasets, "a short version must write its own data"
        return self.datasets


def run_short(run: Callable[[Trial], None], stage: Stage, seed: int = 1) -> None:
    trial = Trial(stage, Judge(by_cpu=False), seed)
    run(trial)
    assert not trial.judge.missed, "\n".join(trial.judge.missed)
