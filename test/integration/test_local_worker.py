"""The worker that PostgreSQL starts for itself."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from support import watch
from support.lake import Lake
from support.sandbox import wait_until
from support.server import Server

# In a user namespace of its own, the server keeps its user and needs no privilege.
UNSHARE = ["/usr/bin/unshare", "--map-current-user", "--pid", "--fork", "--kill-child"]


class OwnServer(Server):
    """Each test starts it anew. As init, its postmaster is PID 1, as in a container."""

    settings = ()
    as_init = False

    def _command(self):
        arguments = ["-D", self.data, *(f"--{setting}" for setting in self.settings)]
        if self.as_init:
            return UNSHARE[0], [*UNSHARE[1:], self.sandbox.bindir / "postgres", *arguments]
        return "postgres", arguments

    def send_signal(self, number):
        if not self.as_init:
            return super().send_signal(number)
        for postmaster in watch.descendants(self.pid)[:1]:
            os.kill(postmaster, number)


@pytest.fixture(scope="module")
def own_server(sandbox):
    return OwnServer(sandbox)


@pytest.fixture
def new_lake(own_server):
    with ExitStack() as stack:
        def start(*settings, as_init=False):
            own_server.settings, own_server.as_init = settings, as_init
            own_server.log_file.unlink(missing_ok=True)
            own_server.start()
            stack.callback(own_server.stop)
            lake = stack.enter_context(closing(Lake(own_server, "postgres")))
            lake.table("t", "n int", "SELECT generate_series(1, 100)")
            return lake

        yield start


def worker_of(lake):
    assert lake.value("SELECT sum(n) FROM t") == 5050
    (worker,) = watch.local_workers(lake.postgres.pid)
    return worker


def test_connections_that_start_together_share_one_private_worker(new_lake):
    lake = new_lake("max_worker_processes=2")

    def query(_):
        with closing(lake.connect()) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT sum(n) FROM t")
            return cursor.fetchone()

    with ThreadPoolExecutor(12) as executor:
        assert set(executor.map(query, range(12))) == {(5050,)}
    worker_of(lake)
    assert stat.S_IMODE((lake.postgres.data / "pgsql_tmp_drill").stat().st_mode) == 0o700


@pytest.mark.parametrize("as_init", [False, True])
def test_its_death_never_restarts_the_server(new_lake, sandbox, as_init):
    if as_init and sandbox.run(*UNSHARE, "true", check=False).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    lake = new_lake(as_init=as_init)
    for number in (signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM):
        worker = worker_of(lake)
        supervisor = watch.parent(worker)
        os.kill(worker, number)
        wait_until(lambda: not watch.is_alive(supervisor), "the supervisor to end")

    worker = worker_of(lake)
    os.kill(watch.parent(worker), signal.SIGTERM)
    wait_until(lambda: not watch.is_alive(worker), "the worker to end")
    worker_of(lake)
    assert "terminating any other active server processes" not in lake.postgres.log()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL])
def test_it_ends_with_the_postmaster(new_lake, number):
    lake = new_lake()
    worker = worker_of(lake)
    lake.close()
    lake.postgres.send_signal(number)
    wait_until(lambda: not watch.is_alive(worker) and not lake.postgres.running, "both to end")


def test_its_limits_follow_a_reload(new_lake):
    lake = new_lake()
    worker = worker_of(lake)
    for threads, megabytes in ((3, 200), (1, 64)):
        lake.execute(f"ALTER SYSTEM SET drill.local_threads = {threads}")
        lake.execute(f"ALTER SYSTEM SET drill.local_memory = '{megabytes}MB'")
        lake.execute("SELECT pg_reload_conf()")
        wait_until(lambda: f"running with {threads} threads, {megabytes} MB" in lake.postgres.log(), "the new limits")
        assert worker_of(lake) == worker
    sql = "SELECT count(DISTINCT ((a.n * 100 + b.n) * 100 + c.n) * 100 + d.n) FROM t a, t b, t c, t d"
    lake.execute("SET drill.spill_limit = 0")
    assert lake.error(sql).pgcode == "53200"
    lake.execute("ALTER SYSTEM RESET ALL")


def test_no_free_background_process(new_lake):
    error = new_lake("max_worker_processes=0").error("SELECT * FROM t")
    assert "max_worker_processes" in error.diag.message_hint
