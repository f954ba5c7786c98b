"""Where spilled rows go, the limits on that, and the short version of the memory soak."""

from contextlib import ExitStack, closing

import pytest
from soak import memory
from soak.memory import Worker, is_right, large_join
from soak.trial import run_short
from support import watch
from support.answer import ask
from support.metrics import operator_metrics
from support.sandbox import wait_until


@pytest.fixture
def new_worker(stage):
    with ExitStack() as stack:
        def start(*options):
            worker = stack.enter_context(closing(Worker(stage, options)))
            worker.add_numbers()
            worker.lake.settings["drill.query_memory"] = "1MB"
            worker.lake.reset()
            return worker

        yield start


def hold_spill_file(lake, copies=20):
    """Returns a connection whose cursor has left most of a spilled join unread."""
    connection = lake.connect()
    connection.cursor().execute(f"BEGIN; DECLARE c CURSOR FOR {large_join(copies, 'a.name, b.name')}; FETCH c")
    return connection


def assert_recovers(worker):
    wait_until(lambda: not worker.spill_files(), "the spill files to go")
    assert is_right(ask(worker.lake.connection, large_join(1)), 1)


def test_soak(stage):
    run_short(memory.run, stage)


def test_a_query_has_one_private_file_that_a_crash_does_not_leave(new_worker, sandbox):
    worker = new_worker()
    with closing(hold_spill_file(worker.lake)):
        file, = worker.spill_files()
        assert not worker.is_at_rest()
        assert sandbox.run("/usr/bin/stat", "-L", "--format=%a %h", file).stdout.split() == ["600", "0"]
        worker.daemon.kill()
    assert not list(worker.spill_folder.iterdir())


def test_a_closed_cursor_gives_back_its_file(new_worker):
    worker = new_worker()
    with closing(hold_spill_file(worker.lake)) as connection:
        connection.cursor().execute("CLOSE c")
        assert_recovers(worker)


def test_a_query_past_its_limit_fails_alone(new_worker):
    worker = new_worker()
    with closing(hold_spill_file(worker.lake)) as other, other.cursor() as cursor:
        error = worker.lake.error(f"SET LOCAL drill.spill_limit = '1MB'; {large_join(20)}")
        assert (error.pgcode, error.diag.message_hint) == ("53400", "Raise drill.spill_limit.")
        assert "1024 kB" in error.diag.message_detail
        wait_until(lambda: len(worker.spill_files()) == 1, "the failed query's file to go")
        cursor.execute("MOVE ALL c")
        assert cursor.rowcount == memory.IDS * 20 - 1
    assert_recovers(worker)


@pytest.mark.parametrize("own_limit", ["-1", "'1GB'"])
def test_no_query_passes_the_workers_limit(new_worker, own_limit):
    worker = new_worker("--spill-limit=16MB")
    error = worker.lake.error(f"SET drill.spill_limit = {own_limit}; {large_join(100)}")
    assert error.pgcode == "53400" and "--spill-limit" in error.diag.message_hint
    assert_recovers(worker)


def test_a_full_disk_fails_only_that_query(new_worker, sandbox):
    worker = new_worker()
    sandbox.run("/usr/bin/prlimit", f"--pid={worker.daemon.pid}", f"--fsize={4 << 20}")
    error = worker.lake.error(large_join(20))
    assert error.pgcode == "53100" and str(worker.spill_folder) in error.diag.message_primary
    assert_recovers(worker)


def test_a_folder_that_has_gone_is_named(new_worker):
    worker = new_worker()
    worker.spill_folder.rmdir()
    error = worker.lake.error(large_join(1))
    assert error.pgcode == "58030" and str(worker.spill_folder) in error.diag.message_primary


def test_a_daemon_refuses_a_folder_that_it_cannot_use(sandbox):
    result = sandbox.run("drill-worker", f"--spill-dir={sandbox.folder}/missing", check=False)
    assert result.returncode == 2 and f'spill file in "{sandbox.folder}/missing"' in result.stderr


def test_a_query_within_its_own_limit_spills_on_a_small_worker(new_worker):
    lake = new_worker("--memory=48MB").lake
    lake.execute("SET drill.query_memory = '1GB'")
    assert operator_metrics(lake, large_join(50), "Join")["Spilled Bytes"] > 0


def test_many_threads_do_not_fill_a_small_limit_with_their_buffers(new_worker):
    lake = new_worker("--threads=64").lake
    for number in range(40):
        (lake.folder / f"{number}.parquet").hardlink_to(lake.folder / "numbers.parquet")
    lake.foreign_table("copies", "id bigint, name text", lake.folder)
    assert lake.execute("""
        SELECT count(*), min(n), max(n)
        FROM (SELECT max(r) AS n FROM (SELECT name, row_number() OVER (PARTITION BY id) AS r FROM copies) w
              GROUP BY name) g""") == [(memory.IDS, 41, 41)]


def test_the_local_worker_spills_in_its_own_folder(local_db, server, sandbox):
    local_db.table("numbers", "id bigint, name text", "SELECT n, 'name ' || n FROM generate_series(0, 19999) n")
    local_db.settings["drill.query_memory"] = "1MB"
    with closing(hold_spill_file(local_db)):
        worker, = watch.local_workers(server.pid)
        pattern = "*/pgsql_tmp_drill/*(deleted)"
        assert sandbox.run("/usr/bin/find", f"/proc/{worker}/fd", "-lname", pattern, check=False).stdout
