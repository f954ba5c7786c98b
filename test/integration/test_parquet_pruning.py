"""Parquet's statistics, Bloom filters, dictionaries and page index skip rows, and never a wanted one."""

import pytest

from support import parquet
from support.metrics import scan_metrics
from support.parquet import Column, types
from support.parquet.thrift import I64

NAN = float("nan")


def attach(db, folder, kind, declared, values, **settings):
    path = parquet.write(folder / "t.parquet", [Column("c", kind)], [(value,) for value in values], **settings)
    db.foreign_table("t", f"c {declared}", path)
    db.execute("SET drill.cache = off")
    return path


def count(db, condition):
    """The rows that pass, and the row groups skipped."""
    sql = f"SELECT count(*) FROM t WHERE {condition}"
    return db.value(sql), scan_metrics(db, sql)["Row Groups Skipped"]


def each_statistics(edit):
    def edit_footer(footer):
        for group in footer[4]:
            edit(group[1][0][3][12])
    return edit_footer


@pytest.mark.parametrize("kind, declared, values, condition, expected", [
    (types.INT32, "int", [1, 2, 3, 4, 5, 6], "c > 4", (2, 2)),
    (types.INT32, "bigint", [1, 2, 3, 4, 5, 6], "c IN (2, 6)", (2, 1)),
    (types.INT32, "text", [9, 9, 10, 20], "c > '5'", (2, 0)),
    (types.INT32, "int", [None, None, 1, None, 2, 3], "c IS NULL", (3, 1)),
    (types.INT32, "int", [None, None, 1, None, 2, 3], "c IS NOT NULL", (3, 1)),
    (types.integer(32, signed=False), "bigint", [1, 2**32 - 1, 2, 3], "c > 100", (1, 1)),
    (types.decimal(20, 2), "numeric(20,2)", [-2, -1, 1, 2], "c < 0", (2, 1)),
    (types.decimal(9, 2), "numeric(9,0)", ["0.6", "0.7", 3, 4], "c = 1", (2, 1)),
    (types.DATE, "date", [0, 1, 2, 3], "c >= '1970-01-03'", (2, 1)),
    (types.timestamp("ns"), "timestamp", [1001, 1999, 2000, 2001], "c = '1970-01-01 00:00:00.000001'", (2, 1)),
    (types.STRING, "text", ["a", "é", "b", "c"], "c = 'é'", (1, 1)),
    (types.STRING, "varchar(2)", ["a   ", "a   ", "b", "c"], "c = 'a '", (2, 1)),
    (types.DOUBLE, "float8", [4, NAN, 4, 4], "c > 100", (1, 0)),
    (types.DOUBLE, "float8", [4, NAN, 4, 4], "c <> 4", (1, 0)),
    (types.DOUBLE, "float8", [4, NAN, 4, 4], "c = 'NaN'", (1, 0)),
    (types.DOUBLE, "float8", [4, NAN, -0.0, -0.0], "c <= 0", (2, 1)),
])
def test_statistics(local_db, folder, kind, declared, values, condition, expected):
    attach(local_db, folder, kind, declared, values, row_group_rows=2, dictionary=False)
    assert count(local_db, condition) == expected


def test_a_nan_count_of_zero_makes_the_maximum_a_bound(local_db, folder):
    attach(local_db, folder, types.DOUBLE, "float8", [4], edit_footer=each_statistics(lambda s: s.update({9: I64(0)})))
    assert count(local_db, "c > 100") == (0, 1)


@pytest.mark.parametrize("kind, declared, values, condition, bounds, footer_fields", [
    (types.STRING, "text", ["a", "é", "z"], "c = 'a'", {1: b"z", 2: b"y", 5: None, 6: None}, {}),
    (types.STRING, "text", ["a", "é", "z"], "c = 'a'", {5: b"z", 6: b"y"}, {7: None}),
    (types.STRING, "text", ["a", "é", "z"], "c = 'a'", {5: b"z", 6: b"y"}, {7: [{9: {}}]}),
    (types.INT32, "int", [1, 2], "c = 1", {5: b"\0\0\0\0", 6: b"\2\0\0\0"}, {}),
    (types.INT32, "int", [1, 2], "c = 1", {5: b"\2", 6: b"\2"}, {}),
    (types.FLOAT, "real", [1, 2], "c = 1", {5: b"\0\0\xc0\x7f", 6: b"\0\0\0\x40"}, {}),
    (types.decimal(2, 0, types.Physical.FIXED_LEN_BYTE_ARRAY), "numeric(2,0)", [1, 2], "c = 1", {5: b"\2", 6: b"\2"},
     {6: "parquet-cpp version 1.5.1"}),
])
def test_untrustworthy_statistics(local_db, folder, kind, declared, values, condition, bounds, footer_fields):
    def edit(footer):
        each_statistics(lambda statistics: statistics.update(bounds))(footer)
        footer.update(footer_fields)

    attach(local_db, folder, kind, declared, values, edit_footer=edit)
    assert count(local_db, condition) == (1, 0)


@pytest.mark.parametrize("settings", [{"dictionary": True}, {"dictionary": False, "bloom_filter": True}])
@pytest.mark.parametrize("kind, declared, store, literal", [
    (types.INT32, "int", lambda n: -n, "-{}"),
    (types.INT64, "bigint", int, "{}"),
    (types.decimal(12, 2), "numeric(12,2)", int, "{}.00"),
    (types.DATE, "date", lambda n: n - 1, "'1970-01-{}'"),
    (types.timestamp("us"), "timestamp", lambda n: n * 10**6, "'1970-01-01 00:00:{}'"),
    (types.STRING, "text", str, "'{}'"),
])
def test_membership(local_db, folder, settings, kind, declared, store, literal):
    values = [n and store(n) for n in (11, 15, 19, 11, 16, 19, 11, None, 19)]
    attach(local_db, folder, kind, declared, values, row_group_rows=3, **settings)
    assert count(local_db, f"c = {literal.format(15)}") == (1, 2)
    assert count(local_db, f"c IN ({literal.format(15)}, {literal.format(16)})") == (2, 1)
    assert count(local_db, f"c = {literal.format(15)} OR c IS NULL")[0] == 2


def test_a_dictionary_proves_nothing_once_the_writer_has_given_it_up(local_db, folder):
    attach(local_db, folder, types.INT32, "int", [1, 9, 5, 6], page_rows=2, dictionary_limit=2)
    assert count(local_db, "c = 5") == (1, 0)


def test_page_index(local_db, folder):
    values = [f"v{n:04}" if n < 900 else None for n in range(1000)]
    path = attach(local_db, folder, types.STRING, "text", values, page_rows=100, page_index=True, dictionary=False,
                  checksums=True)
    path.write_bytes(path.read_bytes().replace(b"v0450", b"w0450"))
    assert "checksum" in str(local_db.error("SELECT max(c) FROM t"))
    assert count(local_db, "c IN ('v0399', 'v0500', 'v0899')") == (3, 0)
    assert count(local_db, "c IS NULL") == (100, 0)
    assert count(local_db, "c = 'v0399x'") == (0, 1)


def test_page_indexes_of_several_columns(local_db):
    local_db.table("t", "a int, b int, s text", "SELECT n, n / 700 % 5, 'row ' || n FROM generate_series(1, 9000) n",
                   files=1, page_rows=250, page_index=True)
    local_db.execute("SET drill.cache = off")
    local_db.same("SELECT * FROM t WHERE a BETWEEN 1234 AND 8765 AND b = 3")
