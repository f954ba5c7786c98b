"""Grouping and aggregates give PostgreSQL's values, types, scales and errors."""

import pytest

from support.sandbox import postgres_version

# Values that are equal but spelled differently, as 0 and -0 are, may stand for their group in any spelling.
EXACT = ["i2", "i4", "i8", "n9", "n18", "n38", "n60"]
ONE_SPELLING = [*EXACT, "t", "vc", "c", "d", "tm", "ts", "tz"]
KEYS = [*ONE_SPELLING, "b", "bin", "u", "f4", "f8", "iv"]

SALES = """
    SELECT n, nullif(n % 5, 4), (n::bigint * 7919) % 1013, nullif(n % 11, 3) - 5, (n * 37 % 1000) / 8.0,
           nullif(n * 31 % 997, 5) / 4.0::float8, (n * 17 % 101) / 2.0::float8,
           nullif(repeat('word ', n % 4) || n % 23, '7'), nullif(n % 3, 2) = 1,
           make_interval(months => n % 3, days => n % 40, secs => n % 977)
    FROM generate_series(1, 12000) n"""


@pytest.fixture(scope="module")
def tables(db):
    db.extremes("x")
    db.table("sales", "id int, g int, k bigint, i smallint, price numeric(9,2), x float8, y float8, s text, "
             "flag boolean, span interval", SALES, row_group_rows=2500)
    return db


def each_grouping(db, calls, table="sales", key="g", whole=True):
    db.same(f"SELECT {calls} FROM {table}", whole=whole)
    db.same(f"SELECT {key}, {calls} FROM {table} GROUP BY 1", whole=whole)
    db.same(f"SELECT {calls} FROM {table} WHERE id < 0", whole=whole)
    db.same(f"SELECT id, {calls} FROM {table} WHERE id < 100 GROUP BY 1", whole=whole)


def test_keys_of_every_type(tables):
    for key in KEYS:
        shown = key if key in ONE_SPELLING else f"{key} IS NULL"
        tables.same(f"SELECT {shown}, count(*), min(id) FROM x GROUP BY {key}")
        tables.same(f"SELECT {shown}, b, count(*), min(id) FROM x GROUP BY {key}, b")
        tables.same(f"SELECT count(DISTINCT {key}), count(DISTINCT id % 7) FROM x")
    tables.same(f"SELECT DISTINCT {', '.join(KEYS)}, id FROM x")


def test_keys_keep_their_spelling(tables):
    tables.same("SELECT f8, count(*) FROM x WHERE f8::text = '-0' GROUP BY 1")
    tables.same("SELECT span, count(*) FROM sales WHERE id < 100 GROUP BY 1")
    tables.same("SELECT price / 3, count(*) FROM sales GROUP BY 1")
    tables.same("SELECT count(*) FROM sales GROUP BY CASE WHEN flag THEN i * 1.00 ELSE i END")


def test_exact_sums_and_variances(tables):
    for value in EXACT:
        functions = ["count", "sum", "avg", "var_pop", "var_samp", "variance", "stddev", "stddev_pop", "stddev_samp"]
        each_grouping(tables, ", ".join(f"{f}({value})" for f in functions), "x", "b")
    each_grouping(tables, "sum(price * price * price * price * k), avg(price / 7)")
    each_grouping(tables, "sum(CASE WHEN flag THEN price ELSE 1 END)")


def test_numerics_that_are_not_finite(db):
    rows = [(1, 1, "NaN"), (2, 1, "1.5"), (3, 2, "Infinity"), (4, 2, "-Infinity"), (5, 3, "Infinity"), (6, 3, "2"),
            (7, 4, "1e60"), (8, 4, "1e-60"), (9, 4, "-1e60"), (10, 5, None)]
    db.table("odd", "id int, g int, n numeric", rows)
    each_grouping(db, "sum(n), avg(n), min(n), max(n), stddev(n), var_pop(n)", "odd")


def test_extremes(tables):
    for value in ONE_SPELLING:
        each_grouping(tables, f"min({value}), max({value})", "x", "b")
    each_grouping(tables, "min(f4) + 0, max(f4) + 0, min(f8) + 0, max(f8) + 0, max(iv) > '1 day'", "x", "b")
    each_grouping(tables, "min(s), max(s), max(price * price * price * price * price), min(span), max(x)")


def test_extremes_follow_the_collation(locale_db):
    locale_db.table("words", "id int, w text", list(enumerate(["a", "B", "Z", "é", "b", "_c"])))
    whole = locale_db.value("SHOW server_encoding") == "UTF8"
    locale_db.same('SELECT min(w), max(w), max(w COLLATE "C"), mode() WITHIN GROUP (ORDER BY w) FROM words',
                   whole=whole)
    locale_db.same("SELECT string_agg(w, '' ORDER BY w), array_agg(DISTINCT w) FROM words", whole=whole)


def test_booleans_and_bits(tables):
    each_grouping(tables, "bool_and(flag), bool_or(flag), every(id > 0)")
    for value in ["i2", "i4", "i8"]:
        each_grouping(tables, f"bit_and({value}), bit_or({value}), bit_xor({value})", "x", "b")
        each_grouping(tables, f"bit_xor(DISTINCT {value})", "x", "b")


def test_floats(tables):
    each_grouping(tables, "sum(x), avg(x), sum(y::real), avg(y::real)")
    each_grouping(tables, "var_pop(x), var_samp(x), stddev(x), stddev_pop(x)")
    pairs = ["covar_pop", "covar_samp", "corr", "regr_count", "regr_avgx", "regr_avgy", "regr_sxx", "regr_syy",
             "regr_sxy", "regr_r2", "regr_slope", "regr_intercept"]
    each_grouping(tables, "sum(x), " + ", ".join(f"{f}(x + id, y + id)" for f in pairs))
    tables.same("SELECT id, sum(f8), sum(f4), avg(f8), var_pop(f8), covar_pop(f8, f4) FROM x GROUP BY 1")
    tables.same("SELECT sum(f8), avg(f8), stddev(f8) FROM x WHERE f8 IN ('Infinity', 1)")


@pytest.mark.parametrize("call", ["sum(1e308 + x)", "sum((1e38 + x)::real)", "avg(x * 1e200)", "corr(x * 1e200, y)"])
def test_float_overflow(tables, call):
    tables.same(f"SELECT {call} FROM sales", error="22003")


def test_intervals(tables):
    each_grouping(tables, "sum(span), avg(span)")
    tables.same("SELECT sum(span * 1000000) FROM sales", error="22008")


def test_filters(tables):
    each_grouping(tables, "count(*) FILTER (WHERE flag), sum(price) FILTER (WHERE i > 0), min(s) FILTER (WHERE false)")
    each_grouping(tables, "sum(100 / i) FILTER (WHERE i <> 0), array_agg(id ORDER BY 100 / i, id) FILTER (WHERE i > 4)")
    tables.same("SELECT sum(100 / i) FILTER (WHERE flag) FROM sales", error="22012")


def test_distinct(tables):
    each_grouping(tables, "count(DISTINCT k), count(*), avg(price)")
    each_grouping(tables, "count(DISTINCT id), count(DISTINCT s), sum(DISTINCT i), avg(DISTINCT price)")
    each_grouping(tables, "stddev(DISTINCT i), avg(DISTINCT x), count(DISTINCT k) FILTER (WHERE flag)")
    each_grouping(tables, "max(DISTINCT k), count(DISTINCT 1)")
    each_grouping(tables, "var_pop(DISTINCT i)")
    each_grouping(tables, "sum(DISTINCT n38), sum(DISTINCT n60), count(DISTINCT b)", "x", "b")


def test_ordered_input(tables):
    each_grouping(tables, "string_agg(s, ',' ORDER BY id DESC), array_agg(i ORDER BY s NULLS FIRST, id)")
    each_grouping(tables, "string_agg(i::text, s ORDER BY id), string_agg(DISTINCT s, '' ORDER BY s DESC)")
    each_grouping(tables, "array_agg(DISTINCT i), array_agg(DISTINCT s), array_agg(price ORDER BY id)")
    each_grouping(tables, "string_agg(bin, '\\x00' ORDER BY id)", "x", "b")
    tables.same(f"SELECT {', '.join(f'array_agg({value} ORDER BY id)' for value in KEYS)} FROM x")


def test_input_ordered_by_every_type(tables):
    for direction in ["", "DESC", "NULLS FIRST", "DESC NULLS LAST"]:
        tables.same(f"SELECT {', '.join(f'array_agg(id ORDER BY {key} {direction}, id)' for key in KEYS)} FROM x")


def test_order_of_a_subquery_is_kept(tables):
    tables.same("SELECT string_agg(s, '-'), array_agg(id) FROM (SELECT * FROM sales ORDER BY k, id) sorted")
    tables.same("SELECT g, array_agg(id) FROM (SELECT * FROM sales ORDER BY g, k, id) sorted GROUP BY g")


def test_percentiles_and_mode(tables):
    for order in ["x", "k DESC"]:
        calls = [f"percentile_{kind}({fraction}) WITHIN GROUP (ORDER BY {order})" for kind in ["cont", "disc"]
                 for fraction in ["0", "0.333", "0.5", "1", "'{0.9,NULL,0.25}'::float8[]"]]
        each_grouping(tables, ", ".join([*calls, f"mode() WITHIN GROUP (ORDER BY {order})"]))
    for value in [*ONE_SPELLING, "b", "u"]:
        each_grouping(tables, f"percentile_disc(0.6) WITHIN GROUP (ORDER BY {value}), "
                      f"mode() WITHIN GROUP (ORDER BY {value} DESC)", "x", "b")
    each_grouping(tables, "percentile_cont(0.37) WITHIN GROUP (ORDER BY id * interval '1 day 1 s')",
                  whole=postgres_version() < 17)  # later ones have infinite intervals
    tables.same("SELECT percentile_cont(2) WITHIN GROUP (ORDER BY x) FROM sales WHERE id < 0",
                error="22003", whole=False)


def test_many_groups(tables):
    pairs = "SELECT a.id * 12000 + b.id AS n, a.s || b.id AS s, a.k FROM sales a, sales b WHERE b.id <= 30"
    tables.same(f"SELECT count(*), sum(c), sum(m) FROM (SELECT count(*) c, max(k) m FROM ({pairs}) p GROUP BY n / 2) g")
    tables.same(f"SELECT count(*), max(s), sum(c) FROM (SELECT s, count(*) c FROM ({pairs}) p GROUP BY s, k) g")


def test_sorted_keys(db):
    rows = "SELECT n / 3, n % 100, n % 7 FROM generate_series(1, 90000) n UNION ALL VALUES (20000, 1, 1), (NULL, 2, 2)"
    db.table("lines", "k bigint, v numeric(9,2), i int", rows, row_group_rows=12000)
    db.same("SELECT k, count(*), sum(v), avg(i), max(i) FROM lines GROUP BY k")


def test_order_of_a_subquery_is_kept_over_many_groups(db):
    db.table("steps", "id int, k bigint", "SELECT n, n % 70000 FROM generate_series(1, 140000) n", row_group_rows=20000)
    groups = "SELECT k, string_agg(id::text, ',') AS ids FROM (SELECT * FROM steps ORDER BY id) sorted GROUP BY k"
    db.execute("SET enable_sort = off")
    db.same(f"SELECT count(*) FROM ({groups}) g WHERE split_part(ids, ',', 1)::int < split_part(ids, ',', 2)::int")


def test_what_workers_lack_stays_right(tables):
    tables.same("SELECT g, json_agg(id ORDER BY id)::text FROM sales WHERE id < 50 GROUP BY g", whole=False)
    tables.same("SELECT count(DISTINCT i4), rank(3) WITHIN GROUP (ORDER BY i2) FROM x", whole=False)


def test_one_group_too_large_to_sort_in_one_go(local_db):
    local_db.table("digits", "n int", "SELECT generate_series(0, 799)")
    sql = """
        SELECT mode() WITHIN GROUP (ORDER BY least(a.n * 800 + b.n, 639990)), mode() WITHIN GROUP (ORDER BY a.n / 800),
               (array_agg(a.n * 800 + b.n ORDER BY a.n * 800 + b.n DESC))[123456] FROM digits a, digits b"""
    assert local_db.execute(sql) == [(639990, 0, 640000 - 123456)]
