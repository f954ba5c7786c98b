"""Split-block Bloom filters."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

from . import thrift
from .encodings import plain
from .types import Physical

_SALTS = (0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D, 0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31)


def bloom_filter(physical: Physical, values: Sequence[Any]) -> bytes:
    """With its header, and with so many blocks that false positives are rare."""
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.restype = ctypes.c_uint64
    xxh64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    blocks = 1 << (len(values) // 4).bit_length()
    words = [0] * 8 * blocks
    for value in values:
        data = value if physical == Physical.BYTE_ARRAY else plain(physical, [value])
        high, low = divmod(xxh64(data, len(data), 0), 2**32)
        for i, salt in enumerate(_SALTS):
            words[(high * blocks >> 32) * 8 + i] |= 1 << (low * salt % 2**32 >> 27)
    return thrift.encode({1: 32 * blocks, 2: {1: {}}, 3: {1: {}}, 4: {1: {}}}) + struct.pack(f"<{len(words)}I", *words)
