"""Rows that go straight to a client are written as PostgreSQL writes them, under any settings."""

from contextlib import closing

import pytest

from support import libpq

MOMENTS = [
    "2000-01-01", "1999-12-31 23:59:59.999999", "2024-02-29 01:02:03.5", "1970-01-01 00:00:00.000010", "0001-01-01",
    "0001-12-31 23:59:59.25 BC", "4714-11-24 BC", "0999-10-10 10:10:10", "9999-12-31 23:59:59.1", "10000-01-01",
    "294276-12-31 23:59:59", "infinity", "-infinity", "2000-01-01 00:00:01", None,
]


@pytest.mark.parametrize("setting", [
    "DateStyle = 'ISO, MDY'", "DateStyle = 'ISO, DMY'", "DateStyle = German", "DateStyle = 'SQL, DMY'",
    "extra_float_digits = 0", "extra_float_digits = 3",
])
def test_every_type(local_db, setting):
    local_db.extremes("x")
    local_db.table("moments", "t timestamp, d date", [(moment, moment) for moment in MOMENTS], files=1)
    local_db.on_both(f"SET {setting}")
    local_db.same("SELECT * FROM x")
    local_db.same("SELECT * FROM moments")


def test_rows_longer_than_the_buffer(local_db):
    local_db.table("long", "a text, b int, c varchar", "SELECT repeat('é', n), n, NULL FROM generate_series(0, 1100) n")
    local_db.same("SELECT * FROM long")


def test_client_encoding(local_db):
    local_db.table("words", "w text, a text[]", [("naïve", "{é}")], files=1)
    local_db.connection.set_client_encoding("LATIN1")
    assert local_db.execute("SELECT * FROM words") == [("naïve", ["é"])]

    local_db.connection.set_client_encoding("KOI8R")
    assert local_db.error("SELECT w FROM words").pgcode == "22P05"


@pytest.fixture
def clients(db):
    """One for the heap tables, and one for the files."""
    with closing(libpq.Client(db, db.heap_schema)) as heap, closing(libpq.Client(db, db.files_schema)) as files:
        yield heap, files


@pytest.fixture(scope="module")
def bound(db):
    db.extremes("bound")


in_both_formats = pytest.mark.parametrize("result_format", [libpq.TEXT, libpq.BINARY], ids=["text", "binary"])


@in_both_formats
def test_bound_parameters(db, bound, clients, result_format):
    heap, files = clients
    sql = "SELECT *, $2::text FROM bound WHERE id > $1 ORDER BY id"
    assert db.runs_whole(sql.replace("$1", "1").replace("$2", "'a'"))
    for values in ["2", "it's é"], ["0", None], [None, ""]:
        expected = heap.execute(sql, values, result_format)
        assert expected.columns[0] == (23, result_format) and bool(expected.rows) == bool(values[0])
        assert files.execute(sql, values, result_format) == expected
    assert files.execute("SELECT 1 / (id - $1) FROM bound", ["3"], result_format).sqlstate == b"22012"
    assert files.execute(sql, ["0", "a"], result_format) == heap.execute(sql, ["0", "a"], result_format)


@in_both_formats
@pytest.mark.parametrize("plans", ["force_custom_plan", "force_generic_plan"])
def test_prepared_statements(bound, clients, result_format, plans):
    heap, files = clients
    for client in clients:
        assert client.execute(f"SET plan_cache_mode = {plans}").sqlstate is None
        client.prepare("page", "SELECT * FROM bound WHERE id > $1 ORDER BY id LIMIT $2")
    for values in ["0", "3"], ["5", None], ["1", "1"]:
        expected = heap.execute_prepared("page", values, result_format)
        assert expected.rows and files.execute_prepared("page", values, result_format) == expected
