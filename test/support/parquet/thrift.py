"""Thrift's compact protocol. A struct is a dict from field id to value; None leaves a field out."""

from typing import Any

Struct = dict[int, Any]


class I8(int):
    """A plain int is written as an i32."""


class I16(int):
    pass


class I64(int):
    pass


_TYPE_CODES = {bool: 1, I8: 3, I16: 4, int: 5, I64: 6, bytes: 8, str: 8, list: 9, dict: 12}
_TRUE, _FALSE = 1, 2


def varint(number: int) -> bytes:
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def zigzag(number: int) -> bytes:
    return varint(2 * number if number >= 0 else -2 * number - 1)


def encode(value: Any) -> bytes:
    if isinstance(value, bool):
        return bytes([_TRUE if value else _FALSE])
    if isinstance(value, I8):
        return value.to_bytes(1, "little", signed=True)
    if isinstance(value, int):
        return zigzag(value)
    if isinstance(value, str):
        return encode(value.encode())
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        return _encode_list(value)
    return _encode_struct(value)


def _encode_list(items: list[Any]) -> bytes:
    code = _TYPE_CODES[type(items[0]) if items else dict]
    header = bytes([len(items) << 4 | code]) if len(items) < 15 else bytes([0xF0 | code]) + varint(len(items))
    return header + b"".join(map(encode, items))


def _encode_struct(fields: Struct) -> bytes:
    out = bytearray()
    previous = 0
    for field, value in sorted(fields.items()):
        if value is None:
            continue
        code = _FALSE if value is False else _TYPE_CODES[type(value)]
        step = field - previous
        out += bytes([step << 4 | code]) if step <= 15 else bytes([code]) + zigzag(field)
        if not isinstance(value, bool):
            out += encode(value)
        previous = field
    return bytes(out) + b"\0"
