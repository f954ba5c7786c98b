"""Rows that go straight to a client are written as PostgreSQL writes them, under any settings."""

import pytest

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
