"""Writes Avro container files. A union's value is None, or (branch, value), or goes to its last branch."""

import bz2
import json
import lzma
import struct
import zlib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import snappy
import zstandard

SYNC = bytes(range(100, 116))

CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda data: zlib.compress(data)[2:-4],
    "snappy": lambda data: snappy.compress(data) + struct.pack(">I", zlib.crc32(data)),
    "zstandard": zstandard.ZstdCompressor(write_content_size=False).compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


def long(value: int) -> bytes:
    bits = value << 1 ^ value >> 63
    out = bytearray()
    while bits > 0x7F:
        out.append(bits & 0x7F | 0x80)
        bits >>= 7
    return bytes(out) + bytes([bits])


def sized(value: bytes | str) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return long(len(data)) + data


def record(record_name: str = "row", /, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": record_name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def _items(items: list[bytes]) -> bytes:
    """The first item in a block that tells its size, and the rest in one that does not."""
    first = long(-1) + sized(items[0]) if items else b""
    return first + (long(len(items) - 1) + b"".join(items[1:]) if len(items) > 1 else b"") + long(0)


_PRIMITIVES: dict[str, Callable[[Any], bytes]] = {
    "null": lambda value: b"",
    "boolean": lambda value: bytes([value]),
    "int": long,
    "long": long,
    "float": struct.Struct("<f").pack,
    "double": struct.Struct("<d").pack,
    "bytes": sized,
    "string": sized,
    "fixed": bytes,
}


def encode(schema: Any, value: Any, named: dict[str, Any]) -> bytes:
    """A record's value is a sequence of its fields' values. Named types are found by their short names."""
    if isinstance(schema, list):
        if not isinstance(value, tuple):
            value = (schema.index("null") if value is None else len(schema) - 1, value)
        return long(value[0]) + encode(schema[value[0]], value[1], named)
    kind = schema if isinstance(schema, str) else schema["type"]
    if isinstance(schema, dict) and "name" in schema:
        named[schema["name"].split(".")[-1]] = schema
    if kind in _PRIMITIVES:
        return _PRIMITIVES[kind](value)
    if kind == "enum":
        return long(schema["symbols"].index(value))
    if kind == "record":
        return b"".join(encode(field["type"], part, named) for field, part in zip(schema["fields"], value))
    if kind == "array":
        return _items([encode(schema["items"], item, named) for item in value])
    if kind == "map":
        return _items([sized(key) + encode(schema["values"], item, named) for key, item in value.items()])
    return encode(named[kind.split(".")[-1]], value, named)


def header(schema: Any, codec: str = "null") -> bytes:
    entries = [sized("avro.schema") + sized(json.dumps(schema)), sized("avro.codec") + sized(codec)]
    return b"Obj\1" + _items(entries) + SYNC


def block(count: int, data: bytes, codec: str = "null") -> bytes:
    return long(count) + sized(CODECS[codec](data)) + SYNC


def container(schema: Any, rows: Iterable[Any], codec: str = "null", block_rows: int = 1000) -> bytes:
    named: dict[str, Any] = {}
    parts = [header(schema, codec)]
    remaining = iter(rows)
    while some := [encode(schema, row, named) for row in islice(remaining, block_rows)]:
        parts.append(block(len(some), b"".join(some), codec))
    return b"".join(parts)
