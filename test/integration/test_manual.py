"""Runs the SQL examples of the README and docs/, each page in a database of its own."""

import re
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support import function_page, manual
from support.daemon import Daemon
from support.s3 import REGION, ROOT
from support.sandbox import postgres_version, wait_until
from support.zookeeper import ZooKeeper
from test_s3 import store  # noqa: F401

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
ADDRESS = re.compile(r"\b(workers|zookeeper|host|s3_endpoint) '[^']*'")

LAKE = """CREATE SERVER lake FOREIGN DATA WRAPPER drill_fdw OPTIONS (workers '…');
          CREATE USER MAPPING FOR CURRENT_USER SERVER lake OPTIONS (secret '…');"""

# What a page takes for granted.
GIVEN = {
    "placement": f"{LAKE} SELECT drill.attach('archive', '/data/logs', server => 'lake');",
    "postgres": "SELECT drill.attach('trips', '/data/trips');",
    "sql": "SELECT drill.attach('events', '/data/events');",
}


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


class Surroundings:
    """Starts what an example speaks of, and points the example at that alone."""

    def __init__(self, request, server, data):
        self.fixture, self.server, self.data = request.getfixturevalue, server, data

    def address(self, match):
        if match[1] == "workers":
            return f"workers '{self.fixture('shared_cluster').addresses}'"
        if match[1] == "host":
            return f"host '{self.fixture('shop')}'"
        if match[1] == "zookeeper":
            return f"zookeeper '{self.fixture('ensemble')[0]}'"
        return f"s3_endpoint '{self.fixture('bucket')}'"

    def adapt(self, sql):
        sql = re.sub(r"'(/data|/var/log/app)", lambda match: f"'{self.data}" + ("/logs" * (match[1] != "/data")), sql)
        if "s3_endpoint" not in sql:
            sql = sql.replace("s3_region '", "s3_endpoint '…', s3_region '")
        assert "s3://" not in sql or "s3_endpoint" in sql
        sql = ADDRESS.sub(self.address, re.sub(r"s3_region '[^']*'", f"s3_region '{REGION}'", sql))
        if "'node3:31011'" in sql:
            sql = sql.replace("node3:31011", self.fixture("ensemble")[1])
        if " (secret '…'" in sql:
            sql = sql.replace("secret '…'", f"secret '{self.fixture('shared_cluster').secret}'")
        for name, key in ROOT.options().items():
            sql = sql.replace(f"{name} '…'", f"{name} '{key}'")
        return sql


@pytest.fixture(scope="module")
def data(sandbox):
    folder = sandbox.new_folder("data")
    manual.write(folder)
    return folder


@pytest.fixture(scope="module")
def shop(server):
    server.execute("CREATE DATABASE shop")
    server.execute(
        "CREATE ROLE reader LOGIN; CREATE TABLE customers AS SELECT 1 AS id, 'NO' AS country;"
        "GRANT SELECT ON customers TO reader", database="shop",
    )
    yield server.folder
    server.execute("DROP DATABASE shop (FORCE)")
    server.execute("DROP ROLE reader")


@pytest.fixture(scope="module")
def ensemble(sandbox, shared_cluster):
    """The option's value, and the address of a member that has left. Another stays."""
    with ExitStack() as stack:
        zookeeper = ZooKeeper(sandbox)
        option = f"{zookeeper.address}/drill"
        daemons = [Daemon(sandbox, shared_cluster.secret, options=[f"--zookeeper={option}"]) for _ in range(2)]
        for process in zookeeper, *daemons:
            stack.callback(process.stop)
            process.start()
        wait_until(lambda: all("registered in ZooKeeper" in daemon.log() for daemon in daemons), "the registrations")
        daemons[0].stop()
        wait_until(lambda: zookeeper.status()["Connections"] == "2", "its session to end")
        yield option, daemons[0].address


@pytest.fixture(scope="module")
def bucket(store, data):  # noqa: F811
    store.create_bucket("my-bucket")
    store.put_folder("my-bucket", "trips", data / "trips")
    return store.endpoint


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(request, server, sandbox, folder, data, page):
    database = "manual_" + re.sub(r"\W", "_", page.stem.lower())
    server.execute(f"CREATE DATABASE {database}")
    extension = "" if page.name == "README.md" else "CREATE EXTENSION drill_fdw;"
    script = "\n".join([extension, GIVEN.get(page.stem, ""), *examples(page)])
    (folder / "page.sql").write_text(Surroundings(request, server, data).adapt(script))
    try:
        result = sandbox.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-h", server.folder, "-U", "postgres",
                             "-d", database, "-f", folder / "page.sql", check=False)
    finally:
        server.execute("ALTER SYSTEM RESET ALL")
        server.execute("SELECT pg_reload_conf()")
        server.execute(f"DROP DATABASE {database} (FORCE)")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("page", [*PAGES, TOP / "test/README.md"], ids=lambda page: str(page.relative_to(TOP)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (TOP / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.skipif(postgres_version() != function_page.VERSION, reason="the page describes another version")
def test_the_page_of_functions_is_current(server):
    with closing(server.connect()) as connection:
        assert function_page.PAGE.read_text() == function_page.text(connection), "run `make docs`"
