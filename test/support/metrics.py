"""Reads the figures that EXPLAIN ANALYZE gives for operators."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .lake import Lake


def _objects(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _objects(child)


def operator_metrics(db: Lake, sql: str, kind: str) -> Counter[str]:
    """Runs the query. Each figure is the sum over the operators whose name has `kind`, and 0 if none has it."""
    totals: Counter[str] = Counter()
    for node in _objects(db.plan(sql, analyze=True)):
        if kind in node.get("Operator", ""):
            totals.update({name: value for name, value in node.items() if isinstance(value, int)})
    return totals


def scan_metrics(db: Lake, sql: str) -> Counter[str]:
    return operator_metrics(db, sql, "Scan")
