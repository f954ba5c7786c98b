"""Decides whether the files' answer to a query is one that PostgreSQL could have given."""

import re
from collections import Counter
from dataclasses import replace
from random import Random
from typing import Any

from support.answer import Answer, ask, difference
from support.lake import Lake

from .queries import Query


_CONSTANT = re.compile(r"\(('(?:[^']|'')*'|NULL)::([a-z ]+(?:\([0-9,]+\))?)\)")


def _prepared(sql: str, random: Random) -> str | None:
    """The same query with some constants as parameters of a generic plan, if it has any."""
    constants = list(dict.fromkeys(match[0] for match in _CONSTANT.finditer(sql)))
    chosen = [constant for constant in constants if random.random() < 0.8]
    if not chosen:
        return None
    sql = _CONSTANT.sub(
        lambda match: f"(${chosen.index(match[0]) + 1}::{match[2]})" if match[0] in chosen else match[0], sql
    )
    return (f"DEALLOCATE ALL; SET LOCAL plan_cache_mode = force_generic_plan; PREPARE q AS {sql};"
            f" EXECUTE q ({', '.join(chosen)})")


def _reasons(node: dict[str, Any]) -> set[str]:
    return set(node.get("Kept in PostgreSQL", [])).union(*map(_reasons, node.get("Plans", [])))


class Fault(Exception):
    def __init__(self, sql: str, complaint: str) -> None:
        super().__init__(f"{sql};\n{complaint}")


def _is_data_error(answer: Answer) -> bool:
    """The last two are how PostgreSQL refuses some values, as in 'NaN'::numeric::integer and chr(0)."""
    return answer.sqlstate is not None and answer.sqlstate.startswith(("21", "22", "0A000", "54000"))


class Judge:
    def __init__(self, check_shipping: bool) -> None:
        self.check_shipping = check_shipping
        self.tally: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()  # why queries were not shipped whole
        self.refusals: list[str] = []  # queries that PostgreSQL itself unexpectedly rejects

    def check(self, lake: Lake, query: Query, random: Random) -> None:
        """Raises Fault."""
        expected, actual = lake.answers(query.sql)
        if expected.sqlstate and not (query.fallible_count and _is_data_error(expected)):
            self.refusals.append(f"{query.sql};\n{expected}")
            return
        self._compare(query, expected, actual)
        if expected.sqlstate:
            self.tally["raised an error"] += 1
            self._check_rows_apart(lake, query, random)
            return
        self.tally["gave rows" if expected.rows else "gave no rows"] += 1
        if self.check_shipping:
            whole = lake.runs_whole(query.sql)
            self.tally["shipped whole"] += whole
            if not whole:
                self.reasons.update(_reasons(lake.plan(query.sql)) or ["a part that reads no foreign table"])
        if not query.fallible_count and random.random() < 0.25 and (sql := _prepared(query.sql, random)):
            expected, actual = lake.answers(sql)
            # Without the constants' values, PostgreSQL cannot plan some full joins.
            if not expected.sqlstate:
                self._compare(replace(query, sql=sql), expected, actual)

    def _compare(self, query: Query, expected: Answer, actual: Answer, one_error: bool = False) -> None:
        if expected.sqlstate:
            # Of several errors, any may be met first.
            if _is_data_error(actual) and not one_error:
                return
            if query.may_skip_errors and not actual.sqlstate:
                return
        if complaint := difference(expected, actual, query.ordered, query.inexact):
            raise Fault(query.sql, complaint)

    def _check_rows_apart(self, lake: Lake, query: Query, random: Random) -> None:
        """One failing row hides the others' values: so checks the good rows together, and two bad ones alone."""
        def narrowed(ids: list[int]) -> Query:
            return replace(query, sql=f"{query.sql} WHERE id IN ({', '.join(map(str, ids))})")

        with lake.on_heap():
            bad = [n for n in query.row_ids if ask(lake.connection, narrowed([n]).sql).sqlstate]
        good = [n for n in query.row_ids if n not in bad]
        for ids in filter(None, [good, *([n] for n in random.sample(bad, min(2, len(bad))))]):
            part = narrowed(ids)
            self._compare(part, *lake.answers(part.sql), one_error=query.fallible_count == 1)
