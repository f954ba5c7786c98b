"""Random typed expressions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from . import templates
from .kinds import KINDS, OPAQUE, belongs, normalizer

_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_WORD = re.compile(r"@(\w+)")
_OPERAND = re.compile(r"([$#])(\w+)(=?)")
_KIND_WEIGHTS = [{"small": 5, "text": 4, "numeric": 3, "int4": 2, "int8": 2}.get(kind, 1) for kind in KINDS]


@dataclass(frozen=True)
class Expression:
    sql: str
    kind: str
    normal: bool = False  # whether equal values are known to print alike

    def normalized(self) -> "Expression":
        """For a value that stands for several equal ones, of which an engine may pick any."""
        pattern = normalizer(self.kind)
        return self if self.normal or not pattern else Expression(pattern.format(self.sql), self.kind, True)


@dataclass(frozen=True)
class Scope:
    """What an expression may be built from. Each callback makes an expression of a kind, if it can."""

    columns: list[Expression]
    fallible: bool = False
    subquery: Callable[[str, "Scope"], Expression | None] | None = None
    special: Callable[[str], Expression | None] | None = None  # aggregates or window functions


class ExpressionMaker:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.fallible_count = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def kind(self) -> str:
        return self.random.choices(list(KINDS), _KIND_WEIGHTS)[0]

    def kind_in(self, scope: Scope) -> str:
        """Favours kinds that the scope has columns of."""
        kinds = [column.kind for column in scope.columns if column.kind != OPAQUE]
        return self.random.choice(kinds) if kinds and self.chance(0.7) else self.kind()

    def constant(self, kind: str) -> Expression:
        value = self.random.choice(KINDS[kind].values).replace("'", "''")
        literal = "NULL" if self.chance(0.04) else f"'{value}'"
        return Expression(f"({literal}::{KINDS[kind].type})", kind)

    def leaf(self, kind: str, scope: Scope) -> Expression:
        if scope.special and self.chance(0.7) and (special := scope.special(kind)):
            return special
        columns = [column for column in scope.columns if belongs(column.kind, kind)]
        return self.random.choice(columns) if columns and self.chance(0.85) else self.constant(kind)

    def make(self, kind: str, scope: Scope, depth: int) -> Expression:
        if depth <= 0:
            return self.leaf(kind, scope)
        if scope.subquery and self.chance(0.2 if kind == "bool" else 0.05):
            if subquery := scope.subquery(kind, scope):
                return subquery
        if scope.fallible and kind in templates.FALLIBLE and self.chance(0.4):
            return self.fallible(kind, scope, depth)
        choices = [template for made, listed in templates.SAFE.items() if belongs(made, kind) for template in listed]
        if not choices or self.chance(0.12):
            return Expression(f"({self.fill(self.random.choice(templates.GENERIC), scope, depth - 1, kind)})", kind)
        return Expression(f"({self.fill(self.random.choice(choices), scope, depth - 1)})", kind)

    def fallible(self, kind: str, scope: Scope, depth: int) -> Expression:
        self.fallible_count += 1
        return Expression(f"({self.fill(self.random.choice(templates.FALLIBLE[kind]), scope, depth - 1)})", kind)

    def any(self, scope: Scope, depth: int) -> Expression:
        if scope.columns and not scope.special and self.chance(0.4):
            return self.random.choice(scope.columns)
        return self.make(self.kind_in(scope), scope, self.random.randint(0, depth))

    def condition(self, scope: Scope) -> str:
        """Most random conditions hold for few rows, so some are negated or widened."""
        sql = self.make("bool", scope, self.random.choice([1, 1, 2, 3])).sql
        if self.chance(0.3):
            return f"({sql} OR {self.make('bool', scope, 1).sql})"
        return self.random.choice([sql, sql, f"(NOT {sql})", f"({sql} IS NOT TRUE)"])

    def fill(self, template: str, scope: Scope, depth: int, generic: str | None = None) -> str:
        """Expands a template. Operands are at most `depth` deep, and $T is of kind `generic`."""
        generic = generic or self.kind_in(scope)
        operands: list[str] = []

        def operand(match: re.Match[str]) -> str:
            sigil, name, normalize = match.groups()
            if name.isdigit():
                return operands[int(name) - 1]
            kind = generic if name == "T" else name
            made = self.constant(kind) if sigil == "#" else self.make(kind, scope, self.random.randint(0, depth))
            operands.append((made.normalized() if normalize else made).sql)
            return operands[-1]

        template = _CHOICE.sub(lambda match: self.random.choice(match[1].split("|")), template)
        template = _WORD.sub(lambda match: self.random.choice(templates.WORDS[match[1]]), template)
        return _OPERAND.sub(operand, template)

    def aggregate(self, kind: str, scope: Scope, window: str | None = None) -> Expression | None:
        """An aggregate over the scope's rows, or over a window of them."""
        scope = replace(scope, subquery=None)
        calculating = list(templates.AGGREGATES.get(kind, []))
        picking = [] if kind in templates.WITHOUT_EXTREMUM or kind == OPAQUE else [templates.EXTREMUM] * 2
        if window is None:
            calculating += templates.SORTING_AGGREGATES.get(kind, [])
            picking += [templates.ORDERED_SET] if kind != OPAQUE and self.chance(0.3) else []
        if not calculating + picking:
            return None
        template = self.random.choice(calculating + picking)
        sql = self.fill(template, scope, 1, kind if template in picking else None)
        if self.chance(0.2):
            sql += f" FILTER (WHERE {self.condition(scope)})"
        made = Expression(f"({sql})" if window is None else f"({sql} OVER ({window}))", kind)
        return made.normalized() if template in picking else made

    def direction(self) -> str:
        return self.random.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])
