"""Sorts with too little memory for their rows."""

import pytest
from support import extremes
from support.metrics import operator_metrics

ROWS = """
    SELECT n, nullif(hashint4(n) % 500, 7), nullif(repeat('a prefix ', n % 3) || abs(hashint4(-n)) % 9000, '3'),
           nullif(hashint4(n + 1) % 40000, 5) / 4.0
    FROM generate_series(1, 30000) n"""

one_worker = pytest.mark.parametrize("db", ["local"], indirect=True)


@pytest.fixture(scope="module")
def tables(db):
    db.extremes()
    db.table("t", "id int, k int, word text, price numeric(9,2)", ROWS, row_group_rows=2000)


def spills(db, sql):
    """Returns the number of runs."""
    db.execute("SET drill.query_memory = '64kB'")
    db.same(sql, ordered=True)
    metrics = operator_metrics(db, sql, "Sort")
    assert metrics["Spilled Bytes"] > 0, db.explain(sql, "ANALYZE")
    return metrics["Sorted Runs"]


@pytest.mark.parametrize("keys", ["id DESC", "k NULLS FIRST, id", "word DESC, price, id", "price / 7, id"])
def test_orders(db, tables, keys):
    spills(db, f"SELECT * FROM t ORDER BY {keys}")


@one_worker
def test_several_passes(db, tables):
    """Each of the 15 row groups is a run, and any more are the work of merges."""
    assert spills(db, "SELECT * FROM t ORDER BY k, id") > 15


@pytest.mark.parametrize("cut", ["LIMIT 5000", "LIMIT 10 OFFSET 25000", "LIMIT 100000"])
def test_large_limits(db, tables, cut):
    spills(db, f"SELECT * FROM t ORDER BY k DESC, word, id {cut}")


@one_worker
@pytest.mark.parametrize("column", [name for name in extremes.COLUMNS if name != "j"])
def test_each_type(db, tables, column):
    copies = "extremes, (SELECT id AS copy FROM t WHERE id % 2000 = 0) c"
    for direction in "", "DESC", "NULLS FIRST":
        spills(db, f"SELECT id, copy, {column} FROM {copies} ORDER BY {column} {direction}, copy, id")


@one_worker
def test_wide_rows(db, tables):
    """Together they are more than the 32 MB at which the query fails."""
    wide = "SELECT id, repeat(md5(id::text), 4000 + id % 7) AS s FROM t WHERE id % 60 = 0"
    spills(db, f"SELECT id, length(s), right(s, 9) FROM ({wide} ORDER BY s OFFSET 1) w")


def test_collations(locale_db):
    locale_db.table("names", "id int, name text, code char(6)", """
        SELECT n, nullif(name, 'A'), left(name, 4)
        FROM generate_series(1, 6000) n, translate(left(md5(n::text), 1 + n % 17), '01234', 'AB é-') name""")
    for keys in "name, id", "code DESC, id":
        spills(locale_db, f"SELECT * FROM names ORDER BY {keys}")
    locale_db.same("""
        SELECT string_agg(name, '' ORDER BY code, id), percentile_disc(0.3) WITHIN GROUP (ORDER BY name),
               mode() WITHIN GROUP (ORDER BY name DESC) FROM names""")
    locale_db.same("SELECT id, rank() OVER (ORDER BY name) FROM names")
