"""Parquet's flat types: how each is annotated, stored and ordered.

Dates, times and timestamps take datetime's objects or the stored integer.
"""

import datetime as dt
import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from typing import Any

from .thrift import I8, Struct


class Physical(IntEnum):
    BOOLEAN = 0
    INT32 = 1
    INT64 = 2
    INT96 = 3
    FLOAT = 4
    DOUBLE = 5
    BYTE_ARRAY = 6
    FIXED_LEN_BYTE_ARRAY = 7


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Type:
    """dataclasses.replace(type, logical=None) gives the type as old writers annotate it."""

    physical: Physical
    logical: Struct | None = None
    converted: int | None = None
    length: int | None = None
    precision: int | None = None
    scale: int | None = None
    store: Callable[[Any], Any] = _unchanged  # a Python value as the physical type's
    sort_key: Callable[[Any], Any] | None = _unchanged  # of a stored value; None if there is no order


_UNITS = {"ms": (1, 10**3), "us": (2, 10**6), "ns": (3, 10**9)}  # TimeUnit's field, ticks in a second
_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_JULIAN_DAY = 2440588


def _utf8(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _ticks(value: int | dt.time | dt.datetime, unit: str) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value)
    since_epoch = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
    return since_epoch // dt.timedelta(microseconds=1) * _UNITS[unit][1] // 10**6


def _int96(value: int | dt.datetime) -> bytes:
    days, nanoseconds = divmod(_ticks(value, "ns"), 86400 * 10**9)
    return struct.pack("<qi", nanoseconds, days + _EPOCH_JULIAN_DAY)


def integer(bits: int, signed: bool = True) -> Type:
    width = max(bits, 32)
    return Type(
        Physical.INT64 if bits == 64 else Physical.INT32,
        {10: {1: I8(bits), 2: signed}},
        (15 if signed else 11) + (8, 16, 32, 64).index(bits),
        store=_unchanged if signed else lambda value: value - (value >> (width - 1) << width),
        sort_key=_unchanged if signed else lambda stored: stored % 2**width,
    )


def decimal(precision: int, scale: int, physical: Physical | None = None, length: int | None = None) -> Type:
    """Takes Decimal, int or str values. The physical type is by default the narrowest."""
    if physical is None:
        physical = (
            Physical.INT32 if precision <= 9 else Physical.INT64 if precision <= 18 else Physical.FIXED_LEN_BYTE_ARRAY
        )
    if physical == Physical.FIXED_LEN_BYTE_ARRAY:
        length = length or (10**precision).bit_length() // 8 + 1
    as_bytes = physical >= Physical.BYTE_ARRAY

    def store(value: Any) -> int | bytes:
        unscaled = round(Fraction(value) * 10**scale)
        return unscaled.to_bytes(length or unscaled.bit_length() // 8 + 1, "big", signed=True) if as_bytes else unscaled

    sort_key = (lambda stored: int.from_bytes(stored, "big", signed=True)) if as_bytes else _unchanged
    return Type(physical, {5: {1: scale, 2: precision}}, 5, length, precision, scale, store, sort_key)


def time(unit: str = "us", utc: bool = False) -> Type:
    return Type(
        Physical.INT32 if unit == "ms" else Physical.INT64,
        {7: {1: utc, 2: {_UNITS[unit][0]: {}}}},
        {"ms": 7, "us": 8}.get(unit) if utc else None,
        store=lambda value: _ticks(value, unit),
    )


def timestamp(unit: str = "us", utc: bool = False) -> Type:
    return Type(
        Physical.INT64,
        {8: {1: utc, 2: {_UNITS[unit][0]: {}}}},
        {"ms": 9, "us": 10}.get(unit) if utc else None,
        store=lambda value: _ticks(value, unit),
    )


def fixed(length: int) -> Type:
    return Type(Physical.FIXED_LEN_BYTE_ARRAY, length=length)


BOOLEAN = Type(Physical.BOOLEAN)
INT32 = Type(Physical.INT32)
INT64 = Type(Physical.INT64)
INT96 = Type(Physical.INT96, store=_int96, sort_key=None)  # an integer counts nanoseconds since 1970
FLOAT = Type(Physical.FLOAT)
DOUBLE = Type(Physical.DOUBLE)
BYTES = Type(Physical.BYTE_ARRAY, store=_utf8)
STRING = Type(Physical.BYTE_ARRAY, {1: {}}, 0, store=_utf8)
ENUM = Type(Physical.BYTE_ARRAY, {4: {}}, 4, store=_utf8)
JSON = Type(Physical.BYTE_ARRAY, {12: {}}, 19, store=_utf8)
DATE = Type(
    Physical.INT32, {6: {}}, 6, store=lambda value: value if isinstance(value, int) else (value - _EPOCH.date()).days
)
UUID = Type(
    Physical.FIXED_LEN_BYTE_ARRAY, {14: {}}, length=16,
    store=lambda value: value if isinstance(value, bytes) else value.bytes,
)
FLOAT16 = Type(
    Physical.FIXED_LEN_BYTE_ARRAY, {15: {}}, length=2,
    store=lambda value: struct.pack("<e", value), sort_key=lambda stored: struct.unpack("<e", stored)[0],
)
# Values are (months, days, milliseconds), none negative.
INTERVAL = Type(
    Physical.FIXED_LEN_BYTE_ARRAY, None, 21, length=12, store=lambda value: struct.pack("<3I", *value), sort_key=None
)
