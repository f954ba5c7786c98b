"""Writes Snappy streams of numbers and text into a folder, for fuzzing."""

import random
import struct
import sys
from itertools import accumulate
from pathlib import Path

import snappy


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    for bits in (0, 1, 4, 12, 30):
        numbers = [chance.getrandbits(bits) for _ in range(400)]
        (folder / f"random_{bits}").write_bytes(snappy.compress(struct.pack("<400q", *numbers)))
        (folder / f"rising_{bits}").write_bytes(snappy.compress(struct.pack("<400q", *accumulate(numbers))))
        (folder / f"text_{bits}").write_bytes(snappy.compress(" and then ".join(map(str, numbers)).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
