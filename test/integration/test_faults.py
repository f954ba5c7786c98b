"""Whatever ends a query stops its work, and without retries a lost worker is an error."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import parquet, watch
from support.lake import Lake
from support.parquet import Column, types
from support.sandbox import wait_until
from support.server import Server

ENDLESS = "SELECT max(a.n + b.n + c.n) FROM t a, t b, t c"


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(2)


@pytest.fixture(params=["local", "hash"])
def lake(request, new_db):
    lake = new_db(mode=request.param, cluster=None if request.param == "local" else request.getfixturevalue("cluster"))
    lake.table("t", "n int", "SELECT generate_series(1, 20000)", row_group_rows=1000)
    lake.execute("SET drill.retries = 0")
    assert_usable(lake)
    return lake


@pytest.fixture
def workers(request, lake):
    if lake.mode == "local":
        return watch.local_workers(lake.postgres.pid)
    return [daemon.pid for daemon in request.getfixturevalue("cluster").daemons]


def assert_usable(lake):
    assert lake.value("SELECT sum(n) FROM t") == 200010000


def error_after(lake, workers, disturb, sql=ENDLESS):
    with ThreadPoolExecutor(1) as executor:
        error = executor.submit(lake.error, sql)
        watch.wait_until_busy(workers)
        disturb()
        return error.result()


def test_cancel(lake, workers):
    assert error_after(lake, workers, lake.connection.cancel).pgcode == "57014"
    watch.wait_until_idle(workers)
    assert_usable(lake)


def test_statement_timeout(lake, workers):
    assert lake.error(f"SET statement_timeout = 300; {ENDLESS}").pgcode == "57014"
    watch.wait_until_idle(workers)
    assert_usable(lake)


@pytest.mark.parametrize("condition", [
    "s ~ '(a|aa)+a{50}[xy]'",
    "s LIKE '%' || repeat('a_', 500) || 'b%'",
    "translate(s, repeat('x', 2000), '') = ''",
    "btrim(s, repeat('x', 200000) || 'a') = ''",
])
def test_a_timeout_within_one_slow_batch(new_db, new_cluster, folder, condition):
    cluster = new_cluster(1)
    lake = new_db(mode="hash", cluster=cluster)
    rows = [("a" * 20000, n) for n in range(2000)]
    parquet.write(folder / "a.parquet", [Column("a", types.STRING), Column("n", types.INT32)], rows)
    lake.foreign_table("t", "a text, n int", folder)
    sql = f"SELECT count(*) FROM (SELECT a || n AS s FROM t) x WHERE {condition}"
    assert lake.error(f"SET statement_timeout = 300; {sql}").pgcode == "57014"
    worker = cluster.daemons[0].pid
    ticks_at_timeout = watch.cpu_ticks(worker)
    watch.wait_until_idle([worker])
    assert watch.cpu_ticks(worker) - ticks_at_timeout < 50


def test_a_client_that_hangs_up(lake, workers):
    with ThreadPoolExecutor(1) as executor:
        executor.submit(lake.execute, ENDLESS)
        watch.wait_until_busy(workers)
        with socket.socket(fileno=os.dup(lake.connection.fileno())) as client:
            client.shutdown(socket.SHUT_RDWR)
    watch.wait_until_idle(workers)


def test_a_failed_cursor_stops_though_its_transaction_goes_on(lake, workers):
    lake.execute(f"BEGIN; DECLARE c CURSOR FOR {ENDLESS}; SAVEPOINT s")
    assert error_after(lake, workers, lake.connection.cancel, "FETCH c").pgcode == "57014"
    lake.execute("ROLLBACK TO s")
    watch.wait_until_idle(workers)
    assert_usable(lake)
    lake.execute("COMMIT")


def test_a_parallel_worker_has_no_client_to_watch(lake):
    """The function's cursor is a portal, as a client's query is, and a look at the client is due when it is read."""
    lake.execute("""CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE AS $$
        DECLARE
            rows CURSOR FOR SELECT sum(n) FROM t;
            total bigint;
        BEGIN
            OPEN rows;
            PERFORM pg_sleep(0.6);
            FETCH rows INTO total;
            CLOSE rows;
            RETURN total;
        END $$""")
    lake.execute("SELECT set_config(name, 'on', false) FROM pg_settings"
                 " WHERE name IN ('force_parallel_mode', 'debug_parallel_query')")
    assert lake.value("SELECT total()") == 200010000
    assert lake.value("SELECT pid <> pg_backend_pid() FROM drill.queries ORDER BY query_id DESC LIMIT 1")


def test_an_error_in_one_fragment_stops_the_others(lake, workers):
    assert lake.error("SELECT max(a.n + b.n + c.n) FROM t a, t b, t c WHERE 1 / (a.n - 1) < 5").pgcode == "22012"
    watch.wait_until_idle(workers)


def test_an_error_that_the_database_cannot_spell_keeps_its_code(new_db, folder):
    lake = new_db("latin1")
    (folder / "\N{GREEK SMALL LETTER PI}\N{LATIN SMALL LETTER E WITH ACUTE}.parquet").write_text("no Parquet file")
    lake.foreign_table("t", "n int", folder)
    error = lake.error("SELECT * FROM t")
    assert error.pgcode == "XX001" and "?\N{LATIN SMALL LETTER E WITH ACUTE}.parquet" in str(error)


def test_a_query_past_its_memory_fails_alone(lake):
    sql = "SELECT count(DISTINCT a.n * 20000 + b.n) FROM t a, t b"
    assert lake.error(f"SET drill.query_memory = '16MB'; SET drill.spill_limit = 0; {sql}").pgcode == "53200"
    assert_usable(lake)


def test_a_backend_that_dies_leaves_no_work(cluster, sandbox):
    """Killing a backend restarts its server, so this test has its own."""
    server = Server(sandbox)
    server.start()
    try:
        with closing(Lake(server, "postgres", "hash", cluster)) as lake, ThreadPoolExecutor(1) as executor:
            lake.table("t", "n int", "SELECT generate_series(1, 20000)")
            backend = lake.value("SELECT pg_backend_pid()")
            workers = [daemon.pid for daemon in cluster.daemons]
            executor.submit(lake.execute, ENDLESS)
            watch.wait_until_busy(workers)
            os.kill(backend, signal.SIGKILL)
            watch.wait_until_idle(workers)
            assert "whose backend is gone" in cluster.daemons[0].log()
            server.wait_until_ready()
    finally:
        server.stop()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_worker_that_ends(request, lake, workers, number):
    error = error_after(lake, workers, lambda: os.kill(workers[-1], number))
    assert error.pgcode == "08006"
    watch.wait_until_idle(workers[:-1])
    wait_until(lambda: not watch.is_alive(workers[-1]), "the worker to end")

    if lake.mode != "local":
        daemon = request.getfixturevalue("cluster").daemons[-1]
        assert daemon.address in error.diag.message_primary
        assert daemon.stop() == (0 if number == signal.SIGINT else -number)
        daemon.start()
    assert_usable(lake)


def test_a_frozen_worker(lake, workers):
    lake.execute("SET statement_timeout = '15s'")
    try:
        assert error_after(lake, workers, lambda: os.kill(workers[-1], signal.SIGSTOP)).pgcode == "08006"
    finally:
        os.kill(workers[-1], signal.SIGCONT)
    watch.wait_until_idle(workers)
    assert_usable(lake)


def test_a_cursor_never_ends_short(lake, workers):
    lake.execute("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT a.n, b.n FROM t a, t b; FETCH 1 FROM c")
    os.kill(workers[-1], signal.SIGKILL)
    assert lake.error("MOVE ALL IN c").pgcode == "08006"


def test_a_worker_restarted_between_queries_goes_unnoticed(new_db, cluster):
    lake = new_db(mode="hash", cluster=cluster)
    lake.table("t", "n int", "SELECT generate_series(1, 20000)")
    for daemon in cluster.daemons:
        daemon.kill()
        daemon.start()
        lake.same("SELECT n % 10, count(*) FROM t GROUP BY 1")
