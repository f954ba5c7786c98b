"""Writes JSON Lines files."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write(path: Path, records: Iterable[Any]) -> Path:
    """A record that is a str is a line of JSON already, and is written as it is."""
    lines = (r if isinstance(r, str) else json.dumps(r, ensure_ascii=False, default=str) for r in records)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path
