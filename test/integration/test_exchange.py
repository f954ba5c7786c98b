"""Rows get through each kind of exchange whole, once and in order, and credits hold them back."""

import pytest

from support import watch

WIDE = "SELECT a.id, b.id, a.note FROM facts a, facts b"


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.table(
        "facts", "id int, k int, amount numeric(12,2), note text",
        "SELECT n, nullif(n % 1009, 5), n * 0.37, CASE WHEN n % 11 > 0 THEN repeat(md5(n::text), 1 + n % 7) END "
        "FROM generate_series(1, 60000) n", row_group_rows=2000,
    )
    db.table("keys", "k int, name text", "SELECT n, 'key ' || n % 50 FROM generate_series(0, 1100) n")
    db.heap_table(
        "uploaded", "k int, note text", "SELECT n % 1500, repeat('x', n % 300) FROM generate_series(1, 30000) n"
    )


def test_union(db):
    assert len(db.same("SELECT * FROM facts")) == 60000
    db.same("SELECT FROM keys")
    db.same("SELECT * FROM facts WHERE id < 0")


def test_every_type(db):
    db.extremes()
    db.same("SELECT * FROM extremes")


@pytest.mark.parametrize("order", ["note, id", "k DESC, id", "k NULLS FIRST, note DESC NULLS LAST, amount"])
def test_merge(db, order):
    db.same(f"SELECT * FROM facts ORDER BY {order}", ordered=True)
    db.same(f"SELECT * FROM facts ORDER BY {order} LIMIT 10 OFFSET 20000", ordered=True)


def test_hash_and_broadcast(db):
    db.same("SELECT note, count(*), sum(amount) FROM facts GROUP BY note")
    db.same("SELECT a.id, b.note FROM facts a JOIN facts b ON a.note = b.note")
    db.same("SELECT id, name FROM facts FULL JOIN keys USING (k)")


def test_equal_keys_meet_whatever_their_bits(db):
    rows = [(zero, one) for zero in (0.0, -0.0) for one in ("1", "1.0", "1.000")] * 20
    db.table("spelled", "f float8, n numeric", rows, files=6)
    assert db.same("SELECT count(*) FROM spelled GROUP BY f, n") == [("120",)]


def test_a_shared_input_larger_than_the_credit_feeds_both_sides_of_a_join(db):
    db.same(
        "WITH c AS MATERIALIZED (SELECT id, min(note) || id AS note FROM facts GROUP BY id) "
        "SELECT count(*), max(a.note), min(b.note) FROM c a JOIN c b ON a.id = b.id + 1"
    )


def test_heap_rows_join_in(db):
    sql = "SELECT count(*), sum(length(u.note)) FROM facts JOIN uploaded u ON u.k = id"
    assert "Upload" in db.explain(sql)
    db.same(sql, whole=False)
    db.same("SELECT count(*) FROM uploaded u WHERE NOT EXISTS (SELECT FROM facts WHERE k = u.k)", whole=False)


def test_several_minor_fragments_on_each_worker(db):
    db.execute("SET drill.max_width_per_node = 3; SET drill.slice_target = 1")
    db.same("SELECT name, count(*), max(note) FROM facts JOIN keys USING (k) GROUP BY 1 ORDER BY 1", ordered=True)


def test_values_larger_than_a_frame(db):
    db.table("long", "id int, s text", "SELECT n, repeat(md5(n::text), 20000 * n) FROM generate_series(1, 6) n")
    db.same("SELECT * FROM long ORDER BY id", ordered=True)


def test_limit_ends_the_senders(db):
    assert len(db.execute(f"{WIDE} LIMIT 5")) == 5
    assert db.value(f"SELECT count(*) FROM ({WIDE} LIMIT 50000) s") == 50000

    # This waits for each fragment to end, and the whole join would outlast statement_timeout.
    assert db.plan(f"{WIDE} LIMIT 5", analyze=True)["Actual Rows"] == 5


def test_an_idle_cursor_holds_the_workers_back(db, request):
    backend = db.value("SELECT pg_backend_pid()")
    db.execute(f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {WIDE}; FETCH 1 FROM c")
    if db.mode == "local":
        workers = watch.local_workers(db.postgres.pid)
    else:
        workers = [daemon.pid for daemon in request.getfixturevalue("shared_cluster").daemons]
    before = watch.megabytes(backend, "RssAnon")
    watch.wait_until_idle(workers)
    db.execute("MOVE 2000000 IN c")
    watch.wait_until_idle(workers)
    assert watch.megabytes(backend, "RssAnon") < before + 40


def test_cursors_interleave_and_outlive_each_others_errors(db):
    db.execute("BEGIN")
    for name in "ab":
        db.execute(f"DECLARE {name} NO SCROLL CURSOR FOR SELECT id, note FROM facts ORDER BY id")
    for start in range(1, 60000, 20000):
        for name in "ab":
            assert [row[0] for row in db.execute(f"FETCH 20000 FROM {name}")] == list(range(start, start + 20000))
        db.execute("SAVEPOINT s")
        assert db.error("SELECT sum(1 / (id - 30000)) FROM facts").pgcode == "22012"
        db.execute("ROLLBACK TO s")
    assert db.execute("FETCH FROM a") == []
