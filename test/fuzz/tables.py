"""Random tables: tiny ones with few distinct values, so that joins match and groups form, and one of many batches."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from random import Random
from typing import Any

from support import extremes
from support.lake import Lake
from support.parquet.codecs import CODECS

from .kinds import KINDS

# The kind of each of the extreme columns.
_EXTREME_KINDS = {
    "b": "bool", "i2": "int2", "i4": "int4", "i8": "int8", "f4": "float4", "f8": "float8", "n": "numeric",
    "n9": "numeric", "n18": "numeric", "n38": "numeric", "n60": "numeric", "t": "text", "vc": "varchar", "c": "char",
    "bin": "bytea", "u": "uuid", "d": "date", "tm": "time", "ts": "timestamp", "tz": "timestamptz", "iv": "interval",
}
_TAME_KINDS = {"k": "small", "k2": "small", **{f"a_{name}": name for name, kind in KINDS.items() if kind.within}}


# More than two batches, and dictionaries larger than one.
_LARGE_ROWS = 9000

# The columns of the large table, with a maker of varied values for some.
_LARGE_COLUMNS: dict[str, Callable[[Random], str] | None] = {
    "i4": lambda random: str(random.randrange(-3000, 3000)),
    "i8": lambda random: str(random.randrange(-2**40, 2**40) >> random.randrange(40)),
    "f8": lambda random: repr(random.uniform(-1000, 1000)),
    "n9": lambda random: f"{random.randrange(-10**5, 10**5)}e-2",
    "n38": lambda random: f"{random.randrange(-10**30, 10**30) >> random.randrange(100)}e-10",
    "t": lambda random: "".join(random.choices("abAB é7%", k=random.choice([2, 5, 14]))),
    "d": lambda random: str(date.fromordinal(random.randrange(728000, 734000))),
    **dict.fromkeys(["b", "i2", "c", "k", "k2", "a_money", "a_quarter", "a_instant"]),
}


@dataclass(frozen=True)
class TableColumn:
    name: str
    kind: str
    type: str


@dataclass(frozen=True)
class Table:
    """Its first column, `id`, counts the rows from 1."""

    name: str
    columns: list[TableColumn]
    size: int


def _fill(random: Random, pool: list[str], size: int) -> list[str | None]:
    values = random.sample(pool, min(len(pool), random.choice([1, 3, 3, 6, 6, 30, 30, 30, 30])))
    null_share = random.choices([0, 0.15, 0.5, 1], [16, 16, 3, 1])[0]
    filled = [None if random.random() < null_share else random.choice(values) for _ in range(size)]
    # Runs of one value give row groups narrow ranges, which lets filters skip them.
    return sorted(filled, key=str) if random.random() < 0.25 else filled


def _storage(random: Random, file_format: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"files": random.randint(1, 4), "format": file_format}
    if file_format == "parquet" and random.random() < 0.5:
        settings.update(
            compression=random.choice(list(CODECS)), page_version=random.choice([1, 2]),
            dictionary_limit=random.choice([0, 3, 100]), statistics=random.random() < 0.8,
            row_group_rows=random.choice([1, 4, 100]), page_rows=random.choice([1, 3, 100]),
        )
    return settings


def _describe(file_format: str | None) -> list[tuple[str, str, str, list[str]]]:
    """The name, kind, type and values of each column."""
    pools = extremes.pools(file_format or "json")
    if not file_format:
        # Only in a heap table can a numeric with a precision be NaN.
        pools["n9"] = pools["n9"][0], [*pools["n9"][1], "NaN"]
    described = [(column, kind, *pools[column]) for column, kind in _EXTREME_KINDS.items() if column in pools]
    return described + [(column, kind, KINDS[kind].type, KINDS[kind].values) for column, kind in _TAME_KINDS.items()]


def _fill_large(random: Random, name: str, pool: list[str]) -> list[str | None]:
    maker = _LARGE_COLUMNS[name]
    if not maker or random.random() < 0.2:
        return _fill(random, pool, _LARGE_ROWS)
    varied = [maker(random) for _ in range(random.choice([100, _LARGE_ROWS]))]
    filled = [value and random.choice(varied) for value in _fill(random, ["x"], _LARGE_ROWS)]
    # A few extremes, so that batches differ in the layouts and kernels that they need.
    for value in random.sample(pool, random.choice([0, 1, 3])):
        filled[random.randrange(_LARGE_ROWS)] = value
    return sorted(filled, key=str) if random.random() < 0.25 else filled


def _create_large(lake: Lake, random: Random) -> Table:
    described = [column for column in _describe("parquet") if column[0] in _LARGE_COLUMNS]
    columns = [TableColumn("id", "int4", "integer"), *(TableColumn(*column[:3]) for column in described)]
    rows = zip(range(1, _LARGE_ROWS + 1), *(_fill_large(random, name, pool) for name, *_, pool in described))
    lake.table(
        "large", ", ".join(f"{column.name} {column.type}" for column in columns), list(rows),
        files=random.choice([1, 1, 3]), row_group_rows=random.choice([1000, _LARGE_ROWS]),
        page_rows=random.choice([300, 5000]), dictionary_limit=random.choice([0, 200, _LARGE_ROWS]),
    )
    return Table("large", columns, _LARGE_ROWS)


def _create(lake: Lake, random: Random, name: str, size: int, file_format: str | None) -> Table:
    described = _describe(file_format)
    columns = [TableColumn("id", "small", "integer"), *(TableColumn(*column[:3]) for column in described)]
    rows = list(zip(range(1, size + 1), *(_fill(random, pool, size) for *_, pool in described)))
    declaration = ", ".join(f"{column.name} {column.type}" for column in columns)
    if file_format:
        lake.table(name, declaration, rows, **_storage(random, file_format))
    else:
        lake.heap_table(name, declaration, rows)
    return Table(name, columns, size)


@dataclass(frozen=True)
class Catalog:
    foreign: list[Table]
    heap: Table
    large: Table | None


def create_catalog(lake: Lake, random: Random) -> Catalog:
    sizes = {"p1": random.randint(15, 30), "p2": random.randint(5, 12), "p3": random.choice([0, 1, 2, 4, 6, 9, 12, 12])}
    foreign = [_create(lake, random, name, size, "parquet") for name, size in sizes.items()]
    foreign.append(_create(lake, random, "j1", random.randint(5, 15), "json"))
    heap = _create(lake, random, "h1", random.randint(3, 8), None)
    return Catalog(foreign, heap, _create_large(lake, random) if random.random() < 0.25 else None)
