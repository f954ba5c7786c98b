"""Fixtures of the integration tests, which share one server and three daemons. See test/README.md."""

from contextlib import ExitStack, closing

import pytest

from support.daemon import Cluster
from support.lake import MODES, Lake
from support.sandbox import workers_follow_icu
from support.server import DATABASES
from support.stage import Stage


@pytest.fixture(scope="session")
def stage():
    with Stage() as started:
        yield started


@pytest.fixture(scope="session")
def server(stage):
    return stage.server


@pytest.fixture(scope="session")
def sandbox(stage):
    return stage.sandbox


@pytest.fixture(scope="session")
def shared_cluster(stage):
    """Tests that stop or kill daemons take their own from `new_cluster`."""
    return stage.start_cluster(3)


@pytest.fixture
def folder(sandbox):
    """An empty folder that the server and the daemons can read, which pytest's tmp_path is not."""
    return sandbox.new_folder("test")


def _open_lake(request, database, mode, cluster=None):
    if mode != "local" and cluster is None:
        cluster = request.getfixturevalue("shared_cluster")
    return closing(Lake(request.getfixturevalue("server"), database, mode, cluster))


@pytest.fixture(scope="module", params=MODES)
def db(request):
    """On the local worker, and on three daemons with each kind of exchange forced."""
    with _open_lake(request, "bytewise", request.param) as lake:
        yield lake


@pytest.fixture(scope="module")
def local_db(request):
    with _open_lake(request, "bytewise", "local") as lake:
        yield lake


@pytest.fixture(scope="module")
def cluster_db(request):
    with _open_lake(request, "bytewise", "hash") as lake:
        yield lake


@pytest.fixture(scope="module", params=DATABASES)
def locale_db(request):
    """On the local worker, in databases in C, en_US.UTF-8, ICU and LATIN1."""
    if request.param == "icu" and not workers_follow_icu():
        pytest.skip("this PostgreSQL has its own ICU, so it keeps all that depends on the collation")
    with _open_lake(request, request.param, "local") as lake:
        yield lake


@pytest.fixture
def new_db(request):
    """new_db(database, mode, cluster) opens a Lake for this test alone."""
    with ExitStack() as stack:
        yield lambda database="bytewise", mode="local", cluster=None: stack.enter_context(
            _open_lake(request, database, mode, cluster)
        )


@pytest.fixture
def new_cluster(sandbox):
    """new_cluster(size, roots=…, threads=…, options=…) starts daemons for this test alone."""
    with ExitStack() as stack:
        def start(size, **arguments):
            cluster = Cluster(sandbox, size, **arguments)
            stack.callback(cluster.stop)
            cluster.start()
            return cluster

        yield start


@pytest.fixture(autouse=True)
def isolate(request, server):
    """Gives each test a new connection, and fails one that crashes the server or a shared daemon."""
    lakes = [
        request.getfixturevalue(name) for name in ("db", "local_db", "cluster_db", "locale_db")
        if name in request.fixturenames
    ]
    daemons = request.getfixturevalue("shared_cluster").daemons if any(lake.mode != "local" for lake in lakes) else []
    for lake in lakes:
        lake.reset()
    logged = server.log_file.stat().st_size
    yield

    log = server.log_since(logged)
    print(log)  # pytest shows it if the test failed
    crashed = [daemon for daemon in daemons if not daemon.running]
    last_words = "".join(daemon.log()[-3000:] for daemon in crashed)
    for daemon in crashed:
        daemon.start()
    server.wait_until_ready()
    assert "terminating any other active server processes" not in log, "the server crashed"
    assert not crashed, f"a daemon died:\n{last_words}"
