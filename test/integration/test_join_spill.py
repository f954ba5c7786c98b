"""Joins with too little memory for their right input: dealt, dealt again, and in blocks."""

import pytest
from support import extremes
from support.metrics import operator_metrics

OUTER_KINDS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
LOCAL = pytest.mark.parametrize("db", ["local"], indirect=True)
COLUMNS = "id int, k int, hot int, few int, name text, price numeric(9,2)"
SUMMARY = "count(*), count(l.id), count(r.id), sum(l.id), sum(r.id), sum(l.id # r.id), sum(length(l.name || r.name))"


def rows(count, step, hot):
    return f"""
        SELECT n, nullif(n % 4001, 7), CASE WHEN {hot} THEN 1 WHEN n % 5 > 0 THEN n END, nullif(n % 3, 2),
               nullif(repeat('name ', n % 4) || n % 3001, '8'), hashint4(n) % 500 / 4.0
        FROM generate_series({step}, {count * step}, {step}) n"""


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    """In half of the rows of r, and in few of l, `hot` is 1. The heavy tables have one key, in wide rows."""
    db.extremes()
    db.table("l", COLUMNS, rows(9000, 1, "n % 400 = 0"), row_group_rows=2000)
    db.table("r", COLUMNS, rows(6000, 2, "n % 4 = 0"), row_group_rows=2000)
    for name, count in ("l", 500), ("r", 700):
        db.table(f"heavy_{name}", "id int, one int, name text",
                 f"SELECT n, 1, rpad('{name}' || n, 200, '.') FROM generate_series(1, {count}) n")
    db.settings["drill.query_memory"] = "64kB"


def spills(db, sql, *, by="Spilled Bytes"):
    db.same(sql)
    assert operator_metrics(db, sql, "Join")[by] > 0, db.explain(sql, "ANALYZE")


@pytest.mark.parametrize("keys", [
    "l.k = r.k", "l.name = r.name AND l.few = r.few", "l.k = r.k AND l.price < r.price", "l.hot = r.hot",
])
def test_pairs(db, keys):
    for kind in OUTER_KINDS:
        spills(db, f"SELECT {SUMMARY} FROM l {kind} r ON {keys}")


def test_rows_come_back_whole(db):
    spills(db, "SELECT * FROM l FULL JOIN r USING (k)")


def test_nulls_that_match(db):
    spills(db, f"SELECT {SUMMARY} FROM l JOIN r ON l.k IS NOT DISTINCT FROM r.k AND l.id = r.id + 4001")


@pytest.mark.parametrize("keys", ["l.k = r.k", "l.name = r.name AND l.price > r.price", "l.hot = r.hot"])
@pytest.mark.parametrize("outer, inner", ["lr", "rl"])
def test_existence(db, outer, inner, keys):
    for negation in "", "NOT":
        spills(db, f"SELECT id FROM {outer} WHERE {negation} EXISTS (SELECT FROM {inner} WHERE {keys})")


@LOCAL
def test_large_parts_are_dealt_again(db):
    spills(db, f"SELECT {SUMMARY} FROM l FULL JOIN r USING (id)", by="Splits")


@LOCAL
@pytest.mark.parametrize("condition", [
    "l.one = r.one AND l.id + r.id * 2 = 1500", "l.id + r.id * 2 = 1500", "l.id BETWEEN r.id * 2 AND r.id * 2 + 1",
])
def test_blocks(db, condition):
    """Each row matches in one block at most, and many in none."""
    left, right = "heavy_l l", "heavy_r r"
    for kind in OUTER_KINDS if "one" in condition else OUTER_KINDS[:3]:
        spills(db, f"SELECT l.*, r.* FROM {left} {kind} {right} ON {condition}", by="Extra Passes")
    for outer, inner in (left, right), (right, left):
        exists = f"EXISTS (SELECT FROM {inner} WHERE {condition} AND l.name <> r.name)"
        for negation in "", "NOT":
            spills(db, f"SELECT id, name FROM {outer} WHERE {negation} {exists}", by="Extra Passes")
        spills(db, f"SELECT id, {exists} FROM {outer}", by="Extra Passes")
    spills(db, f"SELECT id, (SELECT name FROM {right} WHERE {condition}) FROM {left}")


@LOCAL
def test_marks_in_blocks(db):
    left = "(SELECT * FROM l WHERE id % 30 = 0) l"
    spills(db, f"SELECT id, id * 2 = ANY (SELECT hot FROM r WHERE r.id > l.id) FROM {left}")
    spills(db, f"SELECT id, id + 3000 < ANY (SELECT nullif(id, 2) FROM r) FROM {left}", by="Extra Passes")
    spills(db, f"SELECT id, id < ALL (SELECT id - 2 + k FROM r WHERE k > 0) FROM {left}", by="Extra Passes")


@pytest.mark.parametrize("keys", ["k", "name", "k, few", "name, hot"])
def test_in_is_three_valued(db, keys):
    for where in "true", f"({keys}) IS NOT NULL":
        spills(db, f"SELECT id, ({keys}) IN (SELECT {keys} FROM r WHERE {where}) FROM l WHERE id < 700")


@LOCAL
def test_scalar_subqueries(db):
    left = "(SELECT * FROM l WHERE id % 25 = 0) l"
    spills(db, f"SELECT id, (SELECT name FROM r WHERE r.id = l.id) FROM {left}")
    db.same(f"SELECT id, (SELECT name FROM r WHERE r.hot = sign(l.id) AND r.id + l.id = 8000) FROM {left}")
    db.same(f"SELECT id, (SELECT name FROM r WHERE r.id + l.id = 8000) FROM {left}")
    db.same(f"SELECT id, (SELECT name FROM r WHERE r.id % 11000 + l.id = 1000) FROM {left}", error="21000")
    db.same("SELECT id, (SELECT name FROM r) FROM l", error="21000")


@LOCAL
def test_each_type_of_key(db):
    many = "(SELECT e.*, r.id AS copy FROM extremes e, r WHERE r.id <= 300)"
    for column in (name for name in extremes.COLUMNS if name != "j"):
        spills(db, f"""SELECT a.id, b.id, a.{column}, b.{column} FROM {many} a
                       FULL JOIN {many} b ON a.{column} = b.{column} AND a.copy = b.copy + 280""")


@LOCAL
def test_rows_that_are_each_larger_than_the_memory(db):
    db.table("long", "id int, s text", "SELECT n * 2, rpad(n::text, 150000, '.') FROM generate_series(1, 60) n")
    spills(db, "SELECT a.id, b.id, a.s < b.s FROM long a FULL JOIN long b ON a.id = b.id + 6")
    spills(db, "SELECT a.id, b.id FROM long a JOIN long b USING (s)")
    spills(db, "SELECT id, md5((SELECT s FROM long WHERE long.id = l.id)) FROM l WHERE id < 150", by="Extra Passes")


def test_joins_above_joins(db):
    spills(db, "SELECT count(*), sum(a.id # c.id) FROM l a JOIN r b USING (k) LEFT JOIN l c ON c.id = b.id + a.few")
    spills(db, "SELECT count(*) FROM (SELECT l.id FROM l FULL JOIN r USING (k) LIMIT 5000) s")
    spills(db, "SELECT l.id FROM l JOIN r USING (k) UNION ALL SELECT r.id FROM l JOIN r USING (name)")


@LOCAL
def test_runtime_filters_still_thin_the_left_side(db):
    for name, count, step in ("many", 40000, 1), ("few", 4000, 10):
        db.table(name, "id int, name text", f"SELECT n, 'n' || n FROM generate_series(1, {count * step}, {step}) n")
    db.execute("SET drill.query_memory = '256kB'")
    for key in "id", "name":
        sql = f"SELECT count(*), sum(many.id), max(few.name) FROM many JOIN few USING ({key})"
        spills(db, sql)
        assert 8000 <= operator_metrics(db, sql, "Scan")["Actual Rows"] < 12000


def test_enough_memory_spills_nothing(db):
    db.execute("RESET drill.query_memory")
    assert operator_metrics(db, f"SELECT {SUMMARY} FROM l JOIN r USING (k)", "Join")["Spilled Bytes"] == 0
