"""Writes the rows of a heap table to files, so that a foreign table over them holds the same values."""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import json_lines, parquet
from .parquet import Column, types


class _Mapping(NamedTuple):
    """How a PostgreSQL type is stored. In the SQL, {0} is the column."""

    type: types.Type
    value: str = "{0}"
    fits: str = "true"
    convert: Callable[[Any], Any] = lambda value: value


def _float(code: str) -> Callable[[Any], float]:
    return lambda data: float(struct.unpack(code, data)[0])


_MICROSECONDS = "(extract(epoch FROM {0}) * 1000000)::bigint"
_TIMESTAMP_FITS = "{0} > '-infinity' AND {0} < '294247-01-01'"
_TEXT = _Mapping(types.STRING, "{0}::text")
_MAPPINGS = {
    "boolean": _Mapping(types.BOOLEAN),
    "smallint": _Mapping(types.integer(16)),
    "integer": _Mapping(types.INT32),
    "bigint": _Mapping(types.INT64),
    "real": _Mapping(types.FLOAT, "float4send({0})", convert=_float(">f")),
    "double precision": _Mapping(types.DOUBLE, "float8send({0})", convert=_float(">d")),
    "bytea": _Mapping(types.BYTES, convert=bytes),
    "uuid": _Mapping(types.UUID, "uuid_send({0})", convert=bytes),
    "json": _Mapping(types.JSON, "{0}::text"),
    "jsonb": _Mapping(types.JSON, "{0}::text"),
    "date": _Mapping(types.DATE, "{0} - date '1970-01-01'", "isfinite({0})"),
    "time without time zone": _Mapping(types.time(), _MICROSECONDS, "{0} < '24:00'"),
    "time with time zone": _Mapping(types.time(utc=True), _MICROSECONDS, "extract(timezone FROM {0}) = 0"),
    "timestamp without time zone": _Mapping(types.timestamp(), _MICROSECONDS, _TIMESTAMP_FITS),
    "timestamp with time zone": _Mapping(types.timestamp(utc=True), _MICROSECONDS, _TIMESTAMP_FITS),
}


def _interval(data: Any) -> tuple[int, int, int]:
    microseconds, days, months = struct.unpack(">qii", data)
    if min(microseconds, days, months) < 0 or microseconds % 1000 or microseconds >= 1000 * 2**32:
        raise OverflowError
    return months, days, microseconds // 1000


def _mapping(type_name: str) -> _Mapping:
    if type_name == "interval":
        return _Mapping(types.INTERVAL, "interval_send({0})", convert=_interval)
    if match := re.fullmatch(r"numeric\((\d+),(\d+)\)", type_name):
        precision, scale = map(int, match.groups())
        return _Mapping(types.decimal(precision, scale), fits=f"{{0}} <> 'NaN' AND {scale <= precision}")
    return _MAPPINGS.get(type_name, _TEXT)


def _read_column(cursor: Any, table: str, name: str, mapping: _Mapping) -> tuple[types.Type, list[Any]]:
    """A column with a value that Parquet's own type cannot hold is stored as text."""
    cursor.execute(f"SELECT FROM {table} WHERE NOT ({mapping.fits.format(name)}) LIMIT 1")
    if cursor.rowcount == 0:
        cursor.execute(f"SELECT {mapping.value.format(name)} FROM {table} ORDER BY ctid")
        try:
            return mapping.type, [None if value is None else mapping.convert(value) for value, in cursor]
        except OverflowError:
            pass
    return _read_column(cursor, table, name, _TEXT)


def _deal(rows: list[Any], files: int) -> list[list[Any]]:
    return [rows[len(rows) * n // files:len(rows) * (n + 1) // files] for n in range(files)]


def to_parquet(cursor: Any, table: str, folder: Path, files: int, **settings: Any) -> None:
    """Unless the settings say otherwise, the files differ in encoding and have about three row groups each."""
    cursor.execute(
        "SELECT attname, quote_ident(attname), format_type(atttypid, atttypmod), attnotnull FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum", [table],
    )
    columns, values = [], []
    for name, quoted, type_name, required in cursor.fetchall():
        kind, column_values = _read_column(cursor, table, quoted, _mapping(type_name))
        columns.append(Column(name, kind, required))
        values.append(column_values)
    for n, rows in enumerate(_deal(list(zip(*values)), files)):
        varied = {
            "dictionary": n % 3 != 1,
            "page_version": 2 if n % 3 == 2 else 1,
            "compression": ("snappy", "none", "zstd")[n % 3],
            "row_group_rows": len(rows) // 3 + 1,
            "page_rows": len(rows) // 6 + 2,
        }
        parquet.write(folder / f"part-{n:04}.parquet", columns, rows, **{**varied, **settings})


def to_json(cursor: Any, table: str, folder: Path, files: int) -> None:
    """Also reloads the table from the JSON, which has no -0 and only one kind of null."""
    cursor.execute(f"SELECT row_to_json(exported.*)::text FROM {table} AS exported ORDER BY ctid")
    lines = [line for line, in cursor]
    cursor.execute(
        f"TRUNCATE {table}; INSERT INTO {table}"
        f" SELECT r.* FROM unnest(%s::text[]) line, jsonb_populate_record(NULL::{table}, line::jsonb) r", [lines],
    )
    for n, part in enumerate(_deal(lines, files)):
        json_lines.write(folder / f"part-{n:04}.json", part)
