"""Subqueries become joins, with PostgreSQL's rows and none but PostgreSQL's errors."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.table(
        "o",
        "id int, k int, v int, n numeric, f float8",
        """SELECT i, nullif(i % 7, 6), nullif(i % 5, 4), (ARRAY[1.0, 1.00, 2, NULL])[1 + i % 4], i % 3
           FROM generate_series(1, 40) i""",
    )
    db.table(
        "i",
        "id int, k int, v int, s text",
        """SELECT i, nullif(i % 5, 4) + 2, nullif(i % 4, 3), CASE WHEN i % 5 = 0 THEN i::text ELSE 'x' END
           FROM generate_series(1, 60) i""",
    )


@pytest.mark.parametrize(
    "value",
    [
        "(SELECT count(*) FROM i WHERE i.k = o.k)",
        "(SELECT count(*) + o.v FROM i WHERE i.k = o.k AND i.v = o.v)",
        "(SELECT coalesce(max(v), -1) FROM i WHERE i.k = o.k)",
        "(SELECT avg(v) FROM i WHERE i.k < o.k)",
        "(SELECT count(*) FROM i WHERE i.k IS NOT DISTINCT FROM o.k)",
        "(SELECT count(*) FROM i WHERE i.k = o.k HAVING count(*) < 5)",
        "(SELECT sum(i.v * o.v) FROM i WHERE o.v > 1)",
        "(SELECT 7 FROM i WHERE i.id = o.id * 2)",
        "(SELECT id FROM i WHERE i.k = o.k ORDER BY v DESC, id LIMIT 1 OFFSET 1)",
        "(SELECT id FROM i WHERE i.k > o.k ORDER BY id DESC LIMIT 1)",
        "(SELECT string_agg(s, ',' ORDER BY id) FROM i WHERE i.k = o.k)",
        "(SELECT max(o.n + i.v)::text FROM i WHERE i.id < 3)",
        "(SELECT sum(x) FROM (SELECT v FROM i WHERE k = o.k UNION ALL SELECT id FROM i WHERE v < o.v) u(x))",
        "(SELECT max(r) FROM (SELECT rank() OVER (ORDER BY v) r FROM i WHERE k <> o.k) w)",
        "(SELECT count(*) FROM i a FULL JOIN (SELECT id FROM i WHERE k = o.k) b ON a.id = b.id + 30)",
        "(SELECT count(*) FROM i WHERE v = (SELECT max(v) FROM i j WHERE j.k = i.k AND j.id < o.id))",
        "EXISTS (SELECT FROM i WHERE i.k = o.k AND i.v <> o.v)",
        "v IN (SELECT v FROM i WHERE i.k = o.k)",
        "v NOT IN (SELECT v FROM i WHERE i.id < o.id)",
        "(k, v) IN (SELECT k, v FROM i)",
        "v > ALL (SELECT v FROM i WHERE i.k = o.k AND i.id < 9)",
    ],
)
def test_value_of_a_subquery(db, value):
    db.same(f"SELECT id, {value} FROM o")


@pytest.mark.parametrize(
    "source",
    [
        "o, LATERAL (SELECT id FROM i WHERE i.k = o.k ORDER BY id LIMIT 2) l",
        "o LEFT JOIN LATERAL (SELECT v, count(*) FROM i WHERE i.k > o.k GROUP BY v) l ON true",
        "o, LATERAL (SELECT count(*) FROM i WHERE i.k = o.k) l",
        "o LEFT JOIN i ON i.k = o.k AND i.v = (SELECT min(v) FROM i j WHERE j.id > o.id + i.id)",
        "o LEFT JOIN i ON i.k = o.k AND o.v IN (SELECT v FROM i WHERE id < 3)",
    ],
)
def test_joins_that_use_the_outer_row(db, source):
    db.same(f"SELECT * FROM {source}")


@pytest.mark.parametrize(
    "value",
    [
        "CASE WHEN k < 2 THEN (SELECT id FROM i WHERE i.k = o.k) END",
        "CASE WHEN id < 0 THEN (SELECT id FROM i) END",
        "CASE WHEN id < 0 THEN (SELECT sum(1 / v) FROM i) END",
        "CASE WHEN v <> 0 THEN (SELECT sum(i.id / o.v) FROM i WHERE i.k = o.k) END",
        "coalesce(id, (SELECT id FROM i))",
        "(SELECT sum(s::int) FROM i WHERE i.id = o.id * 5)",
        "(SELECT 10 / count(*) FROM i WHERE i.id <= o.id)",
    ],
)
def test_no_error_for_rows_that_postgres_skips(db, value):
    assert db.value(f"SELECT count(*) FROM (SELECT {value} FROM o OFFSET 0) q") == 40
    db.same(f"SELECT id, {value} FROM o")


def test_errors_that_postgres_raises(db):
    db.same("SELECT (SELECT id FROM i WHERE i.k = o.k) FROM o", error="21000")
    db.same("SELECT (SELECT 10 / count(*) FROM i WHERE i.k = o.k) FROM o", error="22012")


def test_a_subquery_above_a_sort_keeps_the_order(db):
    db.same("SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k) FROM o ORDER BY id DESC LIMIT 9", ordered=True)


def test_a_cte_with_differently_filtered_readers(db):
    db.same(
        """WITH c AS MATERIALIZED (SELECT k, v, count(*) n FROM i GROUP BY k, v)
           SELECT * FROM c a JOIN c b ON a.v = b.v WHERE a.k = 2 AND b.k = 3 AND b.n > 1"""
    )


@pytest.mark.parametrize("sql", [
    "SELECT id, (SELECT count(*) FROM i WHERE o.k > 0 AND i.id > 10 / o.k) FROM o",
    "SELECT id, (SELECT count(*) FROM i JOIN i j USING (id) WHERE o.k > 0 AND j.v > 10 / o.k) FROM o",
    "SELECT o.id, l.id FROM o, LATERAL (SELECT id FROM i WHERE o.k > 0 AND id < 10 / o.k OFFSET 0) l",
    "SELECT id FROM o WHERE 10 / k > 1 AND (SELECT count(*) FROM pg_am) = 0",
    "SELECT id FROM o WHERE 10 / k > 1 AND NOT EXISTS (SELECT FROM i)",
])
def test_a_condition_that_uses_no_row_guards_the_whole_query(db, sql):
    expected, _ = db.answers(sql)
    assert not expected.sqlstate
    db.same(sql, whole="o.k" in sql)


def test_many_subqueries_side_by_side(db):
    values = ", ".join(f"(SELECT id FROM i WHERE i.id > o.k + {n} ORDER BY id LIMIT 1)" for n in range(30))
    db.same(f"SELECT {values} FROM o")
    values = " + ".join(f"(SELECT 1 / count(*) FROM i WHERE i.id > p.k + {n})" for n in range(20))
    db.same(f"SELECT (SELECT sum({values}) FROM o p WHERE p.id = o.id) FROM o WHERE id < 3", whole=False)


def test_values_that_are_used_repeatedly_at_each_of_many_levels(db):
    nested_null_if = nested_case = "id"
    for level in range(40):
        nested_null_if = f"nullif({nested_null_if}, {level})"
        nested_case = f"CASE {nested_case} WHEN 1 THEN 2 WHEN 2 THEN 3 WHEN 3 THEN 1 END"
    db.same(f"SELECT {nested_null_if}, {nested_case} FROM o", whole=False)


def test_distinct_on_shows_the_first_of_equal_keys(db):
    for order in ("id", "id DESC"):
        db.same(f"SELECT DISTINCT ON (n) n FROM o ORDER BY n, {order}")
