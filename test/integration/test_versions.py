"""Where PostgreSQL's versions differ. Most of these run on each, and expect that version's own answer."""

from contextlib import closing
from itertools import product

import pytest

from support import parquet
from support.each_row import same_in_each_row
from support.marks import needs_icu, since
from support.parquet import Column, types
from support.sandbox import postgres_version, workers_follow_icu

WORDS = ["a", "B", "b", "Z", "é", "É", "ß", "ǅ", "a b", "٣", None]


def numbered(db, name, columns, rows):
    db.table(name, f"id int, {columns}", [(number, *row) for number, row in enumerate(rows)])


def own_plan(db, sql):
    db.execute("SET drill.pushdown = off")
    plan = db.explain(sql)
    db.execute("RESET drill.pushdown")
    return plan


@pytest.fixture(scope="module")
def sides(db):
    db.table("few", "k int, v numeric(5,1), s text", "SELECT nullif(n % 9, 0) * 3, n % 4, n % 3 FROM "
             "generate_series(1, 20) n")
    db.table("many", "k int, v numeric(9,2), s text", "SELECT nullif(n % 17, 1), n % 3, n % 2 FROM "
             "generate_series(1, 5000) n")
    return db


@pytest.mark.parametrize("version, shape, query", [
    (16, "Right Anti", "SELECT * FROM small s WHERE NOT EXISTS (SELECT FROM large l WHERE l.k = s.k)"),
    (16, "Right Anti", "SELECT s.*, l.v FROM small s LEFT JOIN large l ON l.k = s.k AND l.v < s.v WHERE l.k IS NULL"),
    (18, "Right Semi", "SELECT * FROM small s WHERE EXISTS (SELECT FROM large l WHERE l.k = s.k AND l.v < s.v)"),
])
def test_mirrored_joins(db, version, shape, query):
    db.table("small", "k int, v int", "SELECT nullif(n % 40, 0) * 100, n % 4 FROM generate_series(1, 50) n")
    db.table("large", "k int, v int", "SELECT nullif(n / 2, 100), n % 3 FROM generate_series(1, 5000) n")
    db.execute("ANALYZE small, large; SET enable_mergejoin = off; SET enable_nestloop = off")
    assert (shape in own_plan(db, query)) == (postgres_version() >= version)
    assert db.same(query)


@pytest.mark.parametrize("hashed", ["on", "off"])
@pytest.mark.parametrize("operation", ["INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"])
def test_set_operations(sides, operation, hashed):
    sides.execute(f"SET enable_hashagg = {hashed}")
    for left, right in [("few", "many"), ("many", "few")]:
        assert sides.same(f"SELECT k, s FROM {left} {operation} SELECT k, s FROM {right} ORDER BY k, s", ordered=True)
        sides.same(f"SELECT count(*) FROM (SELECT v FROM {left} {operation} SELECT v FROM {right}) x")
        sides.same(f"SELECT count(*) FROM (SELECT FROM {left} {operation} SELECT FROM {right}) x")


@pytest.mark.parametrize("query", [
    "SELECT s, array_agg(k ORDER BY k DESC), count(DISTINCT v) FROM many GROUP BY s ORDER BY s",
    "SELECT sum(v ORDER BY k), string_agg(DISTINCT s, ',') FILTER (WHERE k > 3) FROM many",
    "SELECT k, count(*) FROM many WHERE k = 3 GROUP BY k ORDER BY k",
    "SELECT DISTINCT k FROM many WHERE k = 3",
    "SELECT DISTINCT s, k FROM (SELECT k, s FROM many ORDER BY k, s OFFSET 0) x ORDER BY k, s",
    "SELECT k, s, count(*) FROM (SELECT k, s FROM many ORDER BY s, k OFFSET 0) x GROUP BY k, s ORDER BY s, k",
    "WITH c AS MATERIALIZED (SELECT k, s FROM few ORDER BY k DESC, s) SELECT * FROM c ORDER BY k DESC, s",
    "SELECT k FROM few UNION SELECT k FROM many ORDER BY k",
    "SELECT k, rank() OVER w, cume_dist() OVER w, percent_rank() OVER w, dense_rank() OVER w FROM few"
    " WINDOW w AS (ORDER BY k) ORDER BY k",
    "SELECT k, rank() OVER (PARTITION BY k), cume_dist() OVER () FROM few ORDER BY k",
    "SELECT * FROM (SELECT k, ntile(4) OVER (ORDER BY k) n FROM few) x WHERE n <= 2 ORDER BY k, n",
    "SELECT * FROM (SELECT s, k, rank() OVER (PARTITION BY s ORDER BY k) r, count(*) OVER (ORDER BY k) c FROM few) x"
    " WHERE r < 3 AND c < 9 ORDER BY s, k",
    "SELECT k, k + 1, s, count(*) FROM few GROUP BY GROUPING SETS ((k, s), (k + 1), ()) HAVING k IS NULL OR k > 9"
    " ORDER BY 1, 2, 3, 4",
    "SELECT one, k, count(*) FROM (SELECT 1 one, k FROM few) x GROUP BY ROLLUP (one, k) ORDER BY 1, 2, 3",
    "SELECT k FROM few f WHERE k IN (SELECT k FROM many m WHERE m.v < f.v) ORDER BY k",
    "SELECT k FROM few WHERE k IN (VALUES (3), (6), (NULL)) ORDER BY k",
])
@pytest.mark.parametrize("hashed", ["on", "off"])
def test_orders_that_the_planner_relies_on(sides, query, hashed):
    sides.execute(f"SET enable_hashagg = {hashed}")
    assert sides.same(query, ordered=True)


def test_order_of_a_cte_that_is_uploaded(sides):
    sides.heap_table("ranks", "k int", "SELECT n * 7 % 17 FROM generate_series(1, 17) n")
    sides.execute("SET enable_hashjoin = off; SET enable_nestloop = off")
    query = ("WITH c AS MATERIALIZED (SELECT k FROM ranks ORDER BY k) "
             "SELECT c.k FROM c JOIN many USING (k) ORDER BY c.k LIMIT 2000")
    assert len(sides.same(query, ordered=True, whole=False)) == 2000
    assert "Upload" in sides.explain(query)


@pytest.fixture
def parts(local_db):
    """A partitioned table of files and of two heap tables."""
    files = local_db.table("low", "k int, v int", [(1, 10), (1, 11)])
    local_db.execute(f"""
        CREATE TABLE parts (k int, v int) PARTITION BY LIST (k);
        CREATE FOREIGN TABLE part1 PARTITION OF parts FOR VALUES IN (1) SERVER {local_db.server}
            OPTIONS (path '{files}');
        CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2);
        CREATE TABLE part3 PARTITION OF parts FOR VALUES IN (3);
        INSERT INTO parts VALUES (2, 20), (3, 30);
        SET plan_cache_mode = force_generic_plan""")
    yield local_db
    local_db.execute("DROP TABLE parts")


def test_partitions_pruned_at_the_start(parts):
    parts.execute("PREPARE q (int, int) AS SELECT sum(v) FROM parts WHERE k IN ($1, $2)")
    assert [parts.value(f"EXECUTE q {keys}") for keys in [(1, 1), (1, 2), (3, 1), (2, 3), (4, 4)]] == [
        21, 41, 51, 50, None]
    assert parts.runs_whole("EXECUTE q (1, 1)")


@since(16)
def test_explaining_a_generic_plan(parts):
    plan = parts.explain("SELECT sum(v) FROM low WHERE v > $1 + 1 AND k = $2", "GENERIC_PLAN")
    assert "Custom Scan (Drill)" in plan and "Kept in PostgreSQL" not in plan
    for query in ["SELECT * FROM parts WHERE k = $1", "SELECT * FROM low WHERE k = ANY ($1) LIMIT $2"]:
        assert "Custom Scan (Drill)" in parts.explain(query, "GENERIC_PLAN, VERBOSE")


def test_foreign_tables_can_be_restricted(parts):
    parts.execute("SET restrict_nonsystem_relation_kind = 'foreign-table'")
    assert parts.error("SELECT count(*) FROM low").pgcode == "55000"
    parts.execute("RESET restrict_nonsystem_relation_kind")


@since(17)
def test_subquery_in_the_condition_of_a_merge(local_db):
    local_db.table("limits", "k int", [(2,), (3,)])
    local_db.execute("CREATE TEMP TABLE target AS SELECT n AS k, 0 AS v FROM generate_series(1, 4) n")
    local_db.execute("""
        MERGE INTO target t USING limits l ON t.k = l.k AND t.k < (SELECT max(k) FROM limits)
        WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 2""")
    assert local_db.execute("SELECT v FROM target ORDER BY k") == [(2,), (1,), (2,), (2,)]


@pytest.mark.parametrize("expression", [
    pytest.param("JSON_OBJECT('k': k, 's': s RETURNING jsonb), s IS JSON SCALAR", marks=since(16)),
    pytest.param("CASE k WHEN 3 THEN JSON_ARRAY(k, s RETURNING varchar(20)) END", marks=since(16)),
    pytest.param("JSON_VALUE(s::jsonb, '$ + $k' PASSING k AS k RETURNING int DEFAULT -1 ON ERROR)", marks=since(17)),
    pytest.param("(TIMESTAMP '2024-01-01' + k * INTERVAL '1 h') AT LOCAL, to_bin(k)", marks=since(17)),
    pytest.param("casefold(s), reverse(s::bytea), extract(week FROM k * INTERVAL '3 days')", marks=since(18)),
])
def test_new_expressions_stay_in_postgres(sides, expression):
    query = f"SELECT k, {expression} FROM few WHERE v > 0"
    assert sides.same(query, whole=False)
    assert "Kept in PostgreSQL" in sides.explain(query, "VERBOSE")


@pytest.mark.parametrize("aggregates", [
    pytest.param("any_value(k + 1), any_value(s) FILTER (WHERE s = '1')", marks=since(16)),
    pytest.param("min(s::bytea), max(s::bytea)", marks=since(18)),
])
def test_new_aggregates(sides, aggregates):
    assert sides.same(f"SELECT k, {aggregates} FROM many GROUP BY k")


@since(16)
def test_any_value_with_an_order(sides):
    sides.same("SELECT s, any_value(k ORDER BY k DESC) FROM many GROUP BY s", whole=False)


@since(18)
def test_virtual_column_takes_no_field(local_db, folder):
    (folder / "rows.csv").write_text("1,2\n3,4\n")
    local_db.foreign_table("computed", "a int, total int GENERATED ALWAYS AS (a + b) VIRTUAL, b int", folder)
    assert local_db.execute("SELECT * FROM computed ORDER BY a") == [(1, 3, 2), (3, 7, 4)]
    assert local_db.runs_whole("SELECT sum(total) FROM computed WHERE total > 3")
    assert local_db.value("SELECT max(c::text) FROM computed c") == "(3,7,4)"
    local_db.execute("ANALYZE computed")


LITERALS = [
    "12", "1_000", " -1_0 ", "_1", "1_", "1__0", "1_000.000_1", "1_.5", "1._5", ".5_5", "1e1_0", "1_e2", "1e_2", "1e 2",
    "1e+ 2", "0x1F", "-0X_ff", "+0o17", "0b1_01", "0x", "0x_", "0x1_", "0x1__1", "0b12", "0o8", "0x1.8", "0x1 ", "0x 1",
    "0x7fff", "0x8000", "-0x8000", "0x8000_0000", "-0x8000000000000000", "0x8000000000000000", "0x" + "f" * 40,
    "0x" + "0" * 40, "-0b0", "32_768", "9_999_999_999", "9_999_999_999_999_999_999x", "0xffffffffffffffffffg", "1_0x",
]


@pytest.mark.parametrize("target", ["int2", "int4", "int8", "numeric", "numeric(6,2)", "float8"])
def test_number_literals(local_db, target):
    numbered(local_db, "literals", "t text", [(text,) for text in LITERALS])
    same_in_each_row(local_db, f"t::{target}", "literals")


@pytest.mark.parametrize("type_name", ["int", "numeric", "date", "timestamptz", "interval"])
def test_new_spellings_in_files(local_db, folder, type_name):
    local_db.foreign_table("spelled", f"v {type_name}", folder)
    spellings = ["1_000", "0x1f"] if type_name in ("int", "numeric") else ["+infinity", "-Infinity", "infinity"]
    for number, spelling in enumerate(spellings):
        path = folder / f"{number}.parquet"
        parquet.write(path, [Column("v", types.STRING)], [(spelling,)])
        expected, _ = local_db.answers(f"SELECT %s::{type_name}", [spelling])
        _, actual = local_db.answers("SELECT v FROM spelled")
        assert (actual.rows, actual.sqlstate) == (expected.rows, expected.sqlstate), spelling
        path.unlink()


@pytest.mark.parametrize("type_name", ["float8", "numeric"])
def test_buckets_at_their_edges(local_db, type_name):
    values = ["0", "1", "0.3", "0." + "3" * 30, "0." + "9" * 30, "0.9999999999999999", "-1e100", "1e308", "-1e308"]
    numbered(local_db, "edges", f"x {type_name}, a {type_name}, b {type_name}", product(values, repeat=3))
    for count in [3, 10, 2147483646]:
        same_in_each_row(local_db, f"width_bucket(x, a, b, {count})", "edges")


@pytest.mark.parametrize("target", ["int", "numeric", "float8", "boolean"])
def test_casts_of_json_null(local_db, target):
    local_db.table("documents", "id int, j jsonb", list(enumerate(
        ['{"a": null}', '{"a": 1}', '{"a": true}', "{}", None])), format="json")
    same_in_each_row(local_db, f"(j -> 'a')::{target}", "documents")


@since(17)
def test_aggregates_of_infinite_intervals(db):
    spans = {1: ["1 day", "infinity", "infinity"], 2: ["-infinity", "2 h", None], 3: ["1 day", "3 h", "3 h"], 4: [None],
             5: ["infinity", "1 s", "-infinity"]}
    db.table("spans", "k int, iv interval", [(k, span) for k, group in spans.items() for span in group])
    db.same("SELECT k, sum(iv), avg(iv), sum(DISTINCT iv), min(iv), max(iv) FROM spans WHERE k < 5 GROUP BY k")
    db.same("SELECT sum(iv) FILTER (WHERE k = 1), avg(iv) FILTER (WHERE k = 3) FROM spans")
    db.same("SELECT k, iv, sum(iv) OVER (PARTITION BY k ORDER BY iv) FROM spans WHERE k < 5")
    db.same("SELECT avg(iv) FROM spans WHERE k = 5", error="22008")
    db.same("SELECT count(*) OVER (ORDER BY iv RANGE '1 h' PRECEDING) FROM spans", whole=False)
    db.same("SELECT count(*) OVER (ORDER BY DATE '2024-01-01' + k RANGE 'infinity' PRECEDING) FROM spans", whole=False)
    db.same("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY iv) FROM spans WHERE k = 3", whole=False)


def words_in(new_db, definition):
    db = new_db()
    db.execute(f"CREATE COLLATION {db.heap_schema}.chosen ({definition})")
    db.table("w", "s text COLLATE chosen", [(word,) for word in WORDS])
    return db


@pytest.mark.parametrize("locale", [
    pytest.param("C", marks=since(17)), pytest.param("C.UTF-8", marks=since(17)),
    pytest.param("PG_UNICODE_FAST", marks=since(18)),
])
def test_builtin_collations(new_db, locale):
    db = words_in(new_db, f"provider = builtin, locale = '{locale}'")
    db.same("SELECT s, s < 'b', s LIKE 'a%' FROM w ORDER BY s", ordered=True)
    db.same(r"SELECT upper(s), lower(s), initcap(s), s ILIKE 'é', s ~* 'é', s ~ '\w' FROM w", whole=locale == "C")


@since(16)
@needs_icu
def test_icu_rules_stay_in_postgres(new_db):
    db = words_in(new_db, "provider = icu, locale = 'en', rules = '&Z < a'")
    db.same("SELECT s FROM w ORDER BY s", ordered=True, whole=False)
    assert "with its own rules" in db.explain("SELECT s FROM w ORDER BY s")


@needs_icu
def test_icu_is_shipped_if_workers_have_the_same(new_db):
    db = words_in(new_db, "provider = icu, locale = 'en'")
    db.same("SELECT s FROM w ORDER BY s", ordered=True)
    assert db.runs_whole("SELECT s FROM w ORDER BY s") == workers_follow_icu()


@pytest.mark.parametrize("before", ["SELECT 1", "SET drill.retries = 2; SET drill.cache = off; RESET drill.cache",
                                    "BEGIN; SET drill.max_width = 3; ROLLBACK"])
def test_loading_keeps_every_setting_in_reach(server, before):
    others = ["a.b", "drill_.x", "DRILLS.Y", "dr\u00efll.z", "\u00e9.x", "zz.z"]
    with closing(server.connect("bytewise")) as connection, connection.cursor() as cursor:
        cursor.execute(before)
        cursor.execute("SELECT set_config(name, 'kept', false) FROM unnest(%s) name", [others])
        cursor.execute("SET drill.slice_target = 7; LOAD 'drill_fdw'; SET drill.max_width_per_node = 5")
        cursor.execute("SELECT name, current_setting(name) FROM pg_settings")
        rows = cursor.fetchall()
        ours = {name.removeprefix("drill."): value for name, value in rows if "drill." in name}
        assert len(rows) == len(dict(rows)) and all(name.isidentifier() for name in ours)
        assert [ours[name] for name in ("slice_target", "max_width_per_node", "cache", "max_width", "retries")] == [
            "7", "5", "on", "1000", "2"]
        cursor.execute("SELECT current_setting(name) FROM unnest(%s) name", [others])
        assert cursor.fetchall() == [("kept",)] * len(others)
