"""The optimizer's rewrites happen where they should, and change no answer."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.table("fact", "shop int, item int, price int", "SELECT i % 50, i % 1000, i FROM generate_series(1, 60000) i",
             row_group_rows=30000)
    db.table("shop", "id int, city text", "SELECT i, 'c' || i % 4 FROM generate_series(1, 60) i")
    db.table("item", "id int, kind int", "SELECT i, i % 100 FROM generate_series(1, 1000) i")


def line_with(db, sql, words):
    lines = str(db.explain(sql)).splitlines()
    return next(number for number, line in enumerate(lines) if all(word in line for word in words))


def test_the_large_table_is_probed_and_filtered_by_the_small_ones(db):
    sql = "SELECT price FROM shop, item, fact WHERE shop.id = shop AND item.id = item AND kind = 3 AND city = 'c3'"
    db.same(sql)
    if db.mode != "hash":  # where nothing may be broadcast, no key reaches the scan
        (scan,) = [line for line in db.explain(sql).splitlines() if "table: fact" in line]
        assert sorted(scan.split("runtime filters: ")[1].replace("fact.", "").split(", ")) == ["item", "shop"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT city, count(*), sum(price * 2::numeric), avg(price) FROM fact JOIN shop ON id = shop GROUP BY 1",
        "SELECT id, count(price), min(price) FROM shop LEFT JOIN fact ON id = shop GROUP BY 1",
    ],
)
def test_aggregating_before_a_join(db, sql):
    db.same(sql)
    assert line_with(db, sql, ["Aggregate", "keys: ", "shop;"]) > line_with(db, sql, ["Join"])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, count(*) FROM shop LEFT JOIN fact ON id = shop GROUP BY 1",
        "SELECT id, sum(coalesce(price, 1)) FROM shop LEFT JOIN fact ON id = shop GROUP BY 1",
        "SELECT city, sum(1000 / shop) FROM fact JOIN shop ON id = shop GROUP BY 1",
        "SELECT city, count(DISTINCT item), sum(price) FROM fact JOIN shop ON id = shop GROUP BY 1",
    ],
)
def test_aggregates_that_must_stay_after_the_join(db, sql):
    db.same(sql)


def test_join_keys_reach_a_scan_below_an_aggregate(db):
    db.same(
        """SELECT id, total FROM item JOIN (SELECT item, sum(price) total FROM fact GROUP BY 1) t ON item = id
           WHERE kind = 7"""
    )


def test_more_tables_than_the_search_takes_at_once(db):
    tables = ", ".join(f"shop s{n}" for n in range(14))
    chain = " AND ".join(f"s{n}.id = s{n + 1}.id + 1" for n in range(13))
    db.same(f"SELECT s0.id, s13.city FROM {tables} WHERE {chain}")


@pytest.mark.parametrize("sets", ["ROLLUP (city, id)", "CUBE (city, id % 2)", "GROUPING SETS ((city), (id), (), ())"])
@pytest.mark.parametrize("condition", ["id > 9", "id < 0"])
def test_grouping_sets_merge_finer_ones(db, sets, condition):
    sql = f"SELECT city, grouping(city), count(*), avg(id) FROM shop WHERE {condition} GROUP BY {sets}"
    db.same(sql)
    assert "Expand" not in db.explain(sql)


def test_an_aggregate_that_is_spelled_twice_runs_once(db):
    totals = "(SELECT shop, sum(price) total FROM fact WHERE item < 500 GROUP BY 1)"
    sql = f"SELECT shop FROM {totals} a WHERE total = (SELECT max(total) FROM {totals} b)"
    db.same(sql)
    assert db.explain(sql).count("table: fact") == 1
    db.same(sql.replace("500", "400", 1))


@pytest.mark.parametrize("order", ["a.id DESC, a.city, b.id", "b.id DESC, a.city, a.id", "a.city, a.id DESC, b.id"])
def test_a_window_ordered_by_both_sides_of_an_equality(db, order):
    db.same(f"SELECT b.id, a.id, row_number() OVER (ORDER BY {order}) FROM shop a JOIN item b ON a.id = b.id")


@pytest.mark.parametrize(
    "value",
    ["CASE WHEN k < 3 THEN v ELSE 0 END", "CASE k WHEN 1 THEN 0 WHEN 4 THEN v * v ELSE v END", "coalesce(v, 0)"],
)
def test_sums_with_a_zero_default_keep_their_scale(db, value):
    db.table("m", "k int, v numeric(9,2)", [(1, "1.50"), (1, None), (2, None), (3, "2.25"), (4, "0.00"), (4, None)])
    db.same(f"SELECT k, sum({value}), avg({value}), sum({value}) FILTER (WHERE v > 2) FROM m GROUP BY ROLLUP (k)")
    db.same(f"SELECT k, sum({value}) OVER (ORDER BY k DESC) FROM m")
    db.same(f"SELECT sum({value}) FROM m WHERE k > 9")
