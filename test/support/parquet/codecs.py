"""Page compression. Libraries load on use, so that `make installcheck` needs only Python itself."""

import gzip
from collections.abc import Callable
from importlib import import_module

# Each codec's number and compressor.
CODECS: dict[str, tuple[int, Callable[[bytes], bytes]]] = {
    "none": (0, bytes),
    "snappy": (1, lambda data: import_module("snappy").compress(data)),
    "gzip": (2, lambda data: gzip.compress(data, mtime=0)),
    "zstd": (6, lambda data: import_module("zstandard").compress(data)),
    "lz4_raw": (7, lambda data: import_module("lz4.block").compress(data, store_size=False)),
}
