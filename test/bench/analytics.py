"""Analytical workloads on Parquet, beside DuckDB on the same files."""

import os
import statistics
from functools import partial
from pathlib import Path

from support import watch
from support.daemon import Cluster
from support.stage import Stage

from . import workload
from .measure import check_agreement, print_table
from .peer import open_peer
from .session import Session
from .workload import QUERIES, parquet_views, read_queries


def _in_two_collations(session: Session, what: str, data: Path, file: Path) -> None:
    """DuckDB sorts text as C does, so in en_US.UTF-8 only the number of rows is checked."""
    rows, speedups, losses = [], [], []
    with session.lake() as bytewise, session.lake("english") as english, open_peer(parquet_views(data)) as peer:
        bytewise.import_tables(data / "tables")
        english.import_tables(data / "tables")
        for name, sql, peer_sql in read_queries(session, bytewise, file):
            ours, theirs, in_english = session.judge.race(
                [partial(bytewise.run, sql), partial(peer.run, peer_sql), partial(english.run, sql)], alike=2
            )
            speedups.append(theirs / ours)
            losses.append(in_english / ours)
            rows.append((name, ours, theirs, speedups[-1], f"{losses[-1] - 1:+.0%}"))
    print_table(["Query", "drill_fdw, ms", "DuckDB, ms", "Speed-up", "Loss in en_US.UTF-8"], rows)
    session.judge.at_least(f"{what}, geometric mean", statistics.geometric_mean(speedups), 2)
    session.judge.at_least(f"{what}, worst query", min(speedups), 1)
    session.judge.at_most(f"{what}, loss in en_US.UTF-8", 100 * (statistics.geometric_mean(losses) - 1), 15, "%")


def _plain(session: Session, what: str, data: Path, file: Path, target: float, runs: int = 3,
           in_memory: bool = False) -> None:
    with session.lake(cache=in_memory) as client, open_peer(parquet_views(data), in_memory) as peer:
        client.import_tables(data / "tables")
        times = workload.race(session, client, peer, read_queries(session, client, file), runs)
    workload.report(session, what, times, target)


def tpch(session: Session) -> None:
    """TPC-H"""
    data = session.data.tpch()
    _in_two_collations(session, "TPC-H", data, data / "queries.sql")


def weblog(session: Session) -> None:
    """Page views with skewed keys and long strings"""
    _in_two_collations(session, "Page views", session.data.weblog(), QUERIES / "weblog.sql")


def cached(session: Session) -> None:
    """TPC-H and page views from the cache, beside DuckDB's in-memory tables"""
    data = session.data.tpch()

    # The round of each query that is not counted fills the cache.
    _plain(session, "TPC-H, cached", data, data / "queries.sql", 2, in_memory=True)
    _plain(session, "Page views, cached", session.data.weblog(), QUERIES / "weblog.sql", 2, in_memory=True)


def small(session: Session) -> None:
    """TPC-H at scale 0.01, where planning counts"""
    data = session.data.tpch(0.01)
    _plain(session, "TPC-H at scale 0.01", data, data / "queries.sql", 1, runs=9)


def wide(session: Session) -> None:
    """200 columns, many NULLs, text keys and small row groups"""
    _plain(session, "Wide table", session.data.claims(), QUERIES / "claims.sql", 1.5)


def cluster(session: Session) -> None:
    """TPC-H on two daemons that share the cores, with encrypted exchanges"""
    data = session.data.tpch()
    daemons = Cluster(session.stage.sandbox, 2, [data.resolve()], threads=max(1, len(os.sched_getaffinity(0)) // 2))
    session.stage.callback(daemons.stop)
    daemons.start()
    with session.lake() as client, open_peer(parquet_views(data)) as peer:
        daemons.create_server(session.stage.server, "bytewise", "cluster")
        client.workers = [daemon.pid for daemon in daemons.daemons]
        client.import_tables(data / "tables", "cluster")
        times = workload.race(session, client, peer, read_queries(session, client, data / "queries.sql"))
    daemons.stop()
    workload.report(session, "TPC-H on two daemons", times, 1.3)


def memory(session: Session) -> None:
    """Peak resident memory over TPC-H, with the cache off"""
    data = session.data.tpch()
    with Stage() as stage, open_peer(parquet_views(data)) as peer:
        # On a server of its own, whose worker has run nothing else.
        with Session(stage, session.data, session.judge, session.queries).lake() as client:
            client.import_tables(data / "tables")
            for query in read_queries(session, client, data / "queries.sql"):
                check_agreement([client.run(query.sql), peer.run(query.peer_sql)])
            ours, theirs = watch.megabytes(client.workers[0], "VmHWM"), watch.megabytes(peer.pid, "VmHWM")
    print_table(["Process", "Peak, MB"], [("drill-worker", ours), ("DuckDB, with its Python", theirs)])
    session.judge.at_most("Memory beside DuckDB's", ours / theirs, 1)
