"""Every kind of join, over each kind of key and index."""

import pytest
from support import extremes

OUTER_KINDS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
COLUMNS = "id int, dense int, sparse bigint, wide bigint, few int, name text, price numeric(9,2)"

KEYS = {
    "unique": "l.id = r.id",
    "dense": "l.dense = r.dense",
    "sparse": "l.sparse = r.sparse",
    "hashed": "l.wide = r.wide",
    "text": "l.name = r.name",
    "packed": "l.dense = r.dense AND l.few = r.few",
    "too wide to pack": "l.wide = r.wide AND l.sparse = r.sparse",
    "mixed": "l.name = r.name AND l.few = r.few",
    "different types": "l.id = r.sparse",
}
RESIDUALS = ["", "AND l.price < r.price", "AND l.id + r.id < 0"]


def rows(count, step):
    return f"""
        SELECT n, nullif(k, 7), k * 90, hashint8extended(nullif(k, 9), 1), nullif(n % 3, 2),
               nullif(repeat('name ', k % 4) || k, '8'), hashint4(n) % 500 / 4.0
        FROM generate_series({step}, {count * step}, {step}) n, LATERAL (SELECT n % 2100) keys(k)"""


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.extremes()
    db.table("l", COLUMNS, rows(9000, 1), row_group_rows=5000, files=2)
    db.table("r", COLUMNS, rows(1500, 7))
    db.table("tiny", "k int, v text", [(0, "zero"), (1, "one, at some length"), (1, None), (None, "none")])
    db.table("nothing", "k int, v text", [])


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("kind", OUTER_KINDS)
def test_pairs(db, kind, key):
    for residual in RESIDUALS:
        db.same(f"SELECT l.id, l.name, r.id, r.name, r.few FROM l {kind} r ON {KEYS[key]} {residual}")


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("outer, inner", ["lr", "rl"])
def test_existence(db, outer, inner, key):
    for residual in RESIDUALS:
        exists = f"EXISTS (SELECT FROM {inner} WHERE {KEYS[key]} {residual})"
        db.same(f"SELECT id, name FROM {outer} WHERE {exists}")
        db.same(f"SELECT id, name FROM {outer} WHERE NOT {exists}")
        db.same(f"SELECT id, {exists} FROM {outer} WHERE id < 400")


@pytest.mark.parametrize("column", [name for name in extremes.COLUMNS if name != "j"])
def test_each_type_of_key(db, column):
    sides = "FROM extremes a {} (SELECT * FROM extremes WHERE id % 3 = 0) b"
    for kind in ("JOIN", "FULL JOIN"):
        db.same(f"SELECT a.id, b.id, a.{column}, b.{column} {sides.format(kind)} ON a.{column} = b.{column}")
    db.same(f"SELECT a.id, b.id {sides.format('JOIN')} ON a.{column} = b.{column} AND a.b = b.b")
    db.same(f"SELECT a.id, b.id {sides.format('JOIN')} ON a.{column} IS NOT DISTINCT FROM b.{column}")


@pytest.mark.parametrize("small", ["tiny", "nothing", "(SELECT * FROM tiny WHERE k = 0)"])
def test_small_sides(db, small):
    for kind in OUTER_KINDS:
        db.same(f"SELECT r.id, s.* FROM r {kind} {small} s ON r.few = s.k")
    for kind in OUTER_KINDS[:3]:
        db.same(f"SELECT r.id, s.* FROM r {kind} {small} s ON r.few > s.k")
        db.same(f"SELECT t.*, s.* FROM tiny t {kind} {small} s ON t.k <> s.k")
    db.same(f"SELECT v, count(*), min(id) FROM l, {small} s GROUP BY v")
    db.same(f"SELECT id FROM r WHERE NOT EXISTS (SELECT FROM {small} s WHERE s.k < r.few)")
    db.same(f"SELECT * FROM {small} s WHERE EXISTS (SELECT FROM r WHERE s.k < r.few)")


@pytest.mark.parametrize("condition", [
    "l.id BETWEEN r.id AND r.id + 2",
    "r.dense > l.dense - 3 AND r.dense < l.dense + l.few",
    "r.price >= l.price + 240",
    "l.wide > r.wide AND l.few = 0 AND r.id < 50",
    "l.id >= r.dense AND l.sparse < r.sparse + 900",
    "l.name < r.name AND l.id + r.id < 200",
])
def test_no_equality(db, condition):
    left = "(SELECT * FROM l WHERE id < 300) l"
    right = "(SELECT * FROM r WHERE id < 2500) r"
    for kind in OUTER_KINDS[:3]:
        db.same(f"SELECT l.id, r.id FROM {left} {kind} {right} ON {condition}")
    db.same(f"SELECT id, EXISTS (SELECT FROM {right} WHERE {condition}) FROM {left}")
    db.same(f"SELECT id FROM {right} WHERE NOT EXISTS (SELECT FROM {left} WHERE {condition})")


@pytest.mark.parametrize("column", ["i2", "i8", "f4", "f8", "n18", "d", "tz"])
def test_inequalities_at_the_extremes(db, column):
    ranges = f"(SELECT a.id * 10 + n AS id, {column} FROM extremes a, (VALUES (1), (2)) v(n) OFFSET 0)"
    for condition in ("a.{0} >= b.{0} AND a.{0} <= b.{0}", "a.{0} > b.{0}", "a.{0} <= b.{0}"):
        db.same(f"SELECT id, EXISTS (SELECT FROM {ranges} b WHERE {condition.format(column)}) FROM extremes a")


def test_guarded_inequality_raises_no_error(db):
    db.same("SELECT count(*) FROM l JOIN r ON l.few * r.few > 0 AND l.id / l.few < r.id / r.few WHERE l.id < 300")


def test_large_fan_out(db):
    db.same("SELECT l.few, count(*), sum(l.id - r.id) FROM l JOIN r USING (few) WHERE l.id < 1000 GROUP BY 1")


@pytest.mark.parametrize("where", ["true", "false", "few IS NOT NULL", "few IS NOT NULL AND dense IS NOT NULL"])
@pytest.mark.parametrize("keys", ["few", "dense", "name", "few, dense", "name, few, wide"])
def test_in_is_three_valued(db, keys, where):
    db.same(f"SELECT id, ({keys}) IN (SELECT {keys} FROM r WHERE {where} AND id < 900) FROM l WHERE id < 900")
    db.same(f"SELECT id FROM l WHERE ({keys}) NOT IN (SELECT {keys} FROM r WHERE {where} AND id < 900)")


def test_any_and_all(db):
    db.same("SELECT id, few > ANY (SELECT k FROM tiny), few >= ALL (SELECT k FROM tiny) FROM r")
    db.same("SELECT id, few IN (SELECT few FROM l WHERE l.dense = r.dense) FROM r WHERE id < 900")


def test_scalar_subqueries(db):
    db.same("SELECT id, (SELECT v FROM tiny WHERE k = 0), (SELECT v FROM nothing) FROM r")
    db.same("SELECT id, (SELECT name FROM r WHERE r.id = l.id) FROM l WHERE id < 900")
    db.same("SELECT id, (SELECT v FROM tiny) FROM r", error="21000")
    db.same("SELECT id, (SELECT v FROM tiny WHERE k = few) FROM r", error="21000")


def test_limit_above_unmatched_rows(db):
    db.same("SELECT count(*) FROM (SELECT a.id FROM l a FULL JOIN l b ON a.id = b.id + 8000 LIMIT 5000) s")


def test_huge_cross_join_can_be_cancelled(db):
    db.execute("SET statement_timeout = '300ms'")
    assert db.error("SELECT count(*) FROM l a, l b, l c WHERE a.id + b.id + c.id < 0").pgcode == "57014"
    db.execute("RESET statement_timeout")
    db.same("SELECT count(*) FROM l JOIN r USING (id)")
