"""Runs the soaks, and prints Markdown. The status is 1 if a target is missed."""

import argparse
import importlib
import os
import pkgutil
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType

from bench.datasets import Datasets
from bench.measure import Failure, Judge, names
from support.stage import Stage

from .trial import Trial


def _find_soaks() -> dict[str, ModuleType]:
    found = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = {name: importlib.import_module(f"soak.{name}") for name in found if not name.startswith("_")}
    return {name: module for name, module in modules.items() if hasattr(module, "run")}


def _parse_arguments(soaks: dict[str, ModuleType]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--data", type=Path, help="the folder that keeps generated data")
    length.add_argument("--short", action="store_true", help="run the short versions, which need none")
    parser.add_argument("--only", type=names, default=[], help=f"some of {', '.join(soaks)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, help="the duration of a soak that runs for a time")
    parser.add_argument("--scale", type=float, help="the scale of the data, in place of each soak's own")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(soaks):
        parser.error(f"no soak is named {', '.join(unknown)}; there are {', '.join(soaks)}")
    return arguments


def _run(soak: ModuleType, judge: Judge, arguments: argparse.Namespace) -> None:
    """On a server of its own, so that one soak's leftovers are not another's figures."""
    with Stage() as stage:
        if arguments.short:
            soak.run(Trial(stage, judge, arguments.seed))
            return
        home = arguments.data.resolve()
        home.mkdir(parents=True, exist_ok=True)
        if not stage.sandbox.can_read(home):
            sys.exit(f"{stage.sandbox.user.pw_name} cannot read {home}: name another folder with BENCH_DATA.")
        datasets = Datasets(home, arguments.scale or 1)
        soak.run(Trial(stage, judge, arguments.seed, True, arguments.seconds, arguments.scale, datasets))


def main() -> int:
    soaks = _find_soaks()
    arguments = _parse_arguments(soaks)
    judge = Judge(by_cpu=False)
    print(f"Seed {arguments.seed}, {len(os.sched_getaffinity(0))} cores.")
    for name in arguments.only or soaks:
        heading = (soaks[name].__doc__ or name).splitlines()[0].rstrip(".")
        print(f"\n## {heading} (`ONLY={name}`)", flush=True)
        started = time.monotonic()
        try:
            _run(soaks[name], judge, arguments)
        except Exception as error:
            # The other soaks still run: nobody may be watching.
            traceback.print_exc()
            judge.fail(name, Failure(f"{type(error).__name__}: {error}"))
        print(f"\nThis took {time.monotonic() - started:.0f} s.", flush=True)
    return judge.conclude()


if __name__ == "__main__":
    sys.exit(main())
