"""The small files that pg_regress and pgTAP tests read: python3 -m support.samples FOLDER."""

import sys
from datetime import date, datetime, time
from pathlib import Path
from uuid import UUID

from . import json_lines, parquet
from .parquet import Column, types

EVERY_TYPE = [
    (Column("flag", types.BOOLEAN), True, False),
    (Column("small", types.integer(16)), 1, -32768),
    (Column("number", types.INT32), 2, -2**31),
    (Column("big", types.INT64), 3, -2**63),
    (Column("unsigned", types.integer(64, signed=False)), 4, 2**64 - 1),
    (Column("single", types.FLOAT), 1.5, float("-inf")),
    (Column("double", types.DOUBLE), 2.25, float("nan")),
    (Column("price", types.decimal(12, 2)), "19.99", "-0.01"),
    (Column("name", types.STRING), "plain", "żółć"),
    (Column("bytes", types.BYTES), b"\x00\xff", b""),
    (Column("id", types.UUID), UUID(int=1), UUID(int=2**128 - 1)),
    (Column("document", types.JSON), '{"a": [1, 2]}', "null"),
    (Column("day", types.DATE), date(2024, 2, 29), date(1, 1, 1)),
    (Column("clock", types.time()), time(12, 30), time(23, 59, 59, 999999)),
    (Column("local", types.timestamp()), datetime(2024, 2, 29, 12), datetime(1969, 12, 31)),
    (Column("instant", types.timestamp(utc=True)), datetime(2024, 2, 29, 12), datetime(1969, 12, 31)),
    (Column("span", types.INTERVAL), (1, 2, 3000), (0, 0, 0)),
]


def _write_shop(folder: Path) -> None:
    parquet.write(
        folder / "customers.parquet",
        [Column("id", types.INT32), Column("name", types.STRING), Column("city", types.STRING)],
        [(1, "Ada", "Oslo"), (2, "Bo", "Lima"), (3, "Cy", "Oslo"), (4, "Di", None), (5, "Ed", "Pune")],
    )
    columns = [Column("id", types.INT64), Column("customer", types.INT32), Column("amount", types.decimal(9, 2)),
               Column("day", types.DATE)]
    orders = [(n, n % 4 + 1, f"{n}.50", date(2024, (n + 8) // 9, n % 28 + 1)) for n in range(1, 101)]
    for part in range(2):
        rows = orders[50 * part:50 * part + 50]
        parquet.write(folder / f"orders/part-{part}.parquet", columns, rows, row_group_rows=10, compression="gzip")
    json_lines.write(
        folder / "events.json",
        ({"id": n, "kind": ("view", "click", "buy")[n % 3], "user": {"id": n % 5 + 1}} for n in range(1, 13)),
    )


def write(folder: Path) -> None:
    _write_shop(folder / "shop")
    columns, first, second = zip(*EVERY_TYPE)
    whole = parquet.write(folder / "types.parquet", columns, [first, second, [None] * len(columns)]).read_bytes()
    (folder / "cut_short.parquet").write_bytes(whole[:len(whole) // 2])


if __name__ == "__main__":
    write(Path(sys.argv[1]))
