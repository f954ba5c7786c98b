"""The encodings of values and levels."""

import struct
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from os.path import commonprefix
from typing import Any

from .thrift import varint, zigzag
from .types import Physical

PLAIN, PLAIN_DICTIONARY, RLE, BIT_PACKED, RLE_DICTIONARY = 0, 2, 3, 4, 8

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


def old_bit_pack(numbers: Sequence[int], width: int) -> bytes:
    """The deprecated encoding of levels, which fills bytes from the high bits down."""
    bits = "".join(format(number, f"0{width}b") for number in numbers)
    return bytes(int(bits[start:start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8))


def delta(physical: Physical, values: Sequence[int]) -> bytes:
    """Blocks of 128 values in four miniblocks."""
    half = 2**31 if physical == Physical.INT32 else 2**63
    steps = [(after - before + half) % (2 * half) - half for before, after in zip(values, values[1:])]
    out = varint(128) + varint(4) + varint(len(values)) + zigzag(values[0] if values else 0)
    for block in (steps[start:start + 128] for start in range(0, len(steps), 128)):
        least = min(block)
        parts = [[step - least for step in block[start:start + 32]] for start in range(0, len(block), 32)]
        widths = [max(part).bit_length() for part in parts]
        out += zigzag(least) + bytes(widths).ljust(4, b"\xff")  # unused widths may be anything
        out += b"".join(bit_pack(part + [0] * (32 - len(part)), width) for part, width in zip(parts, widths))
    return out


def delta_lengths(physical: Physical, values: Sequence[bytes]) -> bytes:
    return delta(Physical.INT32, list(map(len, values))) + b"".join(values)


def delta_strings(physical: Physical, values: Sequence[bytes]) -> bytes:
    shared = [len(commonprefix(pair)) for pair in zip([b"", *values], values)]
    return delta(Physical.INT32, shared) + delta_lengths(physical, [v[size:] for v, size in zip(values, shared)])


def byte_stream_split(physical: Physical, values: Sequence[Any]) -> bytes:
    return b"".join(map(bytes, zip(*(plain(physical, [value]) for value in values))))


def _alp_vector(physical: Physical, values: Sequence[float]) -> bytes:
    """Scales by 10^3 * 10^-1. Values that do not come back are exceptions."""
    def rounded(number: float) -> float:
        return struct.unpack(f"<{_FORMATS[physical]}", plain(physical, [number]))[0]

    digits = [round(value * 100) if abs(value) < 1e6 else 0 for value in values]
    decoded = [rounded(rounded(rounded(number) * 10) * rounded(1e-3)) for number in digits]
    odd = [i for i, value in enumerate(values) if plain(physical, [value]) != plain(physical, [decoded[i]])]
    least = min(digits)
    width = (max(digits) - least).bit_length()
    header = struct.pack("<BBHiB" if physical == Physical.FLOAT else "<BBHqB", 3, 1, len(odd), least, width)
    packed = bit_pack([number - least for number in digits], width)[:(len(digits) * width + 7) // 8]
    return header + packed + struct.pack(f"<{len(odd)}H", *odd) + plain(physical, [values[i] for i in odd])


def alp(physical: Physical, values: Sequence[float]) -> bytes:
    vectors = [_alp_vector(physical, values[start:start + 32]) for start in range(0, len(values), 32)]
    offsets = list(accumulate(map(len, vectors), initial=4 * len(vectors)))[:-1]
    return struct.pack(f"<BBBI{len(offsets)}I", 0, 0, 5, len(values), *offsets) + b"".join(vectors)


# For pages that use no dictionary: the encoding's number and its encoder.
VALUE_ENCODINGS: dict[str, tuple[int, Callable[[Physical, Sequence[Any]], bytes]]] = {
    "plain": (PLAIN, plain),
    "rle": (RLE, rle_booleans),
    "delta": (5, delta),
    "delta_lengths": (6, delta_lengths),
    "delta_strings": (7, delta_strings),
    "byte_stream_split": (9, byte_stream_split),
    "alp": (10, alp),
}
