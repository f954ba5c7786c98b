"""Writes small CSV files of several dialects into a folder, for fuzzing."""

import gzip
import sys
from pathlib import Path

PLAIN = "k,price,day,at,ok,note\n" + "".join(
    f'{n - 3},{n * 37}.25,2024-02-2{n},2024-01-01 10:00:0{n}.5,true,"a ""b"",\nc"\n' for n in range(6)
)
SEEDS = {
    "plain": PLAIN.encode(),
    "gzip": gzip.compress(PLAIN.encode(), mtime=0),
    "utf16": PLAIN.replace(",", "\t").encode("utf-16"),
    "windows": b"\xef\xbb\xbfTitle;;\r\n\r\na;a;\r\n1,5;1.234;\r\n",
    "mac": b"1|x\r2|\r",
    "inches": b'k,v\n1,5" disk\n',
    "escapes": b"k,v\n1,\"a\\\"b\\\\\"\n2,'c,\\'\nd'\n3,\\N\n",
    "legacy": b"k,v\n1,caf\xe9\n2,\"\x95\x5c\"\n3,\x81\n",
    "numbers": b"v\n1e5\n\n-0.0\nNaN\n123456789012345678901\n",
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in SEEDS.items():
        (folder / name).write_bytes(content)
