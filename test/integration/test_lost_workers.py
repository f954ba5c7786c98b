"""A query that loses a worker before its first row runs again on the survivors."""

import os
import signal
from contextlib import closing

import psycopg2
import pytest

from support import watch
from support.members import freeze, reruns, states, wait_for_states, while_waiting
from support.sandbox import wait_until

GROUPS = "SELECT n % 4, sum(n) FROM t GROUP BY 1 ORDER BY 1"
SUMS = [(k, sum(range(k or 4, 4001, 4))) for k in range(4)]
CURSOR = "BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT a.n, b.n FROM t a, t b WHERE a.n <= 1000; FETCH 1 FROM c"

# PostgreSQL runs the subquery, and uploads its rows. It can be held up at row 30,000.
UPLOAD = """
    SELECT count(*), sum(h.serial), count(DISTINCT h.s), sum(h.x)
    FROM t JOIN (SELECT n, s, x, serial(id) FROM h OFFSET 0) h USING (n)"""
UPLOADED = [(40000, 40000 * 40001 // 2, 40000, 40000 * 40001 // 4)]


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(3)


def fill(lake):
    lake.table("t", "n int", "SELECT generate_series(1, 4000)", row_group_rows=200)
    assert lake.execute(GROUPS) == SUMS
    return lake


@pytest.fixture
def lake(new_db, cluster):
    return fill(new_db(mode="hash", cluster=cluster))


def while_frozen(lake, pid, signals, fetch):
    """The query is planned first, so that once it waits, it has counted on the frozen worker."""
    lake.execute(f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {GROUPS}")
    freeze(pid)
    result = while_waiting(lake, "Extension", lambda: fetch("FETCH ALL c"), lambda: [os.kill(pid, s) for s in signals])
    lake.execute("ROLLBACK")
    return result


def killing_in_upload(lake, pid, run):
    lake.heap_table("h", "id int, n int, s text, x numeric(9,1)", """
        SELECT id, id % 4000 + 1, md5(id::text), id / 2.0 FROM generate_series(1, 40000) id""")
    lake.execute("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION serial(id int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
            IF id = 30000 THEN PERFORM pg_advisory_xact_lock(1); END IF;
            RETURN nextval('calls');
        END $$""")
    assert "Upload" in lake.explain(UPLOAD)
    with closing(lake.connect()) as gate:
        def kill_and_open():
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not watch.is_alive(pid), "the worker to end")
            gate.close()

        gate.cursor().execute("SELECT pg_advisory_lock(1)")
        return while_waiting(lake, "Lock", run, kill_and_open)


def test_a_killed_worker(lake, cluster):
    victim = cluster.daemons[1]
    assert while_frozen(lake, victim.pid, [signal.SIGKILL], lake.execute) == SUMS
    assert len(reruns(lake)) == 1 and victim.address in reruns(lake)[0]


def test_retries_are_counted(lake, cluster):
    lake.execute("SET drill.retries = 0")
    error = while_frozen(lake, cluster.daemons[0].pid, [signal.SIGKILL], lake.error)
    assert error.pgcode == "08006" and "drill.retries" in error.diag.message_detail
    assert reruns(lake) == []


def test_an_inspection_runs_again(lake, cluster):
    """Whichever worker is asked, it is once among those that are killed."""
    sql = f"SELECT name FROM drill.describe('{lake.folder}', '{lake.server}')"
    for victims in (cluster.daemons[:2], cluster.daemons[1:]):
        for victim in victims:
            freeze(victim.pid)
        assert while_waiting(lake, "Extension", lambda: lake.execute(sql), lambda: [v.kill() for v in victims])
        cluster.start()
        wait_for_states(lake, {daemon.address: "up" for daemon in cluster.daemons})
    assert reruns(lake)


@pytest.mark.parametrize("work_mem", ["64kB", "64MB"])
def test_uploaded_rows_are_sent_again_but_not_made_again(lake, cluster, work_mem):
    lake.execute(f"SET work_mem = '{work_mem}'")
    assert killing_in_upload(lake, cluster.daemons[0].pid, lambda: lake.execute(UPLOAD)) == UPLOADED
    assert len(reruns(lake)) == 1 and lake.value("SELECT currval('calls')") == 40000
    assert not any("WARNING" in notice for notice in lake.connection.notices)


def test_a_rerun_in_a_subtransaction_of_an_older_cursor(lake, cluster):
    def fetch():
        lake.execute(f"BEGIN; SET LOCAL work_mem = '64kB'; DECLARE c CURSOR FOR {UPLOAD}; SAVEPOINT s")
        rows = lake.execute("FETCH c")
        lake.execute("ROLLBACK TO s; MOVE ALL IN c; COMMIT")
        return rows

    assert killing_in_upload(lake, cluster.daemons[0].pid, fetch) == UPLOADED
    assert len(reruns(lake)) == 1 and not any("WARNING" in notice for notice in lake.connection.notices)


def test_rows_that_cannot_be_kept_forbid_only_the_rerun(lake, cluster):
    tight = "SET LOCAL work_mem = '64kB'; SET LOCAL temp_file_limit = '100kB'"
    error = killing_in_upload(lake, cluster.daemons[0].pid, lambda: lake.error(f"{tight}; {UPLOAD}"))
    assert error.pgcode == "08006" and "temp_file_limit" in error.diag.message_detail
    assert lake.execute(f"ALTER SEQUENCE calls RESTART; {tight}; {UPLOAD}") == UPLOADED


def test_a_void_attempt_is_not_counted(lake, cluster):
    def uploaded(text):
        return next(line for line in text.splitlines() if "Upload" in line)

    text = killing_in_upload(lake, cluster.daemons[0].pid, lambda: lake.explain(UPLOAD, "ANALYZE, COSTS off"))
    assert reruns(lake) and "rows=40000" in uploaded(text)


def test_after_the_first_row_it_is_an_error(lake, cluster):
    lake.execute(CURSOR)
    cluster.daemons[2].kill()
    error = lake.error("MOVE ALL IN c")
    assert error.pgcode == "08006" and cluster.daemons[2].address in error.diag.message_primary
    assert "already delivered rows" in error.diag.message_detail and reruns(lake) == []


def test_workers_that_are_down_cost_no_retry(lake, cluster):
    for daemon in cluster.daemons[:2]:
        daemon.stop()
    lake.reset()
    assert lake.execute(f"SET drill.retries = 0; {GROUPS}") == SUMS

    cluster.daemons[2].stop()
    error = lake.error(GROUPS)
    assert error.pgcode == "08001" and all(daemon.address in str(error) for daemon in cluster.daemons)
    cluster.daemons[0].start()
    assert lake.execute(GROUPS) == SUMS


def test_not_every_query_waits_for_a_silent_worker(lake, cluster):
    def is_quick():
        lake.reset()
        try:
            return lake.execute(f"SET drill.retries = 0; SET statement_timeout = '2.5s'; {GROUPS}") == SUMS
        except psycopg2.errors.QueryCanceled:
            return False

    silent = cluster.daemons[0]
    freeze(silent.pid)
    wait_until(is_quick, "a new connection to pass the worker over")
    silent.send_signal(signal.SIGCONT)
    wait_until(lambda: silent.address in lake.explain(GROUPS, "ANALYZE, VERBOSE"), "the worker to be used again")


def test_a_worker_that_no_other_can_reach_is_left_out(new_db, new_cluster):
    cluster = new_cluster(4)
    lake = fill(new_db(mode="hash", cluster=cluster))
    isolated = cluster.daemons[0]
    isolated.stop()
    isolated.options.append("--advertise=127.0.0.2")
    isolated.start()
    for _ in range(2):
        assert lake.execute(GROUPS) == SUMS
        assert len(reruns(lake)) == 1 and f"could not reach worker {isolated.address}" in reruns(lake)[0]


def test_an_idle_worker_drains_at_once(lake, cluster):
    assert cluster.daemons[0].drain() == 0
    assert lake.execute(GROUPS) == SUMS


def test_draining_lets_running_work_end_and_refuses_new_work(lake, cluster):
    leaving = cluster.daemons[1]
    with closing(lake.connect()) as other, other.cursor() as cursor:
        cursor.execute(CURSOR)
        assert while_frozen(lake, leaving.pid, [signal.SIGTERM, signal.SIGCONT], lake.execute) == SUMS
        assert reruns(lake) == [f"worker {leaving.address} is draining, and takes no new work"]

        # Now it is known, to old connections and to new ones.
        for _ in range(2):
            assert lake.execute(f"SET drill.retries = 0; {GROUPS}") == SUMS
            assert states(lake)[leaving.address] == "draining"
            lake.reset()
        cursor.execute("MOVE ALL IN c")
        assert cursor.statusmessage == f"MOVE {1000 * 4000 - 1}"
    assert leaving.wait() == 0


def test_a_second_signal_ends_the_drain(lake, cluster):
    leaving = cluster.daemons[1]
    lake.execute(CURSOR)
    leaving.send_signal(signal.SIGTERM)
    wait_until(lambda: "draining" in leaving.log(), "the worker to drain")
    assert leaving.running and leaving.drain() == 0
    assert lake.error("MOVE ALL IN c").pgcode == "08006"


def test_a_killed_local_worker(new_db):
    lake = fill(new_db())
    (worker,) = watch.local_workers(lake.postgres.pid)
    assert while_frozen(lake, worker, [signal.SIGKILL], lake.execute) == SUMS
    (worker,) = watch.local_workers(lake.postgres.pid)
    assert killing_in_upload(lake, worker, lambda: lake.execute(UPLOAD)) == UPLOADED
    assert reruns(lake) == ["lost the connection to the local worker"] * 2


def test_a_frozen_local_worker_is_replaced(new_db):
    lake = fill(new_db())
    (frozen,) = watch.local_workers(lake.postgres.pid)
    freeze(frozen)
    lake.reset()
    assert lake.execute(GROUPS) == SUMS
    assert not watch.is_alive(frozen)
