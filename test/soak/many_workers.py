"""Many workers: planning for 1,000 simulated endpoints, and right answers from 32 real ones."""

import random
import statistics
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from bench.measure import Failure, check_agreement, print_table
from bench.peer import open_peer
from bench.session import Session
from bench.workload import parquet_views, read_queries
from support.daemon import Cluster
from support.lake import Lake

from .trial import Trial

PROJECT = Path(__file__).resolve().parents[2]

# Two hash exchanges of full width, a third for the groups, and a merge.
SIMULATED_QUERY = """
    SELECT f.label, count(*), sum(f.amount * d.amount) FROM facts f JOIN dimension d USING (id)
    WHERE f.amount > 0 GROUP BY f.label ORDER BY 3 DESC
"""


class Layout(NamedTuple):
    name: str
    groups_per_file: int
    holders: int  # 0 for a shared table


LAYOUTS = [
    Layout("shared, 100 row groups a file", 100, 0),
    Layout("shared, one row group a file", 1, 0),
    Layout("local, one row group a file", 1, 1),
    Layout("local with 2 replicas, 100 row groups a file", 100, 2),
    Layout("local with 2 replicas, one row group a file", 1, 2),
]


def _create_simulator(trial: Trial, connection: Any, endpoints: int) -> None:
    """The wrapper is the extension linked with simulation.c, so this connection must not load the real one."""
    library = trial.stage.sandbox.new_folder("simulation") / "drill_fdw_simulated.so"
    subprocess.run(["make", "--silent", "--no-print-directory", "-f", "Makefile", "-f", "test/soak/simulation.mk",
                    f"SIMULATION={library}", library], cwd=PROJECT, check=True, close_fds=False)
    connection.cursor().execute(f"""
        CREATE SCHEMA simulated; SET LOCAL search_path = simulated; SET LOCAL drill.broadcast_threshold = 0;
        CREATE FUNCTION handler() RETURNS fdw_handler AS '{library}', 'drill_fdw_handler' LANGUAGE C;
        CREATE FOREIGN DATA WRAPPER simulated HANDLER handler;
        CREATE SERVER simulated FOREIGN DATA WRAPPER simulated OPTIONS (count '{endpoints}')
    """)


def _create_table(connection: Any, name: str, files: int, layout: Layout) -> None:
    placement = ["", ", placement 'local'", f", placement 'local', replicas '{layout.holders}'"][min(layout.holders, 2)]
    connection.cursor().execute(f"""
        DROP FOREIGN TABLE IF EXISTS {name};
        CREATE FOREIGN TABLE {name} (id bigint, label text, amount numeric(12, 2)) SERVER simulated OPTIONS (
            path '/data/{name}', files '{files}', groups '{layout.groups_per_file}', holders '{layout.holders}'
            {placement})
    """)


def _simulate(connection: Any) -> dict[str, float]:
    connection.cursor().execute(SIMULATED_QUERY)
    return {name: float(value) for name, value in (pair.split("=") for pair in connection.notices[-1].split()[1:])}


def _plan_for_simulated_endpoints(trial: Trial) -> None:
    endpoints, groups = (1000, 1_000_000) if trial.long else (100, 50_000 + 100 * trial.seed)
    rows: list[list[str | float]] = []
    with closing(trial.stage.server.connect()) as connection:
        connection.cursor().execute("BEGIN")  # never committed
        _create_simulator(trial, connection, endpoints)
        for layout in LAYOUTS:
            files = groups // layout.groups_per_file
            _create_table(connection, "facts", files, layout)
            _create_table(connection, "dimension", endpoints, layout._replace(groups_per_file=1))
            runs = [_simulate(connection) for _ in range(3 if trial.long else 1)]
            run, seconds = runs[0], statistics.median(run["seconds"] for run in runs)
            checksum = sum(range(files)) * layout.groups_per_file + sum(range(endpoints))
            excess = run["most_groups"] / (run["groups"] / endpoints) - 1
            rows.append([layout.name, seconds * 1000, f"{run['ranges']:,.0f}", f"{run['sources']:,.0f}",
                         run["message_bytes"] / endpoints / 1000, f"{excess:+.1%}"])

            trial.judge.require(
                f"{layout.name}: each of {groups:,} row groups is dealt once, over {endpoints:,} endpoints",
                (run["groups"], run["checksum"], run["endpoints"]) == (groups + endpoints, checksum, endpoints))
            trial.judge.require(f"{layout.name}: each stream has both ends",
                                run["sources"] == run["destinations"] >= 2 * endpoints**2)
            trial.judge.at_most(f"{layout.name}: largest share above the mean", 100 * excess, 20, "%")
            if trial.long:
                trial.judge.at_most(f"{layout.name}: planning", seconds, 1, " s")
    print_table(["Table", "Planning, CPU ms", "Ranges", "Streams", "Set-up, kB a worker", "Largest share"], rows)


def _start_daemons(trial: Trial, stack: ExitStack, count: int, roots: list[Path]) -> Cluster:
    cluster = Cluster(trial.stage.sandbox, count, roots, threads=1, options=["--memory=1GB"])
    stack.callback(cluster.stop)
    cluster.start()
    return cluster


def _answer_tpch(trial: Trial, stack: ExitStack) -> None:
    data = trial.data.tpch(trial.scale or 1)
    cluster = _start_daemons(trial, stack, 32, [data.resolve()])
    session = Session(trial.stage, trial.data, trial.judge, [])
    client = stack.enter_context(session.lake())
    peer = stack.enter_context(open_peer(parquet_views(data)))
    cluster.create_server(trial.stage.server, "bytewise", "cluster")
    client.import_tables(data / "tables", "cluster")
    queries = read_queries(session, client, data / "queries.sql")
    expected = {query.name: peer.run(query.peer_sql) for query in queries}

    rows: list[list[str | float]] = []
    for name, settings in [
        ("Default settings", "SELECT"),
        ("Every fragment wide, hash joins, work moving at once",
         "SET drill.slice_target = 1; SET drill.broadcast_threshold = 0; SET drill.rebalance_threshold = 0"),
    ]:
        client.run(settings)
        seconds = []
        for query in queries:
            try:
                answer = client.run(query.sql)
                check_agreement([expected[query.name], answer])
                seconds.append(answer.wall_seconds)
            except Failure as failure:
                trial.judge.fail(f"{name}, {query.name}", failure)
        rows.append([name, f"{len(seconds)} of {len(queries)}", sum(seconds)])
    print_table([f"TPC-H at scale {trial.scale or 1:g} on 32 workers", "As DuckDB answers", "Total, s"], rows)
    trial.judge.require("All 22 queries are right both times", all(row[1] == "22 of 22" for row in rows))


def _answer_small_joins(trial: Trial, stack: ExitStack) -> None:
    """On more workers than one asks for work."""
    choose = random.Random(trial.seed).randrange
    cluster = _start_daemons(trial, stack, 12, [])
    lake = stack.enter_context(closing(Lake(trial.stage.server, "bytewise", "hash", cluster)))
    lake.table("orders", "id int, buyer int", [(n, choose(40)) for n in range(500)], files=5)
    lake.table("items", "id int, price int", [(choose(600), choose(100)) for _ in range(3000)], files=30)
    lake.execute("SET drill.rebalance_threshold = 0")
    for threshold in 0, 10000:
        lake.execute(f"SET drill.broadcast_threshold = {threshold}")
        lake.same("SELECT buyer, sum(price) FROM items JOIN orders USING (id) GROUP BY 1 ORDER BY 2, 1", ordered=True)
        lake.same("SELECT count(*) FROM items i WHERE price > (SELECT avg(price) FROM items WHERE id = i.id)")
        lake.same("SELECT id, price FROM items WHERE id NOT IN (SELECT id FROM orders)")


def run(trial: Trial) -> None:
    _plan_for_simulated_endpoints(trial)
    with ExitStack() as stack:
        (_answer_tpch if trial.long else _answer_small_joins)(trial, stack)
