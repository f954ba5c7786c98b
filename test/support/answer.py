"""A query's outcome as a client sees it, and how two outcomes differ."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import psycopg2
from psycopg2 import extensions

Row = tuple[str | None, ...]

# By type OID: how far the order of additions may move a real or a double precision sum.
FLOAT_TOLERANCES = {700: 1e-4, 701: 1e-9}

_AS_TEXT = extensions.new_type(tuple(extensions.string_types), "AS_TEXT", lambda text, cursor: text)


@dataclass(frozen=True)
class Answer:
    types: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    sqlstate: str | None = None
    message: str = ""

    def __str__(self) -> str:
        return f"error {self.sqlstate}: {self.message}" if self.sqlstate else f"{len(self.rows)} rows"


def ask(connection: Any, sql: str, parameters: Any = None) -> Answer:
    """An SQL error is an answer; a lost connection is raised."""
    with connection.cursor() as cursor:
        extensions.register_type(_AS_TEXT, cursor)
        try:
            cursor.execute(sql, parameters)
        except psycopg2.Error as error:
            if connection.closed or not error.pgcode:
                raise
            return Answer(sqlstate=error.pgcode, message=str(error).strip())
        return Answer([column.type_code for column in cursor.description], cursor.fetchall())


def _rows_match(expected: Row, actual: Row, tolerances: dict[int, float]) -> bool:
    def close(column: int, a: str | None, b: str | None) -> bool:
        if column not in tolerances or a is None or b is None:
            return False
        return math.isclose(float(a), float(b), rel_tol=tolerances[column], abs_tol=1e-12)

    return all(a == b or close(column, a, b) for column, (a, b) in enumerate(zip(expected, actual)))


def _unmatched(expected: list[Row], actual: list[Row], tolerances: dict[int, float]) -> tuple[list[Row], list[Row]]:
    """The rows that are missing, and those that are too many."""
    missing = list((Counter(expected) - Counter(actual)).elements())
    extra = list((Counter(actual) - Counter(expected)).elements())
    if not tolerances:
        return missing, extra

    def exact_part(row: Row) -> Row:
        return tuple(value for column, value in enumerate(row) if column not in tolerances)

    candidates: dict[Row, list[Row]] = {}
    for row in extra:
        candidates.setdefault(exact_part(row), []).append(row)
    still_missing = []
    for row in missing:
        similar = candidates.get(exact_part(row), [])
        match = next((other for other in similar if _rows_match(row, other, tolerances)), None)
        if match is None:
            still_missing.append(row)
        else:
            similar.remove(match)
    return still_missing, [row for rows in candidates.values() for row in rows]


def _show(title: str, rows: list[Row]) -> str:
    return f"{len(rows)} {title}" + "".join(f"\n    {str(row)[:600]}" for row in rows[:5])


def difference(expected: Answer, actual: Answer, ordered: bool, inexact: Collection[int] = ()) -> str | None:
    """Describes how they differ, if they do. Float columns among `inexact` are compared with a tolerance."""
    if expected.sqlstate != actual.sqlstate:
        return f"expected {expected}\nbut got {actual}"
    if expected.types != actual.types:
        return f"expected type OIDs {expected.types}, but got {actual.types}"
    tolerances = {n: FLOAT_TOLERANCES[expected.types[n]] for n in inexact if expected.types[n] in FLOAT_TOLERANCES}
    missing, extra = _unmatched(expected.rows, actual.rows, tolerances)
    if missing or extra:
        return f"expected {expected}, got {actual}\n{_show('missing', missing)}\n{_show('unexpected', extra)}"
    if ordered:
        for number, (wanted, found) in enumerate(zip(expected.rows, actual.rows), 1):
            if not _rows_match(wanted, found, tolerances):
                return f"wrong order: row {number} should be {wanted}, but is {found}"
    return None
