"""ThreadSanitizer: the integration tests and the fuzzer on instrumented workers."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.measure import print_table

from .trial import BUILD, CHECKOUT, Trial

WORKER = BUILD / "threads/races-worker"


class Part(NamedTuple):
    name: str
    arguments: list[str]  # Python's


def _tests(name: str, files: str, choice: str = "") -> Part:
    """The choice is an expression for pytest's -k."""
    paths = [f"test/integration/test_{file}.py" for file in files.split()]
    return Part(name, ["-m", "pytest", "-p", "no:cacheprovider", "-k", choice, *paths])


def _fuzz(name: str, seed: int, queries: int, *flags: str) -> Part:
    return Part(name, ["-m", "fuzz", f"--seed={seed}", f"--queries={queries}", *flags])


def _long_parts(seed: int) -> list[Part]:
    return [
        _tests("Admission, cancels, load and profiles", "admission profiles"),
        _tests("Lost workers, draining and chaos", "lost_workers chaos membership"),
        _fuzz("Random queries", seed, 450),
        _tests("Exchanges and moving work", "exchange flow_control balance", "not broadcast"),
        _tests("Spilling", "join_spill aggregate_spill sort_spill window_spill", "hash"),
        _tests("Formats and the cache", "cache scan csv json avro nested", "hash or test_cache"),
        _tests("S3", "s3", "not many_objects and not (large_objects and (gz or jsonl))"),
        _tests("Another database", "postgres_live"),
        _tests("ZooKeeper and data nodes", "zookeeper placement"),
        _fuzz("Random queries that spill, with the least credit", seed + 1, 150, "--mode=hash", "--spill", "--tight"),
    ]


def _short_parts(seed: int) -> list[Part]:
    return [
        _tests("Exchanges, admission and lost workers", "flow_control admission lost_workers",
               "(shapes and hash) or long_queries or a_killed_worker or draining_lets"),
        _fuzz("Random queries that spill", seed, 100, "--mode=hash", "--spill"),
    ]


class Outcome(NamedTuple):
    passed: bool
    size: int  # of tests or queries
    output: str
    reports: list[str]


def _play(part: Part, folder: Path) -> Outcome:
    environment = {**os.environ, "DRILL_WORKER": str(WORKER),
                   "TSAN_OPTIONS": f"log_path={folder}/report second_deadlock_stack=1 atexit_sleep_ms=0"}
    result = subprocess.run([sys.executable, *part.arguments], cwd=CHECKOUT, env=environment, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    counts = re.findall(r"(\d+) (?:passed|queries in)", result.stdout)
    texts = (text for file in folder.iterdir() for text in file.read_text(errors="replace").split("=" * 18))
    reports = [text for text in map(str.strip, texts) if text and not text.startswith("ThreadSanitizer: reported")]
    return Outcome(result.returncode == 0, int(counts[-1]) if counts else 0, result.stdout, reports)


def _show_faults(outcomes: Sequence[Outcome]) -> None:
    by_summary = {report.strip().splitlines()[-1]: report for outcome in outcomes for report in outcome.reports}
    for text in [*by_summary.values(), *(outcome.output[-20_000:] for outcome in outcomes if not outcome.passed)]:
        print(f"```\n{text.strip()}\n```")


def run(trial: Trial) -> None:
    parts = (_long_parts if trial.long else _short_parts)(trial.seed)
    with ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0)) * 3 // 2)) as pool:
        outcomes = list(pool.map(lambda part: _play(part, trial.stage.sandbox.new_folder("races")), parts))
    _show_faults(outcomes)
    print_table(["Work", "Tests or queries", "Reports"],
                [(part.name, str(out.size), str(len(out.reports))) for part, out in zip(parts, outcomes)])
    reports = sum(len(outcome.reports) for outcome in outcomes)
    passed = sum(outcome.passed and outcome.size > 0 for outcome in outcomes)
    trial.judge.require(f"ThreadSanitizer's reports: {reports}", reports == 0)
    trial.judge.require(f"Parts that passed: {passed} of {len(parts)}", passed == len(parts))
