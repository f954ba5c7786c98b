"""Tables in a real S3 server, reached directly or through a relay that misbehaves."""

import functools
import gzip
import hashlib
import itertools
import json
import os
import re
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import unquote

import psycopg2
import pytest

from support import avro, parquet
from support.metrics import scan_metrics
from support.parquet import Column, types
from support.relay import Relay, Reply
from support.s3 import REGION, ROOT, Keys, S3Server, Unavailable
from support.sandbox import wait_until

GROUPS, GROUP_ROWS = 6, 2000
ROWS = GROUPS * GROUP_ROWS
SUM = "SELECT sum(id) FROM t"
TOTAL = ROWS * (ROWS - 1) // 2
_serial = itertools.count()


def numbers(*values):
    return parquet.encode([Column("id", types.INT64)], [(value,) for value in values])


@functools.cache
def wide(first=0):
    """Each row group has 16 kB of ids and 400 kB of text."""
    rows = [(n, f"{n:0200}") for n in range(first, first + ROWS)]
    return parquet.encode([Column("id", types.INT64), Column("words", types.STRING)], rows,
                          row_group_rows=GROUP_ROWS, dictionary=False)


@pytest.fixture(scope="module")
def store(sandbox):
    try:
        server = S3Server(sandbox)
    except Unavailable as error:
        if os.environ.get("DRILL_REQUIRE_S3"):
            raise
        warnings.warn(f"THE S3 TESTS WERE SKIPPED. {error}")
        pytest.skip(str(error))
    try:
        server.start()
        server.create_bucket("lake")
        server.put("lake", "wide.parquet", wide())
        yield server
    finally:
        server.stop()


@pytest.fixture
def relay(store):
    with closing(Relay(store.port)) as started:
        yield started


@pytest.fixture
def prefix():
    return f"p{next(_serial)}"


def add_options(db, target, options):
    db.execute(f"ALTER {target} OPTIONS ({', '.join(f'ADD {name} %s' for name in options)})", list(options.values()))


def give_keys(db, role, keys):
    db.execute(f"CREATE USER MAPPING IF NOT EXISTS FOR {role} SERVER {db.server}")
    add_options(db, f"USER MAPPING FOR {role} SERVER {db.server}", keys.options())


@pytest.fixture
def lake(new_db):
    """lake(endpoint) is a Lake whose server leads there, with the table t on wide.parquet and the cache off."""
    def open_lake(endpoint, keys=ROOT, mode="local", cluster=None, **options):
        db = new_db(mode=mode, cluster=cluster)
        add_options(db, f"SERVER {db.server}", {"s3_endpoint": endpoint, "s3_region": REGION, **options})
        if keys:
            give_keys(db, "CURRENT_USER", keys)
        db.foreign_table("t", "id bigint, words text", "s3://lake/wide.parquet")
        db.settings["drill.cache"] = "off"
        db.reset()
        return db

    return open_lake


def new_role(db, keys):
    role = f"s3_role_{next(_serial)}"
    db.execute(f"""CREATE ROLE {role}; GRANT ALL ON SCHEMA {db.files_schema} TO {role};
                   GRANT USAGE ON FOREIGN SERVER {db.server} TO {role}""")
    if keys:
        give_keys(db, role, keys)
    return role


def attach(db, path, name="a"):
    db.execute("SELECT drill.attach(%s, %s, server => %s, replace => true)", [name, path, db.server])


def ids(db, path):
    db.foreign_table("a", "id bigint", path)
    return [value for value, in db.execute("SELECT id FROM a ORDER BY 1")]


def first_attempts(metrics):
    return metrics["Requests"] - metrics["Retries"]


@pytest.mark.parametrize("mode", ["local", "hash"])
def test_objects_join_local_files_in_one_plan(store, lake, prefix, mode):
    db = lake(store.endpoint, mode=mode)
    columns = "id int, kind int, label text"
    files = db.table("facts", columns, "SELECT n, n % 7, md5(n::text) FROM generate_series(1, 12000) n",
                     row_group_rows=900, compression="snappy", page_index=True, bloom_filter=True, page_rows=300)
    db.table("kinds", "kind int, name text", [(n, f"kind {n}") for n in range(5)])
    store.put_folder("lake", prefix, files)
    db.foreign_table("facts", columns, f"s3://lake/{prefix}")
    for cache in "off", "on", "on":
        db.execute(f"SET drill.cache = {cache}")
        db.same("SELECT name, count(*), max(label) FROM facts JOIN kinds USING (kind) GROUP BY 1")
        db.same("SELECT * FROM facts WHERE id IN (5, 7000) OR id = 11999")
        db.same("SELECT * FROM facts WHERE label = md5('4321')")
        db.same("SELECT * FROM facts ORDER BY id DESC LIMIT 3", ordered=True)


def test_a_server_with_no_workers_shares_plans_with_another(store, lake, folder):
    db = lake(store.endpoint)
    (folder / "a.parquet").write_bytes(numbers(3, 4, -1))
    db.execute(f"CREATE SERVER {db.server}_files FOREIGN DATA WRAPPER drill_fdw")
    db.execute(f"SELECT drill.attach('near', '{folder}', server => '{db.server}_files')")
    sql = "SELECT sum(id) FROM t JOIN near USING (id)"
    assert db.value(sql) == 7 and db.runs_whole(sql)


def _words(n):
    return f'line\n"{n}", ' + hashlib.sha512(str(n).encode()).hexdigest() * 6


def _encode(ending, count):
    rows = [(n, _words(n)) for n in range(count)]
    if ending == "avro":
        return avro.container(avro.record(id="long", words="string"), rows, block_rows=100)
    if ending.startswith("csv"):
        text = "id,words\n" + "".join('{},"{}"\n'.format(n, words.replace('"', '""')) for n, words in rows)
    else:
        text = "".join(json.dumps({"id": n, "words": words}) + "\n" for n, words in rows)
    return gzip.compress(text.encode(), 1) if ending.endswith(".gz") else text.encode()


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl", "jsonl.gz", "avro"])
def test_large_objects_of_every_format(store, lake, prefix, ending):
    count = 23000  # over two morsels of text
    content = _encode(ending, count)
    store.put("lake", f"{prefix}/a.{ending}", content)
    db = lake(store.endpoint)
    attach(db, f"s3://lake/{prefix}")
    sql = "SELECT count(*), sum(id), sum(length(words)) FROM a"
    for memory in "1GB", "32MB":
        db.execute(f"SET drill.query_memory = '{memory}'")
        assert db.execute(sql) == [(count, sum(range(count)), sum(len(_words(n)) for n in range(count)))]
    assert len(content) <= scan_metrics(db, sql)["Bytes Fetched"]


def test_large_compressed_pages_within_and_across_ranges(store, lake, prefix):
    rows = [(n, hashlib.shake_128(bytes([n])).hexdigest(40_000)) for n in range(240)]
    content = parquet.encode([Column("id", types.INT64), Column("words", types.STRING)], rows,
                             compression="zstd", page_rows=7, dictionary=False)
    assert len(content) > 8 << 20
    store.put("lake", f"{prefix}/a.parquet", content)
    db = lake(store.endpoint)
    attach(db, f"s3://lake/{prefix}")
    for memory in "1GB", "32MB":
        db.execute(f"SET drill.query_memory = '{memory}'")
        assert db.execute("SELECT id, words FROM a ORDER BY id") == rows


def test_describe_read_import_and_refresh(store, lake, prefix):
    store.put("lake", f"{prefix}/one.parquet", numbers(1, 2))
    store.put("lake", f"{prefix}/events/day=1/a.json", b'{"x": 1}\n')
    store.put("lake", f"{prefix}/events/day=1/empty.json", b"")
    store.put("lake", f"{prefix}/events/_SUCCESS", b"")
    store.put("lake", f"{prefix}/notes/read.me", b"no table")
    db = lake(store.endpoint)
    path = f"s3://lake/{prefix}"
    described = db.execute(f"SELECT * FROM drill.describe('{path}/one.parquet', server => '{db.server}')")
    assert described == [("id", "bigint", None)]
    assert db.execute(f"SELECT * FROM drill.read('{path}/events/', server => '{db.server}')") == [({"x": 1},)]

    db.execute(f'IMPORT FOREIGN SCHEMA "{path}" FROM SERVER {db.server} INTO {db.files_schema}')
    assert db.execute("SELECT x, day, to_regclass('notes') FROM events JOIN one ON id = x") == [(1, 1, None)]
    assert first_attempts(scan_metrics(db, "SELECT x FROM events WHERE day = 0")) == 1
    store.put("lake", f"{prefix}/events/day=2/b.json", b'{"x": 2, "y": "new"}\n')
    assert [row[0] for row in db.execute("SELECT * FROM drill.refresh('events')")] == ["y"]
    assert db.value("SELECT y FROM events WHERE day = 2") == "new"


AWKWARD = ["a b", "a+b", "a%20b", "50%", "a&b=c", "a?b", "a#b", "<a>", "it's \"so\"", "é日本😀", "a;b,c", "a:b@c",
           "~(a)[b]!$", "a\tb", "a\r\nx-amz-acl: b", "a*b", "{a,b}", "a^`|b", "@example.invalid"]


@pytest.mark.parametrize("style", ["path", "virtual"])
def test_awkward_keys(store, lake, relay, prefix, style):
    for number, name in enumerate(AWKWARD):
        store.put("lake", f"{prefix}/{name}/{name}.parquet", numbers(number))
    db = lake(relay.endpoint.replace("127.0.0.1", "localhost"), s3_url_style=style)
    db.foreign_table("a", "id bigint, name text OPTIONS (meta 'filename')", f"s3://lake/{prefix}")
    assert db.execute("SELECT name FROM a ORDER BY id") == [(f"{name}.parquet",) for name in AWKWARD]
    for number, name in enumerate(AWKWARD):
        escaped = re.sub(r"[*{]", r"\\\g<0>", name)
        assert ids(db, f"s3://lake/{prefix}/{escaped}/{escaped}.parquet") == [number]
    host = f"{'lake.' if style == 'virtual' else ''}localhost:{relay.server_port}"
    assert {(request.headers["host"], "x-amz-acl" in request.headers) for request in relay.requests} == {(host, False)}


def test_many_objects_are_listed_in_pages_and_by_prefix(store, lake, relay, prefix):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put("lake", f"{prefix}/{n:04} +.json", b'{"id": %d}' % n), range(1030)))
    assert ids(lake(store.endpoint), f"s3://lake/{prefix}") == list(range(1030))

    db = lake(relay.endpoint)
    assert ids(db, f"s3://lake/{prefix}/{{000,102,1029}}*.json") == [*range(10), *range(1020, 1030)]
    assert not any("continuation-token" in request.target for request in relay.requests)

    store.put("lake", f"{prefix}/_delta_log/0.json", b"{}")
    db.foreign_table("a", "id bigint", f"s3://lake/{prefix}/000*.json")
    assert "Delta Lake" in str(db.error("SELECT * FROM a"))


def test_partitions_that_a_filter_rules_out_are_not_listed(store, lake, relay, prefix):
    for year, month in itertools.product(range(40), range(2)):
        store.put("lake", f"{prefix}/year={year}/month={month}/a.parquet", numbers(year * 100 + month))
    db = lake(relay.endpoint)
    attach(db, f"s3://lake/{prefix}")
    assert db.value("SELECT count(DISTINCT id) FROM a") == 80
    metrics = scan_metrics(db, "SELECT id FROM a WHERE year = 7 AND month = 1")
    # The path as an object, three folders and one file.
    assert (first_attempts(metrics), metrics["Folders Skipped"]) == (5, 40)
    assert ids(db, f"s3://lake/{prefix}/year=3*/month=0/**") == [300, *range(3000, 4000, 100)]


def test_only_the_needed_bytes_are_fetched(lake, relay):
    db = lake(relay.endpoint)
    assert db.value(SUM) == TOTAL
    assert scan_metrics(db, SUM)["Bytes Fetched"] < 200_000
    one_group = scan_metrics(db, "SELECT max(words) FROM t WHERE id BETWEEN 2100 AND 2200")
    assert first_attempts(one_group) == 2 and 400_000 < one_group["Bytes Fetched"] < 520_000

    db.execute("SET drill.cache = on")
    db.execute("SELECT max(words) FROM t")
    assert first_attempts(scan_metrics(db, "SELECT max(words) FROM t")) == 1


def test_ranges_travel_together_and_hold_no_thread(lake, relay, new_cluster):
    db = lake(relay.endpoint, mode="broadcast", cluster=new_cluster(1, threads=1))
    db.table("near", "n int", [(1,), (2,)])
    db.execute(SUM)
    held = []

    def hold(request):
        if request.is_pinned:
            held.append(request)
            relay.released.wait()
        return request.forward()

    relay.answer = hold
    with ThreadPoolExecutor() as pool, closing(db.connect()) as other:
        cursor = other.cursor()
        waiting = pool.submit(cursor.execute, SUM)
        try:
            wait_until(lambda: len(held) >= 2, "two ranges at once")
            assert db.value("SELECT sum(n) FROM near") == 3
        finally:
            relay.released.set()
        waiting.result()
        assert cursor.fetchall() == [(TOTAL,)]


def test_the_scans_of_a_join_open_their_objects_together(store, lake, relay, prefix):
    db = lake(relay.endpoint)
    for name in "abc":
        store.put("lake", f"{prefix}/{name}/0.parquet", numbers(1, 2, ord(name)))
        db.foreign_table(name, "id bigint", f"s3://lake/{prefix}/{name}/")
    sql = "SELECT sum(id) FROM a JOIN b USING (id) JOIN c USING (id)"
    assert db.value(sql) == 3
    held = set()

    def hold(request):
        if not request.is_listing:
            held.add(request.target)
            relay.released.wait()
        return request.forward()

    relay.answer = hold
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(db.value, sql)
        try:
            wait_until(lambda: len(held) == 3, "three objects to be opened at once")
        finally:
            relay.released.set()
        assert waiting.result() == 3


def test_a_join_opens_no_partition_that_its_keys_rule_out(store, lake, relay, prefix):
    for year in range(4):
        store.put("lake", f"{prefix}/year={year}/a.parquet", numbers(*range(1000)))
    db = lake(relay.endpoint)
    attach(db, f"s3://lake/{prefix}/")
    db.table("years", "year int", [(2,)])
    assert scan_metrics(db, "SELECT count(*) FROM a JOIN years USING (year)")["Files Skipped"] == 3


def test_a_slow_range_holds_up_no_other_row_group(lake, relay):
    db = lake(relay.endpoint)
    db.execute(SUM)

    def hold_first_group(request):
        if request.is_pinned and int(request.headers["range"][6:].split("-")[0]) < 100_000:
            relay.released.wait()
        return request.forward()

    relay.answer = hold_first_group
    db.execute("SET statement_timeout = '20s'")
    assert db.value("SELECT id FROM t WHERE words <> '' LIMIT 1") >= GROUP_ROWS


@pytest.mark.parametrize("step", ["listing", "opening", "sample", "range"])
def test_a_silent_store_holds_up_neither_other_queries_nor_a_cancel(store, lake, relay, new_cluster, prefix, step):
    store.put("lake", f"{prefix}/a.parquet", wide())
    db = lake(relay.endpoint, mode="broadcast", cluster=new_cluster(1, threads=1), s3_timeout="600")
    db.table("near", "n int", [(1,), (2,)])
    db.foreign_table("t", "id bigint", f"s3://lake/{prefix}/")
    if step == "range":
        db.execute(SUM)  # from now on, planning needs no samples
    held = []

    def hold(request):
        if step in ("listing" if request.is_listing else "sample range" if request.is_pinned else "opening"):
            held.append(request)
            relay.released.wait()
        return request.forward()

    relay.answer = hold
    with ThreadPoolExecutor() as pool, closing(db.connect()) as other:
        waiting = pool.submit(other.cursor().execute, SUM)
        try:
            wait_until(lambda: held, "a request")
            assert db.value("SELECT sum(n) FROM near") == 3
        finally:
            other.cancel()
        assert isinstance(waiting.exception(), psycopg2.errors.QueryCanceled)
    wait_until(lambda: all(request.is_abandoned for request in held), "the worker to hang up")


def _refusal(status, code, message="", **headers):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    return Reply(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def _cut_short(request):
    reply = request.forward()
    reply.cut_at = len(reply.body) // 2
    return reply


FAULTS = {
    "throttled": lambda request: _refusal(503, "SlowDown"),
    "too many": lambda request: Reply(429),
    "failing": lambda request: _refusal(500, "InternalError", "x" * 5000),
    "closed": lambda request: None,
    "cut short": _cut_short,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_request_is_repeated(store, lake, relay, prefix, fault):
    store.put("lake", f"{prefix}/a.parquet", wide())
    tries = {}

    def fail_twice(request):
        count = tries.setdefault((request.target, request.headers.get("range")), itertools.count())
        return FAULTS[fault](request) if next(count) < 2 else request.forward()

    relay.answer = fail_twice
    db = lake(relay.endpoint)
    db.foreign_table("t", "id bigint, words text", f"s3://lake/{prefix}/")
    assert db.execute("SELECT sum(id), max(words) FROM t") == [(TOTAL, f"{ROWS - 1:0200}")]


def test_attempts_end(lake, relay):
    relay.answer = lambda request: relay.released.wait() and None
    error = lake(relay.endpoint, s3_timeout="1").error(SUM)
    assert error.pgcode == "58030" and "s3_timeout" in error.diag.message_hint
    assert "attempt 3" in error.diag.message_detail


@pytest.mark.parametrize("heeds_if_match", [True, False])
def test_an_object_that_is_replaced_meanwhile_is_an_error(store, lake, relay, prefix, heeds_if_match):
    store.put("lake", f"{prefix}.parquet", wide())
    store.allow_public("lake", {"GetObject": f"lake/{prefix}.parquet"})
    db = lake(relay.endpoint, keys=None)
    db.foreign_table("t", "id bigint", f"s3://lake/{prefix}.parquet")
    db.execute(f"SET drill.cache = on; EXPLAIN {SUM}")
    newer = wide(1)

    def replace(request):
        if request.is_pinned:
            store.put("lake", f"{prefix}.parquet", newer)
            if not heeds_if_match:
                del request.headers["if-match"]
        return request.forward()

    relay.answer = replace
    assert db.error(SUM).pgcode == "40001"
    relay.answer = lambda request: request.forward()
    assert db.value(SUM) == TOTAL + ROWS


@pytest.mark.parametrize("path, keys, options, sqlstate, words", [
    ("lake/wide.parquet", Keys(ROOT[0], "not-the-secret"), {}, "28000", "secret key is wrong"),
    ("lake/wide.parquet", Keys("nobody-at-all", ROOT[1]), {}, "28000", "does not know the access key"),
    ("lake/wide.parquet", Keys(*ROOT[:2], "not-a-token"), {}, "28000", "session token is invalid"),
    ("lake/wide.parquet", None, {}, "42501", "access denied"),
    ("lake/wide.parquet", ROOT, {"s3_region": "us-west-2"}, "22023", f'in region "{REGION}", not "us-west-2"'),
    ("missing/a.parquet", ROOT, {}, "58P01", "bucket does not exist"),
    ("lake/missing", ROOT, {}, "58P01", "no object has that key"),
    ("lake/missing/", ROOT, {}, "58P01", "no object has that key"),
    ("lake/missing*", ROOT, {}, "58P01", "no file matches"),
    ("lake/../other/a.parquet", ROOT, {}, "22023", '".." as a part'),
])
def test_errors_name_the_cause_and_no_credential(store, lake, server, path, keys, options, sqlstate, words):
    db = lake(store.endpoint, keys, **options)
    db.foreign_table("t", "id bigint", f"s3://{path}")
    logged = server.log_file.stat().st_size
    error = db.error(SUM)
    assert (error.pgcode, words in error.diag.message_primary) == (sqlstate, True), str(error)
    assert not any(secret in str(error) + server.log_since(logged) for secret in (keys or ROOT).options().values())


def test_plans_and_quoted_refusals_show_no_credential(store, lake, relay):
    keys = store.issue_keys({"GetObject": "lake/*"})
    db = lake(relay.endpoint, keys)
    shown = db.explain(SUM, "ANALYZE, VERBOSE") + str(db.plan(SUM, analyze=True))
    relay.answer = lambda request: _refusal(400, "Odd", request.headers["authorization"])
    shown += str(db.error(SUM))
    assert "400 Odd" in shown and not any(secret in shown for secret in keys)


def test_redirects_are_not_followed(store, lake, relay):
    with closing(Relay(store.port)) as elsewhere:
        relay.answer = lambda request: Reply(307, headers={"location": elsewhere.endpoint + request.target})
        db = lake(relay.endpoint)
        assert "redirect" in str(db.error(SUM))
        relay.answer = lambda request: _refusal(301, "PermanentRedirect", x_amz_bucket_region="eu-test-2")
        assert "'eu-test-2'" in db.error(SUM).diag.message_hint
        assert not elsewhere.requests


def _listing(inside):
    return Reply(200, f"<ListBucketResult>{inside}</ListBucketResult>".encode())


@pytest.mark.parametrize("path, reply", [
    ("a.csv", Reply(200, b"id\n1\n")),
    ("a.csv", Reply(200, b"1\n" * 100_000, {"etag": '"a"'})),
    ("a.csv", Reply(200, b"id\n1\n2\n", {"etag": '"a"'}, cut_at=5, has_length=False)),
    ("a.csv", Reply(206, b"id\n1\n", {"etag": '"a"', "content-range": "bytes 0-4/900000"})),
    ("d/", Reply(200, b"<html>Welcome</html>")),
    ("d/", Reply(200, b"<ListBucketResult><IsTruncated>false</IsTruncated>")),
    ("d/", _listing("<IsTruncated>true</IsTruncated>")),
    ("d/", _listing("<IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken>")),
    ("d/", _listing("<IsTruncated>false</IsTruncated><Contents><Key>elsewhere.csv</Key></Contents>")),
])
def test_what_no_store_would_answer_is_an_error(lake, relay, path, reply):
    relay.answer = lambda request: reply
    db = lake(relay.endpoint)
    db.foreign_table("t", "id bigint", f"s3://lake/{path}")
    assert "does not answer as S3 does" in db.error(SUM).diag.message_detail


def test_a_store_that_refuses_long_suffixes_and_says_200_to_ranges(store, lake, relay, prefix):
    """As rclone's server does."""
    def answer(request):
        reply = request.forward()
        if request.headers.get("range", "").startswith("bytes=-") and len(reply.body) < 65536:
            return Reply(416)
        return Reply(200 if reply.status == 206 else reply.status, reply.body, reply.headers)

    store.put("lake", f"{prefix}/a.json", b'{"id": 7}')
    store.put("lake", f"{prefix}/b.json", b"")
    relay.answer = answer
    db = lake(relay.endpoint)
    assert db.value(SUM) == TOTAL
    assert ids(db, f"s3://lake/{prefix}/") == [7]


def test_a_range_that_is_ignored_or_unmarked_is_not_taken_for_the_object(store, lake, relay, prefix):
    def unmarked(request):
        reply = request.forward()
        return Reply(200, reply.body, {"etag": reply.headers["etag"]})

    def ignored(request):
        if request.is_pinned:
            del request.headers["range"]
        return request.forward()

    store.put("lake", f"{prefix}-long.json", b'{"id":1}' * 9000)
    store.put("lake", f"{prefix}-full.json", b'{"id":1}' * 8192)
    store.allow_public("lake", {"GetObject": "lake/*"})
    db = lake(relay.endpoint, keys=None)
    db.foreign_table("t", "id bigint", f"s3://lake/{prefix}-long.json")
    for relay.answer in ignored, unmarked:
        assert "must support ranges" in db.error(SUM).diag.message_hint
    assert len(ids(db, f"s3://lake/{prefix}-full.json")) == 8192
    store.allow_public("lake", {"ListBucket": "lake"})


def test_an_object_that_is_deleted_meanwhile_is_an_error(store, lake, relay, prefix):
    for name in "kept", "gone":
        store.put("lake", f"{prefix}/{name}.parquet", wide())
    db = lake(relay.endpoint)
    db.foreign_table("t", "id bigint", f"s3://lake/{prefix}/")
    for when_opened, sqlstate in (True, "40001"), (False, "58P01"):
        def answer(request):
            is_gone = "gone" in request.target and request.is_pinned == when_opened
            return _refusal(404, "NoSuchKey") if is_gone else request.forward()

        relay.answer = answer
        assert db.error(SUM).pgcode == sqlstate


def test_marks_of_folders_are_not_files(lake, relay):
    """MinIO cannot hold such keys, so the relay plays the store."""
    pages = {"d/": {"d/": 0, "d/e": 0, "d/e_$folder$": 0, "d/e/": None}, "d/e/": {"d/e/": 0, "d/e/a&amp;b.json": 9},
             "twice/": {"twice//": None}}

    def answer(request):
        if request.is_listing:
            keys = pages[unquote(request.target.partition("prefix=")[2])].items()
            return _listing("<IsTruncated>false</IsTruncated>" + "".join(
                f"<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>" if size is None
                else f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>" for key, size in keys))
        if request.target == "/lake/d/e/a%26b.json":
            return Reply(200, b'{"id": 7}', {"etag": '"a"'})
        return Reply(416) if "range" in request.headers else Reply(200, b"", {"etag": '"b"'})

    relay.answer = answer
    db = lake(relay.endpoint)
    assert ids(db, "s3://lake/d/") == ids(db, "s3://lake/d/e") == [7]
    db.foreign_table("t", "id bigint", "s3://lake/twice/")
    assert "another slash" in str(db.error(SUM))


@pytest.mark.parametrize("mode", ["local", "hash"])
def test_queries_that_end_with_requests_under_way(store, lake, prefix, mode):
    for number in range(4):
        store.put("lake", f"{prefix}/{number}.parquet", wide())
    db = lake(store.endpoint, mode=mode)
    db.foreign_table("t", "id bigint, words text", f"s3://lake/{prefix}/")
    for number in range(8):
        assert len(db.execute(f"SELECT * FROM t LIMIT {number + 1}")) == number + 1
        assert db.error(f"SELECT sum(length(words) / (id - {number * 700})) FROM t").pgcode == "22012"
    assert db.value(SUM) == 4 * TOTAL


def test_the_cache_serves_only_roles_whose_keys_can_read(store, lake, prefix):
    store.put("lake", f"{prefix}/a.parquet", numbers(1, 2, 3))
    db = lake(store.endpoint)
    db.foreign_table("t", "id bigint", f"s3://lake/{prefix}")
    reader = new_role(db, store.issue_keys({"ListBucket": "lake", "GetObject": f"lake/{prefix}/*"}))
    lister = new_role(db, store.issue_keys({"ListBucket": "lake"}))
    nobody = new_role(db, None)
    db.execute(f"GRANT SELECT ON t TO PUBLIC; SET drill.cache = on; SET ROLE {reader}")
    assert db.value(SUM) == 6 and scan_metrics(db, SUM)["From Cache"] == 1
    for role in lister, nobody:
        db.execute(f"SET ROLE {role}")
        for sql in SUM, "SELECT count(*) FROM t", f"SELECT drill.describe('s3://lake/{prefix}', '{db.server}')":
            assert db.error(sql).pgcode == "42501"

    db.execute(f"SET ROLE {reader}; CREATE VIEW shown AS TABLE t; GRANT SELECT ON shown TO PUBLIC")
    db.execute(f"SET ROLE {lister}; CREATE VIEW barred AS TABLE t; GRANT SELECT ON barred TO PUBLIC")
    for pushdown in "on", "off":
        db.execute(f"SET drill.pushdown = {pushdown}; SET ROLE {lister}")
        assert db.value("SELECT sum(id) FROM shown") == 6
        db.execute(f"SET ROLE {reader}")
        assert db.error("SELECT sum(id) FROM barred JOIN t USING (id)").pgcode == "42501"


def test_a_public_object_needs_no_mapping_or_listing_until_it_is_withdrawn(store, lake):
    store.allow_public("lake", {"GetObject": "lake/wide.parquet"})
    db = lake(store.endpoint, keys=None)
    db.execute("SET drill.cache = on")
    assert db.value(SUM) == TOTAL
    store.allow_public("lake", {"ListBucket": "lake"})
    assert db.error(SUM).pgcode == "42501"


def test_who_may_name_what(store, lake):
    db = lake(store.endpoint)
    role = new_role(db, ROOT)
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER drill_fdw TO {role}; SET ROLE {role}")
    attach(db, "s3://lake/wide.parquet")
    assert db.value("SELECT sum(id) FROM a") == TOTAL
    assert db.error("ALTER FOREIGN TABLE a OPTIONS (SET path '/etc')").pgcode == "42501"
    assert db.error("ALTER FOREIGN TABLE a OPTIONS (ADD s3_endpoint %s)", [store.endpoint]).pgcode == "HV00D"
    for option in f"s3_endpoint '{store.endpoint}'", "s3_ca_file '/etc/hostname'":
        assert db.error(f"CREATE SERVER mine FOREIGN DATA WRAPPER drill_fdw OPTIONS ({option})").pgcode == "42501"
    for bucket in "", "a@localhost", "localhost:1", "a?b", "a#b", "a b", "..", "*":
        assert db.error("ALTER FOREIGN TABLE a OPTIONS (SET path %s)", [f"s3://{bucket}/a"]).pgcode == "HV024"
    error = db.error(f"ALTER USER MAPPING FOR {role} SERVER {db.server} OPTIONS (ADD s3_session_token E'abc\\r\\nd')")
    assert error.pgcode == "HV024" and "abc" not in error.diag.message_primary


def test_a_server_must_name_its_store(local_db):
    local_db.foreign_table("t", "id bigint", "s3://lake/wide.parquet")
    assert "names no S3 store" in str(local_db.error(SUM))


def test_the_workers_environment_is_ignored(store, lake, relay, sandbox, new_cluster, monkeypatch):
    variables = {"http_proxy": relay.endpoint, "ALL_PROXY": relay.endpoint, "no_proxy": "", "NO_PROXY": "",
                 "AWS_ACCESS_KEY_ID": ROOT.s3_access_key, "AWS_SECRET_ACCESS_KEY": ROOT.s3_secret_key}
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "environment", {**sandbox.environment, **variables})
        cluster = new_cluster(1)
    store.allow_public("lake", {"ListBucket": "lake"})
    assert lake(store.endpoint, None, "broadcast", cluster).error(SUM).pgcode == "42501"
    assert lake(store.endpoint, ROOT, "broadcast", cluster).value(SUM) == TOTAL
    assert not relay.requests


def test_tls_is_verified(store, lake, folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate,
                    "-keyout", key], check=True, capture_output=True)
    key.write_text(key.read_text() + certificate.read_text())
    with closing(Relay(store.port, key)) as secure:
        assert "s3_ca_file" in lake(secure.endpoint).error(SUM).diag.message_hint
        other_name = secure.endpoint.replace("127.0.0.1", "localhost")
        assert "host name" in str(lake(other_name, s3_ca_file=str(certificate)).error(SUM))
        assert not secure.requests
        assert lake(secure.endpoint, s3_ca_file=str(certificate)).value(SUM) == TOTAL
