"""ORDER BY, with and without a limit."""

import pytest
from support import extremes

ORDERED_COLUMNS = [name for name in extremes.COLUMNS if name != "j"]
DIRECTIONS = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"]


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.extremes()
    db.table("many", "id int, few int, wide bigint, word text, path text, price numeric(9,2)", """
        SELECT n, nullif(n % 5, 3), hashint8extended(n, 1), left(md5((n % 900)::text), n % 11),
               'https://example.org/' || repeat('deep/', n % 45) || n % 313, (hashint4(n) % 1000) / 8.0
        FROM generate_series(1, 12000) n""", row_group_rows=1500)


@pytest.mark.parametrize("column", ORDERED_COLUMNS)
def test_each_type(db, column):
    for direction in DIRECTIONS:
        for limit in ("ALL", "1", "9"):
            db.same(f"SELECT id, {column} FROM extremes ORDER BY {column} {direction}, id LIMIT {limit}", ordered=True)
        db.same(f"SELECT id FROM extremes ORDER BY b, {column} {direction}, id DESC", ordered=True)


@pytest.mark.parametrize("keys", [
    "wide", "few, wide DESC", "word, id", "path DESC, few NULLS FIRST, id", "price, word DESC, id", "id DESC",
    "few DESC, id", "price / (1 + few), id", "price * price * wide DESC, id",
])
@pytest.mark.parametrize("limit", ["", "LIMIT 0", "LIMIT 7", "LIMIT 300 OFFSET 4500", "LIMIT 20000"])
def test_many_rows(db, keys, limit):
    db.same(f"SELECT * FROM many ORDER BY {keys} {limit}", ordered=True)


def test_top_rows_that_all_tie(db):
    db.same("SELECT few FROM many ORDER BY few LIMIT 10", ordered=True)
    db.same("SELECT few FROM many ORDER BY few DESC LIMIT 10", ordered=True)


def test_no_rows(db):
    assert db.same("SELECT * FROM many WHERE wide = 0 ORDER BY word LIMIT 3") == []
    assert db.same("SELECT * FROM many WHERE wide = 0 ORDER BY word") == []
