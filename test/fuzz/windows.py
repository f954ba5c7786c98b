"""Window function calls whose values do not depend on how ties are broken."""

from .expressions import Expression, ExpressionMaker, Scope

_RANKINGS = {"int8": ["rank()", "dense_rank()"], "float8": ["percent_rank()", "cume_dist()"]}
_POSITIONS = {"int8": ["row_number()"], "int4": ["ntile({1|3|50})"]}
_NEIGHBOURS = ["{lag|lead}($T)", "{lag|lead}($T, $small, $T)", "{first_value|last_value}($T)", "nth_value($T, {1|2|3})"]
_RANGE_OFFSETS = {
    "small": ["0", "1", "3"], "int8": ["1", "9223372036854775807"], "money": ["0.05", "2.5"], "float8": ["0", "1.5"],
    "day": ["'1 year'::interval"], "instant": ["'1 hour'::interval", "'1 day'::interval"],
}


def _frame(maker: ExpressionMaker, unit: str, offsets: list[str]) -> str:
    choice = maker.random.choice
    bounds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]
    start = maker.random.randint(0, 3)
    end = maker.random.randint(max(start, 1), 4)
    exclusion = choice([""] * 5 + [" EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"])
    first, last = (bounds[n].format(choice(offsets)) for n in (start, end))
    return f" {unit} BETWEEN {first} AND {last}{exclusion}"


def _window(maker: ExpressionMaker, scope: Scope, tie_breakers: list[str]) -> str:
    """Only with tie breakers may the frame count rows."""
    partition = f"PARTITION BY {maker.any(scope, 1).sql} " if maker.chance(0.6) else ""
    if not tie_breakers and maker.chance(0.2):
        return partition
    if not tie_breakers and maker.chance(0.3):
        kind = maker.random.choice(list(_RANGE_OFFSETS))
        key = maker.leaf(kind, scope).sql + maker.direction()
        return f"{partition}ORDER BY {key}{_frame(maker, 'RANGE', _RANGE_OFFSETS[kind])}"
    keys = ", ".join(key + maker.direction() for key in [maker.any(scope, 1).sql, *tie_breakers])
    frame = _frame(maker, "ROWS" if tie_breakers else "GROUPS", ["0", "1", "2", "100"]) if maker.chance(0.6) else ""
    return f"{partition}ORDER BY {keys}{frame}"


def window_call(maker: ExpressionMaker, kind: str, scope: Scope, unique_key: list[str]) -> Expression | None:
    """`unique_key` tells the scope's rows apart."""
    total_order = maker.chance(0.5)
    window = _window(maker, scope, unique_key if total_order else [])
    calls = _RANKINGS.get(kind, []) + (_POSITIONS.get(kind, []) * 3 + _NEIGHBOURS if total_order else [])
    if calls and maker.chance(0.6):
        return Expression(f"({maker.fill(maker.random.choice(calls), scope, 1, kind)} OVER ({window}))", kind)
    return maker.aggregate(kind, scope, window)
