"""No shape of plan deadlocks with the smallest credits, and what has to wait goes to disk."""

import pytest

from support.metrics import operator_metrics

SHAPES = {
    "merge": "SELECT id, note FROM facts ORDER BY k, id",
    "merge over hash": "SELECT note, count(*) FROM facts GROUP BY 1 ORDER BY 2, 1",
    "joins": "SELECT a.id, name, b.note FROM facts a JOIN keys USING (k) FULL JOIN facts b ON b.id = a.id + 1",
    "runtime filter": "SELECT count(*), max(n) FROM (SELECT k, count(*) AS n FROM facts GROUP BY k) g"
                      " JOIN keys USING (k) WHERE name = 'key 7'",
    "share on both sides": "WITH c AS MATERIALIZED (SELECT id, note FROM facts)"
                           " SELECT a.note, b.note FROM c a JOIN c b ON a.id = b.id + 1",
    "share read in turn": "WITH c AS MATERIALIZED (SELECT id, note FROM facts)"
                          " SELECT * FROM c UNION ALL SELECT max(id), max(note) FROM c UNION ALL SELECT * FROM c",
    "windows": "SELECT id, rank() OVER (PARTITION BY k ORDER BY id), count(*) OVER (PARTITION BY note) FROM facts",
    "limits": "SELECT count(*) FROM ((SELECT id FROM facts LIMIT 3) UNION ALL (SELECT id FROM facts LIMIT 2000)) s",

    # Only one minor fragment has a row to match. The others go on to the next input without reading this one.
    "a join that ends early": "SELECT id FROM facts JOIN one USING (k) UNION ALL"
                              " SELECT id FROM facts JOIN keys ON keys.k = id",
    "the same under a join": "SELECT s.id, name FROM (SELECT id FROM facts JOIN one ON one.k = id % 50 UNION ALL"
                             " SELECT id FROM facts JOIN keys ON keys.k = id % 90) s LEFT JOIN keys ON keys.k = s.id",
}

UPLOADS = [
    "SELECT count(*), max(u.note) FROM facts JOIN uploaded u ON u.k = id JOIN uploaded v ON v.k = facts.k + 900",
    "SELECT count(*) FROM facts WHERE k IN (SELECT u.k FROM uploaded u WHERE quote_ident(u.note) > ''"
    " AND u.k < (SELECT max(k) FROM keys))",
    "SELECT count(*), max(q) FROM facts JOIN (SELECT id, quote_ident(note) AS q FROM facts OFFSET 0) s USING (id)",
]


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.table("facts", "id int, k int, note text", "SELECT n, n % 109, md5(n::text) FROM generate_series(1, 6000) n",
             row_group_rows=500)
    db.table("keys", "k int, name text", "SELECT n, 'key ' || n % 50 FROM generate_series(0, 110) n")
    db.table("one", "k int", [(7,)], files=1)
    db.heap_table("uploaded", "k int, note text", "SELECT n % 1500, md5(n::text) FROM generate_series(1, 9000) n")
    db.settings["drill.exchange_buffer"] = "1"
    db.reset()


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(db, shape):
    db.same(SHAPES[shape], ordered=shape.startswith("merge"))
    db.execute("SET drill.query_memory = '64kB'")
    db.same(SHAPES[shape], ordered=shape.startswith("merge"))


@pytest.mark.parametrize("sql", UPLOADS)
def test_uploads(db, sql):
    db.same(sql, whole=False)


def test_open_scans_that_take_turns(db):
    db.execute("SET drill.pushdown = off; SET enable_hashjoin = off; SET enable_nestloop = off")
    db.same("SELECT count(*) FROM facts a JOIN facts b USING (id) JOIN facts c USING (id)", whole=False)


def test_idle_cursors_hold_up_nothing(db):
    db.execute("BEGIN")
    for number, sql in enumerate(SHAPES.values()):
        db.execute(f"DECLARE c{number} NO SCROLL CURSOR FOR {sql}; MOVE 1 IN c{number}")
    for number, sql in reversed(list(enumerate(SHAPES.values()))):
        with db.on_heap():
            expected = len(db.execute(sql))
        assert len(db.execute(f"FETCH ALL FROM c{number}")) == expected - 1


def test_a_shared_result_spills(db):
    sql = ("WITH c AS MATERIALIZED (SELECT a.id, a.note || b.k AS note FROM facts a, keys b)"
           " SELECT count(*), max(note) FROM c WHERE id > (SELECT avg(id) FROM c)")
    db.execute("RESET drill.exchange_buffer; SET drill.query_memory = '1MB'")
    db.same(sql)
    assert operator_metrics(db, sql, "Receiver")["Spilled Bytes"] > 10e6
    assert db.error(f"SET drill.spill_limit = '100kB'; {sql}").pgcode == "53400"
