"""Whichever nodes PostgreSQL's planner picks, the shipped plan gives the same rows in the same order."""

import pytest

PLANNERS = {
    "default": "",
    "sorting": "SET enable_hashjoin = off; SET enable_nestloop = off; SET enable_hashagg = off",
    "looping": "SET enable_hashjoin = off; SET enable_mergejoin = off",
    "hashing": "SET enable_sort = off; SET enable_mergejoin = off; SET enable_nestloop = off",
}

ORDERED = [
    "SELECT k, count(*) FROM a GROUP BY k ORDER BY k DESC NULLS LAST",
    "SELECT b.k, sum(a.v) FROM a JOIN b ON a.k = b.k GROUP BY b.k ORDER BY b.k",
    "SELECT a.k, b.k FROM a JOIN b ON a.k = b.k ORDER BY b.k",
    "SELECT k FROM a GROUP BY k ORDER BY k",
    "SELECT DISTINCT s, k FROM a ORDER BY s DESC, k",
    "SELECT DISTINCT ON (k) k, id, s FROM a ORDER BY k, v DESC, id",
    "SELECT k, s, count(*) FROM a WHERE k = 3 GROUP BY k, s ORDER BY k, s",
    "SELECT k, s, grouping(k, s), count(*) FROM a WHERE s > '' AND k > 0 GROUP BY ROLLUP (k, s) ORDER BY k, s",
    "SELECT * FROM (SELECT id FROM a ORDER BY v DESC, id) sorted",
    "SELECT id FROM (SELECT * FROM a ORDER BY v, id LIMIT 30) top WHERE k > 2",
    "SELECT string_agg(s, ''), array_agg(id) FROM (SELECT * FROM a ORDER BY v DESC, id) sorted",
    "SELECT id, row_number() OVER (), lag(id) OVER (), rank() OVER (), count(*) OVER ()"
    " FROM (SELECT * FROM a ORDER BY v DESC, id) sorted",
    "SELECT row_number() OVER (ORDER BY k) FROM a ORDER BY k",
    "WITH sorted AS MATERIALIZED (SELECT id FROM a ORDER BY id DESC) SELECT * FROM sorted",
    "(SELECT id FROM a ORDER BY id DESC LIMIT 4) UNION ALL (SELECT id FROM b ORDER BY k, id LIMIT 4)",
    "SELECT 'b', count(*) FROM b UNION ALL SELECT 'a', count(*) FROM a UNION ALL SELECT 'c', 0",
    "SELECT id FROM a UNION ALL SELECT id FROM b ORDER BY 1 DESC LIMIT 50 OFFSET 3",
    "SELECT k FROM a EXCEPT ALL SELECT k FROM b ORDER BY 1",
    "SELECT k, s FROM a INTERSECT SELECT k, s FROM b ORDER BY 1, 2",
    "SELECT k FROM a ORDER BY k DESC OFFSET 2 FETCH FIRST 40 ROWS WITH TIES",
    "SELECT k FROM a ORDER BY k FETCH FIRST 0 ROWS WITH TIES",
    "SELECT id FROM a ORDER BY id LIMIT 9223372036854775807 OFFSET 190",
    "SELECT id FROM a ORDER BY id LIMIT NULL OFFSET NULL",
]

UNORDERED = [
    "SELECT a.id, b.id FROM a FULL JOIN b ON a.k = b.k AND a.v < b.v",
    "SELECT a.id, x.* FROM a LEFT JOIN (SELECT id, 1 AS one, coalesce(s, '?') FROM b) x USING (id)",
    "SELECT a.id, b.s FROM a LEFT JOIN b USING (id) WHERE b.id IS NULL",
    "SELECT a.id, c.id FROM a JOIN b c ON a.k = c.k WHERE a.k IN (SELECT k FROM b WHERE v > 4)",
    "SELECT id FROM a WHERE (k, s) IN (SELECT k, s FROM b)",
    "SELECT id FROM a WHERE k > ALL (SELECT k FROM b WHERE b.s = a.s)",
    "SELECT id, NOT EXISTS (SELECT FROM b WHERE b.k = a.k) OR v > 9 FROM a",
    "SELECT id FROM a WHERE (k, id) > (SELECT k, id FROM b WHERE id = 5)",
    "SELECT id FROM a WHERE v > (SELECT avg(v) FROM b) AND k BETWEEN (SELECT min(k) FROM b) AND 5",
    "SELECT id FROM a WHERE k = ANY (ARRAY(SELECT k FROM b WHERE v > 8))",
    "SELECT id FROM a WHERE (SELECT max(k) FROM b WHERE b.s = a.s) IN (k, k + 1, id)",
    "SELECT id, nullif((SELECT max(k) FROM b WHERE b.s = a.s), 4) FROM a",
    "SELECT id, CASE (SELECT min(k) FROM b WHERE b.s = a.s) WHEN 0 THEN 'x' WHEN 1 THEN 'y' END FROM a",
    "SELECT a.id, x.id FROM a, LATERAL (SELECT id FROM b WHERE b.k = a.k ORDER BY v, id LIMIT 2) x",
    "SELECT * FROM a LEFT JOIN LATERAL (SELECT a.k + b.k, a.s FROM b WHERE b.id = a.id) x ON true",
    "SELECT id, (SELECT string_agg(s, a.s ORDER BY a.k, id) FROM b WHERE b.k = a.k) FROM a",
    "SELECT a.id, x.* FROM a, LATERAL (SELECT a.s, count(*) FROM b WHERE b.k < a.k GROUP BY ROLLUP (a.s)) x",
    "SELECT a.id, x.* FROM a, LATERAL (SELECT lag(a.k) OVER (PARTITION BY a.s ORDER BY id) FROM b WHERE k = a.k) x",
    "SELECT a.id, x.* FROM a, LATERAL (SELECT k FROM b WHERE b.id = a.id UNION SELECT a.k) x",
    "SELECT k, (SELECT count(*) FROM b WHERE b.id < sum(a.k)), (SELECT grouping(a.k)) FROM a GROUP BY ROLLUP (k)",
    "SELECT id, (WITH c AS MATERIALIZED (SELECT * FROM b WHERE b.k = a.k) SELECT count(*) FROM c) FROM a",
    "SELECT x, y, count(*) FROM (SELECT k AS x, k AS y FROM a OFFSET 0) twice GROUP BY ROLLUP (x, y)",
    "SELECT id, x.* FROM a, LATERAL (VALUES ('k', a.k), ('v', a.v), (a.s, NULL)) x",
    "SELECT 0, 0 FROM a INTERSECT ALL SELECT 0, k FROM b",
    "SELECT (SELECT count(*) FROM a), EXISTS (SELECT FROM b WHERE k > 100)",
    "WITH c AS (SELECT k, sum(v) AS t FROM a GROUP BY k) SELECT * FROM c WHERE t > (SELECT avg(t) FROM c)",
    "SELECT k, s, grouping(s, k), count(*), sum(v) FROM a GROUP BY GROUPING SETS ((k), (s), (), (), (k, s))",
    "SELECT k, grouping(k), count(*), avg(v) FROM a WHERE id < 0 GROUP BY ROLLUP (k)",
    "SELECT count(k), k FROM a GROUP BY CUBE (k) HAVING count(*) > 20",
    "SELECT count(*) FROM a GROUP BY ()",
    "SELECT 1 FROM a WHERE id < 0 GROUP BY 1",
    "SELECT FROM a INTERSECT SELECT FROM b",
    "SELECT k FROM a INTERSECT ALL SELECT k FROM b",
    "SELECT s FROM a EXCEPT SELECT s FROM b WHERE k < 2",
    "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY v DESC) FROM a) r WHERE rank <= 2",
    "SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) AS n,"
    " count(*) OVER (PARTITION BY s) AS c, rank() OVER (ORDER BY v) AS r FROM a) w WHERE n = 2 AND r < 150",
    "SELECT a.id, b.id, rank() OVER (ORDER BY b.k DESC, a.v) FROM a JOIN b ON a.k = b.k",
    "SELECT id, rank() OVER (PARTITION BY s ORDER BY k, v DESC) FROM a WHERE k = 2",
    "SELECT id, t FROM a JOIN (VALUES (1, 1.5), (2, 2.25), (NULL, NULL)) v (k, t) USING (k)",
    "SELECT id, (k, v) < (3, 4.5), (s, k) >= ('b', 2), k IS DISTINCT FROM id, (k > 2) IS NOT FALSE,"
    " (k > 2) IS UNKNOWN, (k > 2) IS FALSE, k <> ALL ('{}'), k = ANY (NULL::int[]), k < ANY ('{{1},{4}}') FROM a",
    "SELECT id, s::bpchar = 'a ', s::varchar FROM a",
    "SELECT a.id, b.id FROM a LEFT JOIN b ON false",
    "SELECT 1 / (k - k) FROM a WHERE now() < '2000-01-01'",
    "SELECT 10 / (id - 100) FROM (SELECT * FROM a ORDER BY id) sorted LIMIT 3",
]


def rows(count, modulus):
    return (f"SELECT n, nullif(n * 7 % {modulus}, 5), (n * 13 % 41) / 4.0, nullif(chr(97 + n % 4), 'c')"
            f" FROM generate_series(1, {count}) n")


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    columns = "id int, k int, v numeric(6,2), s text"
    db.table("a", columns, rows(200, 9))
    db.table("b", columns, rows(40, 6))


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("queries", [ORDERED, UNORDERED], ids=["ordered", "unordered"])
def test_same_answer_under_each_plan(db, planner, queries):
    db.execute(f"SET jit = off; {PLANNERS[planner]}")
    faults = []
    for sql in queries:
        try:
            db.same(sql, ordered=queries is ORDERED)
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n\n".join(faults)
