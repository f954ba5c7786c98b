"""Decides whether the files' answer to a query is one that PostgreSQL could have given."""

from collections import Counter
from dataclasses import replace
from random import Random

from support.answer import Answer, ask, difference
from support.lake import Lake

from .queries import Query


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
            self.tally["shipped whole"] += lake.runs_whole(query.sql)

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
