"""The binary VARIANT encoding."""

import struct
from decimal import Decimal
from typing import Any, NamedTuple


class Primitive(NamedTuple):
    """A primitive that Python has no type for."""

    id: int
    data: bytes


def _offsets(parts: list[bytes]) -> bytes:
    ends = [0]
    for part in parts:
        ends.append(ends[-1] + len(part))
    return struct.pack(f"<{len(ends)}H", *ends)


def metadata(keys: list[str]) -> bytes:
    names = [key.encode() for key in keys]
    return struct.pack("<BH", 0x41, len(names)) + _offsets(names) + b"".join(names)


def _primitive(item: Any) -> Primitive:
    if item is None or isinstance(item, bool):
        return Primitive({None: 0, True: 1, False: 2}[item], b"")
    if isinstance(item, int):
        size = next(size for size in range(4) if item.bit_length() < 8 << size)
        return Primitive(3 + size, item.to_bytes(1 << size, "little", signed=True))
    if isinstance(item, Decimal):
        scale = -int(item.as_tuple().exponent)
        return Primitive(10, bytes([scale]) + int(item.scaleb(scale)).to_bytes(16, "little", signed=True))
    if isinstance(item, float):
        return Primitive(7, struct.pack("<d", item))
    if isinstance(item, str):
        return Primitive(16, struct.pack("<I", len(item.encode())) + item.encode())
    return item


def value(item: Any, keys: list[str]) -> bytes:
    if isinstance(item, dict):
        members = [value(item[key], keys) for key in sorted(item)]
        ids = bytes(map(keys.index, sorted(item)))
        return bytes([1 << 2 | 2, len(item)]) + ids + _offsets(members) + b"".join(members)
    if isinstance(item, list):
        elements = [value(element, keys) for element in item]
        return struct.pack("<BI", 5 << 2 | 3, len(item)) + _offsets(elements) + b"".join(elements)
    if isinstance(item, str) and len(item.encode()) < 64:
        return bytes([len(item.encode()) << 2 | 1]) + item.encode()
    number, data = _primitive(item)
    return bytes([number << 2]) + data
