"""Arithmetic, comparisons and casts of numbers, over every pair of extreme values."""

import math
import struct
from itertools import product
from random import Random

import pytest

from support import extremes
from support.each_row import same_in_each_row
from support.marks import needs_icu
from support.sandbox import postgres_version

POOLS = {name: extremes.COLUMNS[name] for name in ("i2", "i4", "i8", "f4", "f8", "n9", "n18", "n38", "n60")}
POOLS["n"] = extremes.BEYOND_PARQUET["n"]
INTEGERS = ["i2", "i4", "i8"]
FLOATS = ["f4", "f8"]
NUMERICS = ["n9", "n18", "n38", "n60", "n"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"]


def make_table(db, name, columns, rows, **settings):
    db.table(name, f"id int, {columns}", [(number, *row) for number, row in enumerate(rows, 1)], **settings)


@pytest.fixture(scope="module")
def pairs(local_db):
    """Column x_i4 has each integer, in a row with each value of y_i2, of y_f8 and so on."""
    longest = max(len(values) for _, values in POOLS.values()) + 1
    columns = ", ".join(f"{side}_{name} {type_name}" for side in "xy" for name, (type_name, _) in POOLS.items())
    make_table(local_db, "pairs", columns, (
        [[*values, None][position % (len(values) + 1)] for position in positions for _, values in POOLS.values()]
        for positions in product(range(longest), repeat=2)
    ))
    return local_db


def related(*groups):
    return [pair for group in groups for pair in product(group, repeat=2)]


@pytest.mark.parametrize("x, y", related(INTEGERS, FLOATS, NUMERICS) + [("i8", "n9"), ("n", "i4"), ("f4", "n18")])
def test_operators(pairs, x, y):
    for operator in "+-*/" if {x, y} & set(FLOATS) else "+-*/%":
        same_in_each_row(pairs, f"x_{x} {operator} y_{y}", "pairs")
    tests = ", ".join(f"x_{x} {operator} y_{y}" for operator in COMPARISONS)
    pairs.same(f"SELECT id, {tests}, greatest(x_{x}, y_{y}), least(x_{x}, NULL, y_{y}), coalesce(x_{x}, y_{y}),"
               f" CASE WHEN id % 3 = 0 THEN x_{x} WHEN id % 3 = 1 THEN y_{y} END, nullif(x_{x}, y_{y}) FROM pairs")


@pytest.mark.parametrize("x", POOLS)
def test_casts(pairs, x):
    for target in ["int2", "int4", "int8", "real", "float8", "numeric", "numeric(5,2)", "numeric(20,0)",
                   "numeric(38,12)", "numeric(70,45)", "numeric(3,-2)", "numeric(2,5)", "numeric(2,2)", "text",
                   "varchar(3)", "char(30)"]:
        same_in_each_row(pairs, f"x_{x}::{target}", "pairs")


@pytest.mark.parametrize("x", POOLS)
def test_comparison_with_constants(pairs, x):
    constants = ["0", "7", "-7", "2.5", "2.50000", "0.001", "32768", "2147483648", "9223372036854775807",
                 "9223372036854775808", "1e30", "0.1::real", "0.5::float8", "0.1::float8", "'NaN'::numeric"]
    for constant in constants:
        for test in (f"x_{x} = {constant}", f"x_{x} < {constant}", f"{constant} <= x_{x}"):
            pairs.same(f"SELECT id FROM pairs WHERE {test}")
    many = ", ".join(str(number) for number in range(-20, 20))
    for items in ["1, 7", "1, NULL", "2.5, 7, 1.000", many, f"{many}, NULL", f"{many}, 2.5, 1e30",
                  f"{many}, 3000000000"]:
        pairs.same(f"SELECT id, x_{x} IN ({items}), x_{x} NOT IN ({items}) FROM pairs")


@pytest.mark.parametrize("x", INTEGERS)
def test_integer_functions(pairs, x):
    for template in ["-{x}", "+{x}", "abs({x})", "~{x}", "{x} & {y}", "{x} | {y}", "{x} # {y}", "{x} << y_i4",
                     "{x} >> y_i4", "gcd({x}, {y} + 0)", "lcm({x}, {y} + 0)", "{x} / 7", "{x} / -1", "{x} % -1",
                     "100 / {x}", "{x}::int4::bool::int4"]:
        same_in_each_row(pairs, template.format(x=f"x_{x}", y=f"y_{x}"), "pairs")


@pytest.mark.parametrize("x", NUMERICS)
def test_numeric_functions(pairs, x):
    for template in ["-{x}", "abs({x})", "sign({x})", "round({x})", "trunc({x})", "ceil({x})", "floor({x})",
                     "round({x}, 1)", "round({x}, -1)", "round({x}, 45)", "trunc({x}, -50)", "round({x}, y_i2 % 200)",
                     "trunc({x}, y_i2 % 200)", "div({x}, {y})", "gcd({x}, {y})", "lcm({x}, {y})", "sqrt({x})",
                     "scale({x})", "min_scale({x})", "trim_scale({x})", "width_bucket({x}, {y}, 7, 5)",
                     "width_bucket({x}, -2, 8, y_i4)", "{x} * (1 - {y}) * (1 + {x})", "{x} / 3 + {y} / 7.0"]:
        same_in_each_row(pairs, template.format(x=f"x_{x}", y=f"y_{x}"), "pairs")


def test_squares(pairs):
    pairs.same("SELECT id, power(x_n9, 2), x_n18 ^ 2, power(x_i8::numeric, 2), round(x_n, 3) ^ 2 FROM pairs",
               whole=postgres_version() < 16)
    pairs.same("SELECT id, power(x_n38, 2), power(x_n9, 3) FROM pairs", whole=False)


def test_float_functions(pairs):
    for name in ("- abs sign round trunc ceil floor sqrt cbrt exp ln log degrees radians sin cos tan cot asin acos atan"
                 " sinh cosh tanh asinh acosh atanh").split():
        same_in_each_row(pairs, f"{name}(x_f8)", "pairs")
    for expression in ["-x_f4", "abs(x_f4)", "power(x_f8, y_f8)", "atan2(x_f8, y_f8)",
                       "width_bucket(x_f8, -2, 8, y_i4)", "width_bucket(x_f8, y_f4, 2, 7)"]:
        same_in_each_row(pairs, expression, "pairs")


def test_reading_text(local_db):
    texts = ["", " ", "0", "-0", "+7", " 12 ", "1 2", "-", "12x", "99999999999999999999x", "32767", "32768", "-32768",
             "-32769", "2147483648", "2147483648x", "-9223372036854775808", "9223372036854775808", "1.", ".5", ".",
             "1.2.3", "1e3", "1e", "1e +2", "1.50E-1", "1e-46", "1e39", "1e-400", " 1e400 ", "1e400x",
             "1e-20000", "0e999999",
             "1e131072", "1e9999999999", "0x10", "nan", "-NaN", "inf", "-Infinity", "+inf", "infinite", "00012.3400",
             "9" * 200, "t", "TRUE", "tru", "truer", "o", "on", "of", " no ", "y", "1"]
    make_table(local_db, "texts", "t text", [(text,) for text in texts])
    for target in ["bool", "int2", "int4", "int8", "real", "float8", "numeric", "numeric(5,2)"]:
        same_in_each_row(local_db, f"t::{target}", "texts")


def test_shortest_floats(local_db):
    random = Random(1)
    doubles = [struct.unpack("d", random.randbytes(8))[0] for _ in range(1500)]
    doubles += [2.0**power for power in range(-1074, 1024)]
    doubles += [float(f"{d}e{e}") for d in (1, 5, 9) for e in range(-30, 40)]
    singles = [struct.unpack("f", random.randbytes(4))[0] for _ in range(1500)]
    singles += [2.0**power for power in range(-149, 128)] + [float(random.randrange(2**23, 2**34)) for _ in range(1500)]
    short = [float(f"{random.randrange(10**random.randint(1, 16))}e-{random.randrange(25)}") for _ in range(3000)]
    doubles += short
    singles += short
    make_table(local_db, "doubles", "x float8", [(x,) for x in doubles if math.isfinite(x)])
    make_table(local_db, "singles", "x real", [(x,) for x in singles if math.isfinite(x)])
    for table in ("doubles", "singles"):
        local_db.same(f"SELECT id, x::text, x::numeric FROM {table}")


def test_random_numerics(local_db):
    random = Random(2)

    def number():
        digits = random.choice([1, 3, 4, 5, 9, 18, 19, 20, 37, 38, 39, 60])
        return f"{random.randrange(-10**digits, 10**digits) or 1}e-{random.choice([0, 0, 1, 2, 3, 4, 7, 20, 40])}"

    make_table(local_db, "numerics", "x numeric, y numeric", [(number(), number()) for _ in range(3000)])
    local_db.same("SELECT id, x + y, x - y, x * y, x / y, x % y, div(x, y), sqrt(abs(x)), round(x, 3), x < y,"
                  " x::float8, (x / (abs(x) + 1))::real FROM numerics")


def test_small_values_of_wide_types(local_db):
    random = Random(3)

    def number(scale):
        return f"{random.randrange(-10**12, 10**12) >> random.randrange(40) or 1}e-{scale}"

    make_table(local_db, "modest", "x numeric(15,2), y numeric(38,5)", [(number(2), number(5)) for _ in range(3000)])
    local_db.same("SELECT id, x / y, y / x, x / 7, 1 / y, x / id, round(y, 2), floor(y), ceil(x), trunc(y, 1), y::int8,"
                  " y::numeric(12,1), x::float8, y::real, x * (1 - y) * (1 + x), x < y FROM modest")


def test_dates_against_timestamps(local_db):
    local_db.extremes()
    local_db.execute("SET timezone = 'America/New_York'")
    for operator in COMPARISONS:
        local_db.same(f"SELECT a.id, b.id, a.d {operator} b.ts, a.tz {operator} b.d, a.ts {operator} b.tz"
                      " FROM extremes a, extremes b")
        for moment in ["2000-01-01", "2000-01-01 00:00:01", "1969-12-31 23:00", "infinity", "-infinity"]:
            local_db.same(f"SELECT id, d {operator} timestamp '{moment}', timestamp '{moment}' {operator} d,"
                          f" ts {operator} date '{moment}', tz {operator} date '{moment}' FROM extremes")


@pytest.mark.parametrize("column", ["b", "t", "vc", "c", "bin", "u", "tm", "iv"])
def test_order_of_other_types(locale_db, column):
    locale_db.extremes()
    tests = ", ".join(f"a.{column} {operator} b.{column}" for operator in COMPARISONS)
    locale_db.same(f"SELECT a.id, b.id, {tests}, greatest(a.{column}, b.{column}) FROM extremes a, extremes b",
                   whole=locale_db.database != "latin1")


def test_no_error_from_rows_that_are_ruled_out(db):
    db.table("guarded", "k int, t text",
             "SELECT n % 5, (ARRAY['7', 'x', NULL, '12'])[n % 4 + 1] FROM generate_series(1, 9000) n")
    for sql in [
        "SELECT count(*) FROM guarded WHERE k <> 0 AND 10 / k > 2",
        "SELECT count(*) FROM guarded WHERE k = 0 OR 10 / k > 2",
        "SELECT sum(CASE WHEN t <> 'x' THEN t::int ELSE 10 / (k + 1) END) FROM guarded",
        "SELECT sum(coalesce(nullif(k, 1), 10 / k)) FROM guarded",
    ]:
        assert db.same(sql)
    db.same("SELECT sum(10 / k) FROM guarded", error="22012")
    db.same("SELECT sum(t::int) FROM guarded WHERE k = 1", error="22P02")


def test_nan_needs_a_column_without_precision(local_db):
    folder = local_db.table("special", "x numeric", [("NaN",), ("1.5",)], format="json")
    local_db.same("SELECT x, x::numeric(9,2) FROM special")
    local_db.foreign_table("special", "x numeric(9,2)", folder)
    error = local_db.error("SELECT x FROM special")
    assert error.pgcode == "0A000" and "cannot read NaN as type numeric(9,2)" in str(error)


def test_long_expressions(pairs):
    pairs.same(f"SELECT id, {' + '.join(['x_n9'] * 1500)} FROM pairs")
    pairs.same(f"SELECT id, x_i8 IN ({', '.join(map(str, range(-3, 30000, 2)))}) FROM pairs")
    pairs.same(f"SELECT id, CASE id {' '.join(f'WHEN {n} THEN x_i2 + {n}' for n in range(2000))} END FROM pairs")


def test_settings_that_workers_do_not_follow(new_db):
    db = new_db()
    make_table(db, "mixed", "t text, f float8", [("a", 0.1 + 0.2), ("A", 1e23), ("b", None)])
    db.execute("SET extra_float_digits = 0")
    db.same("SELECT f::text FROM mixed", whole=False)


@needs_icu
def test_nondeterministic_comparisons(new_db):
    db = new_db()
    make_table(db, "mixed", "t text", [("a",), ("A",), ("b",)])
    db.execute(f"CREATE COLLATION {db.heap_schema}.blind (provider = icu, locale = 'und-u-ks-level2',"
               " deterministic = false)")
    for test in ["= 'a'", "IN ('a', 'c')", "IS NOT DISTINCT FROM 'a'", "< 'B'"]:
        assert len(db.same(f"SELECT id FROM mixed WHERE t COLLATE blind {test}", whole=False)) == 2


@pytest.mark.parametrize("term", [
    "coalesce(y_n9, 0)", "coalesce(y_n18, y_n9, -1.5)", "coalesce(y_n9, y_i8)", "coalesce(y_n9, 0.00001)",
    "coalesce(y_n9, 'NaN')", "coalesce(y_n38, 1e37)", "coalesce(y_n60, 0)", "coalesce(y_n, 0)",
    "CASE WHEN y_i2 > 0 THEN y_n9 WHEN y_i2 < 0 THEN 1 END", "CASE WHEN y_i2 > 0 THEN 0.001 ELSE y_n9 END",
])
def test_a_term_whose_results_differ_in_scale(pairs, term):
    sums = ", ".join(f"x_{x} - {term}, {term} + x_{x}" for x in NUMERICS + ["i4"])
    pairs.same(f"SELECT id, {sums} FROM pairs")
