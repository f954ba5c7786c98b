"""drill.queries, drill.fragments, drill.operators and drill.profile."""

import threading
from contextlib import closing, contextmanager
from html.parser import HTMLParser

import psycopg2
import pytest
from psycopg2.extras import NamedTupleCursor

from support.sandbox import wait_until

JOIN = "SELECT d.name, count(*) FROM facts f JOIN dims d USING (k) WHERE f.id <= 6000 GROUP BY 1"
ENDLESS = "SELECT sum(a.id % (b.id + c.id)) FROM facts a, facts b, facts c"


def make_tables(lake):
    lake.table("facts", "id int, k int", "SELECT n, n % 10 FROM generate_series(1, 30000) n", row_group_rows=1000)
    lake.table("dims", "k int, name text", "SELECT n, 'name ' || n FROM generate_series(0, 9) n")
    return lake


@pytest.fixture(scope="module")
def tables(db):
    make_tables(db)


@pytest.fixture(scope="module")
def local_tables(local_db):
    make_tables(local_db)


def rows(lake, sql, parameters=None):
    with lake.connection.cursor(cursor_factory=NamedTupleCursor) as cursor:
        cursor.execute(sql, parameters)
        return list(cursor)


def queries_of(lake, connection=None):
    pid = (connection or lake.connection).get_backend_pid()
    return rows(lake, "SELECT * FROM drill.queries WHERE pid = %s", [pid])


def latest(lake):
    return queries_of(lake)[-1]


@contextmanager
def running(lake, sql):
    """Runs a query on another connection, and cancels it at the end."""
    def run():
        with pytest.raises(psycopg2.Error):
            connection.cursor().execute(sql)

    with closing(lake.connect()) as connection:
        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield connection
        finally:
            if not connection.closed:
                connection.cancel()
            thread.join()


class Page(HTMLParser):
    """The tags and attributes that a browser would see, and the text within each element that has an id."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.classes, self.text, self._id = set(), set(), [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)
        self.classes.append(dict(attrs).get("class"))
        self._id = dict(attrs).get("id", self._id)

    def handle_endtag(self, tag):
        if tag in ("pre", "svg", "table"):
            self._id = None

    def handle_data(self, data):
        self.text[self._id] = self.text.get(self._id, "") + data


def test_views_agree_with_the_query(db, tables):
    db.execute(f"EXPLAIN ANALYZE {JOIN}")
    query = latest(db)
    assert (query.state, query.progress, query.rows, query.runs, query.retries) == ("completed", 1, 10, 1, 0)
    assert (query.role, query.database, query.error) == ("postgres", db.database, None)
    assert query.workers == (1 if db.mode == "local" else 3)
    assert JOIN in query.query and query.bytes_read > 0

    fragments = rows(db, "SELECT * FROM drill.fragments WHERE query_id = %s", [query.query_id])
    assert {fragment.state for fragment in fragments} == {"finished"}
    assert sum(fragment.rows for fragment in fragments if fragment.major == 1) == 10
    assert [fragment.worker for fragment in fragments if fragment.major == 0] == ["backend"]

    scans = rows(db, "SELECT * FROM drill.operators WHERE query_id = %s AND details ~ 'table: facts'", [query.query_id])
    assert sum(scan.rows for scan in scans) == 6000
    assert sum(scan.metrics.get("Row Groups Skipped", 0) for scan in scans) > 0


def test_page_shows_each_fragment(db, tables):
    db.execute(f"EXPLAIN ANALYZE {JOIN}")
    number = latest(db).query_id
    page = Page(db.value("SELECT drill.profile(%s)", [number]))
    majors, minors = db.execute(
        "SELECT count(DISTINCT major), count(*) FILTER (WHERE major > 0) FROM drill.fragments WHERE query_id = %s",
        [number],
    )[0]
    assert (page.classes.count("fragment"), page.classes.count("minor")) == (majors, minors)
    assert page.classes.count("edge") >= majors - 1 and "busy" in page.classes
    assert "10 rows" in page.text["graph"] and "Hash Join" in page.text["operators"]
    assert "row groups" in page.text["Pruning"] and "None" in page.text["Spill"]
    assert db.value("SELECT drill.profile() = drill.profile(%s)", [number])


def test_a_plain_query_is_recorded_alone(local_db, local_tables):
    local_db.execute("SELECT 'before';\n SELECT k FROM dims; SELECT 'after'")
    (query,) = queries_of(local_db)
    assert (query.query, query.state, query.rows) == ("SELECT k FROM dims", "completed", 10)


def test_scans_that_are_not_shipped_are_recorded(local_db, local_tables):
    local_db.execute("ANALYZE dims")
    local_db.execute("SET drill.pushdown = off")
    local_db.execute("SELECT count(*) FROM dims")
    assert [query.query for query in queries_of(local_db)] == ["ANALYZE dims", "SELECT count(*) FROM dims"]


def test_rescans_share_an_entry(local_db, local_tables):
    local_db.execute("SET drill.pushdown = off")
    local_db.execute("SELECT (SELECT name FROM dims WHERE k = n) FROM generate_series(1, 7) n")
    assert [query.runs for query in queries_of(local_db)] == [7]


def test_an_upload_is_an_edge(local_db, local_tables):
    local_db.heap_table("picked", "k int", [(1,), (2,), (3,)])
    local_db.execute("SELECT count(*) FROM facts JOIN picked USING (k)")
    (upload,) = rows(
        local_db, "SELECT * FROM drill.fragments WHERE query_id = %s AND worker = 'backend' AND major > 0",
        [latest(local_db).query_id],
    )
    assert upload.rows == 3 and upload.bytes_sent > 0


def test_a_failure_is_recorded(local_db, local_tables):
    local_db.error("SELECT 1 / k FROM dims")
    assert (latest(local_db).state, latest(local_db).error) == ("failed", "division by zero")
    assert "division by zero" in local_db.value("SELECT drill.profile()")


def test_a_failure_to_connect_is_recorded(new_db, new_cluster):
    cluster = new_cluster(1)
    lake = make_tables(new_db(mode="hash", cluster=cluster))
    lake.execute("BEGIN; DECLARE c CURSOR FOR SELECT * FROM dims")
    cluster.stop()
    message = lake.error("FETCH c").diag.message_primary
    lake.execute("ROLLBACK")
    assert (latest(lake).state, latest(lake).error) == ("failed", message)
    assert "no report" in Page(lake.value("SELECT drill.profile()")).text["timeline"]


def test_a_cursor_runs_until_its_transaction_aborts(local_db, local_tables):
    local_db.execute("BEGIN; DECLARE c CURSOR FOR SELECT * FROM facts a, facts b; FETCH c")
    assert latest(local_db).state == "running"
    local_db.error("SELECT 1 / 0")
    local_db.execute("ROLLBACK")
    assert latest(local_db).state == "cancelled"


def test_progress_shows_while_a_query_runs(db, tables):
    def is_partly_done():
        return any(query.state == "running" and 0 < query.progress < 1 for query in queries_of(db, connection))

    with running(db, ENDLESS) as connection:
        pid = connection.get_backend_pid()
        wait_until(is_partly_done, "progress")
        (query,) = queries_of(db, connection)
        assert db.value("SELECT sum(rows) FROM drill.operators WHERE query_id = %s", [query.query_id]) > 0
        assert ": running, " in db.value("SELECT drill.profile(%s)", [query.query_id])
    assert db.value("SELECT state FROM drill.queries WHERE pid = %s", [pid]) == "cancelled"


def test_a_terminated_backend_leaves_no_running_query(local_db, local_tables):
    with running(local_db, ENDLESS) as connection:
        pid = connection.get_backend_pid()
        wait_until(lambda: queries_of(local_db, connection), "the query")
        assert local_db.value("SELECT pg_terminate_backend(%s, 30000)", [pid])
    assert local_db.value("SELECT state FROM drill.queries WHERE pid = %s", [pid]) == "cancelled"


def test_a_role_sees_only_its_own(local_db, local_tables):
    local_db.execute("SELECT count(*) FROM dims")
    foreign = latest(local_db).query_id
    local_db.execute(
        f"BEGIN; CREATE ROLE watcher; GRANT USAGE ON SCHEMA {local_db.files_schema} TO watcher;"
        "GRANT SELECT ON dims TO watcher; SET ROLE watcher"
    )
    local_db.execute("SELECT name FROM dims")
    (own,) = rows(local_db, "SELECT * FROM drill.queries")
    assert own.role == "watcher"
    for view in "fragments", "operators":
        assert local_db.execute(f"SELECT DISTINCT query_id FROM drill.{view}") == [(own.query_id,)]
    local_db.execute("SAVEPOINT s")
    assert local_db.error("SELECT drill.profile(%s)", [foreign]).pgcode == "42704"

    local_db.execute("ROLLBACK TO s; RESET ROLE; GRANT pg_read_all_stats TO watcher; SET ROLE watcher")
    assert "count(*)" in local_db.value("SELECT drill.profile(%s)", [foreign])
    local_db.execute("ROLLBACK")


@pytest.mark.parametrize("telling", [
    "CREATE USER MAPPING FOR PUBLIC SERVER {} OPTIONS (secret 'hush-hush')", "CREATE ROLE told PASSWORD 'hush-hush'"])
def test_a_secret_beside_a_query_is_not_kept(local_db, local_tables, telling):
    local_db.execute(
        f"BEGIN; {telling.format(local_db.server)};"
        "DECLARE c CURSOR FOR SELECT * FROM dims; FETCH c; EXPLAIN ANALYZE SELECT * FROM dims; TABLE dims; ROLLBACK"
    )
    texts = [query.query for query in queries_of(local_db)]
    assert len(texts) == 3 and not any("hush" in text for text in texts)


def test_texts_stay_text(locale_db, folder):
    markup = "</pre></title></svg><script>alert(1)</script><img src=x onerror=y> &amp; \" é"
    locale_db.table("marked", "v text", [("a",)])
    locale_db.execute('ALTER FOREIGN TABLE marked RENAME TO "<script>é"')
    sql = f"""SELECT (v || '{markup}')::int FROM "<script>é" WHERE v <> '{markup}'"""
    locale_db.error(sql)
    html = locale_db.value("SELECT drill.profile()")
    page = Page(html)
    assert html.isascii() and page.text["statement"] == sql
    assert markup in page.text["operators"] and "<script>é" in page.text["graph"] and markup in page.text[None]
    assert not page.tags & {"script", "img", "link", "a"} and not page.attributes & {"src", "href", "onerror"}


def test_another_encoding_does_not_fail_the_views(new_db):
    unicode, latin1 = new_db("bytewise"), new_db("latin1")
    unicode.table("t", "v text", [("a",)])
    unicode.execute("SELECT v FROM t WHERE v <> '語'")
    (query,) = queries_of(latin1, unicode.connection)
    assert query.query == "SELECT v FROM t WHERE v <> '???'"
    assert "???" in latin1.value("SELECT drill.profile(%s)", [query.query_id])


def test_quick_queries_do_not_push_out_a_failed_one(local_db, local_tables):
    local_db.error("SELECT 1 / k FROM dims")
    failed = latest(local_db).query_id
    local_db.execute("SET statement_timeout = 0")
    local_db.execute("DO $$BEGIN FOR i IN 1..600 LOOP PERFORM FROM dims; END LOOP; END$$")
    kept = queries_of(local_db)
    assert kept[0].query_id == failed and kept[-1].query_id == failed + 600
    assert len([query for query in kept if query.state == "completed" and query.duration.seconds < 1]) == 500


def test_no_such_profile(local_db):
    assert "has run no query" in str(local_db.error("SELECT drill.profile()"))
    assert local_db.error("SELECT drill.profile(-1)").pgcode == "42704"
