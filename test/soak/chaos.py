"""Queries while workers are killed, stopped, drained and cut off"""

import random
import re
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from bench.measure import print_table
from support.answer import Answer, ask, difference
from support.daemon import Cluster, Daemon
from support.lake import Lake
from support.tcp_relay import TcpRelay
from support.sandbox import wait_until

from .trial import Trial

WORKERS = 4
CLIENTS = 4  # that run into each fault; one more connects while it lasts
NOTICE_SECONDS = 10
HANG = "90s"

# PostgreSQL reaches each worker through relays on one address, and other workers through one on another.
FROM_POSTGRES = "127.0.0.2"
FROM_PEERS = "127.0.0.3"

# Rounds of each fault. Those that only silence betrays take 7 seconds each.
LONG = {
    "killed": 22, "killed and restarted": 16, "drained": 20, "paused": 8, "two killed": 8,
    "frozen": 9, "cut off": 9, "cut off from one worker": 8,
}
SHORT = dict.fromkeys(
    ["killed", "killed and restarted", "drained", "two killed", "cut off", "cut off from one worker"], 1
)
HARMLESS = ("none", "drained", "paused")  # no query may fail

QUERIES = [
    "SELECT count(*), sum(a.v * b.v) FROM facts a JOIN facts b ON a.k = b.k",
    "SELECT a.g, count(*), max(b.s) FROM facts a JOIN facts b ON a.k = b.k GROUP BY 1",
    "SELECT a.id, b.id FROM facts a JOIN facts b ON a.k = b.k ORDER BY a.v * b.v DESC, 1, 2 LIMIT 50",
    "SELECT g, count(DISTINCT s), count(DISTINCT k) FROM facts GROUP BY 1",
    "SELECT h.name, sum(a.v + b.v) FROM heap h JOIN facts a USING (k) JOIN facts b USING (k) GROUP BY 1",
    "SELECT sum(r * v) FROM (SELECT v, rank() OVER (PARTITION BY k ORDER BY s) r FROM facts) x",
    "SELECT a.id, b.id, a.s FROM facts a JOIN facts b ON a.k = b.k WHERE (a.id + b.id) % 23 = 0",
]

_LOSS = re.compile(r"^(\S+ \S+) UTC \[(\d+)\] (?:LOG:  running the query again|ERROR):", re.MULTILINE)


@dataclass
class Outcome:
    backend: int
    sql: str
    answer: Answer
    had_rows: bool  # before its error, if any


@dataclass
class Tally:
    queries: int = 0
    met: int = 0  # ran again or failed
    failed_late: int = 0
    failed_early: int = 0
    gave_up: int = 0  # after losing more than one worker
    wrong: int = 0
    hung: int = 0
    slowest_notice: float = 0


class Node:
    """A daemon behind its relays."""

    def __init__(self, daemon: Daemon, stack: ExitStack) -> None:
        self.daemon = daemon
        self.address = f"{FROM_POSTGRES}:{daemon.port}"
        places = [(FROM_PEERS, daemon.data_port), (FROM_POSTGRES, daemon.port), (FROM_POSTGRES, daemon.data_port)]
        self.relays = [stack.enter_context(closing(TcpRelay(*place))) for place in places]

    def suffer(self, fault: str, chance: random.Random) -> None:
        if "killed" in fault:
            self.daemon.kill()
        if fault == "killed and restarted":
            self.daemon.start()
        if fault == "drained":
            self.daemon.send_signal(signal.SIGTERM)
        if fault in ("paused", "frozen"):
            self.daemon.send_signal(signal.SIGSTOP)
        if fault == "paused":
            time.sleep(chance.uniform(0.1, 1.5))
            self.daemon.send_signal(signal.SIGCONT)
        if fault == "cut off":
            for relay in self.relays:
                relay.cut()
        if fault == "cut off from one worker":
            links = self.relays[0].links()
            links[int(chance.random() * len(links))].passable.clear()

    def recover(self) -> None:
        for relay in self.relays:
            relay.mend()
        self.daemon.send_signal(signal.SIGCONT)
        self.daemon.start()


def query(connection: Any, sql: str) -> Outcome:
    """Through a cursor, so that the client can tell whether an error came before the first row."""
    answer = first = ask(connection, f"BEGIN; DECLARE c NO SCROLL CURSOR FOR {sql}; FETCH 1 FROM c")
    if not first.sqlstate:
        answer = ask(connection, "FETCH ALL FROM c")
    if not answer.sqlstate:
        answer = Answer(first.types, first.rows + answer.rows)
    connection.cursor().execute("ROLLBACK")
    return Outcome(connection.get_backend_pid(), sql, answer, not first.sqlstate)


class Chaos(ExitStack):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.trial = trial
        self.chance = random.Random(trial.seed)
        self.tallies: dict[str, Tally] = defaultdict(Tally)

    def set_up(self) -> None:
        stage = self.trial.stage
        cluster = Cluster(stage.sandbox, WORKERS, options=[f"--advertise={FROM_PEERS}"])
        self.callback(cluster.stop)
        self.nodes = [Node(daemon, self) for daemon in cluster.daemons]
        cluster.addresses = ",".join(node.address for node in self.nodes)
        cluster.start()

        self.lake = self.enter_context(closing(Lake(stage.server, "postgres", "hash", cluster)))
        self.lake.settings["statement_timeout"] = HANG
        rows = 60000 if self.trial.long else 20000
        self.lake.table("facts", "id int, k int, g int, v bigint, s text", f"""
            SELECT n, n * 7919 % {rows // 20}, n % 37, n * 31 % 1009, md5(n::text) FROM generate_series(1, {rows}) n
            """, files=8, row_group_rows=1000)
        self.lake.heap_table("heap", "k int, name text", "SELECT n, 'name ' || n % 11 FROM generate_series(1, 3000) n")
        with self.lake.on_heap():
            self.expected = {sql: ask(self.lake.connection, sql) for sql in QUERIES}
        self.executor = self.enter_context(ThreadPoolExecutor(CLIENTS))

    def connect(self, stack: ExitStack) -> Any:
        return stack.enter_context(closing(self.lake.connect()))

    def are_all_up(self, connection: Any) -> bool:
        up = ask(connection, "SELECT 1 FROM drill.workers WHERE server = %s AND state = 'up'", [self.lake.server])
        return len(up.rows) == WORKERS

    def rehearse(self, connections: list[Any], queries: list[str]) -> float:
        """Connects everyone to everyone, and returns how long the quickest query takes undisturbed."""
        def timed(connection: Any, sql: str) -> float:
            start = time.monotonic()
            self.judge(query(connection, sql), "none")
            return time.monotonic() - start

        wait_until(lambda: all(map(self.are_all_up, connections)), "all workers to be up")
        return min(self.executor.map(timed, connections, queries))

    def play(self, fault: str) -> None:
        queries = self.chance.choices(QUERIES, k=CLIENTS + 1)
        victims = self.chance.sample(self.nodes, 2 if fault == "two killed" else 1)
        with ExitStack() as stack:
            connections = [self.connect(stack) for _ in range(CLIENTS)]
            delay = self.rehearse(connections, queries) * self.chance.uniform(0, 0.6)
            logged = self.lake.postgres.log_file.stat().st_size

            running = self.executor.map(query, connections, queries)
            time.sleep(delay)
            struck = time.time()
            for victim in victims:
                victim.suffer(fault, self.chance)
            outcomes = list(running)
            self.count_losses(fault, outcomes, logged, struck)

            logged, started = self.lake.postgres.log_file.stat().st_size, time.time()
            outcomes.append(query(self.connect(stack), queries[-1]))
            self.count_losses(fault, outcomes[-1:], logged, started)

        for outcome in outcomes:
            self.judge(outcome, fault)
        if fault == "drained" and (status := victims[0].daemon.wait()) != 0:
            self.trial.judge.require(f"a drained worker exits with status 0, not {status}", False)
        for victim in victims:
            victim.recover()

    def count_losses(self, fault: str, outcomes: list[Outcome], logged: int, struck: float) -> None:
        """The server's log says when each backend first knew."""
        tally = self.tallies[fault]
        times = {int(pid): stamp for stamp, pid in reversed(_LOSS.findall(self.lake.postgres.log_since(logged)))}
        for stamp in (times[outcome.backend] for outcome in outcomes if outcome.backend in times):
            noticed = datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc).timestamp()
            tally.met += 1
            tally.slowest_notice = max(tally.slowest_notice, noticed - struck)

    def judge(self, outcome: Outcome, fault: str) -> None:
        tally = self.tallies[fault]
        problem = difference(self.expected[outcome.sql], outcome.answer, False, ())
        tally.queries += 1
        if not problem:
            return
        if outcome.answer.sqlstate == "08006" and outcome.had_rows and fault not in HARMLESS:
            tally.failed_late += 1
            return
        if fault == "two killed" and "used up drill.retries" in outcome.answer.message:
            tally.gave_up += 1
            return
        print(f"With the fault \"{fault}\": {outcome.sql}: {problem}\n")
        if outcome.answer.sqlstate == "57014":
            tally.hung += 1
        elif outcome.answer.sqlstate:
            tally.failed_early += 1
        else:
            tally.wrong += 1


def report(trial: Trial, tallies: dict[str, Tally]) -> None:
    print_table(
        ["Fault", "Queries", "Lost a worker", "Error after the first row", "Other errors", "Longest to notice, s"],
        [
            [fault, *map(str, (t.queries, t.met, t.failed_late, t.failed_early + t.gave_up + t.hung)),
             f"{t.slowest_notice:.1f}"]
            for fault in (*LONG, "none") if (t := tallies.get(fault))
        ],
    )
    every = tallies.values()
    trial.judge.require("No wrong answer", not any(tally.wrong for tally in every))
    trial.judge.require("No hang", not any(tally.hung for tally in every))
    trial.judge.require(
        "Every query that lost one worker before its first row succeeded", not any(t.failed_early for t in every)
    )
    if trial.long:
        trial.judge.require("Each fault that loses a worker was met", all(
            tallies[fault].met for fault in LONG if fault not in HARMLESS
        ))
        trial.judge.at_most("Time to notice", max(tally.slowest_notice for tally in every), NOTICE_SECONDS, " s")


def run(trial: Trial) -> None:
    server = trial.stage.server
    logged = server.log_file.stat().st_size
    with Chaos(trial) as chaos:
        chaos.set_up()
        faults = [fault for fault, rounds in (LONG if trial.long else SHORT).items() for _ in range(rounds)]
        chaos.chance.shuffle(faults)
        for fault in faults:
            chaos.play(fault)
    report(trial, chaos.tallies)
    trial.judge.require("No restart of PostgreSQL", "terminating any other active" not in server.log_since(logged))
