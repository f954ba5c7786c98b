"""Sorts, joins and windows that are large enough for threads to share their work."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def tables(local_db):
    local_db.table("big", "id int, visitor bigint, word text", """
        SELECT n, hashint8extended(nullif(n % 30011, 5), 1), CASE WHEN n > 90000 THEN 'a long word ' || n % 20011 END
        FROM generate_series(1, 150000) n""", row_group_rows=20000)


@pytest.mark.parametrize("keys", ["visitor DESC, id", "word, id DESC"])
def test_sort(local_db, keys):
    local_db.same(f"SELECT id FROM big ORDER BY {keys} OFFSET 100000", ordered=True)


@pytest.mark.parametrize("condition", [
    "a.id = b.id + 7", "a.id = b.id / 3 * 20", "a.visitor = b.visitor", "a.visitor::text = b.visitor::text",
    "a.id / 2 = b.id / 2 AND a.id % 3 = b.id % 3",
])
def test_join(local_db, condition):
    local_db.same(f"SELECT count(*), sum(a.id), sum(b.id), sum(a.id # b.id) FROM big a FULL JOIN big b ON {condition}")
    local_db.same(f"SELECT count(*), sum(a.id # b.id) FROM big a JOIN big b ON {condition}")


@pytest.mark.parametrize("partition", ["visitor", "word", "id % 2"])
def test_window(local_db, partition):
    local_db.same(f"""
        SELECT sum(id # n), sum(id # previous), sum(total % id), count(DISTINCT next) FROM (
            SELECT id, row_number() OVER w n, lag(id) OVER w previous, sum(id) OVER w total, lead(word) OVER w next
            FROM big WINDOW w AS (PARTITION BY {partition} ORDER BY id DESC)) s""")


@pytest.mark.parametrize("sql", [
    "SELECT repeat('x', 400 + id % 2) FROM big ORDER BY 1, id OFFSET 149999",
    "SELECT count(*) FROM big a JOIN big b ON repeat('x', 400) || a.id = repeat('x', 400) || b.id",
    "SELECT max(n) FROM (SELECT rank() OVER (PARTITION BY repeat('x', 400) || id) n FROM big) s",
])
def test_memory_is_accounted(local_db, sql):
    local_db.execute("SET drill.query_memory = '32MB'; SET drill.spill_limit = 0")
    assert local_db.error(sql).pgcode == "53200"


def test_top_rows_and_running_strings_need_little_memory(local_db):
    local_db.execute("SET drill.query_memory = '48MB'")
    local_db.same("SELECT repeat('x', 400) || id + 1000000 FROM big ORDER BY 1 DESC LIMIT 3", ordered=True)
    local_db.same("""
        SELECT sum(octet_length(s))
        FROM (SELECT string_agg(word, ',') OVER (ORDER BY id) s FROM big WHERE id > 145000) w""")
