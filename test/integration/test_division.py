"""What workers cannot run stays in PostgreSQL, the rest is shipped, and heap tables join in."""

import json

import pytest


def nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def shipped(db, sql):
    """The plan's nodes that run on workers, after it has run."""
    return [node for node in nodes(db.plan(sql, analyze=True)) if "Fragments" in node]


def received(db, sql):
    """How many rows come from the workers to the backend."""
    return sum(node["Fragments"][0]["Operators"][0]["Actual Rows"] for node in shipped(db, sql))


def reasons(db, sql):
    return " ".join(reason for node in shipped(db, sql) for reason in node.get("Kept in PostgreSQL", []))


@pytest.fixture(scope="module", autouse=True)
def tables(db):
    db.table("big", "id int, k int, s text", "SELECT n, n % 50, 's' || n % 7 FROM generate_series(1, 5000) n")
    db.table("small", "k int, s text", "SELECT n, 's' || n FROM generate_series(1, 10) n")
    db.heap_table("heap", "k int PRIMARY KEY, name text, rate numeric(6,2), at int",
                  "SELECT n, 'name ' || n, n / 8.0, n % 5 FROM generate_series(0, 3000) n")
    db.execute(f"CREATE INDEX ON {db.heap_schema}.heap (at, rate)")
    db.on_both("CREATE FUNCTION mine(x int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x + 1; END'")


@pytest.mark.parametrize("sql, rows, reason", [
    ("SELECT id FROM big WHERE k = 3 AND mine(id) % 2 = 0", 100, "mine"),
    ("SELECT mine(k), count(*) + 1 FROM big GROUP BY k", 50, "mine"),
    ("SELECT k FROM big GROUP BY k HAVING mine(count(*)::int) > 3 AND k < 10", 10, "mine"),
    ("SELECT mine(id) FROM big ORDER BY id DESC LIMIT 5", 5, "mine"),
    ("SELECT pg_size_pretty(id::bigint) FROM big ORDER BY id DESC LIMIT 5", 5, "pg_size_pretty"),
    ("SELECT mine(big.id) FROM big JOIN small USING (k) WHERE id < 100", 20, "mine"),
    ("SELECT md5(big::text) FROM big WHERE id < 4", 3, "row"),
    ("SELECT xmlagg(xmlcomment(s) ORDER BY id) FROM big WHERE id < 8", 7, "xml"),
    ("SELECT generate_series(1, k), count(*) FROM big WHERE k < 3 GROUP BY k", 3, "set-returning"),
    ("SELECT count(*) FROM big WHERE id < 9 AND random() < 2", 8, "random"),
])
def test_as_much_as_possible_is_shipped(db, sql, rows, reason):
    db.same(sql, whole=False)
    assert received(db, sql) == rows
    assert reason in reasons(db, sql)


def test_a_kept_condition_guards_what_follows(db):
    db.on_both("ALTER FUNCTION mine COST 0.001")
    db.same("SELECT 100 / k FROM big WHERE mine(k) > 1 AND 100 / k > 0", whole=False)
    db.on_both("ALTER FUNCTION mine COST 100")


def test_a_constant_that_fails_does_so_only_if_reached(db):
    bad = "current_setting('no.such_setting')"
    assert db.same(f"SELECT id, CASE WHEN id < 0 THEN {bad} END FROM big WHERE id < 3", whole=False)
    db.same(f"SELECT {bad} FROM big", whole=False, error="42704")


@pytest.mark.parametrize("table", ["heap", "big"])
@pytest.mark.parametrize("subquery", ["SELECT k FROM {}", "SELECT 1 / min(k) FROM {}", "SELECT max(k) FROM {}"])
def test_a_subquery_in_a_branch_that_is_never_taken(db, table, subquery):
    value = f"({subquery.format(table)})"
    sql = f"SELECT CASE WHEN id < 0 THEN {value} END, coalesce(id, {value}) FROM big WHERE id < 4"
    assert len(db.same(sql, whole=False)) == 3
    assert received(db, sql) == 3


def test_the_heap_part_of_a_top_n_is_left_to_its_index(db):
    sql = "SELECT k FROM heap UNION ALL SELECT id FROM big ORDER BY 1 DESC LIMIT 3"
    db.execute("SET enable_seqscan = off; SET enable_sort = off")
    db.same(sql, whole=False, ordered=True)
    assert received(db, sql) <= 3
    assert "Upload" not in db.explain(sql)


def test_a_barrier_view_uploads_only_the_rows_that_it_shows(db):
    db.heap_table("shown", "k int", [(1,)])
    db.on_both("CREATE VIEW few WITH (security_barrier) AS SELECT * FROM heap WHERE at IN (SELECT k FROM shown)")
    sql = "SELECT (SELECT name FROM few WHERE few.k = small.k) FROM small"
    db.same(sql, whole=False)
    assert "Upload" not in db.explain(sql)


def test_a_folded_function_may_query_files_itself(db):
    db.on_both("CREATE FUNCTION most() RETURNS int LANGUAGE sql STABLE AS 'SELECT max(k) FROM small'")
    db.same("SELECT k + 1, count(*) FROM big JOIN small USING (k, s) WHERE k < most() AND id > most() GROUP BY 1")


@pytest.mark.parametrize("query", [
    "SELECT coalesce((SELECT s FROM small WHERE k = $1), last_known($1 - 1))",
    "SELECT CASE WHEN count(*) > 0 THEN max(s) ELSE last_known($1 - 1) END FROM small WHERE k = $1",
    "SELECT (count(*) > 0 OR last_known($1 - 1) IS NULL)::text FROM small WHERE k = $1",
])
@pytest.mark.parametrize("language, body", [("sql", "{}"), ("plpgsql", "BEGIN RETURN ({}); END")])
def test_a_stable_function_that_calls_itself(db, query, language, body):
    db.on_both(f"""CREATE OR REPLACE FUNCTION last_known(int) RETURNS text STABLE LANGUAGE {language}
                   AS '{body.format(query)}'""")
    db.same("SELECT last_known(13), last_known(10)", whole=False)


def test_only_the_columns_in_use_are_sent(db):
    scan = shipped(db, "SELECT xmlagg(xmlcomment(s)) IS NULL FROM big")[0]["Fragments"][-1]["Operators"][-1]
    assert scan["Details"].endswith("columns: s")


@pytest.mark.parametrize("planner", [
    "RESET ALL",
    "SET enable_hashjoin = off; SET enable_mergejoin = off",
    "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_indexscan = off",
    "SET enable_hashjoin = off; SET enable_nestloop = off; SET enable_hashagg = off",
], ids=["default", "index", "bitmap", "merge"])
@pytest.mark.parametrize("sql", [
    "SELECT name, count(*), sum(rate * id) FROM big JOIN heap USING (k) GROUP BY 1 ORDER BY 1",
    "SELECT heap.k, name, count(*) FROM big JOIN heap USING (k) WHERE at < 3 GROUP BY heap.k ORDER BY heap.k",
    "SELECT count(*), count(heap.k) FROM big LEFT JOIN heap ON heap.k = big.id",
    "SELECT sum((SELECT rate FROM heap WHERE heap.k = big.k)) FROM big",
    "SELECT sum((SELECT k FROM heap WHERE at = small.k ORDER BY rate DESC LIMIT 1)) FROM small",
    "SELECT sum((SELECT max(rate) FROM heap WHERE at = small.k)) FROM small",
    "SELECT k FROM heap WHERE k < 60 AND at < (SELECT min(id) % 4 FROM big WHERE big.k = heap.k) ORDER BY 1",
    "SELECT count(*) FROM big WHERE k NOT IN (SELECT at FROM heap)",
    "SELECT count(*) FROM big WHERE id > (SELECT max(k) FROM heap)",
    "SELECT n, count(*) FROM big JOIN generate_series(1, 3) n ON k = n GROUP BY 1 ORDER BY 1",
])
def test_file_rows_joined_to_a_heap_table_stay_on_the_workers(db, sql, planner):
    if planner != "RESET ALL":
        db.execute(planner)
    rows = db.same(sql, whole=False, ordered=True)
    assert received(db, sql) == len(rows), db.explain(sql)


def test_a_large_heap_table_is_not_uploaded_for_a_few_file_rows(db):
    db.heap_table("large", "k int PRIMARY KEY", "SELECT generate_series(1, 150000)")
    sql = "SELECT count(*) FROM small JOIN large USING (k)"
    db.same(sql, whole=False)
    assert received(db, sql) == 10
    assert "Upload" not in db.explain(sql)


def test_uploaded_values_come_back_unchanged(db):
    db.execute("SET extra_float_digits = -3; SET DateStyle = 'SQL, DMY'")
    db.heap_table("odd", "k int, n numeric(5,2), a float8[], p point, c char(4), i interval, u uuid, j jsonb, t text", [
        (1, "NaN", "{{0.1234567890123456},{2}}", "(1,2)", "a", "-1 mon 3 us", "0" * 32, '{"a": 1.0}', "é" * 5000),
        (2, "1.5", "[0:0]={1}", None, None, None, None, "null", ""),
    ])
    sql = "SELECT odd.*, a[1][1] = 0.1234567890123456 FROM small JOIN odd USING (k)"
    db.same(sql, whole=False)
    assert "Upload" in db.explain(sql)


@pytest.mark.parametrize("setup, value", [
    ("", "(1394 + k)::oid::regproc"),
    ("", "(SELECT ev_action FROM pg_rewrite WHERE k > 0 ORDER BY oid LIMIT 1)"),
    ("SET array_nulls = off", "ARRAY[name, NULL]"),
    ("SET xmloption = document", "xmlconcat(xmlelement(name a), xmlelement(name b, k))"),
])
def test_heap_values_whose_text_would_not_read_back(db, setup, value):
    db.execute(f"{setup}; DROP TABLE IF EXISTS kept; CREATE TABLE kept AS SELECT k, {value} AS v FROM heap WHERE k < 9")
    db.execute(f"ALTER TABLE kept SET SCHEMA {db.heap_schema}")
    db.same("SELECT v FROM small JOIN kept USING (k)", whole=False)


def test_a_heap_value_that_is_older_than_its_domains_constraint(db):
    db.execute(f"CREATE DOMAIN {db.heap_schema}.positive AS int")
    db.heap_table("old", "k int, v positive", [(1, -1)])
    db.execute("ALTER DOMAIN positive ADD CHECK (VALUE > 0) NOT VALID")
    assert db.same("SELECT v FROM small JOIN old USING (k)", whole=False) == [("-1",)]


def test_a_cte_runs_once(db):
    sql = """WITH c AS (SELECT k, random() AS r FROM small)
             SELECT count(*) FROM c JOIN c d USING (k, r) JOIN big USING (k)"""
    assert db.same(sql, whole=False) == [("1000",)]
    db.same("""WITH c AS (SELECT k, count(*) AS n FROM big GROUP BY k)
               SELECT mine(c.k), (SELECT max(n) FROM c d WHERE mine(d.k) = c.k) FROM c""", whole=False)


def test_tables_of_two_servers(db, new_db):
    other = new_db(mode="hash" if db.mode == "local" else "local")
    other.table("far", "k int", [(1,), (2,), (2,)])
    assert db.value(f"SELECT count(*) FROM big JOIN {other.files_schema}.far USING (k)") == 300


def test_without_pushdown_workers_only_scan(db):
    db.execute("LOAD 'drill_fdw'; SET drill.pushdown = off")
    sql = "SELECT k, count(*) FROM big WHERE id > 9 GROUP BY k"
    db.same(sql, whole=False)
    assert [node["Node Type"] for node in nodes(db.plan(sql))][-1] == "Foreign Scan"


@pytest.mark.parametrize("format", ["text", "json", "yaml", "xml"])
def test_explain_in_each_format(db, format):
    sql = """WITH c AS MATERIALIZED (SELECT k, rank() OVER (ORDER BY count(*)) FROM big GROUP BY k)
             SELECT mine(k), name, rank FROM c JOIN heap USING (k) WHERE k < (SELECT max(at) FROM heap) ORDER BY 1"""
    text = json.dumps(db.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT {format}) {sql}"))
    assert "Screen" in text and "01-00" in text and "mine(integer)" in text


def test_types_that_workers_do_not_know(db):
    db.execute("""CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)""")
    folder = db.table("plain", "m text, p int, a text, t timestamp",
                      [("happy", 1, "10.0.0.9", "2020-01-01 00:00:00.6"), ("sad", -1, "9.0.0.1", None)])
    db.foreign_table("typed", "m mood, p positive, a inet, t timestamp(0)", folder)
    assert db.execute("SELECT m::text FROM typed ORDER BY typed.m") == [("sad",), ("happy",)]
    assert db.value("SELECT host(min(a)) FROM typed") == "9.0.0.1"
    assert db.value("SELECT count(*) FROM typed WHERE t = '2020-01-01 00:00:01'") == 1
    assert db.value("SELECT p FROM typed WHERE p > 0") == 1
    assert db.error("SELECT p FROM typed").pgcode == "23514"
