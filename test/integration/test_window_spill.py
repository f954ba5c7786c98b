"""Windows with too little memory for their rows, or for one partition of them."""

import random
from itertools import combinations_with_replacement

import pytest
from support import extremes
from support.metrics import operator_metrics

EDGES = ["UNBOUNDED PRECEDING", "600 PRECEDING", "20 PRECEDING", "CURRENT ROW", "3 FOLLOWING", "550 FOLLOWING",
         "UNBOUNDED FOLLOWING"]
FRAMES = [
    f"BETWEEN {start} AND {end}" for start, end in combinations_with_replacement(EDGES, 2)
    if start != EDGES[-1] and end != EDGES[0]
]
ORDERS = ["key, id ROWS", "key RANGE", "key / 400 DESC RANGE", "key NULLS FIRST GROUPS"]
RANKS = "rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w"
COLUMNS = "id int, part int, key int, price numeric(9,2), word text, padding text"

one_worker = pytest.mark.parametrize("db", ["local"], indirect=True)


def rows(count, padding):
    """Partition 0 has four rows in five."""
    return f"""
        SELECT n, CASE WHEN n % 5 > 0 THEN 0 ELSE nullif(n % 7, 3) END, nullif(abs(hashint4(n)) % 1500, 17),
               nullif(hashint4(-n) % 1000, 5) / 4.0, nullif(repeat('word ', n % 5) || n % 310, '0'),
               repeat('-', {padding}) || n
        FROM generate_series(1, {count}) n"""


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    """PostgreSQL takes quadratic time over many frames, so `wide` outgrows memory with few rows."""
    db.extremes()
    db.table("wide", COLUMNS, rows(900, 600))
    db.table("long", COLUMNS, rows(24000, 0), row_group_rows=3000)
    db.settings["drill.query_memory"] = "64kB"


def spills(db, sql, by="Buckets Paged"):
    db.same(sql)
    assert operator_metrics(db, sql, "Window")[by] > 0, db.explain(sql, "ANALYZE")


@one_worker
@pytest.mark.parametrize("exclusion", ["NO OTHERS", "CURRENT ROW", "GROUP", "TIES"])
@pytest.mark.parametrize("order", ORDERS)
def test_frames(db, order, exclusion):
    key = "key / 400" if "/" in order else "key"
    for frame in random.Random(order + exclusion).sample(FRAMES, 3):
        spills(db, f"""
            SELECT id, count(padding) OVER w, sum(price) OVER w, min(word) FILTER (WHERE price > 200) OVER w,
                   first_value({key}) OVER w, last_value({key}) OVER w, nth_value({key}, 300) OVER w
            FROM wide WINDOW w AS (PARTITION BY part ORDER BY {order} {frame} EXCLUDE {exclusion})""")


@pytest.mark.parametrize("window", [
    "", "PARTITION BY part", "ORDER BY key", "PARTITION BY part ORDER BY price DESC RANGE 60.5 PRECEDING",
    "ORDER BY id ROWS BETWEEN 9000 PRECEDING AND 5000 FOLLOWING", "ORDER BY word GROUPS 100 PRECEDING",
])
def test_long_partitions(db, window):
    spills(db, f"SELECT id, {RANKS}, sum(price) OVER w, count(word) OVER w FROM long WINDOW w AS ({window})")


def test_many_partitions(db):
    db.execute("SET drill.query_memory = '1MB'")
    for keys in "key", "word, price":
        spills(db, f"SELECT *, {RANKS}, max(word) OVER w FROM long WINDOW w AS (PARTITION BY {keys} ORDER BY id)",
               by="Spilled Bytes")


@one_worker
def test_values_of_other_rows(db):
    spills(db, """
        SELECT id, row_number() OVER w, ntile(7) OVER w, lag(word) OVER w, lead(price, 15000, 0) OVER w,
               lag(padding, id * 7919 % 30011 - 15000, 'none at all, here') OVER w, first_value(word) OVER w
        FROM long WINDOW w AS (PARTITION BY part ORDER BY id)""")


@one_worker
def test_rows_of_no_columns(db):
    spills(db, "SELECT row_number() OVER (), count(*) OVER () FROM long")


@one_worker
def test_running_sums_of_floats_round_alike(db):
    sql = "SELECT id, sum(1 / id::float8) OVER (ORDER BY id) FROM long ORDER BY id"
    with db.on_heap():
        expected = db.execute(sql)
    assert db.execute(sql) == expected


@one_worker
@pytest.mark.parametrize("frame", ["UNBOUNDED PRECEDING", "BETWEEN 400 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW"])
def test_aggregates_that_keep_an_order(db, frame):
    spills(db, f"""
        SELECT id, md5(string_agg(word, '|') OVER w), cardinality(array_agg(key) OVER w), count(padding) OVER w
        FROM wide WINDOW w AS (PARTITION BY part ORDER BY id ROWS {frame})""")


@one_worker
def test_results_that_fit_only_a_few_at_a_time(db):
    """Together they are more than the 32 MB at which the query fails."""
    spills(db, "SELECT id, length(string_agg(padding, '') OVER (ORDER BY id ROWS 150 PRECEDING)) FROM wide")


@one_worker
@pytest.mark.parametrize("column", [name for name in extremes.COLUMNS if name != "j"])
def test_each_type(db, column):
    copies = "extremes, (SELECT id AS copy, repeat(padding, 2) AS padding FROM wide WHERE id <= 16) c"
    spills(db, f"""
        SELECT id, copy, rank() OVER (PARTITION BY b ORDER BY {column} DESC), lag({column}, 70) OVER w,
               count(padding) OVER w, count(padding) OVER (PARTITION BY {column})
        FROM {copies} WINDOW w AS (ORDER BY copy, id)""")
