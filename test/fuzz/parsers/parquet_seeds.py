"""Writes small Parquet files of every encoding, codec and shape into a folder, for damaging and fuzzing.

Those named long_* span several windows, and are only read as they are.
"""

import sys
from pathlib import Path

from support import parquet
from support.parquet import Column, types, variant
from support.parquet.nested import REPEATED, REQUIRED, Node, list_of, map_of, struct

KEYS = ["a", "b"]
BINARY = [Node("metadata", types.BYTES, REQUIRED), Node("value", types.BYTES)]
SHREDDED = Node("typed_value", [Node("b", [BINARY[1], Node("typed_value", types.INT32)], REQUIRED)])


def word(n):
    return "seed-é" * (n % 4) + str(n % 7)


def document(n):
    value = variant.value({"a": [n, word(n), 1.5, None]}, KEYS)
    return {"metadata": variant.metadata(KEYS), "value": value, "typed_value": {"b": {"typed_value": n}}}


# Each column, and its value in row n.
COLUMNS = {
    "int": (Column("c", types.INT64), lambda n: n // 9 * 1001),
    "small": (Column("c", types.integer(8)), lambda n: n % 100),
    "unsigned": (Column("c", types.integer(64, signed=False)), lambda n: 2**64 - 1 - n),
    "bool": (Column("c", types.BOOLEAN), lambda n: n % 3 == 0),
    "double": (Column("c", types.DOUBLE), lambda n: n / 3),
    "half": (Column("c", types.FLOAT16), lambda n: n / 4),
    "text": (Column("c", types.STRING), word),
    "decimal": (Column("c", types.decimal(30, 2)), lambda n: (-7) ** (n % 30)),
    "huge": (Column("c", types.decimal(60, 40, types.Physical.BYTE_ARRAY)), lambda n: -n),
    "date": (Column("c", types.DATE), lambda n: n),
    "time": (Column("c", types.time("ms", utc=True)), lambda n: n),
    "timestamp": (Column("c", types.timestamp("ns", utc=True)), lambda n: n * 10**15),
    "int96": (Column("c", types.INT96), lambda n: n * 10**15),
    "interval": (Column("c", types.INTERVAL), lambda n: (n, n, n)),
    "array": (list_of("c", types.STRING), lambda n: [word(i) if i % 3 else None for i in range(n % 5)]),
    "map": (map_of("c", types.STRING, list_of("", types.INT32)), lambda n: {"a": [n] * (n % 3), "b": None}),
    "structs": (list_of("c", struct("", a=types.DATE, b=types.BYTES)), lambda n: [{"a": n, "b": "x"}] * (n % 4)),
    "repeated": (Node("c", [Node("a", types.INT32, REPEATED)]), lambda n: {"a": [n] * (n % 3)}),
    "variant": (Node("c", [*BINARY, SHREDDED], logical={16: {}}), document),
}
PLAIN = {"dictionary": False}
VARIATIONS = [
    *((name, PLAIN) for name in COLUMNS),
    ("int", {"page_index": True, "bloom_filter": True}),
    ("text", {"page_version": 2, "dictionary_limit": 10}),
    ("int", {**PLAIN, "encoding": "delta"}),
    ("bool", {"encoding": "rle", "page_version": 2}),
    ("text", {**PLAIN, "encoding": "delta_lengths"}),
    ("text", {**PLAIN, "encoding": "delta_strings"}),
    ("decimal", {**PLAIN, "encoding": "delta_strings"}),
    ("double", {**PLAIN, "encoding": "byte_stream_split"}),
    ("double", {**PLAIN, "encoding": "alp"}),
    ("array", {"old_levels": True, "page_entries": 7}),
    ("map", {"page_version": 2}),
    *(("text", {"compression": codec}) for codec in ("snappy", "gzip", "zstd", "brotli", "lz4_hadoop", "lz4_frame")),
]


def write(path, name, count, **settings):
    column, make = COLUMNS[name]
    rows = [(None if n % 5 == 3 and n % 2000 < 1500 else make(n),) for n in range(count)]
    parquet.write(path, [column], rows, **settings)


def main(folder):
    for number, (name, settings) in enumerate(VARIATIONS):
        write(folder / f"{number}_{name}.parquet", name, 20, **{"page_rows": 12, **settings})
    for name in ("int", "bool", "text", "decimal", "array", "map"):
        write(folder / f"long_{name}_coded.parquet", name, 9000, page_rows=700, dictionary_limit=400, page_index=True)
        write(folder / f"long_{name}_plain.parquet", name, 9000, page_entries=5000, compression="snappy", **PLAIN)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
