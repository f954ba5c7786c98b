"""The differential method must notice each kind of difference."""

from contextlib import closing

import pytest

from support.heap_lake import HeapLake
from support.server import DATABASES


@pytest.fixture
def lake(server):
    with closing(HeapLake(server, "bytewise")) as opened:
        opened.table("t", "a int, f float8, n numeric", [(1, 0.0, "1.0"), (2, 0.5, "2"), (None, None, None)])
        yield opened


def test_equal_answers_pass(lake):
    assert sorted(lake.same("SELECT a, n FROM t WHERE a > 0", whole=False)) == [("1", "1.0"), ("2", "2")]
    lake.same("SELECT a / 0 FROM t", whole=False, error="22012")


@pytest.mark.parametrize("change, complaint", [
    ("DELETE FROM t WHERE a = 1", "1 missing"),
    ("INSERT INTO t SELECT * FROM t WHERE a = 1", "1 unexpected"),
    ("UPDATE t SET f = '-0' WHERE a = 1", "1 missing"),
    ("UPDATE t SET f = f + 1e-15", "2 missing"),
    ("UPDATE t SET n = 1.00 WHERE a = 1", "1 missing"),
    ("UPDATE t SET a = 0", "error 22012"),
    ("ALTER TABLE t ALTER a TYPE bigint", "type OIDs"),
])
def test_a_difference_fails(lake, change, complaint):
    lake.execute(change)
    with pytest.raises(AssertionError, match=complaint):
        lake.same("SELECT 2 / a, f, n FROM t", whole=False)


@pytest.mark.parametrize("sql, demands, complaint", [
    ("SELECT a FROM t", {"ordered": True}, "wrong order"),
    ("SELECT a FROM t", {}, "not shipped whole"),
    ("SELECT a FROM t", {"error": "22012"}, "gives 3 rows"),
    ("SELECT typo FROM t", {}, "42703"),
])
def test_an_unmet_demand_fails(lake, sql, demands, complaint):
    with pytest.raises(AssertionError, match=complaint):
        lake.same(sql, **demands)


def test_float_sums_may_differ_by_rounding_alone(lake):
    lake.execute("UPDATE t SET f = f + 1e-15")
    lake.same("SELECT sum(f) FROM t", whole=False)
    lake.execute("UPDATE t SET f = f + 1e-6")
    with pytest.raises(AssertionError, match="1 missing"):
        lake.same("SELECT sum(f) FROM t", whole=False)


@pytest.mark.parametrize("file_format", ["parquet", "json"])
@pytest.mark.parametrize("database", DATABASES)
def test_databases_hold_the_extremes_and_sort_as_named(server, database, file_format):
    with closing(HeapLake(server, database)) as lake:
        lake.extremes(format=file_format)
        assert lake.value("SELECT min(t) FROM extremes WHERE t IN ('a', 'B')") == (
            "a" if database in ("english", "icu") else "B"
        )
