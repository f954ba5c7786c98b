"""The kinds of value that queries are built from: SQL types, and tame subsets that cannot overflow."""

from dataclasses import dataclass

from support import extremes


@dataclass(frozen=True)
class Kind:
    type: str
    values: list[str]
    within: str | None = None  # the kind of which this is a tame subset
    # Where equal values can print differently (0 and -0, 1.0 and 1.00): SQL that makes them print alike.
    normalizer: str | None = None


def _values(*columns: str) -> list[str]:
    return [value for column in columns for value in extremes.COLUMNS[column][1]]


KINDS = {
    "bool": Kind("boolean", _values("b")),
    "int2": Kind("smallint", _values("i2")),
    "int4": Kind("integer", _values("i4")),
    "int8": Kind("bigint", _values("i8")),
    "float4": Kind("real", _values("f4"), normalizer="({} + 0::real)"),
    "float8": Kind("double precision", _values("f8"), normalizer="({} + 0)"),
    "numeric": Kind("numeric", _values("n9", "n38") + extremes.BEYOND_PARQUET["n"][1], normalizer="trim_scale({})"),
    "text": Kind("text", _values("t")),
    "varchar": Kind("varchar(8)", _values("vc")),
    "char": Kind("char(4)", _values("c")),
    "bytea": Kind("bytea", _values("bin")),
    "uuid": Kind("uuid", _values("u")),
    "date": Kind("date", _values("d") + ["infinity", "-infinity"]),
    "time": Kind("time", _values("tm")),
    "timestamp": Kind("timestamp", _values("ts") + ["infinity", "-infinity"]),
    "timestamptz": Kind("timestamptz", _values("tz") + ["infinity", "-infinity"]),
    "interval": Kind("interval", _values("iv") + ["-1 day", "1 mon -30 days"], normalizer="justify_interval({})"),
    "small": Kind("integer", ["0", "1", "2", "3", "4", "5", "-1", "-2"], "int4"),
    # Sums of these are exact, and so the same in any order.
    "quarter": Kind("double precision", ["0", "0.25", "1", "-1.5", "2.75", "8"], "float8", "({} + 0)"),
    "money": Kind("numeric(9,2)", ["0", "0.05", "1", "2.5", "-2.5", "19.99", "100"], "numeric"),
    "day": Kind("date", ["1999-12-31", "2000-02-29", "2021-01-03", "2024-01-31", "2024-03-10", "2024-12-30"], "date"),
    "moment": Kind("timestamp", _values("ts")[:8], "timestamp"),
    "instant": Kind("timestamptz", _values("tz")[:9], "timestamptz"),
    "span": Kind("interval", _values("iv")[:11], "interval", "justify_interval({})"),
}

# Results such as arrays, which are compared and passed on but never computed with.
OPAQUE = "opaque"


def belongs(kind: str, wanted: str) -> bool:
    return kind == wanted or (kind != OPAQUE and KINDS[kind].within == wanted)


def normalizer(kind: str) -> str | None:
    return None if kind == OPAQUE else KINDS[kind].normalizer
