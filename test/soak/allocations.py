"""Refused allocations: each in turn gives an error or the right answer, and leaves nothing behind."""

import mmap
import os
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from random import Random

import psycopg2

from bench.measure import Failure, print_table
from support.answer import Answer, ask, difference
from support.daemon import Cluster
from support.lake import Lake
from support.s3 import Unavailable
from support.stage import Stage

from .allocation_cases import CASES, Case
from .trial import BUILD, Trial

WORKER = BUILD / "sanitized/allocations-worker"
OUT_OF_MEMORY = "53200"

# Every so many runs, the allocations after the chosen one are refused too, so that reporting the error meets refusals.
BURST_EVERY = 7
BURST_LENGTH = 40
SHORT_RUNS = 12  # of each case

_MADE, _FIRST, _COUNT, _SEEKS_NEW_PLACE = range(4)
_starting = threading.Lock()  # the environment and the ports are shared


class Refusals:
    """The counters of allocations_hooks.c."""

    def __init__(self, stage: Stage) -> None:
        self.path = stage.sandbox.new_folder("refusals") / "counters"
        self.path.write_bytes(bytes(32))
        stage.sandbox.give(self.path)
        with self.path.open("r+b") as file:
            self._counters = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    @property
    def made(self) -> int:
        return self._counters[_MADE]

    def arm(self, position: int | None, count: int) -> None:
        """With no position, the first allocation is refused at whose place in the code none has been."""
        self._first = None if position is None else self.made + position
        self._counters[_FIRST] = self._first or 0
        self._counters[_SEEKS_NEW_PLACE if position is None else _COUNT] = count

    def disarm(self) -> bool:
        """Returns whether an allocation was refused."""
        has_found = not self._counters[_SEEKS_NEW_PLACE]
        self._counters[_COUNT] = self._counters[_SEEKS_NEW_PLACE] = 0
        return has_found if self._first is None else self.made > self._first


class Sweep(ExitStack):
    """One case, on workers of its own."""

    def __init__(self, stage: Stage, case: Case) -> None:
        super().__init__()
        self.stage = stage
        self.case = case
        self.refusals = Refusals(stage)
        self.tally: Counter[str] = Counter()

    def start(self) -> None:
        with _starting:
            self.cluster = Cluster(self.stage.sandbox, self.case.workers, threads=self.case.threads)
            self.callback(self.cluster.stop)
            self.stage.sandbox.environment["DRILL_REFUSALS"] = str(self.refusals.path)
            for daemon in self.cluster.daemons:
                daemon.program = str(self.stage.sandbox.folder / WORKER.name)
            self.cluster.start()
            mode = "hash" if self.case.workers > 1 else "local"
            self.lake = self.enter_context(closing(Lake(self.stage.server, "bytewise", mode, self.cluster)))
        self.lake.settings.update({"drill.cache": "off", "drill.retries": "0", **self.case.settings})
        self.lake.reset()
        self.sql = self.case.sql.replace("$FOLDER", str(self.lake.folder)).replace("$SERVER", self.lake.server)
        self.case.set_up(self.lake, self)

        self.expected = self._ask()
        if self.expected.sqlstate or not self.expected.rows:
            raise Failure(f"with no refusal it gives {self.expected}")
        self._check_plan()
        self.idle = self._settled_use()

    def _check_plan(self) -> None:
        """The cache takes a moment to trust a new file."""
        deadline = time.monotonic() + 10
        while self.case.shows:
            plan = self.lake.explain(self.sql, "ANALYZE")
            if not (missing := [text for text in self.case.shows if text not in plan]):
                return
            if time.monotonic() > deadline:
                raise Failure(f"its plan does not show {missing}\n{plan}")
            time.sleep(0.1)

    def _ask(self) -> Answer:
        self.case.before_each(self.lake)
        return ask(self.lake.connection, self.sql)

    def _use(self) -> list[tuple[int, ...]]:
        """Each worker's accounted bytes beside its caches, spilled bytes, and queries."""
        return self.lake.execute(
            "SELECT memory_bytes - cache_bytes, spill_bytes, running_queries + queued_queries"
            " FROM drill.workers WHERE server = %s ORDER BY address", [self.lake.server]
        )

    def _settled_use(self) -> list[tuple[int, ...]]:
        """A query that is still ending would make this too high, which could only hide a leak of its size."""
        return min(self._use() for _ in range(20))

    def _is_idle(self, use: list[tuple[int, ...]]) -> bool:
        return all(None not in now and now[0] <= idle[0] and now[1:] == (0, 0) for now, idle in zip(use, self.idle))

    def _await_idle(self) -> None:
        deadline = time.monotonic() + 60
        while not self._is_idle(use := self._use()):
            if time.monotonic() > deadline or not all(daemon.running for daemon in self.cluster.daemons):
                raise Failure(f"memory, spill files and queries stay at {use}, and were {self.idle}")
            time.sleep(0.001)

    def _check(self, answer: Answer, what: str) -> None:
        if fault := difference(self.expected, answer, ordered=False):
            raise Failure(f"{what}: {' '.join(fault.splitlines())}")

    def count_allocations(self) -> int:
        before = self.refusals.made
        self._check(self._ask(), "a run with no refusal")
        return self.refusals.made - before

    def refuse(self, position: int | None, count: int = 1) -> bool:
        """Returns whether the run got so far."""
        what = f"with {count} refused from allocation {'at a new place' if position is None else position} on"
        self.case.before_each(self.lake)
        self.refusals.arm(position, count)
        answer = ask(self.lake.connection, self.sql)
        was_reached = self.refusals.disarm()
        if not (was_reached and answer.sqlstate == OUT_OF_MEMORY):
            self._check(answer, what)
        self.tally["errors" if answer.sqlstate else "right"] += was_reached
        if self.case.leaves_state:
            self._check(ask(self.lake.connection, self.sql), f"after a run {what}")
        self._await_idle()
        return was_reached

    def finish(self) -> None:
        """LeakSanitizer looks at the heap as a worker ends. The SIGCONT of `stop` could make it wait for ever."""
        self._check(self._ask(), "the last run")
        self.lake.close()
        if any([daemon.drain() for daemon in self.cluster.daemons]):
            raise Failure("a worker's exit status is not 0")

    def last_words(self) -> str:
        lines = (line for daemon in self.cluster.daemons for line in daemon.log().splitlines())
        return "\n".join([line for line in lines if f"failed: {OUT_OF_MEMORY}" not in line][-80:])


def _refuse_each(sweep: Sweep, allocations: int, seed: int) -> None:
    """Threads make the number of allocations vary, so one run that ends early is not the last."""
    position = 0
    while sweep.refuse(position) or position < allocations:
        if (position + seed) % BURST_EVERY == 0:
            sweep.refuse(position, BURST_LENGTH)
        position += 1

    # Threads also shift the positions, so a place may have been stepped over.
    for _ in range(3):
        while sweep.refuse(None):
            continue


def _refuse_some(sweep: Sweep, allocations: int, random: Random) -> None:
    for position in random.sample(range(allocations), min(allocations, SHORT_RUNS)):
        sweep.refuse(position, random.choice([1, 1, BURST_LENGTH]))


def _play(trial: Trial, case: Case) -> tuple[Counter[str], str | None]:
    """The figures, and the fault if there is one."""
    with Sweep(trial.stage, case) as sweep:
        try:
            sweep.start()
            allocations = sweep.tally["allocations"] = sweep.count_allocations()
            if trial.long:
                _refuse_each(sweep, allocations, trial.seed)
            else:
                _refuse_some(sweep, allocations, Random(f"{trial.seed} {case.name}"))
            sweep.finish()
        except Unavailable as reason:
            if os.environ.get("DRILL_REQUIRE_S3"):
                raise
            print(f"{case.name} WAS SKIPPED. {reason}")
        except (Failure, psycopg2.Error) as fault:
            print(f"```\n{case.name}: {fault}\n{sweep.last_words()}\n```", flush=True)
            return sweep.tally, f"{case.name}: {str(fault).splitlines()[0]}"
    return sweep.tally, None


def run(trial: Trial) -> None:
    shutil.copy(WORKER, trial.stage.sandbox.folder)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        results = list(pool.map(lambda case: _play(trial, case), CASES))
    total = sum((tally for tally, _ in results), Counter[str]())
    rows = [*((case.name, tally) for case, (tally, _) in zip(CASES, results)), ("All", total)]
    print_table(["Statement", "Allocations", "Runs that gave 53200", "Runs that were right"],
                [(name, *(str(tally[key]) for key in ("allocations", "errors", "right"))) for name, tally in rows])
    faults = [fault for _, fault in results if fault]
    trial.judge.require(f"Crashes, hangs, leaks, other errors and wrong answers: {'; '.join(faults) or 0}", not faults)
    trial.judge.require(f"Refusals that gave an error: {total['errors']}", total["errors"] > 0)
