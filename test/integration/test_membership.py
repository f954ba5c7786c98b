"""Names in the `workers` option, the view drill.workers, and workers that do not belong."""

import secrets
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

from support.daemon import Daemon
from support.hosts import ServerWithHosts
from support.impostor import Impostor
from support.lake import Lake
from support.members import count_workers, states, wait_for_missing, wait_for_states
from support.tcp_relay import TcpRelay
from support.sandbox import wait_until

GROUPS = "SELECT n % 4, sum(n) FROM t GROUP BY 1"
ENDLESS_SORT = "SELECT a.n FROM t a, t b, t c ORDER BY a.n + b.n + c.n"


def fill(lake):
    lake.table("t", "n int", "SELECT generate_series(1, 4000)", row_group_rows=200)
    return lake


def set_workers(lake, *workers):
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers %s)", [",".join(workers)])


def remove(lake, address):
    lake.execute("SELECT drill.remove_worker(%s, %s)", [lake.server, address])


@pytest.fixture(scope="module")
def named_server(sandbox):
    server = ServerWithHosts(sandbox)
    server.set_hosts()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def pool(new_cluster, sandbox):
    """Three daemons with one port, on 127.0.0.1 to 127.0.0.3."""
    cluster = new_cluster(1)
    for host in ("127.0.0.2", "127.0.0.3"):
        cluster.daemons.append(Daemon(sandbox, cluster.secret))
        cluster.daemons[-1].listen_on(host, cluster.daemons[0].port)
    cluster.start()
    return cluster


@pytest.fixture
def named_lake(named_server, pool):
    with closing(Lake(named_server, "postgres", "hash", pool)) as lake:
        yield fill(lake)


def set_pool(lake, daemons):
    lake.postgres.set_hosts(*(f"{daemon.host} pool.test" for daemon in daemons))


def test_a_name_stands_for_all_its_addresses(named_lake, pool):
    """One backend sees each change. With shared tables alone, nothing is kept of an address that has left."""
    lake = named_lake
    set_workers(lake, f"pool.test:{pool.daemons[0].port}")
    for daemons in (pool.daemons[:2], pool.daemons[::-1], pool.daemons[1:]):
        set_pool(lake, daemons)
        wait_for_states(lake, {daemon.address: "up" for daemon in daemons})
        lake.same(GROUPS)
        plan = lake.explain(GROUPS, "ANALYZE, VERBOSE")
        assert all(daemon.address in plan for daemon in daemons)


def test_a_data_node_that_leaves_a_name_is_missing_until_it_is_removed(named_lake, pool):
    lake, (*stay, gone) = named_lake, pool.daemons
    set_pool(lake, pool.daemons)
    set_workers(lake, f"pool.test:{gone.port}")
    count = count_workers(lake)
    assert lake.value(count) == 3

    set_pool(lake, stay)
    gone.stop()
    lake.postgres.stop()
    lake.postgres.start()
    lake.reset()
    error = lake.error(count)
    assert error.pgcode == "08006" and gone.address in error.diag.message_primary
    assert "drill.remove_worker" in error.diag.message_hint
    assert states(lake) == {stay[0].address: "up", stay[1].address: "up", gone.address: "down"}
    lake.same(GROUPS)

    for address, code in (stay[0].address, "55006"), (gone.address[:-1], "42704"), ("../PG_VERSION", "42704"):
        assert lake.error("SELECT drill.remove_worker(%s, %s)", [lake.server, address]).pgcode == code
    remove(lake, gone.address)
    assert lake.value(count) == 2


def test_a_standby_has_the_records_of_its_backup_and_removes_its_own(named_lake, pool, sandbox):
    lake, gone = named_lake, pool.daemons[2]
    set_pool(lake, pool.daemons)
    set_workers(lake, f"pool.test:{gone.port}")
    count = count_workers(lake)
    assert lake.value(count) == 3

    primary, standby = lake.postgres, ServerWithHosts(sandbox)
    settings = (standby.data / "postgresql.conf").read_text()
    shutil.rmtree(standby.data)
    sandbox.run("pg_basebackup", "-h", primary.folder, "-p", "5432", "-U", "postgres", "-D", standby.data,
                "--checkpoint=fast", "--no-sync", "--write-recovery-conf")
    (standby.data / "postgresql.conf").write_text(settings)
    lake.postgres = standby
    set_pool(lake, pool.daemons[:2])
    try:
        standby.start()
        lake.reset()
        assert lake.value("SELECT pg_is_in_recovery()")
        assert gone.address in lake.error(count).diag.message_primary
        remove(lake, gone.address)
        assert lake.value(count) == 2
    finally:
        standby.stop()


def test_editing_the_option_takes_a_data_node_out(named_lake, pool):
    lake, port = named_lake, pool.daemons[0].port
    lake.postgres.set_hosts("127.0.0.1 one.test", "127.0.0.2 two.test")
    set_workers(lake, f"one.test:{port}", f"two.test:{port}", pool.daemons[2].address)
    count = count_workers(lake)
    assert lake.value(count) == 3
    set_workers(lake, f"one.test:{port}")
    assert lake.value(count) == 1


def test_a_member_that_cannot_be_recorded_fails_the_query(named_lake, pool):
    lake = named_lake
    set_pool(lake, pool.daemons[:2])
    set_workers(lake, f"pool.test:{pool.daemons[0].port}")
    count = count_workers(lake)
    assert lake.value(count) == 2

    name = lake.value("SELECT d.oid || '-' || s.oid FROM pg_database d, pg_foreign_server s "
                      "WHERE datname = current_database() AND srvname = %s", [lake.server])
    (lake.postgres.data / "drill_members" / name).chmod(0o500)
    assert lake.value(count) == 2
    set_pool(lake, pool.daemons)
    lake.reset()
    assert "could not record" in lake.error(count).diag.message_primary
    lake.same(GROUPS)


def test_a_name_that_does_not_resolve_may_hide_any_number_of_workers(named_lake, pool):
    lake = named_lake
    set_workers(lake, pool.daemons[0].address, pool.daemons[1].address, "no..test:1")
    lake.same(GROUPS)
    count = count_workers(lake)
    lake.execute("ALTER FOREIGN TABLE own OPTIONS (ADD replicas '2')")
    error = lake.error(count)
    assert error.pgcode == "08006" and "no..test:1: Its name could not be resolved" in error.diag.message_detail


def test_a_lost_name_is_missed_though_another_worker_has_its_address(named_lake, pool):
    lake, port = named_lake, pool.daemons[0].port
    lake.postgres.set_hosts("127.0.0.1 one..test", "127.0.0.2 two..test")
    set_workers(lake, f"one..test:{port}", f"two..test:{port}")
    count = count_workers(lake)
    assert lake.value(count) == 2

    lake.postgres.set_hosts("127.0.0.1 two..test")
    wait_until(lambda: states(lake).get(pool.daemons[1].address) == "down", "the second to have moved")
    remove(lake, pool.daemons[1].address)
    wait_for_missing(lake, count, f"one..test:{port}")

    lake.postgres.set_hosts("127.0.0.3 other.test")
    wait_until(lambda: states(lake).get(f"two..test:{port}") == "down", "no name to resolve")
    lake.same(GROUPS)


def test_a_worker_under_two_addresses_counts_once(new_db, new_cluster):
    cluster = new_cluster(2)
    first, second = cluster.daemons
    lake = fill(new_db(mode="hash", cluster=cluster))
    with closing(TcpRelay("127.0.0.2", first.port)), closing(TcpRelay("127.0.0.2", first.data_port)):
        set_workers(lake, first.address, f"127.0.0.2:{first.port}", second.address, f"localhost:{second.port}")
        lake.same(GROUPS)
        assert states(lake) == {first.address: "up", second.address: "up"}


def test_a_proxy_with_nothing_behind_it_is_down_and_not_a_wrong_secret(new_db, new_cluster):
    cluster = new_cluster(2)
    first, second = cluster.daemons
    lake = fill(new_db(mode="hash", cluster=cluster))
    first.stop()
    with closing(TcpRelay("127.0.0.2", first.port)):
        set_workers(lake, f"127.0.0.2:{first.port}", second.address)
        lake.same(GROUPS)
        assert states(lake) == {f"127.0.0.2:{first.port}": "down", second.address: "up"}


def test_one_worker_with_another_secret_is_an_error(new_db, shared_cluster, new_cluster):
    lake = fill(new_db(mode="hash"))
    stranger = new_cluster(1).addresses
    set_workers(lake, shared_cluster.addresses, stranger)
    error = lake.error(GROUPS)
    assert (error.pgcode, error.diag.message_primary) == ("08004", f"worker {stranger} did not accept the secret")
    assert states(lake)[stranger] == "mismatch"


def test_one_worker_with_another_protocol_version_is_an_error(new_db, shared_cluster):
    lake = fill(new_db(mode="hash"))
    with closing(Impostor(shared_cluster.secret)) as impostor:
        set_workers(lake, shared_cluster.addresses, impostor.address)
        error = lake.error(GROUPS)
        assert error.pgcode == "08001" and impostor.address in error.diag.message_primary
        assert f"protocol version {Impostor.VERSION}, and the extension has version" in error.diag.message_detail
        assert lake.execute(
            "SELECT address, version FROM drill.workers WHERE server = %s AND state = 'mismatch'", [lake.server]
        ) == [(impostor.address, Impostor.VERSION)]


def test_the_view(new_db, new_cluster, sandbox):
    cluster = new_cluster(2, threads=3, options=["--memory=256MB"])
    up, down = cluster.daemons
    down.stop()
    lake = fill(new_db(mode="hash", cluster=cluster))
    version = int(sandbox.run("drill-worker", "--version").stdout.split()[-1])

    def row(daemon):
        sql = "SELECT to_jsonb(w) FROM drill.workers w WHERE server = %s AND address = %s"
        return lake.value(sql, [lake.server, daemon.address])

    assert {name for name, value in row(down).items() if value is not None} == {"server", "address", "state", "detail"}
    assert row(up).items() >= {
        "state": "up", "version": version, "threads": 3, "running_queries": 0, "queued_queries": 0, "backends": 1,
        "memory_limit": 256 << 20, "cache_bytes": 0, "spill_bytes": 0, "detail": None,
    }.items()
    assert lake.value(
        "SELECT bool_and(started BETWEEN pg_postmaster_start_time() AND clock_timestamp()) FROM drill.workers "
        "WHERE server = %s", [lake.server]
    )

    wait_until(lambda: lake.execute(GROUPS) and row(up)["cache_bytes"] > 0, "the cache to fill")
    with closing(lake.connect()) as other, ThreadPoolExecutor(1) as executor:
        executor.submit(other.cursor().execute, f"SET drill.query_memory = '64kB'; {ENDLESS_SORT}")
        try:
            wait_until(lambda: row(up)["running_queries"] == 1 and row(up)["spill_bytes"] > 0, "the query to spill")
        finally:
            other.cancel()
    assert row(up)["memory_bytes"] > 0
    assert states(new_db()) == {"local": "up"}


@pytest.fixture
def role(server):
    name = f"role_{secrets.token_hex(4)}"
    server.execute(f"CREATE ROLE {name} LOGIN")
    return name


def test_who_sees_the_view(new_db, shared_cluster, role):
    def seen():
        with closing(lake.connect(role)) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT state FROM drill.workers WHERE server = %s", [lake.server])
            return [state for state, in cursor]

    lake = new_db(mode="hash")
    assert seen() == []
    lake.execute(f"GRANT pg_read_all_stats TO {role}")
    assert seen() == ["up"] * 3
    lake.execute(f"REVOKE pg_read_all_stats FROM {role}; GRANT USAGE ON FOREIGN SERVER {lake.server} TO {role}")
    assert seen() == ["unknown"]
    lake.execute(f"CREATE USER MAPPING FOR {role} SERVER {lake.server} OPTIONS (secret %s)", [shared_cluster.secret])
    assert seen() == ["up"] * 3


def test_no_secret_is_ever_shown(new_db, new_cluster):
    def shown_by(sql):
        try:
            return str(lake.execute(sql))
        except psycopg2.Error as error:
            return str(error)

    cluster = new_cluster(2)
    lake = fill(new_db(mode="hash", cluster=cluster))
    wrong = secrets.token_hex(32)
    logged = lake.postgres.log_file.stat().st_size
    statements = [
        f"EXPLAIN (ANALYZE, VERBOSE, SETTINGS) {GROUPS}", f"EXPLAIN (VERBOSE, FORMAT JSON) {GROUPS}",
        "SELECT 1 / (n - 1) FROM t", f"SELECT * FROM drill.workers WHERE server = '{lake.server}'",
        *(f"TABLE drill.{name}" for name, in lake.execute(
            "SELECT viewname FROM pg_views WHERE schemaname = 'drill' AND viewname <> 'workers'")),
    ]
    lake.execute("SET client_min_messages = debug5; SET debug_print_plan = on")
    lake.connection.notices = []
    texts = [shown_by(sql) for sql in statements]
    cluster.daemons[0].send_signal(signal.SIGKILL)
    texts += [shown_by(sql) for sql in statements]
    lake.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {lake.server} OPTIONS (SET secret %s)", [wrong])
    texts += [shown_by(sql) for sql in statements]

    everything = "\n".join([
        *texts, *lake.connection.notices, lake.postgres.log_since(logged), *(d.log() for d in cluster.daemons)
    ])
    assert all(text in everything for text in ("division by zero", "did not accept", "mismatch", "PLANNEDSTMT"))
    assert cluster.secret[:12] not in everything and wrong[:12] not in everything
