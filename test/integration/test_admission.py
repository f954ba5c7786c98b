"""Past capacity queries queue, and nothing waits there for a query that does no work."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from soak import damage, load
from soak.trial import run_short
from support import endless, watch
from support.sandbox import wait_until

PLACES = 4  # for long queries
LONG_BUT_BRIEF = "SELECT count(*) FROM series a, series b, series c WHERE a.n + b.n + c.n > 0 AND a.n % 7 = 7"


@pytest.fixture(params=[1, 2], ids=["one worker", "two workers"])
def cluster(request, new_cluster):
    return new_cluster(request.param, threads=1, options=["--memory=1GB"])


@pytest.fixture
def lake(new_db, cluster):
    lake = new_db(mode="broadcast", cluster=cluster)
    endless.create_series(lake)
    lake.execute("SELECT * FROM series LIMIT 1")
    return lake


def states(lake):
    return dict(lake.execute("SELECT state, count(*) FROM drill.queries WHERE query LIKE '%max(a.n + b.n + c.n)%'"
                             " AND state IN ('queued', 'running') GROUP BY 1"))


@pytest.mark.parametrize("cluster", [1], indirect=True)
def test_long_queries_queue_and_short_ones_pass(lake, cluster):
    with ThreadPoolExecutor(1) as executor:
        with endless.running(lake, PLACES + 2):
            wait_until(lambda: states(lake) == {"running": PLACES, "queued": 2}, "two queries to queue")
            assert lake.value("SELECT sum(n) FROM series") == 200010000
            assert len(lake.execute("SELECT a.n FROM series a, series b, series c LIMIT 3")) == 3

            assert lake.error(f"SET statement_timeout = 200; {endless.JOIN}").pgcode == "57014"
            with endless.running(lake, 1):
                wait_until(lambda: states(lake) == {"running": PLACES, "queued": 3}, "a third to queue")

            waiter = lake.connect().cursor()
            waiting = executor.submit(waiter.execute, LONG_BUT_BRIEF)
            wait_until(lambda: lake.value("SELECT count(*) FROM drill.queries WHERE state = 'queued' AND pid = %s",
                                          [waiter.connection.info.backend_pid]), "another to queue")
        waiting.result()
    assert waiter.fetchall() == [(0,)]
    watch.wait_until_idle([cluster.daemons[0].pid])


def test_idle_cursors_give_up_their_places(lake):
    lake.execute("BEGIN")
    for number in range(3 * PLACES):
        lake.execute(f"DECLARE c{number} NO SCROLL CURSOR FOR SELECT a.n FROM series a, series b, series c")
        assert len(lake.execute(f"FETCH 1 FROM c{number}")) == 1
    for number in range(3 * PLACES):
        assert len(lake.execute(f"FETCH 9000 FROM c{number}")) == 9000


def test_queries_inside_queries_outnumber_the_places(lake):
    lake.execute("""CREATE FUNCTION nest(depth int) RETURNS int LANGUAGE plpgsql AS $$
        DECLARE row record;
        BEGIN
            FOR row IN SELECT a.n FROM series a, series b, series c LOOP
                RETURN CASE WHEN depth = 0 THEN 0 ELSE 1 + nest(depth - 1) END;
            END LOOP;
        END $$""")
    assert lake.value(f"SELECT nest({2 * PLACES})") == 2 * PLACES


@pytest.mark.parametrize("cluster", [2], indirect=True)
def test_workers_that_admit_in_different_orders(lake):
    def ask(_):
        with lake.connect() as connection, connection.cursor() as cursor:
            cursor.execute(LONG_BUT_BRIEF)
            rows = cursor.fetchall()
        connection.close()
        return rows

    with ThreadPoolExecutor(24) as executor:
        assert list(executor.map(ask, range(48))) == [[(0,)]] * 48


def test_whatever_runs_stops_at_a_timeout(new_db, new_cluster):
    cluster = new_cluster(1)
    lake = new_db(cluster=cluster)
    endless.create_tables(lake)
    worker = cluster.daemons[0].pid
    for name, sql in endless.QUERIES.items():
        assert lake.error(f"SET statement_timeout = 200; {sql}").pgcode == "57014", name
        ticks = watch.cpu_ticks(worker)
        watch.wait_until_idle([worker])
        assert watch.cpu_ticks(worker) - ticks < 50, name


def test_many_connections(stage):
    run_short(load.run, stage)


def test_damaged_messages(stage):
    run_short(damage.run, stage)
