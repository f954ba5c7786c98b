"""Damaged copies of real messages.

A daemon gets a backend's messages again and again, each time with one part changed. It must live, keep a cursor
of another client going, go idle, and stop cleanly.
"""

import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

from bench.measure import print_table
from support import watch
from support.answer import ask
from support.daemon import Cluster
from support.lake import Lake
from support.sandbox import wait_until
from support.wire import DATA, Caller, Message, Packet, Recorder, bare_packet

from .mutations import Mutation, damaged_bytes, mutations
from .trial import Trial

SHORT_SHARE = 0.01  # of some 300,000 ways to damage them
LONG_SECONDS = 120
AT_ONCE = 12

# A damaged query may rightly wait for ever. This decides how far it gets, and never the verdict.
PATIENCE_SECONDS = 0.03

BODIES = {"SETUP": "QuerySetup", "INSPECT": "InspectRequest"}

QUERIES = [
    "SELECT i2 & 3::int2, i4 % 7, i8 / 3, f8 - 3, -n9, n18 * n9, n38 + 1, n60 / 7, round(n18, 2), gcd(id, 6) FROM x",
    "SELECT abs(n38), scale(n60), n9::numeric(12,1), atan2(f8, 1), width_bucket(n9, 0, 9, 3), sqrt(abs(n9)) FROM x",
    "SELECT lower(t), t || c, left(t, 2), lpad(t, 5, 'é'), translate(t, 'aé', 'b'), btrim(t, 'é'), md5(bin) FROM x",
    "SELECT t LIKE '%é_', t ~ '^[[:alpha:]]+$', regexp_replace(t, 'a', 'é\\&', 'g'), regexp_match(t, '(a)(b)') FROM x",
    "SELECT encode(bin, 'hex'), overlay(t PLACING 'é' FROM 2), split_part(t, 'é', 1), concat(t, u), reverse(t) FROM x",
    "SELECT upper(t || 'é' COLLATE \"en_US\"), initcap(t || 'é' COLLATE \"en-x-icu\"), ascii('é' || t) FROM x",
    "SELECT extract(dow FROM d), date_trunc('week', tz, 'Asia/Kolkata'), to_char(ts, 'YYYY Mon'), tm::time(3) FROM x",
    "SELECT tm + iv, age(ts, '2001-02-03'), iv / 2, d - '2000-01-05', date_bin('1 h', ts, '2000-01-01') FROM x",
    "SELECT greatest(d, '2001-01-01')::text, greatest(tm, '01:00')::text, greatest(tz, '2001-01-01')::text FROM x",
    "SELECT j -> 'b' ->> 'c', j #> '{b,c,0}', j @> '{\"a\": [1.5]}', j ?| '{a,b}', coalesce(j, '[\"é\"]')::text FROM x",
    "SELECT ARRAY[n9, 2] && '{1,2.5}', i4 = ANY (ARRAY[i2, 1]), (ARRAY[t, 'a'])[1], ARRAY[d, '2001-1-1']::text FROM x",
    "SELECT CASE WHEN b THEN n9 ELSE 0.5 END, coalesce(n60, 1.5), coalesce(u, '" + "0" * 32 + "')::text FROM x",
    "SELECT id FROM x WHERE t IN ('a', 'é') OR n9 IN (1, 2.5) OR (n60 > 1.5 AND d < '2001-01-01' AND NOT b)",
    "SELECT id, t FROM x WHERE n9 > 1 AND t < 'b' AND i4 IN (1, 7) AND u <> '" + "0" * 32 + "' AND j ->> 'a' IS NULL",
    "SELECT t, count(*), sum(n9), avg(f4), min(d), max(n60), bit_or(i4), sum(iv) FILTER (WHERE b) FROM x GROUP BY 1",
    "SELECT b, count(DISTINCT t), string_agg(t, ',' ORDER BY id), array_agg(n9), stddev(i2), corr(i2, id) FROM x"
    " GROUP BY ROLLUP (b)",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY i2), percentile_disc('{0.2,1}'::float8[]) WITHIN GROUP"
    " (ORDER BY t), mode() WITHIN GROUP (ORDER BY n9) FROM x",
    "SELECT rank() OVER w, lag(t, 1, 'a') OVER w, ntile(3) OVER w, nth_value(n9, 2) OVER w, sum(n18) OVER w FROM x"
    " WINDOW w AS (PARTITION BY b ORDER BY n9 RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING)",
    "SELECT max(t) OVER (ORDER BY d ROWS 2 PRECEDING EXCLUDE TIES) FROM x",
    "SELECT a.t, b.n9 FROM x a FULL JOIN x b ON a.i4 = b.i4 AND a.t = b.t AND a.id < b.id",
    "SELECT a.id FROM x a JOIN (SELECT n9, d FROM x WHERE b) c USING (n9) WHERE a.d > c.d",
    "SELECT t NOT IN (SELECT t FROM x WHERE b), (SELECT max(id) FROM x c WHERE c.n9 < a.n9) FROM x a",
    "SELECT t, n38, iv FROM x ORDER BY t COLLATE \"en_US\" DESC, n38, iv LIMIT 7 OFFSET 2",
    "WITH c AS MATERIALIZED (SELECT id, t FROM x) SELECT * FROM c UNION SELECT id + 1, t FROM c UNION VALUES (1, 'a')",
    "SELECT id, e, n FROM x, unnest(ARRAY[n9, 1]) WITH ORDINALITY AS u(e, n)",
    "SELECT id, jsonb_array_elements_text(j) FROM x WHERE jsonb_typeof(j) = 'array'",
    "SELECT sum(h.n + n9), max(upper(h.s)), count(h.j -> 'a'), max(h.a[1]), max(h.d::text), max(h.j::text)"
    " FROM x JOIN h USING (id)",
    "SELECT id, n9, j -> 'a', t FROM in_json WHERE i4 > 0",
    "SELECT * FROM drill.describe('{folder}', server => '{server}')",
]

Conversation = list[Packet]


class Case(NamedTuple):
    label: str
    make: Callable[[], Conversation]


def _create_tables(lake: Lake) -> str:
    lake.extremes("x")
    lake.extremes("in_json", format="json")
    lake.heap_table("h", "id int, n numeric, s text, j jsonb, a int[], d date",
                    [(1, "1e40", "é", '{"a": [1, "b"]}', [1, None], "2001-01-01"), (2, "0.5", None, "[]", [], None)])
    return str(next(lake.folder.glob("x-*")))


def _record(lake: Lake, recorder: Recorder, queries: list[str]) -> dict[str, Conversation]:
    """By query, and for inspections by their kind and format."""
    conversations = {}
    for number, sql in enumerate(queries):
        start = len(recorder.sent)
        error = ask(lake.connection, sql).sqlstate
        assert error is None or error.startswith("22"), f"{sql}: {error}"
        sent = recorder.sent[start:]
        for first in (packet for packet in sent if packet.is_a(*BODIES)):
            name = f"query {number}" if first.is_a("SETUP") else f"inspection {first.body[:2].hex()} of query {number}"
            conversations[name] = [
                packet for packet in sent
                if packet.envelope["query_id"] == first.envelope["query_id"] and not packet.is_a("START", "END")
            ]
        assert f"query {number}" in conversations or "describe" in sql, sql
    return conversations


def _with_body(conversation: Conversation, position: int, body: bytes | Mutation) -> Conversation:
    data = body if isinstance(body, bytes) else body.apply().packed
    return [replace(packet, body=data) if i == position else packet for i, packet in enumerate(conversation)]


def _with_envelope(conversation: Conversation, position: int, mutation: Mutation) -> Conversation:
    return [replace(p, envelope=mutation.apply()) if i == position else p for i, p in enumerate(conversation)]


def _cases(name: str, conversation: Conversation, is_chosen: Callable[[], bool]) -> Iterator[Case]:
    for position, packet in enumerate(conversation):
        where = f"{name}, message {position}:"
        for mutation in mutations(packet.envelope, is_chosen):
            yield Case(f"{where} {mutation.label}", partial(_with_envelope, conversation, position, mutation))
        for label, body in damaged_bytes(packet.body, 1000 if packet.is_a("RECORD_BATCH") else 20):
            if is_chosen():
                yield Case(f"{where} body {label}", partial(_with_body, conversation, position, body))
        for kind in (kind for kind in BODIES if packet.is_a(kind)):
            for mutation in mutations(Message.parse(BODIES[kind], packet.body), is_chosen):
                yield Case(f"{where} {mutation.label}", partial(_with_body, conversation, position, mutation))


class Replayer:
    def __init__(self, cluster: Cluster, hello: Message) -> None:
        self.daemon = cluster.daemons[0]
        self.outcomes: Counter[str] = Counter()
        self._ids = count(1 << 40)
        self._secret, self._hello = cluster.secret, hello
        self.caller = self._call()

    def _call(self) -> Caller:
        return Caller(self.daemon.port, self._secret, self._hello, b"%16d" % next(self._ids))

    def close(self) -> None:
        self.caller.close()

    def _send(self, packets: Conversation, query_id: int) -> None:
        for packet in packets:
            self.caller.send(replace(packet, envelope=packet.envelope.replace(query_id=query_id)))

    def _outcome(self, reply: Packet, conversation: Conversation) -> str | None:
        if reply.is_a("READY"):
            self._send([bare_packet("START", 0), *conversation[1:]], reply.envelope["query_id"])
        if reply.is_a("FAILURE"):
            return "Refused" if reply.envelope["failure"]["sqlstate"] == b"08P01" else "Failed with another error"
        is_end = reply.is_a("INSPECTED") or (reply.is_a("RECORD_BATCH") and reply.envelope["stream"]["last"])
        return "Answered" if is_end else None

    def play(self, cases: list[Case], patience: float = PATIENCE_SECONDS) -> None:
        running = {next(self._ids): case.make() for case in cases}
        for query_id, conversation in running.items():
            self._send(conversation[:1], query_id)
        ids, deadline = list(running), time.monotonic() + 20 * patience
        for reply in self.caller.receive(patience):
            query_id = reply.envelope["query_id"]
            if query_id in running and (outcome := self._outcome(reply, running[query_id])):
                self.outcomes[outcome] += 1
                del running[query_id]
            if not running or time.monotonic() > deadline:
                break
        self.outcomes["Ended with no answer"] += len(running)
        for query_id in ids:
            self.caller.send(bare_packet("END", query_id))

    def revive(self) -> None:
        self.caller.close()
        self.daemon.start()
        self.caller = self._call()

    def find_killers(self, suspects: list[Case]) -> Iterator[str]:
        """Tries each alone, and gives a sanitizer's verdict too if the log has one."""
        for case in suspects:
            if not self.daemon.running:
                self.revive()
            logged = self.daemon.log_file.stat().st_size
            self.play([case], 0.5)
            if not self.daemon.running:
                yield f"{case.label}\n{self.daemon.log_since(logged)[:1200]}"


def _replay(trial: Trial, replayer: Replayer, cases: list[Case]) -> None:
    deadline = time.monotonic() + (trial.seconds or LONG_SECONDS)
    for start in range(0, len(cases), AT_ONCE):
        replayer.play(cases[start:start + AT_ONCE])
        if not replayer.daemon.running:
            last_words = replayer.daemon.log()[-1500:]
            killers = "\n".join(replayer.find_killers(cases[max(start - 2 * AT_ONCE, 0):start + AT_ONCE]))
            raise AssertionError(f"the daemon died:\n{killers or last_words}")
        if trial.long and time.monotonic() > deadline:
            break


def _binds(holder: socket.socket, port: int) -> bool:
    with suppress(OSError):
        holder.bind(("127.0.0.1", port))
        return True
    return False


def prepare(trial: Trial, cluster: Cluster) -> tuple[Lake, Message, list[Case]]:
    """A connection to the daemon, a HELLO, and the cases in a random order."""
    lake = Lake(trial.stage.server, "bytewise", "local", cluster)
    folder = _create_tables(lake)
    queries = [sql.replace("{folder}", folder).replace("{server}", lake.server) for sql in QUERIES]
    with closing(Recorder(cluster.daemons[0].port, cluster.secret)) as recorder:
        lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers '{recorder.address}')")
        conversations = _record(lake, recorder, queries[:14])
        lake.execute("SET drill.max_width_per_node = 2; SET drill.slice_target = 1")
        conversations |= {f"wide {name}": c for name, c in _record(lake, recorder, queries[14:]).items()}
        lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers '{cluster.addresses}')")
        lake.reset()
    hello = next(packet.envelope for packet in recorder.sent if packet.is_a("HELLO"))

    # The recorded plans name the recorder's port, and a damaged one makes the daemon call it. It stays ours, and shut.
    shut = trial.stage.enter_context(socket.socket())
    shut.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    wait_until(lambda: _binds(shut, recorder.ports[DATA]), "the recorder's port")
    random = Random(trial.seed)
    cases = [case for name, conversation in conversations.items()
             for case in _cases(name, conversation, lambda: trial.long or random.random() < SHORT_SHARE)]
    return lake, hello, random.sample(cases, len(cases))


def run(trial: Trial) -> None:
    cluster = Cluster(trial.stage.sandbox, 1, options=["--memory=512MB"])
    trial.stage.callback(cluster.stop)
    cluster.start()
    lake, hello, cases = prepare(trial, cluster)
    with closing(lake), closing(Replayer(cluster, hello)) as replayer:
        rows = lake.value("SELECT count(*) FROM x") ** 3
        lake.execute("SET drill.exchange_buffer = 1000; BEGIN")
        lake.execute("DECLARE bystander NO SCROLL CURSOR FOR SELECT a.id FROM x a, x b, x c; MOVE 1 IN bystander")
        _replay(trial, replayer, cases)
        trial.judge.require("Another client's cursor gives all its rows",
                            len(lake.execute("FETCH ALL FROM bystander")) == rows - 1)
        lake.execute("COMMIT")
        watch.wait_until_idle([replayer.daemon.pid])
        lake.same("SELECT t, count(*) FROM x GROUP BY t")
    trial.judge.require("The daemon stops cleanly, with no thread stuck",
                        replayer.daemon.stop() == 0 and "have not stopped" not in replayer.daemon.log())
    print_table([f"Of {len(cases)} damaged copies", "Tried"],
                [(outcome, str(number)) for outcome, number in sorted(replayer.outcomes.items())])
    trial.judge.require("Some were refused and some answered",
                        bool(replayer.outcomes["Refused"] and replayer.outcomes["Answered"]))
