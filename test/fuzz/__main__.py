"""Runs seeded random queries on files and on heap tables, and reports each difference."""

import argparse
import sys
import time
from contextlib import closing
from functools import cached_property
from itertools import groupby
from random import Random

import psycopg2

from support.answer import ask
from support.daemon import Cluster
from support.heap_lake import HeapLake
from support.lake import MODES, Lake
from support.sandbox import workers_follow_icu
from support.stage import Stage

from .judge import Fault, Judge
from .queries import QueryMaker
from .tables import create_catalog

ROUND_QUERIES = 150  # each round has its own tables, database, time zone, mode and planner settings
DATABASES = ["bytewise", "english", *(["icu"] if workers_follow_icu() else [])]
TIME_ZONES = ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"]
TINY_MEMORIES = ["1kB", "128kB", "512kB"]  # so that operators spill
MOST_REFUSED = 0.01
PLANNER_SWITCHES = ["hashjoin", "mergejoin", "nestloop", "hashagg", "sort", "material"]


class ReplannedLake(HeapLake):
    """Stands in for the product when the fuzzer checks itself: the same rows in another order, by other plans."""

    switched_off: list[str] = []

    def answers(self, sql, parameters=None):
        with self.on_heap():
            expected = ask(self.connection, sql, parameters)
        switches = "".join(f"SET LOCAL enable_{name} = off;" for name in self.switched_off)
        return expected, ask(self.connection, switches + sql, parameters)


class Run:
    def __init__(self, stage: Stage, arguments: argparse.Namespace) -> None:
        self.stage = stage
        self.arguments = arguments
        self.judge = Judge(check_shipping=not arguments.self_check)
        self.faults = 0
        self.queries = 0

    @cached_property
    def cluster(self) -> Cluster:
        return self.stage.start_cluster(3)

    def _random(self, purpose: str, number: int) -> Random:
        return Random(f"{self.arguments.seed} {purpose} {number}")

    def _open_lake(self, round_number: int) -> Lake:
        database = DATABASES[round_number // len(MODES) % len(DATABASES)]
        if self.arguments.self_check:
            lake = ReplannedLake(self.stage.server, database)
            lake.switched_off = self._random("plans", round_number).sample(PLANNER_SWITCHES, 2)
            return lake
        mode = self.arguments.mode or list(MODES)[round_number % len(MODES)]
        return Lake(self.stage.server, database, mode, None if mode == "local" else self.cluster)

    def _query_memory(self, round_number: int) -> str | None:
        random = self._random("memory", round_number)
        tiny = self.arguments.spill or random.random() < 1 / 3
        return random.choice(TINY_MEMORIES) if tiny and not self.arguments.self_check else None

    def play_round(self, round_number: int, numbers: list[int]) -> None:
        with closing(self._open_lake(round_number)) as lake:
            random = self._random("tables", round_number)
            catalog = create_catalog(lake, random)
            lake.settings["timezone"] = random.choice(TIME_ZONES)
            if round_number % 2 and not self.arguments.self_check:
                lake.settings.update({f"enable_{name}": "off" for name in random.sample(PLANNER_SWITCHES, 2)})
            if memory := self._query_memory(round_number):
                lake.settings["drill.query_memory"] = memory
            if self.arguments.tight or self._random("credit", round_number).random() < 1 / 4:
                lake.settings["drill.exchange_buffer"] = "1"
            lake.reset()
            for number in numbers:
                if self.faults >= self.arguments.max_faults:
                    break
                random = self._random("query", number)
                self._check(lake, number, QueryMaker(random, catalog).query(), random)
            if self.arguments.psql:
                self._open_psql(lake)
            lake.drop()

    def _check(self, lake, number, query, random) -> None:
        self.queries += 1
        try:
            self.judge.check(lake, query, random)
        except Fault as fault:
            self._report(lake, number, str(fault))
        except psycopg2.Error as error:
            self._report(lake, number, f"{query.sql};\n{error}{self.stage.server.log()[-1500:]}")
            self.stage.server.wait_until_ready()
            lake.reset()
        if lake.mode != "local":
            for daemon in (daemon for daemon in self.cluster.daemons if not daemon.running):
                self._report(lake, number, f"{query.sql};\na daemon died:\n{daemon.log()[-1500:]}")
                daemon.start()

    def _report(self, lake: Lake, number: int, text: str) -> None:
        self.faults += 1
        spill = " --spill" if self.arguments.spill else ""
        print(f"\n-- make fuzz SEED={self.arguments.seed} FUZZ_FLAGS='--only={number} --mode={lake.mode}{spill}'"
              f"  ({lake.database}, {lake.settings['timezone']})\n{text}", flush=True)

    def _open_psql(self, lake: Lake) -> None:
        print(f"The heap tables are in schema {lake.heap_schema}.", flush=True)
        options = " ".join(f"-c{name}={value.replace(' ', '')}" for name, value in lake.settings.items())
        self.stage.run_client(["env", f"PGOPTIONS={options}", "psql"], lake.database)

    def summarize(self, seconds: float) -> bool:
        tally, refusals = self.judge.tally, self.judge.refusals
        too_many_refused = len(refusals) > MOST_REFUSED * self.queries
        if too_many_refused or self.arguments.self_check:
            print(*refusals[:self.arguments.max_faults], sep="\n\n")
        print(f"\nseed {self.arguments.seed}: {self.queries} queries in {seconds:.0f} s, {self.faults} faults")
        print(*(f"{tally[what]} {what}" for what in ("gave rows", "gave no rows", "raised an error")),
              f"{len(refusals)} were invalid", sep=", ")
        if self.judge.check_shipping and (answered := tally["gave rows"] + tally["gave no rows"]):
            print(f"{tally['shipped whole'] / answered:.1%} of those that gave an answer were shipped whole")
        if self.arguments.reasons:
            print(*(f"{count:6} {reason}" for reason, count in self.judge.reasons.most_common()), sep="\n")
        return not self.faults and not too_many_refused


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=1500)
    parser.add_argument("--only", type=int, metavar="N", help="run only the query of this number")
    parser.add_argument("--mode", choices=MODES, help="by default, each in turn")
    parser.add_argument("--tight", action="store_true", help="with the least credit in every round, not one in four")
    parser.add_argument("--spill", action="store_true", help="with tiny memory in every round, not one in three")
    parser.add_argument("--max-faults", type=int, default=10, help="stop after so many")
    parser.add_argument("--psql", action="store_true", help="with --only: then open psql on that query's tables")
    parser.add_argument("--reasons", action="store_true", help="list what was kept in PostgreSQL, most often first")
    parser.add_argument("--self-check", action="store_true", help="compare heap tables with heap tables")
    return parser.parse_args()


def main() -> bool:
    arguments = parse()
    numbers = range(arguments.queries) if arguments.only is None else [arguments.only]
    # Compiling these long expressions would take far longer than running them.
    with Stage("jit=off", "log_min_messages=log") as stage:
        run = Run(stage, arguments)
        started = time.monotonic()
        for round_number, in_round in groupby(numbers, lambda number: number // ROUND_QUERIES):
            if run.faults < arguments.max_faults:
                run.play_round(round_number, list(in_round))
        return run.summarize(time.monotonic() - started)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
