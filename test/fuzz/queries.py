"""Random queries that have one right answer.

Two rules keep the answer independent of the plan. Wherever an engine may pick any of several equal values,
the pick is normalized before it is used. And an expression that can fail stands only where every plan
evaluates it for the same rows: in the outermost select list, or in the filter of a lone table.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random

from . import templates
from .expressions import Expression, ExpressionMaker, Scope
from .kinds import OPAQUE, belongs
from .tables import Catalog, Table
from .windows import window_call

_JOIN_KINDS = [
    *[("small", "small")] * 14, ("int4", "int8"), ("int2", "int4"), ("int8", "numeric"), ("float4", "float8"),
    ("text", "varchar"), ("char", "text"), ("day", "moment"),
]


@dataclass(frozen=True)
class Query:
    sql: str
    ordered: bool = False
    inexact: list[int] = field(default_factory=list)  # output columns
    fallible_count: int = 0
    may_skip_errors: bool = False  # whether a plan may avoid the rows that fail
    row_ids: range = range(0)  # if any, "WHERE id IN (…)" may be appended


@dataclass(frozen=True)
class Select:
    """Its columns are called c1, c2 and so on."""

    sql: str
    outputs: list[Expression]
    picks: bool = False  # whether rows stand for other, equal rows

    def columns(self, alias: str) -> list[Expression]:
        columns = [replace(output, sql=f"{alias}.c{n}") for n, output in enumerate(self.outputs, 1)]
        return [column.normalized() for column in columns] if self.picks else columns


@dataclass(frozen=True)
class Source:
    """A FROM clause."""

    sql: str
    columns: list[Expression]
    unique_key: list[str]  # complete only if all its relations are tables


def _select_list(outputs: list[Expression]) -> str:
    return ", ".join(f"{output.sql} AS c{n}" for n, output in enumerate(outputs, 1))


class QueryMaker(ExpressionMaker):
    """Makes one query. `depth` arguments bound the nesting of subqueries."""

    def __init__(self, random: Random, catalog: Catalog) -> None:
        super().__init__(random)
        self.catalog = catalog
        self.aliases = (f"r{n}" for n in count(1))
        self.ctes: dict[str, Select] = {}
        self.relations_left = 6  # bounds the time that a query takes
        self.next_table: Table | None = None

    def query(self) -> Query:
        shapes = [self._calculation, self._filter, self._statistics, self._general, self._bulk]
        made = self.random.choices(shapes, [22, 10, 3, 65, 60 if self.catalog.large else 0])[0]()
        return replace(made, fallible_count=self.fallible_count)

    def _calculation(self) -> Query:
        table = self.random.choice(self.catalog.foreign)
        source = self._table(table)
        if self.chance(0.5):
            outputs = [self.fallible(self.random.choice(list(templates.FALLIBLE)), Scope(source.columns), 1)]
        else:
            scope = Scope(source.columns, fallible=self.chance(0.5))
            outputs = [self.make(self.kind(), scope, self.random.randint(1, 3)) for _ in range(3)]
        return Query(f"SELECT id, {_select_list(outputs)} FROM {source.sql}", row_ids=range(1, table.size + 1))

    def _filter(self) -> Query:
        source = self._table(self.random.choice(self.catalog.foreign))
        condition = self.condition(Scope(source.columns, fallible=self.chance(0.5)))
        output = self.random.choice(source.columns)
        return Query(f"SELECT id, {output.sql} FROM {source.sql} WHERE {condition}", may_skip_errors=True)

    def _statistics(self) -> Query:
        source = self._source(0)
        scope = Scope(source.columns)
        key = self.leaf("small", scope).sql
        aggregate = self.fill(self.random.choice(templates.INEXACT_AGGREGATES), scope, 0)
        return Query(f"SELECT {key}, {aggregate} FROM {source.sql} GROUP BY 1", inexact=[1])

    def _general(self) -> Query:
        definitions = [self._define_cte() for _ in range(self.random.choice([0, 0, 0, 0, 1, 2]))]
        return self._outermost(definitions, lambda fallible: self._select(2, fallible=fallible))

    def _bulk(self) -> Query:
        """Reads the large table once, with at most one other."""
        self.next_table, self.relations_left = self.catalog.large, 2
        shape = self.random.choices([self._plain, self._grouped, self._grouping_sets], [45, 50, 5])[0]
        return self._outermost([], lambda fallible: shape(0, [], None, fallible))

    def _outermost(self, definitions: list[str], make: Callable[[bool], Select]) -> Query:
        ordered = self.chance(0.35)
        limited = ordered and self.chance(0.7)
        select = make(not limited and self.chance(0.25))
        if limited and self.chance(0.3):
            select = self._wrapped(self._top(select))
        if (select.picks or ordered) and any(output.normalized() != output for output in select.outputs):
            select = self._wrapped(replace(select, picks=True))
        sql = self._top(select).sql if limited else select.sql + (self._order(select) if ordered else "")
        return Query(f"WITH {', '.join(definitions)} {sql}" if definitions else sql, ordered)

    def _define_cte(self) -> str:
        name, select = next(self.aliases), self._select(0)
        self.ctes[name] = select
        return f"{name} AS {self.random.choice(['', 'MATERIALIZED ', 'NOT MATERIALIZED '])}({select.sql})"

    def _order(self, select: Select, first: int | None = None) -> str:
        positions = self.random.sample(range(1, len(select.outputs) + 1), len(select.outputs))
        positions.sort(key=lambda position: position != first)
        return " ORDER BY " + ", ".join(f"{position}{self.direction()}" for position in positions)

    def _top(self, select: Select) -> Select:
        offset = self.random.choice(["", "", "", " OFFSET 1", " OFFSET 4"])
        limit = self.random.choice([0, 1, 1, 1, 2, 2, 3, 3, 5, 5, 5, 10, 10, 1000])
        return Select(f"{select.sql}{self._order(select)} LIMIT {limit}{offset}", select.outputs, picks=True)

    def _wrapped(self, select: Select) -> Select:
        """The same rows from a plain SELECT, normalized if need be."""
        alias = next(self.aliases)
        columns = select.columns(alias)
        return Select(f"SELECT {_select_list(columns)} FROM ({select.sql}) {alias}", columns)

    def _table(self, table: Table) -> Source:
        alias = next(self.aliases)
        columns = [Expression(f"{alias}.{c.name}", c.kind, c.type.startswith("numeric(")) for c in table.columns]
        return Source(f"{table.name} {alias}", columns, [f"{alias}.id"])

    def _values(self) -> Select:
        outputs = [Expression("", kind) for kind in ("small", self.kind())]
        rows = ", ".join(f"({', '.join(self.constant(o.kind).sql for o in outputs)})" for _ in range(3))
        return Select(f"SELECT * FROM (VALUES {rows}) v (c1, c2)", outputs)

    def _relation(self, depth: int, first: bool, lateral: list[Expression] | None = None) -> Source:
        """At depth -1 it is a table."""
        self.relations_left -= 1
        if table := self.next_table:
            self.next_table = None
            return self._table(table)
        if depth >= 0 and self.ctes and self.chance(0.5):
            name, alias = self.random.choice(list(self.ctes)), next(self.aliases)
            return Source(f"{name} {alias}", self.ctes[name].columns(alias), [])
        if depth > 0 and self.relations_left > 0 and self.chance(0.25):
            select = self._values() if not first and self.chance(0.2) else self._subselect(depth - 1, lateral or [])
            alias = next(self.aliases)
            return Source(f"{'LATERAL ' if lateral else ''}({select.sql}) {alias}", select.columns(alias), [])
        heap = not first and self.chance(0.12)
        return self._table(self.catalog.heap if heap else self.random.choice(self.catalog.foreign))

    def _equality(self, left: list[Expression], right: list[Expression], hashable: bool = False) -> str | None:
        for _ in range(8):
            kinds = self.random.choice(_JOIN_KINDS) if self.chance(0.7) else (self.kind(),) * 2
            if hashable and "day" in kinds:
                continue
            sides = [
                [column for column in columns if belongs(column.kind, kind)]
                for columns, kind in zip((left, right), self.random.sample(kinds, 2))
            ]
            if all(sides):
                return " = ".join(self.random.choice(side).sql for side in sides)
        return None

    def _join(self, left: Source, depth: int) -> Source:
        kind = self.random.choice(["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
        lateral = kind in ("JOIN", "LEFT JOIN") and self.chance(0.2)
        # PostgreSQL runs a full join only on a hashable equality, which a subquery's constants may fold away.
        right = self._relation(-1 if kind == "FULL JOIN" else depth, False, left.columns if lateral else None)
        columns = left.columns + right.columns
        key_count = self.random.choices([0, 1, 2], [1, 7, 1])[0]
        equalities = (self._equality(left.columns, right.columns, kind == "FULL JOIN") for _ in range(key_count))
        conditions = [equality for equality in equalities if equality]
        if kind == "FULL JOIN" and not conditions:
            kind = "LEFT JOIN"
        if not conditions or self.chance(0.25):
            conditions.append(self.condition(Scope(columns)))
        sql = f"{left.sql} {kind} {right.sql} ON {' AND '.join(conditions)}"
        return Source(sql, columns, left.unique_key + right.unique_key)

    def _source(self, depth: int) -> Source:
        source = self._relation(depth, True)
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 1, 2, 3])):
            if self.relations_left > 0:
                source = self._join(source, depth)
        return source

    def _scope(self, source: Source, depth: int, outer: list[Expression]) -> Scope:
        def subquery(kind: str, scope: Scope) -> Expression | None:
            return self._subquery(kind, scope, depth - 1) if self.relations_left > 0 else None

        borrowed = self.random.sample(outer, min(len(outer), 3)) if self.chance(0.3) else []
        return Scope(source.columns + borrowed, subquery=subquery if depth > 0 else None)

    def _from_where(self, source: Source, scope: Scope, outer: list[Expression]) -> str:
        conditions = [self._equality(source.columns, outer)] if outer and self.chance(0.8) else []
        if scope.subquery and self.chance(0.2) and (test := scope.subquery("bool", scope)):
            conditions.append(test.sql)
        if self.chance(0.35):
            conditions.append(self.condition(scope))
        where = " AND ".join(filter(None, conditions))
        return f"FROM {source.sql} WHERE {where}" if where else f"FROM {source.sql}"

    def _subquery(self, kind: str, scope: Scope, depth: int) -> Expression | None:
        outer = scope.columns if self.chance(0.6) else []
        if kind == "bool":
            return Expression(f"({self._subquery_test(scope, depth, outer)})", kind)
        source = self._relation(depth, False)
        inner = self._scope(source, depth, outer)
        rest = self._from_where(source, inner, outer)
        if self.chance(0.7) and (aggregate := self.aggregate(kind, Scope(source.columns))):
            return Expression(f"(SELECT {aggregate.sql} {rest})", kind)
        value = self.make(kind, inner, self.random.randint(0, 1))
        if scope.fallible and self.chance(0.3):
            self.fallible_count += 1
            return Expression(f"(SELECT {value.sql} {rest})", kind)
        return Expression(f"(SELECT {value.sql} {rest} ORDER BY 1{self.direction()} LIMIT 1)", kind).normalized()

    def _subquery_test(self, scope: Scope, depth: int, outer: list[Expression]) -> str:
        if self.chance(0.4):
            return f"{self.random.choice(['', 'NOT '])}EXISTS ({self._subselect(depth, outer).sql})"
        kinds = [self.kind_in(scope) for _ in range(self.random.choice([1, 1, 1, 2]))]
        tested = ", ".join(self.leaf(kind, scope).sql for kind in kinds)
        operator = self.random.choice(["IN", "IN", "NOT IN", "NOT IN", "< ANY", ">= ALL", "<> ANY"])
        return f"({tested}) {operator} ({self._subselect(depth, outer, kinds).sql})"

    def _subselect(self, depth: int, outer: list[Expression], kinds: list[str] | None = None) -> Select:
        select = self._select(depth, outer, kinds)
        return self._top(select) if self.chance(0.12) else select

    def _select(
        self, depth: int, outer: list[Expression] | None = None, kinds: list[str] | None = None, fallible: bool = False
    ) -> Select:
        """ORDER BY may be appended to it. `kinds` are those of its outputs, if they matter."""
        if self.relations_left > 1 and self.chance(0.1):
            return self._set_operation(depth, outer or [], kinds)
        shape = self.random.choices([self._plain, self._grouped, self._grouping_sets, self._windowed], [50, 32, 6, 12])
        return shape[0](depth, outer or [], kinds, fallible)

    def _outputs(self, scope: Scope, kinds: list[str] | None) -> list[Expression]:
        if kinds:
            return [replace(self.make(kind, scope, self.random.choice([0, 0, 1])), kind=kind) for kind in kinds]
        return [self.any(scope, 2) for _ in range(self.random.randint(1, 4))]

    def _plain(self, depth: int, outer: list[Expression], kinds: list[str] | None, fallible: bool) -> Select:
        source = self._source(depth)
        scope = self._scope(source, depth, outer)
        rest = self._from_where(source, scope, outer)
        distinct = self.random.choices(["", "DISTINCT ", "DISTINCT ON (1) "], [80, 13, 7])[0]
        outputs = self._outputs(replace(scope, fallible=fallible and not distinct), kinds)
        if not kinds and self.chance(0.5):
            outputs.append(self.leaf("small", scope))
        select = Select(f"SELECT {distinct}{_select_list(outputs)} {rest}", outputs, picks=bool(distinct))
        if "ON" in distinct:
            return self._wrapped(replace(select, sql=select.sql + self._order(select, first=1)))
        return select

    def _over_groups(
        self, source: Source, keys: list[Expression], kinds: list[str] | None, fallible: bool
    ) -> tuple[list[Expression], str]:
        """The outputs and the HAVING clause."""
        def scope(may_fail: bool) -> Scope:
            rows = Scope(source.columns, may_fail)
            return Scope([key.normalized() for key in keys], may_fail, special=lambda kind: self.aggregate(kind, rows))

        having = f" HAVING {self.condition(scope(False))}" if self.chance(0.2) else ""
        outputs = self._outputs(scope(fallible and not having), kinds)
        if not kinds:
            outputs = scope(False).columns + outputs
            if self.chance(0.15) and (array := self.aggregate(OPAQUE, Scope(source.columns))):
                outputs.append(array)
        return outputs, having

    def _grouped(self, depth: int, outer: list[Expression], kinds: list[str] | None, fallible: bool) -> Select:
        source = self._source(depth)
        rest = self._from_where(source, self._scope(source, depth, outer), outer)
        keys = [self.any(Scope(source.columns), 1) for _ in range(self.random.choice([0, 1, 1, 1, 2, 3]))]
        outputs, having = self._over_groups(source, keys, kinds, fallible)
        grouping = f" GROUP BY {', '.join(key.sql for key in keys)}" if keys else ""
        return Select(f"SELECT {_select_list(outputs)} {rest}{grouping}{having}", outputs)

    def _grouping_sets(self, depth: int, outer: list[Expression], kinds: list[str] | None, fallible: bool) -> Select:
        source = self._source(-1)
        rest = self._from_where(source, self._scope(source, depth, outer), outer)
        keys = self.random.sample(source.columns, 3)
        outputs, having = self._over_groups(source, keys, kinds, fallible)
        a, b, c = (key.sql for key in keys)
        if not kinds:
            outputs.append(Expression(f"grouping({a}, {b}, {c})", "small"))
        grouping = self.random.choice([
            f"ROLLUP ({a}, {b}, {c})", f"CUBE ({a}, ({b}, {c}))", f"{a}, ROLLUP ({b}), CUBE ({c})",
            f"GROUPING SETS (({a}, {b}), ({c}), (), ({c}))",
        ])
        return Select(f"SELECT {_select_list(outputs)} {rest} GROUP BY {grouping}{having}", outputs)

    def _windowed(self, depth: int, outer: list[Expression], kinds: list[str] | None, fallible: bool) -> Select:
        source = self._source(-1)
        rest = self._from_where(source, self._scope(source, depth, outer), outer)
        rows = Scope(source.columns)
        scope = Scope(source.columns, fallible, special=lambda kind: window_call(self, kind, rows, source.unique_key))
        outputs = self._outputs(scope, kinds)
        if not kinds:
            outputs += [source.columns[0], self.leaf("int8", scope)]
        return Select(f"SELECT {_select_list(outputs)} {rest}", outputs)

    def _set_operation(self, depth: int, outer: list[Expression], kinds: list[str] | None) -> Select:
        kinds = kinds or [self.kind() for _ in range(self.random.choice([1, 1, 2, 3]))]
        operator = self.random.choice(["UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"])
        self.relations_left -= 1
        left, right = (self._subselect(depth - 1, outer, kinds) for _ in range(2))
        picks = operator != "UNION ALL" or left.picks or right.picks
        return Select(f"({left.sql}) {operator} ({right.sql})", [Expression("", kind) for kind in kinds], picks)
