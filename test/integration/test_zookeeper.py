"""Workers that register in a real ZooKeeper."""

import os
import secrets
import signal
from contextlib import ExitStack, closing

import psycopg2
import pytest

from support import watch
from support.daemon import Daemon
from support.members import freeze, states, wait_for_states
from support.sandbox import wait_until
from support.zookeeper import ZooKeeper

GROUPS = "SELECT n % 4, sum(n) FROM t GROUP BY 1"


@pytest.fixture(scope="module")
def zookeeper(sandbox, server):
    process = ZooKeeper(sandbox)
    process.start()
    yield process
    process.kill()

    # Or its sessions would try on for the rest of the tests.
    for worker in watch.local_workers(server.pid):
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not watch.local_workers(server.pid), "the local worker to end")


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


def test_a_missing_data_node_fails_queries_until_it_is_removed(lake, cluster, folder):
    (folder / "a.json").write_text('{"n": 1}\n')
    lake.foreign_table("own", "n int", folder, placement="local")
    assert lake.value("SELECT count(*) FROM own") == 2

    gone = cluster.daemons[0]
    gone.stop()
    lake.reset()
    assert gone.address in str(lake.error("SELECT count(*) FROM own"))
    remove(lake, gone.address)
    assert lake.value("SELECT count(*) FROM own") == 1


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


def test_no_worker_has_registered(lake, option):
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET zookeeper %s)", [f"{option}/other"])
    error = lake.error(GROUPS)
    assert error.pgcode == "08001" and "None has registered" in error.diag.message_detail
    assert states(lake) == {}


def test_bad_options(local_db, sandbox):
    sql = "CREATE SERVER bad FOREIGN DATA WRAPPER drill_fdw OPTIONS (zookeeper %s)"
    for text in ("", "/drill", "a:1,", "a:0/x", "a:1/", "a:1//x", "a:1/x/..", "a:1/x y", "a," * 16 + "a"):
        assert local_db.error(sql, [text]).pgcode == "HV024"
    assert "both" in str(local_db.error(sql.replace(")", ", workers 'a')"), ["a"]))
    assert "--zookeeper must be" in sandbox.run("drill-worker", "--zookeeper=/drill", check=False).stderr
