"""Writes small Avro files with every kind of value into a folder, for fuzzing."""

import sys
from pathlib import Path

from support import avro

FIELDS = [
    (["null", "boolean", "float", "double"], (2, 1.5)),
    (["int", "long"], (0, 7)),
    ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b"),
    ({"type": "fixed", "name": "f", "size": 12, "logicalType": "duration"}, bytes(12)),
    ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, b"\xff\1"),
    ({"type": "bytes", "logicalType": "big-decimal"}, b"\2\7\2"),
    ({"type": "string", "logicalType": "uuid"}, "0" * 32),
    ({"type": "long", "logicalType": "timestamp-millis"}, 2**40),
    ({"type": "array", "items": ["null", {"type": "int", "logicalType": "date"}]}, [1, None]),
    ({"type": "map", "values": {"type": "array", "items": "string"}}, {"a": ["x", "y"]}),
    (avro.record("n.node", a="bytes", b=["null", "node"]), [b"1", [b"2", None]]),
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, (schema, value) in enumerate(FIELDS):
        content = avro.container(avro.record(v=schema, k="int"), [[value, n] for n in range(5)], block_rows=3)
        (folder / f"field_{number}").write_bytes(content)
    for codec in avro.CODECS:
        (folder / codec).write_bytes(avro.container("string", ["abc"] * 20, codec))
