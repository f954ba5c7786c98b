"""Writes listings and errors in the shape of S3's into a folder, for fuzzing."""

import sys
from pathlib import Path

KEYS = ["a.json", "day=1/b&amp;c.csv", "&lt;&gt;&quot;&apos;", "&#65;&#x42;", "é%20x", ""]
CONTENTS = "".join(f"<Contents><Key>{key}</Key><Size>7</Size></Contents>" for key in KEYS)
SEEDS = {
    "listing": f'<?xml version="1.0"?>\n<ListBucketResult xmlns="x"><KeyCount>6</KeyCount>{CONTENTS}'
               "<CommonPrefixes><Prefix>day=2/</Prefix></CommonPrefixes></ListBucketResult>",
    "empty": "<ListBucketResult>\r\n\t<Prefix/><Contents />\r\n</ListBucketResult>",
    "error": "<Error><Code>NoSuchKey</Code><Key>a &bad; &#999; &</Key></Error>",
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in SEEDS.items():
        (folder / name).write_bytes(content.encode())
