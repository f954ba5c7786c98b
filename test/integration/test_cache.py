"""The column cache gives the answers and errors that the files do, and is never stale."""

import os
import time

import pytest

from support import json_lines, parquet
from support.metrics import scan_metrics
from support.parquet import Column, types


def warm(db, sql):
    """Runs a query until it is served from the cache, which leaves new files alone for a moment."""
    deadline = time.monotonic() + 10
    while not (metrics := scan_metrics(db, sql))["From Cache"] or metrics["Bytes Read"]:
        assert time.monotonic() < deadline, f"never cached: {sql}"
        time.sleep(0.02)


def test_every_type_comes_back(db):
    db.extremes()
    warm(db, "SELECT * FROM extremes")
    db.same("SELECT * FROM extremes")


@pytest.mark.parametrize("settings", [{}, {"dictionary": False}, {"dictionary_limit": 700, "page_rows": 1500}])
def test_columns_cached_by_different_queries_line_up(db, settings):
    db.table("t", "id bigint, few text, many text, price numeric(12,2), sparse int, ratio float8, wide numeric(30,4)",
             """SELECT n, 'a rather long label ' || n / 25, md5(n::text), n * 37 % 70000 / 4.0,
                       CASE WHEN n % 5000 < 40 THEN -n END, n % 9 / 8.0, n * 1e20 FROM generate_series(1, 30000) n""",
             files=1, **settings)
    warm(db, "SELECT max(few), sum(sparse) FROM t")
    db.same("SELECT few, many, sparse FROM t WHERE id % 11 = 0 AND sparse < 0")
    warm(db, "SELECT * FROM t")
    db.same("SELECT * FROM t")
    db.same("SELECT few, sum(price), min(many), max(ratio) FROM t WHERE id BETWEEN 8191 AND 20000 GROUP BY few")
    db.same("SELECT id FROM t WHERE sparse < -25000 OR sparse IS NULL AND price = 9.25")
    db.same("SELECT id FROM t WHERE wide > 2.9e24 AND price < 100")
    db.same("SELECT id, sparse FROM t ORDER BY sparse DESC, id LIMIT 5", ordered=True)


def test_a_rewrite_in_place_is_seen(db, folder):
    def write(number):
        content = parquet.encode([Column("n", types.INT32)], [(number,)])
        with open(os.open(folder / "a.parquet", os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
            file.write(content)
        os.utime(folder / "a.parquet", (1e9, 1e9))

    db.foreign_table("t", "n int", folder)
    for number in range(20):
        write(number)
        assert db.value("SELECT n FROM t") == number
        if number % 10 == 0:
            warm(db, "SELECT n FROM t")


def test_off_neither_fills_nor_uses(local_db):
    local_db.table("t", "a int, b int", [(1, 2)], files=1)
    warm(local_db, "SELECT a FROM t")
    local_db.execute("SET drill.cache = off")
    assert scan_metrics(local_db, "SELECT a FROM t")["From Cache"] == 0
    local_db.execute("SELECT b FROM t; SET drill.cache = on")
    assert scan_metrics(local_db, "SELECT b FROM t")["From Cache"] == 0


def test_the_declared_type_and_the_zone_are_kept_apart(local_db, folder):
    parquet.write(folder / "a.parquet", [Column("at", types.STRING)], [("2024-01-01 12:00",)])
    local_db.foreign_table("plain", "at text", folder)
    local_db.foreign_table("zoned", "at timestamptz", folder)
    warm(local_db, "SELECT at FROM plain")
    for zone, hour in (("UTC", 12), ("Asia/Tokyo", 3)):
        local_db.execute("SET TimeZone = %s", [zone])
        warm(local_db, "SELECT at FROM zoned")
        assert local_db.value("SELECT at FROM zoned").timestamp() % 86400 == hour * 3600


@pytest.mark.parametrize("page_rows", [20000, 1300, 3000])
def test_a_bad_value_fails_only_the_query_that_needs_it(local_db, folder, page_rows):
    rows = [(n, "none" if n == 9000 else str(n)) for n in range(12000)]
    columns = [Column("id", types.INT32), Column("n", types.STRING)]
    parquet.write(folder / "a.parquet", columns, rows, dictionary=False, page_rows=page_rows)
    local_db.foreign_table("t", "id int, n int", folder)
    warm(local_db, "SELECT id FROM t")
    for _ in range(2):
        assert local_db.value("SELECT sum(n) FROM t WHERE id <> 9000") == sum(range(12000)) - 9000
        assert local_db.error("SELECT sum(n) FROM t").pgcode == "22P02"


def test_a_table_larger_than_the_worker(new_cluster, new_db, folder):
    rows = [(f"{n:01000}",) for n in range(1000)]
    content = parquet.encode([Column("s", types.STRING)], rows, compression="gzip", dictionary=False)
    for number in range(100):
        (folder / f"{number}.parquet").write_bytes(content)
    db = new_db(mode="hash", cluster=new_cluster(1, options=["--memory=64MB"]))
    db.foreign_table("t", "s text", folder)
    sql = "SELECT sum(length(s)) FROM t"
    time.sleep(0.1)
    for _ in range(3):
        assert db.value(sql) == 10**8
    assert 20 <= scan_metrics(db, sql)["From Cache"] <= 50

    # This needs more than the cache has left.
    db.execute("SET drill.cache = off; SET drill.query_memory = '56MB'")
    db.foreign_table("part", "s text", folder / "{1,2}*.parquet")
    assert db.value("SELECT length(string_agg(right(s, 400), '')) FROM part") == 22 * 400000


def test_json_is_cached_by_field(db, folder):
    records = [{"id": n, "kind": f"kind number {n % 7}", "user": {"id": n % 5} if n % 3 else None} for n in range(9000)]
    json_lines.write(folder / "a.jsonl", records)
    columns = "id int, kind text, owner int OPTIONS (field 'user.id'), whole jsonb OPTIONS (field '$')"
    db.foreign_table("t", columns, folder)
    warm(db, "SELECT max(kind), sum(id) FROM t")
    for _ in range(2):
        assert db.execute("SELECT * FROM t WHERE id % 1000 = 1 ORDER BY id") == [
            (r["id"], r["kind"], r["user"] and r["user"]["id"], r) for r in records[1::1000]
        ]


def test_short_windows_of_text_files_come_back_whole(local_db):
    """The padding makes each window a few hundred rows, and the numerics change their scale and size among them."""
    columns = "id int, kind text, many text, gap bigint, flag bool, ratio float8, amount numeric, padding text"
    local_db.table("t", columns, """
        SELECT n, nullif('kind number ' || n % 7, 'kind number 3'), md5((n % 1500)::text),
               CASE WHEN n % 5000 > 2000 THEN n::bigint << 30 END, nullif(n % 3, 2) = 1, n / 8.0,
               round(n * 10.0 ^ (n / 2500 * 9), n / 1700), repeat('x', 600)
        FROM generate_series(1, 12000) n""", files=1, format="json")
    for sql in "SELECT id, kind, amount FROM t", "SELECT id, kind, many, gap, flag, ratio, amount FROM t":
        warm(local_db, sql)
        local_db.same(sql)
    local_db.same("SELECT kind, count(gap), max(many), sum(amount) FROM t WHERE id % 11 = 0 AND flag GROUP BY 1")
    local_db.same("SELECT id, length(padding) FROM t WHERE gap > 9000::bigint << 30")
