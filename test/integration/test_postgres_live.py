"""Another database that is being written, is slow, or goes away."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg2
import pytest

from support.metrics import scan_metrics
from support.sandbox import wait_until
from support.server import Server
from support.source import Source, open_source
from support.transfers import transferring

ACCOUNTS = 3000
TOTAL = "SELECT count(*), count(DISTINCT id), sum(balance) FROM accounts"
EXPECTED = [(ACCOUNTS, ACCOUNTS, 100 * ACCOUNTS)]
GATE = 4711


def create_accounts(source):
    source.table("accounts", "id int, balance bigint", f"SELECT n, 100 FROM generate_series(1, {ACCOUNTS}) n")
    source.execute(f"""
        CREATE INDEX ON accounts (id);
        CREATE FUNCTION passes() RETURNS bool SET lock_timeout = 0
            RETURN pg_advisory_xact_lock_shared({GATE}) IS NOT NULL;
        CREATE VIEW gated AS SELECT * FROM accounts WHERE id < {ACCOUNTS} OR passes()""")
    source.foreign_table("gated", "id int, balance bigint")
    return source


@pytest.fixture
def source(db):
    yield from map(create_accounts, open_source(db))


@pytest.fixture
def local(local_db):
    yield from map(create_accounts, open_source(local_db))


@contextmanager
def held_up(source, sql):
    """Runs a query on `gated`, whose last row does not come before the block ends. Gives its future."""
    with ThreadPoolExecutor(1) as pool, closing(source.connect()) as gate:
        gate.cursor().execute(f"SELECT pg_advisory_lock({GATE})")
        answer = pool.submit(source.lake.execute, sql)
        wait_until(lambda: answer.done() or source.backends("wait_event = 'advisory'"), "the scan to reach the gate")
        assert not answer.done(), answer.result()
        yield answer


def test_one_answer_while_the_table_is_written(db, source):
    differing = "SELECT count(*) FROM accounts a FULL JOIN accounts b USING (id, balance) WHERE a IS NULL OR b IS NULL"
    with transferring(source.connect(), ACCOUNTS):
        for _ in range(4):
            assert db.execute(TOTAL) == EXPECTED
            assert db.value("SELECT count(*) FROM accounts a JOIN accounts b USING (id, balance)") == ACCOUNTS
        db.execute("SET drill.pushdown = off")
        assert db.value(differing) == 0
    source.wait_until_left()


@pytest.mark.parametrize("pushdown", ["on", "off"])
def test_later_scans_and_rescans_see_the_first_snapshot(db, source, pushdown):
    db.execute(f"SET drill.pushdown = {pushdown}")
    with held_up(source, """
        SELECT sum(balance) FROM gated UNION ALL
        SELECT (SELECT balance FROM accounts WHERE id >= n + 0 * random() LIMIT 1) FROM generate_series(1, 3) n
    """) as answer:
        source.execute("UPDATE accounts SET balance = 0")
    assert sorted(answer.result()) == [(100,)] * 3 + [(100 * ACCOUNTS,)]
    assert db.value("SELECT sum(balance) FROM accounts") == 0


def create_their_view(source, table):
    """`theirs`, which is read through another user mapping, and only when the plan comes to it."""
    owner = f"owner_of_{source.name}"
    source.lake.execute(f"""
        CREATE ROLE {owner} SUPERUSER; CREATE USER MAPPING FOR {owner} SERVER {source.name} OPTIONS (user 'postgres');
        CREATE VIEW theirs AS TABLE {table}; ALTER VIEW theirs OWNER TO {owner}; SET drill.pushdown = off""")


def test_views_of_other_owners_share_the_snapshot(local_db, local):
    create_their_view(local, "accounts")
    with held_up(local, "SELECT sum(balance) FROM gated UNION ALL SELECT sum(balance) FROM theirs") as answer:
        local.execute("UPDATE accounts SET balance = 0")
    assert answer.result() == [(100 * ACCOUNTS,)] * 2


@pytest.mark.parametrize("mode", ["local", "hash"])
def test_truncate_never_shortens_an_answer(new_db, mode):
    """One worker reads on with the connection that has the lock. Others could only wait for ever, so they fail."""
    with closing(create_accounts(Source(new_db("bytewise", mode)))) as source, closing(source.connect()) as other:
        source.table("later", "a int", "SELECT generate_series(1, 3000)")
        source.lake.execute("SET drill.pushdown = off")
        with ThreadPoolExecutor(1) as pool:
            with held_up(source, "SELECT count(*) FROM gated UNION ALL SELECT count(*) FROM later") as answer:
                truncation = pool.submit(other.cursor().execute, "TRUNCATE later")
                wait_until(lambda: source.execute(
                    "SELECT FROM pg_locks WHERE relation = 'later'::regclass AND NOT granted"), "TRUNCATE to wait")
            truncation.result()
        if mode == "local":
            assert answer.result() == [(ACCOUNTS,), (3000,)]
        else:
            assert isinstance(answer.exception(), psycopg2.errors.LockNotAvailable)


def test_a_statement_does_not_wait_for_its_own_sessions_cursor(new_db):
    """One waits in planning and one for its snapshot, at once, since each takes the whole time-out."""
    def second_statement(source, sql):
        with ThreadPoolExecutor(1) as pool, closing(source.connect()) as other:
            truncation = pool.submit(other.cursor().execute, "TRUNCATE accounts")
            try:
                wait_until(lambda: source.execute(
                    "SELECT FROM pg_locks WHERE relation = 'accounts'::regclass AND NOT granted"), "TRUNCATE to wait")
                return source.lake.error(sql)
            finally:
                source.lake.execute("ROLLBACK")
                truncation.result()

    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        errors = []
        for sql in "EXPLAIN TABLE alias", "FETCH second":
            source = stack.enter_context(closing(create_accounts(Source(new_db("bytewise", "local")))))
            source.create_server(f"{source.name}_alias", source.postgres)
            source.foreign_table("alias", "id int", "accounts", server=f"{source.name}_alias")
            source.lake.execute("""BEGIN; DECLARE first CURSOR FOR TABLE accounts;
                                   DECLARE second CURSOR FOR TABLE accounts; MOVE first""")
            errors.append(pool.submit(second_statement, source, sql))
        for error in errors:
            assert error.result().pgcode == "55P03" and "is waiting" in error.result().diag.message_hint


def test_only_a_session_with_a_cursor_limits_its_waits(local_db, local):
    local.execute("CREATE VIEW patience AS SELECT current_setting('lock_timeout') AS setting")
    local.foreign_table("patience", "setting text")
    local_db.execute("BEGIN; DECLARE c CURSOR FOR TABLE accounts; MOVE c")
    assert local_db.value("TABLE patience") == "5s"
    local_db.execute("CLOSE c")
    assert local_db.value("TABLE patience") == "0"


def read_during_load(local_db, local, query, load):
    """The load commits on the source once the query waits for its lock, or has ended."""
    local_db.execute(f"BEGIN; DECLARE c CURSOR FOR {query}")
    with ThreadPoolExecutor(1) as pool, closing(local.connect()) as loader:
        loader.cursor().execute(f"BEGIN; {load}")
        answer = pool.submit(local_db.execute, "FETCH ALL c")
        wait_until(lambda: answer.done() or local.backends("wait_event = 'relation'"), "the query to wait")
        loader.cursor().execute("COMMIT")
    return answer.result()


@pytest.mark.parametrize("name", ["stored", "seen"])
def test_a_refreshed_view_agrees_with_its_table(local_db, local, name):
    local.execute("""CREATE MATERIALIZED VIEW stored AS SELECT sum(balance)::bigint AS total FROM accounts;
                     CREATE VIEW seen AS TABLE stored""")
    local.foreign_table("totals", "total bigint", name)
    rows = read_during_load(local_db, local, "TABLE totals UNION ALL SELECT sum(balance) FROM accounts",
                            "UPDATE accounts SET balance = 1; REFRESH MATERIALIZED VIEW stored")
    assert rows == [(ACCOUNTS,)] * 2


def test_a_table_that_is_reloaded_before_its_lock_is_an_error(local_db, local):
    local.table("reloaded", "a int", [(1,)])
    create_their_view(local, "reloaded")
    with held_up(local, "SELECT count(*) FROM gated UNION ALL SELECT count(*) FROM theirs") as answer:
        local.execute("TRUNCATE reloaded; INSERT INTO reloaded VALUES (2)")
    assert isinstance(answer.exception(), psycopg2.errors.SerializationFailure)
    local_db.execute("DROP VIEW theirs")


@pytest.mark.parametrize("name", ["part", "whole", "seen"])
def test_a_reload_never_looks_empty_to_a_role_that_cannot_lock(local_db, local, name):
    reader = f"reader_of_{local.name}"
    local.execute(f"""
        CREATE TABLE whole (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF whole DEFAULT;
        CREATE VIEW seen AS TABLE whole; INSERT INTO whole VALUES (1); CREATE ROLE {reader} LOGIN;
        GRANT USAGE ON SCHEMA {local.name} TO {reader}; GRANT SELECT (a) ON {name} TO {reader}""")
    local_db.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {local.name} OPTIONS (SET user '{reader}')")
    local.foreign_table("reloaded", "a int", name)
    rows = read_during_load(local_db, local, "TABLE reloaded", "TRUNCATE part; INSERT INTO part VALUES (2)")
    assert rows == [(2,)]


@pytest.mark.parametrize("parent, attachment", [
    ("(a int) PARTITION BY LIST (a); CREATE TABLE first PARTITION OF parent FOR VALUES IN (1)",
     "parent ATTACH PARTITION second FOR VALUES IN (2)"),
    ("(a int)", "second INHERIT parent"),
], ids=["partition", "child"])
def test_a_member_that_is_attached_meanwhile_is_not_read(local_db, local, parent, attachment):
    local.execute(f"CREATE TABLE parent {parent}; INSERT INTO parent VALUES (1); CREATE TABLE second AS SELECT 2 a")
    local.foreign_table("parent", "a int")
    local_db.execute("SET drill.pushdown = off")
    with held_up(local, "SELECT count(*) FROM gated UNION ALL SELECT sum(a) FROM parent") as answer:
        local.execute(f"ALTER TABLE {attachment}")
    assert answer.result() == [(ACCOUNTS,), (1,)]
    assert local_db.value("SELECT sum(a) FROM parent") == 3


def test_a_cancel_reaches_the_source(db, source):
    with held_up(source, "SELECT count(*) FROM gated") as answer:
        db.connection.cancel()
        assert isinstance(answer.exception(), psycopg2.errors.QueryCanceled)
        source.wait_until_left()
    assert db.execute(TOTAL) == EXPECTED


def test_a_limit_does_not_wait_for_the_rest(local_db, local):
    local.execute("CREATE VIEW endless AS SELECT generate_series(1, 1e18::bigint) AS n")
    local.foreign_table("endless", "n bigint")
    assert len(local_db.execute("SELECT n FROM endless LIMIT 5")) == 5
    local.wait_until_left()


def test_waiting_takes_no_thread_from_other_queries(new_db, new_cluster):
    db = new_db("bytewise", "hash", new_cluster(1, threads=1))
    db.table("file", "a int", [(1,), (2,)])
    with closing(create_accounts(Source(db))) as source, closing(db.connect()) as other:
        with held_up(source, "SELECT count(*) FROM gated") as answer, other.cursor() as cursor:
            cursor.execute("SELECT sum(a) FROM file")
            assert cursor.fetchall() == [(3,)]
        assert answer.result() == [(ACCOUNTS,)]


def test_a_lost_connection_is_an_error(db, source):
    with held_up(source, "SELECT count(*) FROM gated") as answer:
        source.execute("SELECT pg_terminate_backend(%s)", source.backends("wait_event = 'advisory'"))
        assert source.name in str(answer.exception())
    source.wait_until_left()


def test_a_lost_snapshot_is_an_error(local_db, local):
    local_db.execute("SET drill.pushdown = off")
    local_db.execute("BEGIN; DECLARE c CURSOR FOR SELECT count(*) FROM gated UNION ALL SELECT count(*) FROM accounts")
    assert local_db.value("FETCH c") == ACCOUNTS
    local.execute("SELECT pg_terminate_backend(pid) FROM unnest(%s) pid", [local.backends()])
    local.wait_until_left()
    assert local.name in str(local_db.error("FETCH c"))


def test_a_lost_worker_means_a_rerun(new_db, new_cluster):
    cluster = new_cluster(2)
    with closing(create_accounts(Source(new_db("bytewise", "hash", cluster)))) as source:
        for daemon in cluster.daemons:
            source.lake.reset()
            with held_up(source, "SELECT count(*) FROM gated") as answer:
                daemon.kill()
                daemon.start()
            assert answer.result() == [(ACCOUNTS,)]


def test_connections_are_bounded(local_db, local):
    many = " UNION ALL ".join(f"SELECT sum(balance + {n}) FROM accounts" for n in range(3))
    local_db.execute(f"ALTER SERVER {local.name} OPTIONS (ADD max_connections '2')")
    assert scan_metrics(local_db, TOTAL)["Connections"] <= 2
    local_db.execute(f"SET drill.pushdown = off; BEGIN; DECLARE c CURSOR FOR {many}; MOVE ALL c")
    wait_until(lambda: 1 <= len(local.backends()) <= 2, "the connections to be within their limit")
    local_db.execute("CLOSE c")
    local.wait_until_left()


def test_a_source_that_allows_one_connection(local_db, local):
    reader = f"reader_of_{local.name}"
    local.execute(f"CREATE ROLE {reader} LOGIN CONNECTION LIMIT 1 IN ROLE pg_read_all_data")
    local_db.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {local.name} OPTIONS (SET user '{reader}')")

    def succeeds():
        """The source may still count the connection that fetched the estimates."""
        try:
            return local_db.execute(TOTAL) == EXPECTED
        except psycopg2.Error as error:
            assert "too many connections" in str(error)
            return False

    wait_until(succeeds, "a query on one connection")


def test_a_standby(cluster_db, sandbox):
    standby = Server(sandbox)
    primary = Server(sandbox)
    try:
        primary.start()
        with closing(create_accounts(Source(cluster_db, primary, "postgres"))) as source:
            shutil.rmtree(standby.data)
            sandbox.run("pg_basebackup", "-h", primary.folder, "-U", "postgres", "-D", standby.data, "-R", "-N",
                        "--checkpoint=fast")
            with (standby.data / "postgresql.conf").open("a") as settings:
                print(f"unix_socket_directories = '{standby.folder}'\nmax_standby_streaming_delay = -1", file=settings)
            standby.start()
            source.create_server(f"{source.name}_standby", standby, host=f"{primary.folder},{standby.folder}",
                                 target_session_attrs="standby")
            source.foreign_table("accounts", "id int, balance bigint", server=f"{source.name}_standby")
            with transferring(source.connect(), ACCOUNTS):
                for _ in range(3):
                    assert cluster_db.execute(TOTAL) == EXPECTED
            assert scan_metrics(cluster_db, TOTAL)["Remote Queries"] > 3
    finally:
        standby.stop()
        primary.stop()
