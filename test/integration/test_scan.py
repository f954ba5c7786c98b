"""Scans: conditions in any order, the row groups that they skip, and files dealt to workers."""

import os
import random

import pytest

from support import parquet
from support.metrics import scan_metrics
from support.parquet import Column, types

SORTED = """SELECT n, n / 7, (n - 1000) * 0.25, n / 8.0, date '2020-01-01' + n / 2, 'k' || lpad(n::text, 4, '0'),
                   'c' || n / 100, n > 1500, CASE WHEN n >= 300 THEN n END FROM generate_series(0, 1999) n"""
COLUMNS = "id int, wide bigint, price numeric(9,2), ratio real, day date, key text, code char(5), late bool, gap int"


@pytest.fixture(scope="module")
def ordered(db):
    """Twenty row groups, in which every column ascends."""
    db.table("ordered", COLUMNS, SORTED, files=1, row_group_rows=100)


@pytest.mark.parametrize("condition, skipped", [
    ("id = 250", 19), ("id < 100", 19), ("id <= 100", 18), ("1900 <= id", 19), ("id > 1899", 19),
    ("id BETWEEN 150 AND 250", 18), ("id > 99.5 AND id < 199.5", 19), ("id = 10.5", 20), ("id > 2147483647", 20),
    ("id < 5000000000", 0), ("id IN (5, 1995, NULL)", 18), ("id = 5 OR id = 1995", 18), ("id < 50 OR id < 150", 18),
    ("(id < 50 AND late) OR (id = 99 AND gap IS NULL)", 19), ("id = 5 OR wide = 200", 0), ("id <> 5", 0),
    ("price < -225", 19), ("price <= -225.001", 19), ("price >= -225.249", 1), ("price = 0.251", 20),
    ("ratio < 12.4", 19), ("day < '2020-02-20'", 19), ("day < timestamp '2020-02-20 00:00:01'", 18),
    ("day < timestamp 'infinity'", 0), ("key = 'k0500'", 19), ("key >= 'k1900'", 19), ("key LIKE 'k05%'", 19),
    ("key LIKE 'k_5%'", 0), ("key NOT LIKE 'k05%'", 0), ("late", 15), ("NOT late", 4), ("gap IS NULL", 17),
    ("gap IS NOT NULL", 3), ("gap IS NULL OR gap < 400", 16), ("abs(gap) > 0", 3), ("NOT id::bool", 0),
])
def test_row_groups_are_skipped(db, ordered, condition, skipped):
    sql = f"SELECT id, key FROM ordered WHERE {condition}"
    db.execute("SET drill.cache = off")
    db.same(sql, whole=False)
    assert scan_metrics(db, sql)["Row Groups Skipped"] == skipped
    db.execute("SET drill.cache = on")
    db.same(sql, whole=False)


def test_padding_does_not_hide_a_match(db, ordered):
    assert len(db.same("SELECT id FROM ordered WHERE code = 'c7 '")) == 100


def test_a_parameter_skips_as_a_literal_does(db, ordered):
    db.execute("SET plan_cache_mode = force_generic_plan; SET drill.cache = off")
    db.execute("PREPARE one (smallint) AS SELECT key FROM ordered WHERE price = $1")
    assert db.execute("EXECUTE one (3::smallint)") == [("k1012",)]
    assert scan_metrics(db, "EXECUTE one (3::smallint)")["Row Groups Skipped"] == 19


def test_text_ranges_follow_the_collation(locale_db):
    locale_db.table("t", "s text", [("a",), ("B",), ("Z",)], files=1, row_group_rows=1)
    locale_db.same("SELECT s FROM t WHERE s < 'c'")
    locale_db.same("SELECT s FROM t WHERE s > 'b' COLLATE \"C\"")


def test_many_conditions_over_many_windows(db):
    """Enough windows for the conditions to be timed and to change places."""
    db.table("t", "a int, b int, c text, d numeric(9,2)",
             """SELECT n, nullif(n * 7919 % 101, 0), CASE WHEN n % 3 = 0 THEN 'word ' || n ELSE (n % 50)::text END,
                       n % 1000 / 4.0 FROM generate_series(1, 60000) n""", files=2, page_rows=3000)
    conditions = ["a % 2 = 0", "b < 90", "b <> 7", "c LIKE '%1%'", "d > 20", "a > b", "d < b * 2", "a > 5000"]
    chooser = random.Random(1)
    for _ in range(6):
        db.same(f"SELECT count(*), sum(a), sum(d), max(c) FROM t WHERE {' AND '.join(chooser.sample(conditions, 5))}")
    db.same("SELECT count(*), sum(b) FROM t WHERE c NOT LIKE 'w%' AND c::int > 48 AND b > 3")
    db.same("SELECT count(*) FROM t WHERE c::int > 48 AND b > 3", error="22P02")


def test_every_row_is_read_once_whatever_the_files(db, folder):
    """One large file among small and empty ones, so that ranges end inside it."""
    sizes = [0, 3, 5000, 1, 0, 40]
    for number, size in enumerate(sizes):
        parquet.write(folder / f"{number}.parquet", [Column("n", types.INT32)],
                      [(number * 10000 + n,) for n in range(size)], row_group_rows=64)
    db.foreign_table("t", "n int", folder)
    assert db.execute("SELECT count(*), count(DISTINCT n) FROM t") == [(sum(sizes), sum(sizes))]
    assert scan_metrics(db, "SELECT sum(n) FROM t")["Files"] == len(sizes)


def test_an_empty_folder_is_an_empty_table(db, folder):
    db.foreign_table("t", "n int", folder)
    assert db.value("SELECT count(*) FROM t") == 0


@pytest.mark.parametrize("name, content", [("cut.parquet", b"PAR1\0\0"), ("empty.parquet", b""), ("notes.txt", b"x")])
def test_a_bad_file_is_named(db, folder, name, content):
    parquet.write(folder / "good.parquet", [Column("n", types.INT32)], [(1,)])
    (folder / name).write_bytes(content)
    db.foreign_table("t", "n int", folder)
    assert str(folder / name) in db.error("SELECT count(*) FROM t").diag.message_primary


def test_a_file_that_changes_under_a_cursor_is_an_error(local_db, folder):
    rows = [(f"{n:0200}",) for n in range(100000)]
    path = parquet.write(folder / "a.parquet", [Column("s", types.STRING)], rows, row_group_rows=1000, dictionary=False)
    local_db.foreign_table("t", "s text", path)
    local_db.execute("SET drill.cache = off; BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT s FROM t; FETCH 1 FROM c")
    with path.open("r+b") as file:
        file.write(b"PAR1")
    assert "changed while it was being read" in local_db.error("MOVE ALL c").diag.message_primary


def test_a_daemon_serves_only_its_roots(new_cluster, new_db, folder):
    for name in ("inside", "outside"):
        parquet.write(folder / name / "a.parquet", [Column("n", types.INT32)], [(1,)])
    db = new_db(mode="hash", cluster=new_cluster(1, roots=[folder / "inside"]))
    db.foreign_table("t", "n int", folder / "inside", follow_links="true")
    assert db.value("SELECT n FROM t") == 1
    os.symlink(folder / "outside/a.parquet", folder / "inside/b.parquet")
    assert db.error("SELECT n FROM t").pgcode == "42501"
    assert db.error("SELECT * FROM drill.describe(%s, %s)", [str(folder / "outside"), db.server]).pgcode == "42501"


def test_an_unreadable_file_names_the_user(local_db, folder):
    parquet.write(folder / "a.parquet", [Column("n", types.INT32)], [(1,)]).chmod(0)
    local_db.foreign_table("t", "n int", folder)
    error = local_db.error("SELECT n FROM t")
    assert error.pgcode == "42501" and "a.parquet" in error.diag.message_primary
    assert "operating-system user" in error.diag.message_detail


@pytest.mark.parametrize("narrow, wide, keys, skipped", [
    (narrow, wide, keys, skipped)
    for narrow, wide, far in [("smallint", "int", 2**16), ("smallint", "bigint", 2**32), ("int", "bigint", 2**32)]
    for keys, skipped in [([-5, 150, None], 18), ([150, far + 250, 350 - far], 19), ([far + 250], 20),
                          ([-far, far], 20), (range(100, 200), 19), (range(far, far + 100), 20),
                          ([*range(900, 1000), far], 19)]
])
def test_wider_join_keys_filter_a_scan(local_db, narrow, wide, keys, skipped):
    """A key that is far beyond the column's type has the low bits of one within it."""
    local_db.table("facts", f"n {narrow}", "SELECT nullif(n, 7) FROM generate_series(-1000, 999) n", files=1,
                   row_group_rows=100)
    local_db.table("keys", f"k {wide}, wanted bool", [(key, True) for key in keys], files=1)
    sql = "SELECT n, k FROM facts JOIN keys ON n = k WHERE wanted"
    local_db.execute("SET drill.cache = off")
    local_db.same(sql)
    assert scan_metrics(local_db, sql)["Row Groups Skipped"] == skipped
    local_db.same("SELECT n, k FROM facts RIGHT JOIN keys ON n = k WHERE wanted")


@pytest.mark.parametrize("files", [1, 25])
@pytest.mark.parametrize("descends", [False, True])
def test_the_greatest_are_found_at_either_end(new_cluster, new_db, folder, files, descends):
    """On one thread, so that the order of reading is fixed."""
    db = new_db(mode="hash", cluster=new_cluster(1, threads=1))
    numbers = sorted(range(50000), reverse=descends)
    size = len(numbers) // files
    for part in range(files):
        parquet.write(folder / f"{part:02}.parquet", [Column("n", types.INT32)],
                      [(n,) for n in numbers[part * size:(part + 1) * size]], row_group_rows=2000)
    db.foreign_table("t", "n int", folder)
    sql = "SELECT n FROM t ORDER BY n DESC LIMIT 2"
    assert db.execute(sql) == [(49999,), (49998,)]
    assert scan_metrics(db, sql)["Row Groups Skipped"] >= 20


@pytest.mark.parametrize("value", ["lpad(s, 100000)", "lpad(s || n, 100000)", "repeat('x', 100000) || n"])
def test_a_batch_of_long_results_is_built_in_parts(new_db, value):
    db = new_db()
    db.table("t", "n int, s text", "SELECT n, 'v' || n % 1500 FROM generate_series(1, 3000) n", files=1)
    db.execute("SET drill.query_memory = '64MB'")
    assert db.execute(f"SELECT min(octet_length({value})) >= 100000, sum(n) FROM t") == [(True, 4501500)]
    assert db.value(f"SELECT sum(n) FROM t WHERE right({value}, 1) = '7'") == sum(range(7, 3000, 10))
