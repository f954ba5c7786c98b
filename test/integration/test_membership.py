"""Names in the `workers` option, the view drill.workers, and workers that do not belong."""

import secrets
import signal
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg2
import pytest

from support.daemon import Daemon
from support.impostor import Impostor
from support.lake import Lake
from support.members import states, wait_for_states
from support.tcp_relay import TcpRelay
from support.sandbox import wait_until
from support.server import Server

GROUPS = "SELECT n % 4, sum(n) FROM t GROUP BY 1"
ENDLESS_SORT = "SELECT a.n FROM t a, t b, t c ORDER BY a.n + b.n + c.n"


def fill(lake):
    lake.table("t", "n int", "SELECT generate_series(1, 4000)", row_group_rows=200)
    return lake


def set_workers(lake, *workers):
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers %s)", [",".join(workers)])


class ServerWithHosts(Server):
    """Finds names in a file of its own. Tests ask only for names that are in it."""

    def set_hosts(self, text):
        (self.folder / "hosts.new").write_text(text)
        (self.folder / "hosts.new").replace(self.folder / "hosts")

    def _command(self):
        return "/usr/bin/env", [
            f"LD_PRELOAD=/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libnss_wrapper.so",
            f"NSS_WRAPPER_HOSTS={self.folder}/hosts", self.sandbox.bindir / "postgres", "-D", self.data,
        ]


def test_a_name_stands_for_all_its_addresses(sandbox, new_cluster):
    cluster = new_cluster(1)
    port = cluster.daemons[0].port
    with ExitStack() as stack:
        for host in ("127.0.0.2", "127.0.0.3"):
            daemon = Daemon(sandbox, cluster.secret)
            daemon.listen_on(host, port)
            stack.callback(daemon.stop)
            daemon.start()
        server = ServerWithHosts(sandbox)
        server.set_hosts("127.0.0.1 pool.test\n127.0.0.2 pool.test\n")
        stack.callback(server.stop)
        server.start()
        lake = fill(stack.enter_context(closing(Lake(server, "postgres", "hash", cluster))))
        set_workers(lake, f"pool.test:{port}")

        for hosts in (["127.0.0.1", "127.0.0.2"], ["127.0.0.2", "127.0.0.3", "127.0.0.1"], ["127.0.0.2", "127.0.0.3"]):
            server.set_hosts("".join(f"{host} pool.test\n" for host in hosts))
            # nss_wrapper itself misses a change within the second.
            lake.reset()
            wait_for_states(lake, {f"{host}:{port}": "up" for host in hosts})
            lake.same(GROUPS)
            plan = lake.explain(GROUPS, "ANALYZE, VERBOSE")
            assert all(f"{host}:{port}" in plan for host in hosts)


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
