"""Aggregates with too little memory for their groups, or for the values of one group."""

import pytest
from support.metrics import operator_metrics

# Half of the rows have `hot` 1, and a tenth have it NULL.
ROWS = """
    SELECT n, abs(hashint4(n)) % 9000, CASE WHEN n % 2 = 0 THEN 1 WHEN n % 10 > 1 THEN n % 700 END,
           nullif(repeat('word ', n % 5) || abs(hashint4(-n)) % 7000, '3'), nullif(hashint4(n + 1) % 40000, 5) / 4.0,
           (n % 3000 || repeat('0', n % 3000 % 50) || '.' || repeat('7', n % 3))::numeric,
           nullif(hashint4(n + 2) % 9000, 1) / 8.0::float8, make_interval(days => n % 90, hours => n % 997 * 12)
    FROM generate_series(1, 30000) n"""
COLUMNS = "id int, k int, hot int, word text, price numeric(9,2), vast numeric, x float8, span interval"

PLAIN = "count(*), count(word), sum(price), avg(id), min(word), max(word), min(span) < '9 days', var_pop(id), sum(vast)"
COLLECTING = [
    "count(DISTINCT k), count(DISTINCT word), sum(DISTINCT price), count(DISTINCT x), count(DISTINCT span), count(*)",
    "count(DISTINCT vast), max(DISTINCT word), avg(DISTINCT k) FILTER (WHERE x > 0), min(word), sum(vast)",
    "md5(string_agg(word, ',' ORDER BY x DESC, id)), array_agg(price ORDER BY word NULLS FIRST, id)",
    "md5(string_agg(DISTINCT word, '' ORDER BY word)), array_agg(DISTINCT k)",
    "length(string_agg(word, ' and ')), cardinality(array_agg(word)), string_agg('', '') FILTER (WHERE id = 8)",
    """percentile_cont(0.37) WITHIN GROUP (ORDER BY x), percentile_disc(0.5) WITHIN GROUP (ORDER BY word DESC),
       percentile_disc(ARRAY[1, NULL, 0, 0.25, 0.25]) WITHIN GROUP (ORDER BY price),
       percentile_cont(ARRAY[0.9, 0.1]) WITHIN GROUP (ORDER BY x DESC) FILTER (WHERE id % 3 = 0)""",
    """mode() WITHIN GROUP (ORDER BY k), mode() WITHIN GROUP (ORDER BY word DESC),
       mode() WITHIN GROUP (ORDER BY price DESC), mode() WITHIN GROUP (ORDER BY word)""",
]

one_worker = pytest.mark.parametrize("db", ["local"], indirect=True)


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.extremes()
    db.table("t", COLUMNS, ROWS, row_group_rows=5000)
    db.settings["drill.query_memory"] = "64kB"


def spills(db, sql, by="Spilled Bytes", **options):
    db.same(sql, **options)
    assert operator_metrics(db, sql, "Aggregate")[by] > 0, db.explain(sql, "ANALYZE")


@pytest.mark.parametrize("keys", ["k", "word", "hot, price, word"])
def test_many_groups(db, keys):
    spills(db, f"SELECT {keys}, {PLAIN} FROM t GROUP BY {keys}")


@one_worker
def test_files_with_too_many_groups_are_split(db):
    spills(db, f"SELECT id, word, {PLAIN} FROM t GROUP BY 1, 2", by="Spill Files Split")


@one_worker
@pytest.mark.parametrize("memory", ["1MB", "4MB"])
def test_groups_that_were_set_aside_before_memory_ran_short(db, memory):
    db.execute(f"SET drill.query_memory = '{memory}'")
    copies = "t, (VALUES (0), (1), (2), (3), (4), (5), (6), (7)) v (copy)"
    for key in "id + copy * 30000", "id * 8 + copy, word":
        groups = f"SELECT sum(k) s, count(*) n FROM {copies} GROUP BY {key}"
        spills(db, f"SELECT count(*), sum(s), sum(s * n) FROM ({groups}) g")


@pytest.mark.parametrize("sql", [
    "SELECT DISTINCT word, hot FROM t",
    "SELECT k, hot FROM t UNION SELECT id, hot FROM t",
    "SELECT word FROM t INTERSECT ALL SELECT word FROM t WHERE x > 0",
    "SELECT k FROM t EXCEPT SELECT id FROM t WHERE x > 0",
    "SELECT k, hot, grouping(k, hot), sum(price), count(DISTINCT word) FROM t GROUP BY CUBE (k, hot)",
])
def test_other_kinds_of_grouping(db, sql):
    spills(db, sql)


@one_worker
@pytest.mark.parametrize("calls", COLLECTING)
@pytest.mark.parametrize("key", ["", "hot", "word"])
def test_calls_that_keep_their_rows(db, key, calls):
    spills(db, f"SELECT {key}, {calls} FROM t GROUP BY 1" if key else f"SELECT {calls} FROM t")


@one_worker
@pytest.mark.parametrize("calls", [PLAIN, *COLLECTING])
def test_a_null_key_that_first_comes_after_a_spill(db, calls):
    late = "(SELECT CASE WHEN id % 10000 < 9990 THEN word || 'w' END AS key, * FROM t) late"
    key = "left(key, 2)" if calls != PLAIN else "key"
    spills(db, f"SELECT {key}, {calls} FROM {late} WHERE word IS NOT NULL GROUP BY 1")


@pytest.mark.parametrize("db", ["hash"], indirect=True)
def test_calls_that_keep_their_rows_on_a_cluster(db):
    spills(db, f"SELECT hot, {', '.join(COLLECTING)} FROM t GROUP BY 1")


@one_worker
def test_string_agg_follows_sorted_input(db):
    db.execute("SET enable_sort = off")  # PostgreSQL's own sort by the key would lose the order
    for grouping in "", "GROUP BY hot":
        spills(db, f"SELECT string_agg(word, k::text), array_agg(k) FROM (SELECT * FROM t ORDER BY id) s {grouping}")


@one_worker
def test_threads_do_not_cut_into_each_others_values(db):
    assert sorted(db.value("SELECT string_agg(id::text, ',') FROM t").split(","), key=int) == \
        [str(n) for n in range(1, 30001)]


@one_worker
def test_each_type(db):
    copies = "extremes, (SELECT id AS copy FROM t WHERE id <= 40) c"
    for value in "b i2 i8 f4 f8 n9 n38 n60 t c bin u d tm tz iv".split():
        spills(db, f"SELECT count(*), min(id) FROM {copies} GROUP BY {value}, copy")
        spills(db, f"""
            SELECT copy, count(DISTINCT {value}), array_agg(id ORDER BY {value} DESC, id),
                   percentile_disc(0.4) WITHIN GROUP (ORDER BY {value}) = mode() WITHIN GROUP (ORDER BY {value})
            FROM {copies} GROUP BY copy""")


@one_worker
def test_one_group_far_larger_than_the_limit(db):
    """Its 3 million values would take several times the 32 MB at which the query fails."""
    sql = """
        SELECT count(DISTINCT n), percentile_disc(0.5) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n / 2)
        FROM (SELECT a.id * 100 + b.id - 101 AS n FROM t a, t b WHERE b.id <= 100) s"""
    db.execute("SET drill.query_memory = '16MB'")
    assert db.execute(sql) == [(3000000, 1499999, 0)]
    db.execute("SET drill.spill_limit = 0")
    assert db.error(sql).pgcode == "53200"


@one_worker
def test_results_that_fit_only_one_at_a_time(db):
    db.table("ids", "id int", "SELECT generate_series(1, 30000)", row_group_rows=250)
    sql = "SELECT sum(length(s)) FROM (SELECT string_agg(repeat('x', 2000 + id % 2), '') s FROM ids GROUP BY id % {}) g"
    assert db.value(sql.format(100)) == 30000 * 2000.5
    error = db.error(sql.format(1))
    assert error.pgcode == "53200" and "One result" in error.diag.message_hint
