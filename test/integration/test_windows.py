"""Window functions, and aggregates over every kind of frame."""

from itertools import combinations_with_replacement

import pytest
from support import extremes
from support.sandbox import postgres_version

EDGES = ["UNBOUNDED PRECEDING", "40 PRECEDING", "1 PRECEDING", "CURRENT ROW", "0 FOLLOWING", "3 FOLLOWING",
         "UNBOUNDED FOLLOWING"]
FRAMES = [
    f"BETWEEN {start} AND {end}" for start, end in combinations_with_replacement(EDGES, 2)
    if start != EDGES[-1] and end != EDGES[0]
] + ["BETWEEN 1 PRECEDING AND 5 PRECEDING", "BETWEEN 9223372036854775807 PRECEDING AND 4000000000 FOLLOWING"]
EXCLUSIONS = ["NO OTHERS", "CURRENT ROW", "GROUP", "TIES"]
DIRECTIONS = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"]
RANKS = "rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w"

# For what no exchange has a bearing on.
one_worker = pytest.mark.parametrize("db", ["local"], indirect=True)


def rows(count):
    return f"""
        SELECT n, nullif(n % 4, 3), nullif(abs(hashint4(n)) % 90, 17), nullif(hashint4(-n) % 1000, 5) / 4.0,
               nullif(repeat('word ', n % 5) || n % 31, '0')
        FROM generate_series(1, {count}) n"""


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.extremes()
    db.table("t", "id int, part int, key int, price numeric(9,2), word text", rows(500))
    db.table("long", "id int, part int, key int, price numeric(9,2), word text", rows(10000))


@pytest.mark.parametrize("exclusion", EXCLUSIONS)
@pytest.mark.parametrize("unit, order", [
    ("ROWS", "key, id"), ("RANGE", "key"), ("RANGE", "key DESC"), ("GROUPS", "key NULLS FIRST"),
])
@one_worker
def test_frames(db, unit, order, exclusion):
    for frame in FRAMES:
        db.same(f"""
            SELECT id, count(*) OVER w, sum(price) OVER w, min(word) OVER w, avg(id) FILTER (WHERE price > 0) OVER w,
                   first_value(key) OVER w, last_value(key) OVER w, nth_value(key, 3) OVER w
            FROM t WINDOW w AS (PARTITION BY part ORDER BY {order} {unit} {frame} EXCLUDE {exclusion})""")


@pytest.mark.parametrize("window", [
    "", "PARTITION BY part", "ORDER BY key", "ORDER BY id ROWS 70 PRECEDING", "ORDER BY part GROUPS 1 PRECEDING",
    "PARTITION BY word ORDER BY price", "ORDER BY id RANGE BETWEEN 2 PRECEDING AND 5 FOLLOWING EXCLUDE GROUP",
    "ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
])
def test_partitions_longer_than_a_batch(db, window):
    db.same(f"SELECT id, {RANKS}, sum(price) OVER w, count(word) OVER w FROM long WINDOW w AS ({window})")


@pytest.mark.parametrize("column", [name for name in extremes.COLUMNS if name != "j"])
@one_worker
def test_each_type(db, column):
    db.same(f"SELECT id, count(*) OVER (PARTITION BY {column}),"
            f" row_number() OVER (PARTITION BY b, {column} ORDER BY id) FROM extremes")
    db.same(f"SELECT id, {RANKS} FROM extremes WINDOW w AS (ORDER BY {column} DESC)")
    db.same(f"SELECT id, lag({column}) OVER w, lead({column}, 2, {column}) OVER w FROM extremes"
            " WINDOW w AS (PARTITION BY b ORDER BY id)")


@pytest.mark.parametrize("column, offsets", [
    ("i2", ["1", "40000"]), ("i4", ["0", "2147483647"]), ("i8", ["7", "9223372036854775807"]),
    ("f4", ["0.5", "'Infinity'"]), ("f8", ["1", "1e308", "'Infinity'"]),
    ("n9", ["0.5", "1.005"]), ("n38", ["1e30"]), ("n60", ["2.5", "'Infinity'"]),
    ("tm", ["'90 min'", "'1 day'"]), ("iv", ["'1 day'", "'1 mon -1 h'"]),
])
@one_worker
def test_range_offsets(db, column, offsets):
    is_shipped = column != "iv" or postgres_version() < 17  # later ones have infinite intervals
    for offset in offsets:
        for direction in DIRECTIONS:
            for start, end in (("PRECEDING", "FOLLOWING"), ("PRECEDING", "PRECEDING"), ("FOLLOWING", "FOLLOWING")):
                db.same(f"SELECT id, sum(id) OVER (ORDER BY {column} {direction}"
                        f" RANGE BETWEEN {offset} {start} AND {offset} {end}) FROM extremes", whole=is_shipped)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
@one_worker
def test_range_over_a_calendar(db, kind):
    db.execute("SET TimeZone = 'America/New_York'")
    db.table("moments", f"id int, at {kind}",
             "SELECT n, timestamptz '2024-01-20' + n * interval '5 h' FROM generate_series(1, 400) n")
    for offset in ("1 day", "25 h", "1 mon", "1 mon -3 days"):
        for direction in ("ASC", "DESC"):
            db.same(f"SELECT id, count(*) OVER (ORDER BY at {direction}"
                    f" RANGE BETWEEN '{offset}' PRECEDING AND '{offset}' FOLLOWING) FROM moments")


def test_arguments_that_vary(db):
    db.same("""
        SELECT id, lag(word, key % 5 - 2, 'none at all, here') OVER w, lead(price, part, 0) OVER w,
               lag(id, -2147483647) OVER w, nth_value(word, key + 1) OVER w, ntile(7) OVER w, ntile(1000) OVER w,
               ntile(nullif(id, 1)) OVER w, lead(price / 3, 1, price) OVER w
        FROM t WINDOW w AS (PARTITION BY part ORDER BY id)""")


def test_aggregates_that_keep_an_order(db):
    for frame in ("UNBOUNDED PRECEDING", "BETWEEN 50 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW"):
        db.same(f"SELECT id, string_agg(word, '|') OVER w, array_agg(key) OVER w, stddev(price) OVER w"
                f" FROM t WINDOW w AS (PARTITION BY part ORDER BY id ROWS {frame})")


def test_sums_overflow_only_within_a_frame(db):
    db.table("huge", "id int, x float8", "SELECT n, 1e308 FROM generate_series(1, 100) n")
    db.same("SELECT sum(x) OVER (ORDER BY id ROWS CURRENT ROW) FROM huge")
    db.same("SELECT sum(x) OVER (ORDER BY id ROWS 1 PRECEDING) FROM huge", error="22003")


@pytest.mark.parametrize("call, error", [
    ("count(*) OVER (ORDER BY id ROWS -1 PRECEDING)", "22013"),
    ("first_value(id) OVER (ORDER BY id GROUPS BETWEEN CURRENT ROW AND -1 FOLLOWING)", "22013"),
    ("count(*) OVER (ORDER BY id RANGE -1 PRECEDING)", "22013"),
    ("count(*) OVER (ORDER BY price RANGE 'NaN' PRECEDING)", "22013"),
    ("count(*) OVER (ORDER BY id::float8 RANGE 'NaN' PRECEDING)", "22013"),
    ("count(*) OVER (ORDER BY id ROWS NULL PRECEDING)", "22004"),
    ("ntile(0) OVER ()", "22014"),
    ("nth_value(id, 0) OVER ()", "22016"),
])
@one_worker
def test_bad_arguments(db, call, error):
    db.same(f"SELECT {call} FROM t", error=error, whole=False)


def test_no_rows(db):
    assert db.same("SELECT count(*) OVER (ORDER BY id RANGE -1 PRECEDING) FROM t WHERE id < 0") == []
