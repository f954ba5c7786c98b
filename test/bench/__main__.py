"""Measures drill_fdw beside DuckDB and PostgreSQL, and prints Markdown. The status is 1 if a target is missed."""

import argparse
import os
import sys
from pathlib import Path

from support.stage import Stage

from . import analytics, formats, transfer
from .datasets import Datasets
from .measure import Failure, Judge, names
from .peer import open_peer
from .postgres import postgres
from .s3 import s3
from .session import Session

PARTS = {
    part.__name__: part
    for part in (analytics.tpch, analytics.weblog, analytics.small, analytics.cluster, analytics.memory,
                 analytics.wide, transfer.load, transfer.latency, formats.nested, formats.csv, formats.files,
                 formats.json, formats.avro, postgres, s3, analytics.cached)
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that keeps generated data")
    parser.add_argument("--scale", type=float, required=True)
    parser.add_argument("--only", type=names, default=[], help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--queries", type=names, default=[], help="only the queries of these names")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which a busy machine disturbs less")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}; there are {', '.join(PARTS)}")
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    judge = Judge(arguments.cpu)
    home = arguments.data.resolve()
    with open_peer() as peer:
        (version,), = peer.run("SELECT version()").rows
    with Stage("shared_buffers=1GB") as stage:
        home.mkdir(parents=True, exist_ok=True)
        if not stage.sandbox.can_read(home):
            sys.exit(f"{stage.sandbox.user.pw_name} cannot read {home}: name another folder with BENCH_DATA.")
        print(f"Scale {arguments.scale:g}, {len(os.sched_getaffinity(0))} cores, DuckDB {version},"
              f" {'CPU' if arguments.cpu else 'elapsed'} time.")
        session = Session(stage, Datasets(home, arguments.scale), judge, arguments.queries)
        for name in arguments.only or PARTS:
            print(f"\n## {PARTS[name].__doc__} (`ONLY={name}`)", flush=True)
            try:
                PARTS[name](session)
            except Failure as failure:
                judge.fail(name, failure)
    return judge.conclude()


if __name__ == "__main__":
    sys.exit(main())
