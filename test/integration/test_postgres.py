"""Tables of another PostgreSQL database: their values, what is sent to the source, and IMPORT."""

from contextlib import closing

import pytest

from support import extremes
from support.marks import needs_icu
from support.metrics import scan_metrics
from support.source import Source, open_source

ITEMS = "id int, kind int, name text, price numeric(9,2), sold date"
ITEM_ROWS = """SELECT n, n % 10, CASE WHEN n % 50 > 0 THEN 'item ' || n END, n / 7.0, date '2024-01-01' + n % 300
               FROM generate_series(1, 5000) n"""


@pytest.fixture(scope="module")
def source(db):
    yield from open_source(db)


@pytest.fixture(scope="module")
def local(local_db):
    yield from open_source(local_db)


@pytest.fixture(scope="module")
def items(source):
    source.table("items", ITEMS, ITEM_ROWS)
    source.execute("CREATE INDEX ON items (id)")


def received(db, sql):
    return scan_metrics(db, sql)["Rows Received"]


def remote_sql(db, sql):
    return db.explain(sql, "ANALYZE, COSTS off, TIMING off").partition("Remote SQL: ")[2].partition("\n")[0]


def test_extreme_values_of_every_known_type(db, source):
    source.table("extremes", *extremes.table("json"))
    db.same("SELECT * FROM extremes")


def test_each_value_as_a_constant_in_a_filter(local_db, local):
    local.table("extremes", *extremes.table("json"))
    for name, (type_name, values) in extremes.pools("json").items():
        if type_name.startswith("json") or type_name.endswith("]"):
            continue
        tests = " UNION ALL ".join(
            f"SELECT {number}, id FROM extremes WHERE {name} {operator} %({number})s::{type_name}"
            for number, operator in zip(range(len(values)), ["=", "<", "<>", ">="] * len(values))
        )
        local_db.same(tests, {str(number): value for number, value in enumerate(values)}, whole=False)


def test_numerics_of_every_size_and_scale(local_db, local):
    local.table("sizes", "free numeric, same numeric, fixed numeric(18,5), whole numeric(18), wide numeric(30,13)", """
        SELECT round(v, abs(n) % 23), round(v % 1e9, 3), v % 1e12, v % 1e17, v % 1e16
        FROM generate_series(-25, 25) n, unnest('{0,1,-7.0001,9999.99995,123456789.987654321}'::numeric[]) m,
             LATERAL (SELECT m * ('1e' || n)::numeric) s(v)""")
    local_db.same("SELECT * FROM sizes")
    local_db.same("SELECT * FROM sizes WHERE free = 1")


def test_types_that_workers_do_not_know(local_db, local):
    for side in local_db, local:
        side.execute("""CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
                        CREATE DOMAIN code AS varchar(3); CREATE DOMAIN short_code AS code""")
    local.execute("ALTER ROLE postgres IN DATABASE english SET datestyle = 'SQL, DMY'")
    try:
        local.table(
            "odd", """m mood, p pair, c short_code, ip inet, r tstzrange, tz timetz, pt point, bits varbit, j json,
                      x xml, n name, o oid, ch "char", ms mood[], i interval(2), ts timestamp(1)""",
            [("glad", '(1,"a b")', "abc", "10.0.0.1", "[2024-02-01,2024-03-01)", "01:02+03", "(0.1,1e-300)", "101",
              '{"b": 1,  "a": 2}', "<a/>", "name", 4000000000, "x", "{sad,NULL}", "-1 day +0.25 s", "2024-02-01"),
             (None, "(,)", *[None] * 14), (None,) * 16],
        )
        local_db.same("SELECT * FROM odd")
        local_db.same("SELECT c FROM odd WHERE p IS NULL", whole=False)
    finally:
        local.execute("ALTER ROLE postgres IN DATABASE english RESET datestyle")


@pytest.mark.parametrize("stored, value, declared, expected", [
    ("int2", "-7", "bigint", "-7"), ("bigint", "7", "smallint", "7"), ("int", "7", "numeric(5,2)", "7.00"),
    ("int", "1078530011", "real", "1.07853e+09"), ("real", "0.1", "float8", "0.1"), ("bool", "true", "text", "t"),
    ("numeric", "1.005", "numeric(5,2)", "1.01"), ("numeric(5,2)", "1.5", "numeric", "1.50"),
    ("text", "12", "int", "12"), ("char(4)", "a", "text", "a   "), ("text", "a", "char(3)", "a  "),
    ("text", "ab   ", "varchar(3)", "ab "), ("json", '{"b":1,"a":2}', "jsonb", '{"a": 2, "b": 1}'),
    ("date", "2024-01-02", "timestamp", "2024-01-02 00:00:00"), ("int[]", "{1,NULL}", "bigint[]", "{1,NULL}"),
    ("int[]", "{{1},{2}}", "text", "{{1},{2}}"),
    ("bigint", "40000", "smallint", "22003"), ("float8", "1.5", "int", "22P02"), ("text", "abcd", "char(3)", "22001"),
    ("int", "5", "date", "22007"), ("int[]", "{{1},{2}}", "int[]", "0A000"), ("int[]", "[0:0]={1}", "int[]", "0A000"),
])
def test_a_type_that_differs_is_converted_or_refused(local_db, local, stored, value, declared, expected):
    local.execute(f"DROP TABLE IF EXISTS one; CREATE TABLE one AS SELECT %s::{stored} AS v", [value])
    local.foreign_table("one", f"v {declared}")
    if expected.startswith(("22", "0A")):
        error = local_db.error("SELECT v FROM one")
        assert error.pgcode == expected and 'column "v" of table "one"' in error.diag.context
    else:
        assert local_db.value(f"SELECT format('%%s', v) FROM one WHERE v = %s::{declared}", [expected]) == expected


def test_ranges_and_joins_with_files(db, source, items):
    db.table("kinds", "kind int, label text", [(kind, f"kind {kind}") for kind in range(8)])
    db.same("SELECT * FROM items")
    db.same("SELECT count(*) FROM items")
    db.same("SELECT label, sum(price), max(name) FROM items LEFT JOIN kinds USING (kind) GROUP BY 1")
    db.same("SELECT count(*) FROM items a JOIN items b ON a.id = b.kind")
    db.same("SELECT id FROM items ORDER BY price DESC LIMIT 3", ordered=True)
    figures = scan_metrics(db, "SELECT sum(id) FROM items")
    assert figures["Remote Queries"] > 10 and figures["Rows Received"] == 5000


@pytest.mark.parametrize("condition, rows", [
    ("kind = 3", 500), ("kind IN (1, 2) AND id <> 1", 999), ("kind = 1 OR name IS NULL", 600),
    ("NOT (kind > 0 OR id > 100)", 10), ("name LIKE '%77_'", 50), ("name < 'item 11'", 109), ("kind = id", 9),
    ("price > 714.2", 1), ("id < 2.5", 2), ("id = 5000000000", 0), ("kind NOT IN (1, NULL)", 0),
    ("sold < timestamp '2024-01-01 12:00'", 16), ("sold > current_date + 100000", 0),
    ("kind = 3 AND id % 7 = 0", 500), ("kind = 3 OR id % 7 = 0", 5000), ("(kind = 3 AND id % 7 = 0) OR id = 1", 501),
    ("NOT (kind = 3 AND id % 7 = 0)", 5000), ("""name COLLATE "en_US" < 'ITEM 2'""", 5000),
])
def test_safe_filters_run_on_the_source(db, source, items, condition, rows):
    sql = f"SELECT id FROM items WHERE {condition}"
    db.same(sql)
    assert received(db, sql) == rows


def test_a_lookup_and_join_keys_use_the_index(db, source, items):
    db.table("wanted", "id int", [(7,), (4000,)], files=1)
    db.table("span", "id int", "SELECT generate_series(100, 199)", files=1)
    most = 1 if db.mode == "local" else 3
    assert scan_metrics(db, "SELECT name FROM items WHERE id = 7")["Remote Queries"] <= most
    for table, rows in ("wanted", 2), ("span", 100):
        sql = f"SELECT name FROM items JOIN {table} USING (id) WHERE {table}.id > 0"
        db.same(sql)
        assert db.mode == "hash" or received(db, sql) == rows


def test_explain_shows_the_query_for_needed_columns(local_db, local):
    local.table("events", "id int, body jsonb, note text", [(1, '{"a": {"b": [5, "x"]}}', ""), (2, "7", "")])
    sql = "SELECT body #>> '{a,b,1}', body -> 'a' FROM events WHERE id > 0"
    local_db.same(sql)
    shown = remote_sql(local_db, sql)
    assert "#>> ARRAY['a', 'b', '1']" in shown and """WHERE "id" > '0'::int4""" in shown and "note" not in shown


@needs_icu
def test_the_sources_collations_and_settings_change_nothing(local_db):
    hostile = "-c standard_conforming_strings=off -c timezone=Asia/Tokyo -c datestyle=German -c search_path=trap"
    with closing(Source(local_db, options=hostile + ",pg_catalog")) as source:
        source.execute("""
            CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
            CREATE SCHEMA IF NOT EXISTS trap; DROP OPERATOR IF EXISTS trap.= (text, text);
            CREATE OPERATOR trap.= (function = textne, leftarg = text, rightarg = text)""")
        source.table(
            "words", "a text, b text, c text, at timestamptz",
            [(word, word, word, "2024-01-02 03:00Z") for word in ("a", "A", "B", "b", "\\' OR true --", "é")],
            stored_as='a text, b text COLLATE loose, c text COLLATE "C", at timestamptz',
        )
        local_db.execute("SET timezone = 'America/New_York'")
        for condition in ("a < 'a'", "a = 'a'", "b <> 'a'", "b LIKE 'a%'", "a = c", "a = '\\'' OR true --'",
                          "at::date = '2024-01-01'", "at > timestamp '2024-01-01 21:00'"):
            assert local_db.same(f"SELECT a FROM words WHERE {condition}")


def test_a_source_in_another_encoding(local_db):
    with closing(Source(local_db, database="latin1")) as source:
        source.table("accents", "w text", [("é",), ("ÿ",), ("e",)])
        for condition in "w = 'é'", "w <> '日本'", "w LIKE '_'", "w > 'e'", "w IN ('e', '€')":
            assert local_db.same(f"SELECT w FROM accents WHERE {condition}")


def test_paths_that_the_sources_encoding_may_lack(local_db):
    bodies = ['{"é": "x", "a": {"é": [1, {"ÿ": null}]}}', '{"é": {"é": 2}}', '{"é": null}', '["é"]', '"é"', None]
    with closing(Source(local_db, database="latin1")) as source:
        source.table("bodies", "id int, value jsonb", list(enumerate(bodies)))
        for path in "->> '名'", "-> 'a' -> '名'", "->> 'é'", "-> 'é'", "#> '{a,é,1,ÿ}'", "#>> '{é,é}'", "#>> '{a,é,0}'":
            local_db.same(f"SELECT id, value {path} FROM bodies")
            local_db.same(f"SELECT id FROM bodies WHERE value {path} IS NULL")
        assert local_db.same("SELECT id FROM bodies WHERE value ->> 'é' = 'x'")


@pytest.mark.parametrize("name, definition, has_ranges", [
    ("a_view", "CREATE VIEW a_view AS TABLE items", False),
    ("stored", "CREATE MATERIALIZED VIEW stored AS TABLE items", True),
    ("parted", """CREATE TABLE parted (LIKE items) PARTITION BY RANGE (id);
                  CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (900);
                  CREATE TABLE high PARTITION OF parted DEFAULT PARTITION BY HASH (id);
                  CREATE TABLE high_all PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0);
                  INSERT INTO parted TABLE items""", True),
    ("parent", """CREATE TABLE parent AS SELECT * FROM items WHERE id < 100;
                  CREATE TABLE child (more int) INHERITS (parent);
                  INSERT INTO child SELECT * FROM items WHERE id >= 100""", True),
    ("chained", """CREATE EXTENSION IF NOT EXISTS file_fdw SCHEMA public;
                   CREATE SERVER IF NOT EXISTS files FOREIGN DATA WRAPPER file_fdw; COPY items TO '{file}';
                   CREATE FOREIGN TABLE chained ({columns}) SERVER files OPTIONS (filename '{file}')""", False),
    ("mixed", """CREATE EXTENSION IF NOT EXISTS file_fdw SCHEMA public;
                 CREATE SERVER IF NOT EXISTS files FOREIGN DATA WRAPPER file_fdw;
                 CREATE TABLE mixed AS SELECT * FROM items WHERE id > 9;
                 COPY (SELECT * FROM items WHERE id <= 9) TO '{file}';
                 CREATE FOREIGN TABLE rest () INHERITS (mixed) SERVER files OPTIONS (filename '{file}')""", False),
])
def test_kinds_of_relation(db, source, items, folder, name, definition, has_ranges):
    source.execute(definition.format(file=folder / "rows", columns=ITEMS))
    db.heap_table(name, ITEMS, "TABLE items")
    source.foreign_table(name, ITEMS)
    db.same(f"SELECT * FROM {name}")
    db.same(f"SELECT name FROM {name} WHERE id > 4000")
    assert (scan_metrics(db, f"SELECT count(*) FROM {name}")["Remote Queries"] > 1) == has_ranges


def test_empty_tables(db, source):
    source.execute("CREATE TABLE empty (a int); CREATE TABLE unparted (a int) PARTITION BY LIST (a)")
    for name in "empty", "unparted":
        source.foreign_table(name, "a int")
        assert db.execute(f"SELECT count(*), max(a) FROM {name}") == [(0, None)]


def test_long_values(local_db, local):
    local.table("long", "n int, t text", "SELECT n, repeat('é', n * 100000) FROM generate_series(1, 12) n")
    local_db.same("SELECT n, md5(t) FROM long")


def test_nothing_is_cached(local_db, local):
    local.table("live", "a int", [(1,)])
    local_db.execute("PREPARE total AS SELECT sum(a) FROM live")
    for expected in range(1, 8):
        assert local_db.value("EXECUTE total") == expected
        local.execute("UPDATE live SET a = a + 1")


def test_estimates_and_analyze(local_db, local):
    local.table("counted", ITEMS, ITEM_ROWS)
    for condition, rows in ("true", 5000), ("kind = 3", 500), ("id <= 1000", 1000), ("name IS NULL", 100):
        assert local_db.plan(f"SELECT * FROM counted WHERE {condition}")["Plan Rows"] == pytest.approx(rows, rel=0.1)
    local_db.execute("ANALYZE counted")
    assert local_db.value("SELECT n_distinct FROM pg_stats WHERE (schemaname, tablename, attname) = %s",
                          [(local_db.files_schema, "counted", "kind")]) == 10


def test_partitions_in_files_and_in_another_database(local_db, local):
    local_db.table("part_0", "a int", [(0,)], files=1)
    local_db.execute("CREATE TABLE all_parts (a int) PARTITION BY LIST (a)")
    for number in range(3):
        if number > 0:
            local.table(f"part_{number}", "a int", [(number,)] * 10)
        local_db.execute(f"ALTER TABLE all_parts ATTACH PARTITION part_{number} FOR VALUES IN ({number})")
    local_db.execute("ANALYZE all_parts")
    assert local_db.value("SELECT reltuples FROM pg_class WHERE oid = 'all_parts'::regclass") == 21
    assert local_db.value("SELECT sum(a) FROM all_parts") == 30


def test_explain_hides_what_a_subquery_gives(local_db, local):
    local.table("tokens", "token text", [("hidden",)])
    local_db.heap_table("private", "token text", [("hidden",)])
    sql = "SELECT token FROM tokens WHERE token = (SELECT token FROM private WHERE random() < 2)"
    local_db.same(sql, whole=False)
    assert "hidden" not in local_db.explain(sql, "ANALYZE, VERBOSE")


@pytest.mark.parametrize("guard", [
    "CREATE VIEW shown WITH (security_barrier) AS SELECT token FROM secrets JOIN friends USING (owner)",
    """CREATE TABLE shown (token int, owner int) PARTITION BY LIST (owner);
       ALTER TABLE shown ATTACH PARTITION secrets DEFAULT; ALTER TABLE shown ENABLE ROW LEVEL SECURITY;
       CREATE POLICY friendly ON shown USING (owner IN (SELECT owner FROM friends))""",
], ids=["barrier", "policy"])
def test_keys_of_hidden_rows_do_not_reach_the_source(new_db, guard):
    db = new_db("bytewise", "local")
    db.table("secrets", "token int, owner int", [(7, 1), (613, -1)], files=1)
    db.table("friends", "owner int", "SELECT generate_series(1, 5000)", files=1)
    with closing(Source(db, options="-c log_statement=all")) as source:
        role = f"reader_of_{source.name}"
        source.table("guesses", "token int", "SELECT generate_series(1, 1000)")
        db.execute(f"""
            {guard}; CREATE ROLE {role}; GRANT USAGE ON SCHEMA {db.files_schema} TO {role};
            GRANT SELECT ON shown, friends, guesses TO {role};
            CREATE USER MAPPING FOR {role} SERVER {source.name} OPTIONS (user 'postgres', password_required 'false');
            SET ROLE {role}""")
        logged = source.postgres.log_file.stat().st_size
        assert db.execute("SELECT token FROM shown WHERE token IN (TABLE guesses)") == [(7,)]
        sent = source.postgres.log_since(logged)
        assert "COPY (" in sent and "'613'" not in sent and '"token" IN' not in sent


def test_import_renames_columns_that_a_table_cannot_have(local_db, local):
    local.execute("CREATE VIEW versions AS SELECT 1 AS xmin, 2 AS ctid, 3 AS xmin_2, 4 AS tableoid")
    local_db.execute(f"IMPORT FOREIGN SCHEMA {local.name} LIMIT TO (versions) FROM SERVER {local.name}"
                     f" INTO {local_db.files_schema}")
    assert local_db.value("SELECT to_jsonb(v) FROM versions v") == {
        "xmin_3": 1, "ctid_2": 2, "xmin_2": 3, "tableoid_2": 4}


def test_import(local_db):
    with closing(Source(local_db)) as source:
        source.execute('''
            CREATE TYPE colour AS ENUM ('red'); CREATE DOMAIN amount AS numeric(7,2);
            CREATE TABLE "it's ""odd""" ("a "" b" int NOT NULL, gone int, t varchar(5) COLLATE "C", c colour,
                                         m amount, ts timestamp(3)[]);
            ALTER TABLE "it's ""odd""" DROP gone; INSERT INTO "it's ""odd""" VALUES (1, 'x', 'red', 2, NULL);
            CREATE TABLE whole (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF whole DEFAULT;
            CREATE VIEW seen AS SELECT 1 AS one; CREATE TABLE bare (); CREATE SEQUENCE counter''')

        def imported(choice, options=""):
            local_db.execute("DROP SCHEMA IF EXISTS imported CASCADE; CREATE SCHEMA imported")
            local_db.execute(f"IMPORT FOREIGN SCHEMA {source.name} {choice} FROM SERVER {source.name} INTO imported"
                             f" {options}")
            return sorted(name for name, in local_db.execute(
                "SELECT relname FROM pg_class WHERE relnamespace = 'imported'::regnamespace"))

        def columns():
            return local_db.execute('''
                SELECT attname, format_type(atttypid, atttypmod), attnotnull, attcollation = 950 FROM pg_attribute
                WHERE attrelid = 'imported."it''s ""odd"""'::regclass AND attnum > 0 ORDER BY attnum''')

        assert imported("LIMIT TO (part, seen)") == ["part", "seen"]
        assert imported("EXCEPT (seen, bare)", "OPTIONS (import_not_null 'false', import_collate 'false')") == [
            'it\'s "odd"', "whole"]
        assert not any(column[2] or column[3] for column in columns())
        assert imported("") == ["bare", 'it\'s "odd"', "seen", "whole"]
        assert columns() == [
            ('a " b', "integer", True, False), ("t", "character varying(5)", False, True), ("c", "text", False, False),
            ("m", "numeric(7,2)", False, False), ("ts", "timestamp(3) without time zone[]", False, False)]
        assert 'has no type "colour"' in local_db.connection.notices[-1]
        local_db.execute('ALTER TABLE imported."it\'s ""odd""" RENAME TO odd; ALTER TABLE imported.odd RENAME t TO u')
        assert local_db.execute("SELECT * FROM imported.odd") == [(1, "x", "red", 2, None)]
        assert local_db.value("SELECT count(*) FROM imported.bare") == 0
        assert local_db.error(f"IMPORT FOREIGN SCHEMA absent FROM SERVER {source.name} INTO imported").pgcode == "HV00Q"


def test_spellings_of_counts(local_db, local):
    local.table("spelled", "a int", [(1,)])
    local_db.execute("BEGIN")
    for count in "+8", "0x10", "007", "1e3":
        local_db.execute(f"ALTER SERVER {local.name} OPTIONS (SET range_blocks '{count}')")
        assert local_db.value("TABLE spelled") == 1
    local_db.execute("ROLLBACK")
    for count in "0", "-1", "many", "3000000000":
        assert local_db.error(f"ALTER SERVER {local.name} OPTIONS (SET range_blocks '{count}')").pgcode == "HV024"


def test_default_names_and_missing_things(local_db, local):
    local.execute("CREATE TABLE plain AS SELECT 1 AS a")
    local_db.execute(f"""CREATE SCHEMA {local.name};
                         CREATE FOREIGN TABLE {local.name}.plain (a int, b int) SERVER {local.name};
                         CREATE FOREIGN TABLE {local.name}.absent (a int) SERVER {local.name}""")
    assert local_db.value(f"SELECT a FROM {local.name}.plain") == 1
    assert 'has no column "b"' in str(local_db.error(f"SELECT b FROM {local.name}.plain"))
    assert local_db.error(f"SELECT a FROM {local.name}.absent").pgcode == "42P01"
    assert "cannot have both" in str(local_db.error(
        f"CREATE FOREIGN TABLE confused (a int) SERVER {local.name} OPTIONS (table_name 'a', format 'csv')"))


@pytest.mark.parametrize("options", ["", "OPTIONS (table_name 'a')"])
def test_a_table_that_leads_nowhere(local_db, options):
    local_db.execute(f"BEGIN; CREATE FOREIGN TABLE nowhere (a int) SERVER {local_db.server} {options}")
    message = local_db.error("TABLE nowhere").diag.message_primary
    assert message == f'foreign table "nowhere" has no path, and server "{local_db.server}" names no database'
