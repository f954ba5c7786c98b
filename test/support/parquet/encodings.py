"""The encodings of values and levels."""

import struct
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from .thrift import varint
from .types import Physical

PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY = 0, 2, 3, 8

_FORMATS = {Physical.INT32: "i", Physical.INT64: "q", Physical.FLOAT: "f", Physical.DOUBLE: "d"}


def bit_pack(numbers: Sequence[int], width: int) -> bytes:
    """Pads with zeros to a multiple of eight numbers."""
    groups = (numbers[start:start + 8] for start in range(0, len(numbers), 8))
    return b"".join(sum(n << i * width for i, n in enumerate(group)).to_bytes(width, "little") for group in groups)


def hybrid(numbers: Sequence[int], width: int) -> bytes:
    """Runs of eight or more are run-length encoded, and the rest is bit-packed."""
    out = bytearray()
    pending: list[int] = []

    def flush() -> None:
        if pending:
            out.extend(varint((len(pending) + 7) // 8 << 1 | 1) + bit_pack(pending, width))
            pending.clear()

    for number, run in groupby(numbers):
        count = len(list(run))
        filling = -len(pending) % 8
        if count - filling < 8:
            pending += [number] * count
            continue
        pending += [number] * filling
        flush()
        out += varint(count - filling << 1) + number.to_bytes((width + 7) // 8, "little")
    flush()
    return bytes(out)


def with_length(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def plain(physical: Physical, values: Sequence[Any]) -> bytes:
    if physical == Physical.BOOLEAN:
        return bit_pack(values, 1)
    if physical in _FORMATS:
        return struct.pack(f"<{len(values)}{_FORMATS[physical]}", *values)
    return b"".join(map(with_length, values) if physical == Physical.BYTE_ARRAY else values)


def rle_booleans(physical: Physical, values: Sequence[Any]) -> bytes:
    return with_length(hybrid(values, 1))


def dictionary_codes(codes: Sequence[int], dictionary_size: int) -> bytes:
    width = max(dictionary_size - 1, 0).bit_length()
    return bytes([width]) + hybrid(codes, width)


# For pages that use no dictionary: the encoding's number and its encoder.
VALUE_ENCODINGS: dict[str, tuple[int, Callable[[Physical, Sequence[Any]], bytes]]] = {
    "plain": (PLAIN, plain),
    "rle": (RLE, rle_booleans),
}
