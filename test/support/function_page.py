"""Writes docs/functions.md from the tables of functions, with the names that a PostgreSQL server has for them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from .stage import Stage

TOP = Path(__file__).parents[2]
PAGE = TOP / "docs/functions.md"

# The page describes the oldest version, since later ones only add to it.
VERSION = 15

# Each with its pg_proc.prokind, and the files that name its functions.
SECTIONS = {
    "Comparisons": ["f", "proto/function/core.def"],
    "Numbers": ["f", "proto/function/number.def"],
    "Text, bytea and uuid": ["f", "proto/function/text.def"],
    "Dates and times": ["f", "proto/function/datetime.def"],
    "jsonb and arrays": ["f", "proto/function/nested.def", "src/translate/unnest.c"],
    "Aggregates": ["a", "src/translate/aggregate_call.c"],
    "Window functions": ["w", "src/translate/window.c"],
}

INTRODUCTION = """\
# Functions that workers run

<!-- Written by `make docs` from the tables of functions. -->

A call of one of these is shipped where workers give PostgreSQL's own value and error for its arguments. For the
exceptions, see [numbers](numbers.md), [text and time](text-and-time.md) and [aggregates](aggregates.md). `CASE`,
`COALESCE`, `NULLIF`, `GREATEST`, `LEAST`, `IN`, `ANY`, `ALL` and the `IS` tests are shipped too. Anything else runs in
PostgreSQL, and EXPLAIN names it. `~~` and `~~*` are `LIKE` and `ILIKE`.
"""

# A function that exists to implement an operator or a cast is listed as that.
DESCRIBE = """
SELECT CASE WHEN oprname IS NOT NULL THEN 'Operators' WHEN casttarget IS NOT NULL THEN 'Casts to' ELSE 'Functions' END,
       coalesce(oprname, format_type(casttarget, NULL), proname)
FROM pg_proc p LEFT JOIN pg_operator ON oprcode = p.oid LEFT JOIN pg_cast ON castfunc = p.oid
WHERE p.oid = ANY (%(oids)s) AND prokind = %(prokind)s
  AND (casttarget IS NULL OR format_type(casttarget, NULL) !~ '^(oid|reg)')
UNION
SELECT 'Functions', proname FROM pg_proc p JOIN pg_operator ON oprcode = p.oid
WHERE p.oid = ANY (%(oids)s) AND prokind = %(prokind)s
  AND obj_description(p.oid, 'pg_proc') !~ '^(implementation of|deprecated)'
"""


def _rows(connection: Any, sql: str, parameters: Any = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor)


def _section(connection: Any, prokind: str, oids: list[int]) -> str:
    names = defaultdict(list)
    for kind, name in sorted(_rows(connection, DESCRIBE, {"oids": oids, "prokind": prokind})):
        names[kind].append(f"`{name}`")
    return "".join(f"- {kind}: {', '.join(names[kind])}\n" for kind in sorted(names, reverse=True))


def _oids(name: str, known: dict[str, str]) -> list[int]:
    """A name may have another in this version, or be a stem that a macro adds types to."""
    name = dict(re.findall(r"#define (F_\w+) (F_\w+)", (TOP / "src/compat/version.h").read_text())).get(name, name)
    stems = [oid for whole, oid in known.items() if whole.startswith(f"{name}_")]
    return [int(oid) for oid in ([known[name]] if name in known else stems)]


def text(connection: Any) -> str:
    (folder,), = _rows(connection, "SELECT setting FROM pg_config WHERE name = 'INCLUDEDIR-SERVER'")
    known = dict(re.findall(r"#define (F_\w+) (\d+)", (Path(folder) / "utils/fmgroids.h").read_text()))
    page = INTRODUCTION
    for title, (kind, *files) in SECTIONS.items():
        named = re.findall(r"\bF_\w+", "".join((TOP / file).read_text() for file in files))
        oids = [oid for name in named for oid in _oids(name, known)]
        page += f"\n## {title}\n\n{_section(connection, kind, oids)}"
    return page


if __name__ == "__main__":
    with Stage() as stage:
        PAGE.write_text(text(stage.server.connect()))
