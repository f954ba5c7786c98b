"""Page compression. Libraries load on use, so that `make installcheck` needs only Python itself."""

import ctypes
import gzip
import struct
from collections.abc import Callable
from importlib import import_module


def _brotli(data: bytes) -> bytes:
    out = ctypes.create_string_buffer(len(data) * 2 + 64)
    size = ctypes.c_size_t(len(out))
    encoder = ctypes.CDLL("libbrotlienc.so.1")
    assert encoder.BrotliEncoderCompress(4, 22, 0, ctypes.c_size_t(len(data)), data, ctypes.byref(size), out)
    return out.raw[:size.value]


def _lz4_block(data: bytes) -> bytes:
    return import_module("lz4.block").compress(data, store_size=False)


def _halves(data: bytes) -> list[bytes]:
    return [half for half in (data[:len(data) // 2], data[len(data) // 2:]) if half]


def _lz4_hadoop(data: bytes) -> bytes:
    """Two groups of two blocks."""
    return b"".join(
        struct.pack(">I", len(group))
        + b"".join(struct.pack(">I", len(block)) + block for block in map(_lz4_block, _halves(group)))
        for group in _halves(data)
    )


# Each codec's number and compressor.
CODECS: dict[str, tuple[int, Callable[[bytes], bytes]]] = {
    "none": (0, bytes),
    "snappy": (1, lambda data: import_module("snappy").compress(data)),
    "gzip": (2, lambda data: gzip.compress(data, mtime=0)),
    "zstd": (6, lambda data: import_module("zstandard").compress(data)),
    "lz4_raw": (7, _lz4_block),
    "brotli": (4, _brotli),
    "gzip_members": (2, lambda data: b"".join(gzip.compress(half, mtime=0) for half in _halves(data))),
    "lz4_hadoop": (5, _lz4_hadoop),
    "lz4_block": (5, _lz4_block),
    "lz4_frame": (5, lambda data: import_module("lz4.frame").compress(data)),
}
