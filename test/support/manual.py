"""The files that the manual's examples read under /data: python3 -m support.manual FOLDER."""

import sys
from pathlib import Path

from . import json_lines, parquet
from .parquet import Column, types


def write(folder: Path) -> None:
    parquet.write(
        folder / "trips/part-0.parquet",
        [Column("vendor", types.STRING), Column("fare", types.DOUBLE), Column("customer", types.INT32)],
        [("blue", 10.0, 1), ("blue", 15.0, 2), ("green", 30.0, 1)],
    )
    json_lines.write(folder / "clicks/day-1.json", [{"id": 1, "user": {"address": {"city": "Oslo"}}}])
    json_lines.write(
        folder / "events/day-1.json",
        [{"id": 1, "kind": "push", "tags": ["ci"], "payload": {"branch": "main", "commits": [{"sha": "a1"}]}}],
    )
    json_lines.write(folder / "logs/year=2024/month=1/part-0.json", [{"level": "info"}])


if __name__ == "__main__":
    write(Path(sys.argv[1]))
