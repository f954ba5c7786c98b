"""Writes small JSON files, one for each layout, into the given folder."""

import gzip
import json
import sys
from pathlib import Path

import zstandard

RECORDS = [
    {"id": 1, "a": {"a": [1, {"b": None}], "1": {"b": "é\n😀"}}, "when": "2024-02-29T10:00:00+01:00", "list": [1.5]},
    {"ID": -2e30, "a": [[], {"b": True}], "day": "2024-02-29", "list": [], "text": 'a "quoted" \\ word'},
]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    lines = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()
    (folder / "lines").write_bytes(lines)
    (folder / "array").write_text(json.dumps(RECORDS, ensure_ascii=False, separators=(",", ":")), encoding="utf-8-sig")
    (folder / "pretty").write_text("\r\n".join(json.dumps(record, indent=1) for record in RECORDS))
    flawed = b'{"id": \n' + lines + b'  oops\n{"text": "\xe9\n' + lines
    (folder / "flawed").write_bytes(flawed)
    (folder / "flawed_array").write_text(json.dumps(RECORDS * 2, indent=1).replace("1,", "1", 1))

    # Compressed, a small seed can fill several blocks.
    (folder / "gzip").write_bytes(gzip.compress(lines * 500))
    (folder / "flawed_gzip").write_bytes(gzip.compress((flawed + lines * 100) * 5))
    (folder / "long_gzip").write_bytes(gzip.compress(lines + json.dumps({"text": "x" * 200_000}).encode() + flawed))
    (folder / "zstd").write_bytes(zstandard.compress(json.dumps(RECORDS * 500).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
