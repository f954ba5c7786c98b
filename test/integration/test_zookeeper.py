"""Workers that register in a real ZooKeeper."""

import hashlib
import os
import secrets
import signal
import socket
from contextlib import ExitStack, closing, suppress

import psycopg2
import pytest

from support import watch
from support.daemon import Daemon
from support.hosts import ServerWithHosts
from support.lake import Lake
from support.members import count_workers, freeze, states, wait_for_missing, wait_for_states
from support.sandbox import wait_until
from support.tcp_relay import TcpRelay
from support.zookeeper import ZooKeeper

GROUPS = "SELECT n % 4, sum(n) FROM t GROUP BY 1"


def kill_local_worker(server):
    for worker in watch.local_workers(server.pid):
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not watch.local_workers(server.pid), "the local worker to end")


@pytest.fixture(scope="module")
def zookeeper(sandbox, server):
    process = ZooKeeper(sandbox)
    process.start()
    yield process
    process.kill()

    # Or its sessions would try on for the rest of the tests.
    kill_local_worker(server)


@pytest.fixture
def option(zookeeper):
    zookeeper.start()
    return f"{zookeeper.address}/tests/{secrets.token_hex(4)}"


@pytest.fixture
def cluster(new_cluster, option):
    return new_cluster(2, options=[f"--zookeeper={option}"])


@pytest.fixture
def lake(new_db, cluster, option):
    lake = new_db(mode="hash", cluster=cluster)
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (DROP workers, ADD zookeeper %s)", [option])
    lake.table("t", "n int", "SELECT generate_series(1, 4000)", row_group_rows=200)
    wait_for_states(lake, all_up(cluster.daemons))
    return lake


@pytest.fixture
def new_daemon(sandbox, option):
    with ExitStack() as stack:
        def start(secret):
            daemon = Daemon(sandbox, secret, options=[f"--zookeeper={option}"])
            stack.callback(daemon.stop)
            daemon.start()
            return daemon

        yield start


@pytest.fixture
def named_lake(sandbox, cluster, option):
    server = ServerWithHosts(sandbox)
    server.set_hosts("127.0.0.1 one.test", "127.0.0.1 two.test", "127.0.0.2 zk.test", "127.0.0.1 zk.test")
    server.start()
    try:
        with closing(Lake(server, "postgres", "hash", cluster)) as lake:
            lake.execute(f"ALTER SERVER {lake.server} OPTIONS (DROP workers, ADD zookeeper %s)", [option])
            yield lake
    finally:
        server.stop()


def set_option(lake, option):
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET zookeeper %s)", [option])


def node_path(option, address, secret):
    """Of the registration that a stopped worker leaves."""
    key = hashlib.blake2b(secret.encode(), digest_size=32, key=b"drill_fdw signing key").digest()
    signature = hashlib.blake2b(address.encode(), digest_size=16, key=key).hexdigest()
    return f"/{option.partition('/')[2]}/workers/{address},{signature}"


def all_up(daemons):
    return {daemon.address: "up" for daemon in daemons}


def wait_until_used(lake, daemons):
    """By a new connection, which knows only what ZooKeeper says."""
    def are_used():
        lake.reset()
        plan = lake.explain(GROUPS, "ANALYZE, VERBOSE")
        return all(daemon.address in plan for daemon in daemons)

    wait_until(are_used, "the workers to be used")
    lake.same(GROUPS)


def remove(lake, address):
    def is_removed():
        try:
            lake.execute("SELECT drill.remove_worker(%s, %s)", [lake.server, address])
        except psycopg2.errors.ObjectInUse:
            return False
        return True

    wait_until(is_removed, "the worker's session to end")


def test_all_backends_share_one_session(lake, zookeeper):
    before = int(zookeeper.status()["Connections"])
    with ExitStack() as stack:
        for _ in range(12):
            stack.enter_context(closing(lake.connect())).cursor().execute(GROUPS)
        wait_until(lambda: int(zookeeper.status()["Connections"]) < before + 6, "no session for each backend")


def test_workers_join_and_leave(lake, cluster, new_daemon):
    joined = new_daemon(cluster.secret)
    wait_until_used(lake, [*cluster.daemons, joined])

    assert joined.drain() == 0
    lake.same(GROUPS)
    assert states(lake) == {**all_up(cluster.daemons), joined.address: "down"}
    remove(lake, joined.address)
    assert states(lake) == all_up(cluster.daemons)


def test_a_missing_data_node_fails_queries_until_it_is_removed(lake, cluster):
    count = count_workers(lake)
    assert lake.value(count) == 2

    gone = cluster.daemons[0]
    gone.stop()
    lake.reset()
    assert gone.address in str(lake.error(count))
    remove(lake, gone.address)
    assert lake.value(count) == 1


def test_a_data_node_is_missed_after_zookeeper_and_the_local_worker_forgot_it(lake, cluster, zookeeper):
    stays, gone = cluster.daemons
    count = count_workers(lake)
    assert lake.value(count) == 2

    gone.stop()
    zookeeper.lose_data()
    kill_local_worker(lake.postgres)
    zookeeper.start()
    wait_until(lambda: stays.log().count("registered in ZooKeeper") > 1, "the worker to register again")
    lake.reset()
    error = lake.error(count)
    assert error.pgcode == "08006" and gone.address in error.diag.message_primary
    lake.same(GROUPS)
    remove(lake, gone.address)
    assert lake.value(count) == 1


def test_a_worker_at_a_stopped_ones_address_does_not_stand_for_it(named_lake, cluster):
    lake, daemon = named_lake, cluster.daemons[0]
    wait_for_states(lake, all_up(cluster.daemons))
    for name in "one.test", "two.test":
        daemon.stop()
        daemon.options.append(f"--advertise={name}")
        daemon.start()
        wait_until(lambda: f"registered in ZooKeeper as {name}" in daemon.log(), "the worker to register")
    one, two = (f"{name}.test:{daemon.port}" for name in ("one", "two"))
    wait_for_states(lake, {cluster.daemons[1].address: "up", two: "up", one: "down", daemon.address: "down"})

    count = count_workers(lake)
    remove(lake, daemon.address)
    wait_for_missing(lake, count, one)
    remove(lake, one)
    assert lake.value(count) == 2


def test_stopped_members_cost_no_lookup_and_fill_no_limit(lake, cluster, zookeeper, option):
    def is_removed():
        with suppress(psycopg2.errors.UndefinedObject):
            remove(lake, names[-1])
            return True

    names = [f"gone..{number}:1" for number in range(1002)]
    zookeeper.create(node_path(option, name, cluster.secret) for name in names)
    wait_until(is_removed, "the last registration to be seen")
    lake.reset()
    lake.same(GROUPS)
    lookups = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE 'drill addresses' IN (name, ident)"
    assert lake.value(lookups) < 100000


def test_an_owner_removes_only_workers_with_its_secret(lake, cluster, zookeeper, option):
    role = f"role_{secrets.token_hex(4)}"
    zookeeper.create(node_path(option, address, secret) for address, secret in [
        ("own..test:1", role), ("other..test:1", cluster.secret), ("both..test:1", role), ("both..test:1", "another")
    ])
    lake.execute(f"""
        CREATE ROLE {role};
        CREATE SERVER {role} FOREIGN DATA WRAPPER drill_fdw OPTIONS (zookeeper '{option}');
        ALTER SERVER {role} OWNER TO {role};
        CREATE USER MAPPING FOR {role} SERVER {role} OPTIONS (secret '{role}')""")
    wait_until(lambda: len(states(lake)) == 5, "the registrations to be seen")
    lake.execute(f"SET ROLE {role}")
    sql = f"SELECT drill.remove_worker('{role}', %s)"
    assert [lake.error(sql, [address]).pgcode for address in ("other..test:1", "both..test:1")] == ["42501"] * 2
    lake.execute(sql, ["own..test:1"])
    lake.execute("RESET ROLE")
    remove(lake, "both..test:1")
    assert states(lake) == {**all_up(cluster.daemons), "other..test:1": "down"}


def test_who_may_remove_whom(lake, cluster, option):
    def refusal(server, address, user="postgres"):
        with closing(lake.connect(user)) as connection, pytest.raises(psycopg2.Error) as error:
            connection.cursor().execute("SELECT drill.remove_worker(%s, %s)", [server, address])
        return error.value.pgcode

    up, down = cluster.daemons
    down.stop()
    role = f"role_{secrets.token_hex(4)}"
    lake.execute(f"""
        CREATE ROLE {role} LOGIN;
        GRANT USAGE ON FOREIGN SERVER {lake.server} TO {role};
        CREATE SERVER {role} FOREIGN DATA WRAPPER drill_fdw OPTIONS (zookeeper '{option}');
        ALTER SERVER {role} OWNER TO {role};
        CREATE USER MAPPING FOR {role} SERVER {role} OPTIONS (secret 'not the secret');
        CREATE SERVER plain_{role} FOREIGN DATA WRAPPER drill_fdw""")
    assert refusal(lake.server, down.address, role) == "42501"
    assert refusal(role, down.address, role) == "08004"
    assert refusal(lake.server, "127.0.0.1:1") == "42704"
    assert refusal(f"plain_{role}", down.address) == "42809"
    wait_until_used(lake, [up])
    assert refusal(lake.server, up.address) == "55006"
    assert states(lake) == {up.address: "up", down.address: "down"}


def test_a_registration_without_the_secret_gets_no_connection(lake, cluster, new_daemon):
    def warns():
        lake.connection.notices.clear()
        lake.execute(GROUPS)
        return [notice for notice in lake.connection.notices if f"worker {stranger.address} is not used" in notice]

    stranger = new_daemon(secrets.token_hex(32))
    wait_for_states(lake, {**all_up(cluster.daemons), stranger.address: "mismatch"})
    wait_until(lambda: len(warns()) == 1, "one warning")
    lake.same(GROUPS)
    assert "refused a connection" not in stranger.log()

    lake.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {lake.server} OPTIONS (SET secret 'not the secret')")
    assert lake.error(GROUPS).pgcode == "08004"


def test_a_worker_registers_again_after_a_lost_session(lake, cluster):
    sleeper = cluster.daemons[0]
    freeze(sleeper.pid)
    remove(lake, sleeper.address)
    assert list(states(lake)) == [cluster.daemons[1].address]
    sleeper.send_signal(signal.SIGCONT)
    wait_until_used(lake, cluster.daemons)


def test_an_outage_stops_no_query_and_loses_no_member(lake, cluster, zookeeper, new_daemon):
    stays, gone = cluster.daemons
    assert lake.value(count_workers(lake)) == 2
    gone.stop()
    zookeeper.lose_data()
    wait_until_used(lake, [stays])

    joined = new_daemon(cluster.secret)
    zookeeper.start()
    wait_until_used(lake, [stays, joined])
    wait_until(lambda: stays.log().count("registered in ZooKeeper") > 1, "the worker to register again")
    assert states(lake) == {**all_up([stays, joined]), gone.address: "down"}
    remove(lake, gone.address)
    assert states(lake) == all_up([stays, joined])


def test_an_emptied_zookeeper_stops_no_query(lake, cluster, zookeeper):
    """The local worker may be back before any daemon is. Here they never are."""
    def has_reconnected():
        return f"is connected to ZooKeeper at {zookeeper.address} again" in lake.postgres.log_since(logged)

    kill_local_worker(lake.postgres)
    lake.same(GROUPS)
    logged = lake.postgres.log_file.stat().st_size
    zookeeper.lose_data()
    for daemon in cluster.daemons:
        daemon.stop()
        daemon.options.pop()
        daemon.start()
    zookeeper.start()
    wait_until(has_reconnected, "a new session")
    for _ in range(20):
        lake.same(GROUPS)


def test_an_old_list_fails_local_tables_alone(lake, cluster, zookeeper, option, new_daemon):
    def outcome():
        try:
            return lake.value(count)
        except psycopg2.Error as error:
            assert error.pgcode == "08006" and "drill.zookeeper_grace" in error.diag.message_hint
            return None

    count = count_workers(lake)
    with closing(TcpRelay("127.0.0.2", zookeeper.port)) as relay:
        set_option(lake, option.replace("127.0.0.1", "127.0.0.2"))
        assert lake.value(count) == 2
        relay.cut()
        new_daemon(cluster.secret)
        lake.execute("SET drill.zookeeper_grace = '2s'")
        wait_until(lambda: outcome() is None, "the list to be too old")
        lake.same(GROUPS)
        lake.execute("SET drill.zookeeper_grace = '1h'")
        assert outcome() == 2

        lake.execute("SET drill.zookeeper_grace = '2s'")
        relay.mend()
        wait_until(lambda: outcome() == 3, "the list to be read again")


def test_zookeeper_is_found_at_any_address_of_a_name_and_by_ipv6(named_lake, cluster, option):
    for host in "zk.test", "[::ffff:127.0.0.1]":
        set_option(named_lake, option.replace("127.0.0.1", host))
        wait_for_states(named_lake, all_up(cluster.daemons))


def test_unused_sessions_end(lake, cluster, zookeeper, option):
    def sessions():
        return int(zookeeper.status()["Connections"]) - 1 - len(cluster.daemons)

    def threads():
        return len(os.listdir(f"/proc/{worker}/task"))

    for number in range(40):
        set_option(lake, f"{option}/{number}")
        assert states(lake) == {}
    wait_until(lambda: sessions() <= 32, "the oldest sessions to end")

    kill_local_worker(lake.postgres)
    assert states(lake) == {}
    worker, = watch.local_workers(lake.postgres.pid)
    before = threads()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        set_option(lake, f"127.0.0.1:{closed.getsockname()[1]}")
        assert lake.error(GROUPS).pgcode == "08001"
        wait_until(lambda: threads() <= before, "the tries at a wrong address to end")


def test_no_worker_has_registered(lake, option):
    set_option(lake, f"{option}/other")
    error = lake.error(GROUPS)
    assert error.pgcode == "08001" and "None has registered" in error.diag.message_detail
    assert states(lake) == {}


def test_bad_options(local_db, sandbox):
    sql = "CREATE SERVER bad FOREIGN DATA WRAPPER drill_fdw OPTIONS (zookeeper %s)"
    for text in ("", "/drill", "a:1,", "a:0/x", "a:1/", "a:1//x", "a:1/x/..", "a:1/x y", "a," * 16 + "a"):
        assert local_db.error(sql, [text]).pgcode == "HV024"
    assert "both" in str(local_db.error(sql.replace(")", ", workers 'a')"), ["a"]))
    assert "--zookeeper must be" in sandbox.run("drill-worker", "--zookeeper=/drill", check=False).stderr
