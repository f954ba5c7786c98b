"""The Statistics struct of a page or a column chunk."""

from collections.abc import Sequence
from typing import Any

from .encodings import plain
from .schema import Entry
from .thrift import I64, Struct
from .types import Physical, Type


def _encode_bound(kind: Type, stored: Any, zero: float) -> bytes:
    if kind.sort_key and isinstance(kind.sort_key(stored), float) and kind.sort_key(stored) == 0:
        stored = kind.store(zero)
    return bytes(stored) if kind.physical == Physical.BYTE_ARRAY else plain(kind.physical, [stored])


def statistics(kind: Type, entries: Sequence[Entry]) -> Struct:
    """As the format asks, bounds leave NaN out, and a zero bound covers both zeros."""
    values = [entry.value for entry in entries if entry.value is not None]
    result: Struct = {3: I64(len(entries) - len(values))}
    key = kind.sort_key
    if key and (ordered := [value for value in values if key(value) == key(value)]):
        result[5] = _encode_bound(kind, max(ordered, key=key), 0.0)
        result[6] = _encode_bound(kind, min(ordered, key=key), -0.0)
    return result
