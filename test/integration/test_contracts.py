"""A foreign table behaves as any table does."""

from contextlib import closing
from itertools import count

import psycopg2
import psycopg2.extras
import pytest

from support import parquet
from support.answer import ask
from support.lake import Lake
from support.sandbox import postgres_version, wait_until
from support.server import Server

_roles = count(1)


@pytest.fixture(scope="module")
def db(local_db):
    local_db.table("t", "id int, k int, v numeric(6,2)", "SELECT n, n % 10, n / 4.0 FROM generate_series(1, 1000) n")
    local_db.table("six", "id int", [(n,) for n in range(1, 7)], files=1, row_group_rows=3)
    local_db.on_both("CREATE FUNCTION mine(x int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x; END'")
    return local_db


@pytest.fixture
def role(db):
    name = f"reader_{next(_roles)}"
    db.execute(f"CREATE ROLE {name}; GRANT USAGE ON SCHEMA {db.files_schema}, {db.heap_schema} TO {name}")
    return name


def test_the_first_query_of_a_connection_is_shipped(db):
    assert db.runs_whole("SELECT k, sum(v) FROM t GROUP BY k")


def test_other_queries_are_left_alone(db):
    with db.on_heap():
        before = db.explain("SELECT k, sum(v) FROM t GROUP BY k", "VERBOSE")
    db.execute("SELECT count(*) FROM t")
    with db.on_heap():
        assert db.explain("SELECT k, sum(v) FROM t GROUP BY k", "VERBOSE") == before


@pytest.mark.parametrize("mode", ["auto", "force_generic_plan"])
def test_prepared_statement(db, mode):
    db.execute(f"SET plan_cache_mode = {mode}")
    db.execute("PREPARE q (int, int[], int) AS SELECT id FROM t WHERE k = $1 AND id <> ALL ($2) ORDER BY id LIMIT $3")
    for k in range(1, 10):
        assert db.execute(f"EXECUTE q ({k}, '{{{k}}}', 2)") == [(k + 10,), (k + 20,)]
    assert db.execute("EXECUTE q (NULL, NULL, NULL)") == []
    assert db.error("EXECUTE q (1, '{}', -1)").pgcode == "2201W"
    assert db.runs_whole("EXECUTE q (1, '{}', 1)")


def test_a_generic_plan_reads_one_folder(db, folder):
    source = next(db.table("one", "n int", [(1,)], files=1).glob("*.parquet")).read_bytes()
    for key in range(100):
        (folder / f"key={key}").mkdir()
        (folder / f"key={key}/part.parquet").write_bytes(source)
    db.foreign_table("keyed", "n int, key int", folder)
    db.execute("SET plan_cache_mode = force_generic_plan; PREPARE q (int) AS SELECT n FROM keyed WHERE key = $1")
    assert db.plan("EXECUTE q (7)", analyze=True)["Fragments"][-1]["Operators"][-1]["Files"] == 1


@pytest.mark.parametrize("kind", ["", "SCROLL", "BINARY SCROLL"])
def test_a_cursor_over_a_sort_goes_back(db, kind):
    db.execute(f"BEGIN; DECLARE c {kind} CURSOR FOR SELECT id::text FROM t ORDER BY t.id; MOVE 5 IN c")
    assert db.execute("MOVE BACKWARD 2 IN c; FETCH 1 FROM c") == [("4",)]
    assert db.execute("FETCH LAST FROM c") == [("1000",)]
    assert db.execute("FETCH FIRST FROM c") == [("1",)]


@pytest.mark.parametrize("kind", ["SCROLL", "NO SCROLL"])
def test_a_held_cursor(db, kind):
    db.execute(f"BEGIN; DECLARE c {kind} CURSOR WITH HOLD FOR SELECT id FROM t ORDER BY id; MOVE 2 IN c; COMMIT")
    assert db.execute("FETCH 2 FROM c") == [(3,), (4,)]


def test_cursors_interleave_and_outlive_a_savepoint(db):
    db.execute("BEGIN; DECLARE up NO SCROLL CURSOR FOR SELECT id FROM t ORDER BY id; SAVEPOINT s")
    db.execute("DECLARE down NO SCROLL CURSOR FOR SELECT id FROM t ORDER BY id DESC")
    assert [db.value(f"FETCH {name}") for name in ("up", "down", "up")] == [1, 1000, 2]
    assert db.error("SELECT 1 / k FROM t").pgcode == "22012"
    db.execute("ROLLBACK TO s")
    assert len(db.execute("FETCH ALL FROM up")) == 998
    assert db.value("SELECT count(*) FROM t") == 1000


@pytest.mark.parametrize("pushdown", ["on", "off"])
def test_rescans(db, pushdown):
    db.execute(f"LOAD 'drill_fdw'; SET drill.pushdown = {pushdown}; SET enable_material = off")
    rows = db.same("SELECT * FROM generate_series(1, 3) n LEFT JOIN six ON mine(n + id) > 0", whole=False)
    assert len(rows) == 18
    db.same("SELECT mine(n + (SELECT max(id) FROM t WHERE k = mine(n))) FROM generate_series(1, 3) n", whole=False)
    db.same("SELECT ARRAY(SELECT id FROM six WHERE id > n ORDER BY 1) FROM generate_series(4, 6) n", whole=False)
    db.same("""SELECT ARRAY(SELECT id FROM six JOIN generate_series(1, n) m ON m = id ORDER BY 1)
               FROM generate_series(1, 3) n""", whole=False)
    db.same("""WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r JOIN six ON id = n)
               SELECT * FROM r""", whole=False)


def test_a_rescan_with_the_same_parameters_does_not_read_again(db):
    sql = "SELECT (SELECT count(*) FROM six WHERE mine(id + n) > 25) FROM generate_series(1, 30) n"
    db.same(sql, whole=False)
    scan = db.plan(sql, analyze=True)["Plans"][0]["Plans"][0]
    assert scan["Actual Loops"] == 30
    assert scan["Fragments"][0]["Operators"][0]["Actual Rows"] <= 12


def test_a_merge_join_in_postgresql_goes_back_in_shipped_rows(db):
    db.execute("SET enable_hashjoin = off; SET enable_nestloop = off")
    sql = "SELECT count(*) FROM t a LEFT JOIN t b ON a.k = b.k AND mine(a.id + b.id) < 500"
    db.same(sql, whole=False)
    assert "Merge" in db.plan(sql)["Plans"][0]["Node Type"]


def test_functions(db):
    db.on_both("CREATE FUNCTION mean(int) RETURNS numeric LANGUAGE sql AS 'SELECT avg(v) FROM t WHERE k = $1'")
    db.on_both("CREATE FUNCTION ids(int) RETURNS SETOF int LANGUAGE sql AS 'SELECT id FROM t WHERE k = $1 ORDER BY v'")
    db.on_both("""CREATE FUNCTION totals(least_id int) RETURNS text LANGUAGE plpgsql AS $$
        DECLARE item record; result text := '';
        BEGIN
            CREATE TEMP TABLE sums AS SELECT k, avg(v) AS mean FROM t WHERE id > least_id GROUP BY k;
            FOR item IN SELECT k, max(id) AS top FROM t GROUP BY k ORDER BY k LOOP
                result := result || (SELECT mean || pg_typeof(mean)::text FROM sums WHERE k = item.k)
                                 || (SELECT count(*) FROM t WHERE id < item.top);
            END LOOP;
            DROP TABLE sums;
            RETURN result;
        END $$""")
    db.same("SELECT mean(n) FROM generate_series(1, 8) n", whole=False)
    db.same("SELECT ids(3) LIMIT 4", whole=False, ordered=True)
    db.same("SELECT totals(500)", whole=False)


def test_views_and_materialized_views(db):
    db.on_both("CREATE VIEW sums AS SELECT k, sum(v) FROM t GROUP BY k")
    db.on_both("CREATE MATERIALIZED VIEW stored AS SELECT * FROM sums; CREATE UNIQUE INDEX ON stored (k)")
    db.on_both("REFRESH MATERIALIZED VIEW CONCURRENTLY stored")
    db.same("SELECT * FROM sums WHERE k > 3")
    db.same("SELECT * FROM stored", whole=False)


def test_subqueries_in_an_inner_and_a_left_join(db):
    db.same("""SELECT * FROM (SELECT id FROM six) a JOIN (SELECT id, v FROM t) b USING (id)
               LEFT JOIN (SELECT id * 2 AS id, k FROM t) c USING (id)""")


def test_writing_elsewhere(db):
    db.on_both("""CREATE TABLE copied AS SELECT k, 0 AS gone, sum(v) FROM t GROUP BY k;
                  ALTER TABLE copied DROP gone, ADD n serial, ADD PRIMARY KEY (k)""")
    db.on_both("INSERT INTO copied (k, sum) SELECT id, v FROM t WHERE id > 990 ORDER BY id")
    db.on_both("INSERT INTO copied SELECT id, 1 FROM six ON CONFLICT (k) DO UPDATE SET sum = (SELECT max(v) FROM t)")
    db.on_both("UPDATE copied SET sum = t.v FROM t WHERE t.id = copied.k AND t.k = 7")
    db.on_both("UPDATE copied SET (sum, n) = (SELECT max(v), max(id) FROM t WHERE t.k = copied.k) WHERE k = 8")
    db.on_both("DELETE FROM copied WHERE k IN (SELECT min(id) FROM t GROUP BY k % 2)")
    db.on_both("MERGE INTO copied USING six ON k = id WHEN NOT MATCHED THEN INSERT VALUES (id, 0, 0)")
    db.same("WITH gone AS (DELETE FROM copied WHERE k = 3 RETURNING k) SELECT count(*) FROM t JOIN gone USING (k)",
            whole=False)
    db.same("SELECT k, sum, n * (k > 900)::int FROM copied", whole=False)


def test_copy(db, tmp_path):
    with (tmp_path / "out").open("w") as out:
        db.connection.cursor().copy_expert("COPY (SELECT id, v FROM t ORDER BY id LIMIT 2) TO STDOUT", out)
    assert (tmp_path / "out").read_text() == "1\t0.25\n2\t0.50\n"


def test_an_update_that_waits_rechecks_the_same_file_row(db):
    db.heap_table("counters", "id int, n int", [(2, 0)])
    with closing(db.connect()) as other:
        other.cursor().execute("BEGIN; UPDATE counters SET n = 100")
        waiting = psycopg2.connect(db.connection.dsn, async_=True)
        psycopg2.extras.wait_select(waiting)
        cursor = waiting.cursor()
        cursor.execute(f"""SET search_path = {db.settings['search_path']};
            UPDATE counters SET n = n + six.id + (SELECT count(*) FROM t) FROM six WHERE six.id = counters.id""")
        wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "the update to wait")
        other.cursor().execute("COMMIT")
        psycopg2.extras.wait_select(waiting)
        waiting.close()
    assert db.value("SELECT n FROM counters") == 1102
    assert db.execute("SELECT n FROM counters JOIN six USING (id) FOR UPDATE OF counters") == [(1102,)]


def test_partitions_and_inheritance(db):
    low = db.table("low", "id int, s text", "SELECT n, 'low' FROM generate_series(1, 99) n")
    high = db.table("high", "id int, s text", "SELECT n, 'high' FROM generate_series(100, 199) n")
    db.execute(f"""
        CREATE TABLE parts (id int, s text) PARTITION BY RANGE (id);
        ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (100) TO (200);
        ALTER TABLE parts ATTACH PARTITION low FOR VALUES FROM (0) TO (100);
        CREATE TABLE parent (s text, id int);
        CREATE FOREIGN TABLE child () INHERITS (parent) SERVER {db.server} OPTIONS (path '{low}');
        CREATE FOREIGN TABLE other (extra int) INHERITS (parent) SERVER {db.server} OPTIONS (path '{high}');
        INSERT INTO parent VALUES ('heap', 0)""")
    assert db.runs_whole("SELECT s, count(*) FROM parts GROUP BY s")
    db.execute("""CREATE TABLE fresh PARTITION OF parts FOR VALUES FROM (200) TO (300); CREATE INDEX ON fresh (id);
                  INSERT INTO parts VALUES (201, 'new'), (200, 'new')""")
    assert db.execute("SELECT id FROM parts ORDER BY id DESC LIMIT 150") == [(n,) for n in range(201, 51, -1)]
    assert db.execute("SELECT s, count(*) FROM parent GROUP BY s ORDER BY s") == [
        ("heap", 1), ("high", 100), ("low", 99)]
    assert db.execute("SELECT DISTINCT tableoid::regclass::text FROM parts WHERE id < 200 ORDER BY 1") == [
        ("high",), ("low",)]

    db.execute("SET plan_cache_mode = force_generic_plan; PREPARE q (int) AS SELECT max(s) FROM parts WHERE id = $1")
    assert [db.value(f"EXECUTE q ({n})") for n in (5, 150, 200, 999)] == ["low", "high", "new", None]
    assert "high" not in db.explain("EXECUTE q (5)")
    db.execute("SET enable_partitionwise_aggregate = on")
    assert db.value("SELECT sum(id) FROM parts") == sum(range(202))


def test_parallel_plans(db):
    db.heap_table("wide", "id int", "SELECT generate_series(1, 20000)")
    forced = "debug_parallel_query" if postgres_version() >= 16 else "force_parallel_mode"
    db.execute(f"""SET {forced} = on; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                   SET min_parallel_table_scan_size = 0""")
    assert db.value("SELECT sum(id) FROM t") == 500500
    sql = "SELECT sum(id) FROM t JOIN wide USING (id) WHERE wide.id % 2 = 0 AND wide.id > (SELECT min(id) FROM six)"
    db.same(sql, whole=False)
    sql = "SELECT sum(id) FROM t JOIN wide USING (id) WHERE wide.id % 2 = 0"
    db.same(sql, whole=False)
    assert "Gather" in db.explain(sql)


def test_uncommitted_rows_join_in(db):
    db.heap_table("pending", "k int", [(1,)])
    sql = "SELECT count(*) FROM t JOIN pending USING (k)"
    db.execute("BEGIN; INSERT INTO pending VALUES (2)")
    assert db.value(sql) == 200
    with closing(db.connect()) as other, other.cursor() as cursor:
        cursor.execute(sql)
        assert cursor.fetchall() == [(100,)]


def test_privileges(db, role):
    db.execute(f"CREATE VIEW counted AS SELECT count(v) FROM t; GRANT SELECT ON counted TO {role}")
    db.execute(f"CREATE VIEW invoked WITH (security_invoker) AS SELECT v FROM t; GRANT SELECT ON invoked TO {role}")
    db.execute(f"GRANT SELECT (k) ON t TO {role}; BEGIN; REVOKE EXECUTE ON FUNCTION abs(int) FROM PUBLIC; COMMIT")
    db.execute(f"SET ROLE {role}")
    assert db.value("SELECT max(k) FROM t") == 9
    assert db.value("SELECT * FROM counted") == 1000
    refused = ["SELECT max(v) FROM t", "SELECT count(*) FROM six", "SELECT * FROM invoked", "SELECT abs(k) FROM t",
               "EXPLAIN SELECT k FROM t WHERE v > 1", "SELECT k FROM t WHERE k IN (SELECT id FROM six)"]
    codes = [db.error(sql).pgcode for sql in refused]
    db.execute("RESET ROLE; GRANT EXECUTE ON FUNCTION abs(int) TO PUBLIC")
    assert codes == ["42501"] * len(refused)


def test_row_security(db, role):
    db.heap_table("owned", "k int PRIMARY KEY, owner text", [(0, "other"), (1, role), (2, role), (7, role)])
    db.execute(f"""ALTER TABLE owned ENABLE ROW LEVEL SECURITY; GRANT SELECT ON owned, t, six TO {role};
                   CREATE POLICY own ON owned USING (owner = current_user AND k IN (SELECT id FROM six));
                   SET ROLE {role}""")
    for planner in ("", "SET enable_hashjoin = off; SET enable_mergejoin = off;"):
        assert db.value(f"{planner} SELECT count(*) FROM t JOIN owned USING (k) WHERE 10 / owned.k > 0") == 200


def test_rows_that_a_parents_policy_hides_are_not_uploaded(db, role):
    db.execute(f"""
        CREATE TABLE guarded (k int) PARTITION BY RANGE (k); CREATE TABLE guarded_rows PARTITION OF guarded DEFAULT;
        INSERT INTO guarded SELECT generate_series(1, 50); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY few ON guarded USING (k IN (SELECT id FROM six)); GRANT SELECT ON guarded, t, six TO {role};
        SET ROLE {role}""")
    plan = db.plan("SELECT count(*) FROM t JOIN guarded USING (k)", analyze=True)
    assert [upload["Actual Rows"] for upload in plan["Plans"]] == [6]


def test_a_security_barrier_hides_rows_from_errors_and_functions(db, role):
    db.execute(f"""
        CREATE VIEW public_rows WITH (security_barrier) AS SELECT * FROM t WHERE k IN (SELECT id FROM six);
        CREATE VIEW own_rows WITH (security_barrier) AS SELECT * FROM t WHERE mine(k) > 0;
        CREATE FUNCTION peek(k int) RETURNS bool LANGUAGE plpgsql COST 0.001 AS 'BEGIN ASSERT k > 0; RETURN true; END';
        GRANT SELECT ON public_rows, own_rows TO {role}; SET ROLE {role}""")
    for view, rows in (("public_rows", 600), ("own_rows", 900)):
        assert db.value(f"SELECT count(*) FROM {view} WHERE 10 / k > 0") == rows
        assert db.value(f"SELECT count(*) FROM {view} WHERE peek(k)") == rows


def test_analyze(db):
    db.execute("ANALYZE t")
    assert db.value("SELECT n_distinct FROM pg_stats WHERE schemaname = %s AND tablename = 't' AND attname = 'k'",
                    [db.files_schema]) == 10


def test_a_reload_between_queries(db):
    assert db.value("SELECT sum(id) FROM t") == 500500
    db.execute("SELECT pg_reload_conf()")
    assert db.value("SELECT sum(id) FROM t") == 500500


def test_insert_select_keeps_the_backend_small(db):
    db.execute("""CREATE TABLE sink (s text, v numeric);
        CREATE FUNCTION note_memory() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM set_config('test.bytes', sum(total_bytes)::text, false) FROM pg_backend_memory_contexts;
            RETURN NULL; END $$;
        CREATE TRIGGER note BEFORE INSERT ON sink FOR EACH ROW WHEN (NEW.v = 500) EXECUTE FUNCTION note_memory();
        INSERT INTO sink SELECT repeat('x', 90) || a.id, a.v + b.v FROM t a, t b WHERE a.k < 4 ORDER BY 2""")
    assert int(db.value("SHOW test.bytes")) < 20_000_000


@pytest.fixture
def own_server(sandbox):
    server = Server(sandbox)
    server.start()
    yield server
    server.stop()


def test_dump_and_restore_need_no_worker(own_server, new_cluster, sandbox):
    cluster = new_cluster(1)
    with closing(Lake(own_server, "bytewise", "hash", cluster)) as lake:
        lake.table("kept", "id int", [(1,), (2,)])
        lake.execute("CREATE VIEW total AS SELECT sum(id) FROM kept")
    cluster.daemons[0].stop()

    dump = sandbox.new_folder("dump") / "dump"
    login = ["-h", own_server.folder, "-U", "postgres"]
    sandbox.run("pg_dump", *login, "-Fc", "-f", dump, lake.database)
    sandbox.run("pg_restore", *login, "--exit-on-error", "-d", "postgres", dump)
    cluster.daemons[0].start()
    with closing(own_server.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {lake.files_schema}.total")
        assert cursor.fetchall() == [(3,)]


def test_pg_upgrade_needs_no_worker(own_server, new_cluster, sandbox):
    cluster = new_cluster(1)
    with closing(Lake(own_server, "bytewise", "hash", cluster)) as lake:
        lake.table("kept", "id int", [(1,), (2,)])
    cluster.daemons[0].stop()
    own_server.stop()

    upgraded = Server(sandbox)
    sandbox.run("pg_upgrade", "-b", sandbox.bindir, "-B", sandbox.bindir, "-d", own_server.data, "-D", upgraded.data,
                "-U", "postgres", "--no-sync", "--socketdir", upgraded.folder)
    cluster.daemons[0].start()
    upgraded.start()
    try:
        with closing(psycopg2.connect(host=str(upgraded.folder), dbname=lake.database, user="postgres")) as connection:
            assert ask(connection, f"SELECT sum(id) FROM {lake.files_schema}.kept").rows == [("3",)]
    finally:
        upgraded.stop()


def test_text_is_converted_or_refused_in_another_encoding(new_db, folder):
    db = new_db("latin1")
    db.table("words", "s text, c char(3)", [("é", "ü"), ("e", None)])
    db.heap_table("names", "s text, name text", [("é", "à" * 20)])
    db.same("SELECT s, c, s || 'ß' FROM words WHERE s = 'é'")
    db.same("SELECT name, c FROM words JOIN names USING (s)", whole=False)
    parquet.write(folder / "a.parquet", [parquet.Column("s", parquet.types.STRING)], [("é",), ("中",)])
    db.foreign_table("wider", "s text", folder)
    assert db.error("SELECT s FROM wider").pgcode == "22P05"


def test_a_standby(own_server):
    with closing(Lake(own_server, "bytewise")) as lake:
        lake.table("kept", "id int", [(1,), (2,)])
        own_server.stop()
        (own_server.data / "standby.signal").touch()
        own_server.start()
        lake.reset()
        assert lake.execute("SELECT pg_is_in_recovery(), sum(id) FROM kept") == [(True, 3)]
