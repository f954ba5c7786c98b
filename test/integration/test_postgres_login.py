"""Who may log in to another database, and as whom. The worker has an identity of its own, for a role to borrow."""

import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count

import psycopg2
import pytest

from support import kerberos
from support.daemon import Cluster, free_port
from support.lake import Lake
from support.server import Server
from support.source import options_sql

PASSWORD = "the mapping's own password"
WORKERS_PASSWORD = "kept-by-the-worker"
RULES = """
local all postgres trust
local all by_peer peer map=anyone
host all by_trust 127.0.0.1/32 trust
hostssl all by_certificate 127.0.0.1/32 cert map=anyone
hostssl all by_both 127.0.0.1/32 scram-sha-256 clientcert=verify-ca
host all all 127.0.0.1/32 scram-sha-256
"""
_serial = count(1)


def write_private(sandbox, path, text):
    path.write_text(text)
    path.chmod(0o600)
    sandbox.give(path)


@pytest.fixture(scope="module")
def home(sandbox):
    """The worker's, with a certificate that is also the source's."""
    folder = sandbox.new_folder("home")
    (folder / ".postgresql").mkdir()
    sandbox.give(folder / ".postgresql")
    sandbox.run("/usr/bin/openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                "-subj", "/CN=worker", "-keyout", folder / ".postgresql/postgresql.key",
                "-out", folder / ".postgresql/postgresql.crt")
    write_private(sandbox, folder / ".pgpass", f"*:*:*:by_file:{WORKERS_PASSWORD}\n")
    write_private(sandbox, folder / ".pg_service.conf", f"[kept]\nuser=by_file\npassword={WORKERS_PASSWORD}\n")
    return folder


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def guarded(sandbox, home, port):
    certificate = home / ".postgresql/postgresql"
    source = Server(sandbox, "listen_addresses=127.0.0.1", f"port={port}", "ssl=on", f"ssl_ca_file={certificate}.crt",
                    f"ssl_cert_file={certificate}.crt", f"ssl_key_file={certificate}.key")
    os.symlink(source.folder / f".s.PGSQL.{port}", source.folder / ".s.PGSQL.5432")
    (source.data / "pg_hba.conf").write_text(RULES)
    (source.data / "pg_ident.conf").write_text("anyone /.* by_peer\nanyone /.* by_certificate\n")
    with ExitStack() as stack:
        stack.callback(source.stop)
        source.start()
        for role in "by_password", "by_trust", "by_peer", "by_certificate", "by_both", "by_file", "by_environment":
            password = WORKERS_PASSWORD if role in ("by_file", "by_environment") else PASSWORD
            source.execute(f"CREATE ROLE {role} LOGIN PASSWORD %s", [password])
        source.execute("""
            CREATE VIEW who AS SELECT current_user::text AS name; GRANT SELECT ON who TO PUBLIC;
            CREATE TABLE notes AS SELECT n, (ARRAY['by_password', 'other'])[n % 2 + 1] AS owner, 'x' AS hidden
                FROM generate_series(1, 2000) n;
            ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON notes USING (owner = current_user);
            GRANT SELECT (n, owner) ON notes TO by_password""")
        yield source


@pytest.fixture(scope="module")
def cluster(sandbox, home):
    cluster = Cluster(sandbox, 1)
    usual = sandbox.environment
    sandbox.environment = {**usual, "HOME": str(home), "PGUSER": "by_environment", "PGPASSWORD": WORKERS_PASSWORD,
                           "PGSERVICE": "kept", "PGOPTIONS": "-c no_such_setting=1",
                           **kerberos.write_identity(home, "127.0.0.1")}
    with ExitStack() as stack:
        stack.callback(cluster.stop)
        try:
            cluster.start()
        finally:
            sandbox.environment = usual
        yield cluster
        assert PASSWORD not in cluster.daemons[0].log()


@pytest.fixture
def lake(server, cluster):
    with closing(Lake(server, "bytewise", "hash", cluster)) as lake:
        yield lake


@pytest.fixture
def log_in(lake, cluster, guarded, port):
    """As a superuser, makes `who` and a role with this mapping, and becomes that role."""
    def log_in(mapping, superuser=False, **options):
        name = f"visitor_{next(_serial)}"
        options = {"workers": cluster.addresses, "host": "127.0.0.1", "port": str(port), "dbname": "postgres",
                   "range_blocks": "1", **options}
        lake.execute(f"""
            RESET ROLE; CREATE ROLE {name} {'SUPERUSER' if superuser else ''};
            CREATE SERVER {name} FOREIGN DATA WRAPPER drill_fdw {options_sql(options)};
            CREATE USER MAPPING FOR {name} SERVER {name} {options_sql({"secret": cluster.secret, **mapping})};
            DROP FOREIGN TABLE IF EXISTS who CASCADE;
            CREATE FOREIGN TABLE who (name text) SERVER {name} OPTIONS (schema_name 'public');
            GRANT ALL ON SCHEMA {lake.files_schema} TO {name}; GRANT SELECT ON who TO {name};
            GRANT USAGE ON FOREIGN SERVER {name} TO {name}; SET ROLE {name}""")
        return name

    return log_in


def refusal(lake):
    error = lake.error("TABLE who")
    assert PASSWORD not in str(error)
    return f"{error.pgcode} {error}"


def test_a_role_logs_in_with_its_own_password(lake, log_in, server):
    logged = server.log_file.stat().st_size
    log_in({"user": "by_password", "password": PASSWORD}, sslmode="require")
    assert lake.value("TABLE who") == "by_password"
    assert "own password" not in lake.explain("TABLE who", "ANALYZE, VERBOSE")
    log_in({"user": "by_password", "password": PASSWORD + "?"})
    assert "password authentication failed" in refusal(lake)
    assert "own password" not in server.log_since(logged)


@pytest.mark.parametrize("user", ["by_trust", "by_peer"])
def test_a_source_that_asks_for_no_password(lake, log_in, guarded, user):
    options = {"host": str(guarded.folder)} if user == "by_peer" else {}
    name = log_in({"user": user, "password": PASSWORD}, **options)
    assert refusal(lake).startswith("2F003")
    assert lake.error(f"IMPORT FOREIGN SCHEMA public FROM SERVER {name} INTO {lake.files_schema}").pgcode == "2F003"
    log_in({"user": user, "password_required": "false"}, **options)
    assert lake.value("TABLE who") == user
    log_in({"user": user}, superuser=True, **options)
    assert lake.value("TABLE who") == user


@pytest.mark.parametrize("password", [{}, {"password": ""}, {"password": "a guess"}])
def test_the_workers_password_file_and_service(lake, log_in, home, password):
    for options in {}, {"passfile": str(home / ".pgpass")}, {"service": "kept"}:
        log_in({"user": "by_file", **password}, **options)
        is_tried = password.get("password") and "service" not in options
        assert ("authentication failed" if is_tried else "2F003") in refusal(lake)
        log_in({"user": "by_file"}, superuser=True, **options)
        assert lake.value("TABLE who") == "by_file"


def test_a_password_goes_nowhere_without_the_servers_service(lake, log_in):
    """The service may be all that names the host, or asks for TLS."""
    login = {"user": "by_password", "password": PASSWORD}
    name = log_in(login, service="kept")
    assert refusal(lake).startswith("2F003") and '"service"' in refusal(lake)
    assert lake.error(f"IMPORT FOREIGN SCHEMA public FROM SERVER {name} INTO {lake.files_schema}").pgcode == "2F003"
    log_in({**login, "password_required": "false"}, service="kept")
    assert lake.value("TABLE who") == "by_password"


@pytest.mark.parametrize("user", ["by_certificate", "by_both"])
def test_the_workers_certificate(lake, log_in, home, user):
    login = {"user": user, "password": PASSWORD}
    files = {"sslcert": f"{home}/.postgresql/postgresql.crt", "sslkey": f"{home}/.postgresql/postgresql.key"}
    for options in {}, files:
        log_in(login, sslmode="require", **options)
        assert "requires a valid client certificate" in refusal(lake)
        log_in(login, superuser=True, sslmode="require", **options)
        assert lake.value("TABLE who") == user
    log_in({**login, **files, "password_required": str(user == "by_both")}, sslmode="require")
    assert lake.value("TABLE who") == user


def test_the_workers_environment_is_never_used(lake, log_in):
    log_in({"user": "by_environment"}, superuser=True)
    assert "no password supplied" in refusal(lake)


def test_a_database_name_is_no_connection_string(lake, log_in):
    log_in({"user": "by_password", "password": PASSWORD}, dbname="dbname=postgres service=kept")
    assert 'database "dbname=postgres service=kept" does not exist' in refusal(lake)


def test_only_superusers_set_what_lends_an_identity(lake, log_in):
    name = log_in({"user": "by_trust"})
    lake.execute(f"RESET ROLE; ALTER SERVER {name} OWNER TO {name}; SET ROLE {name}")
    for option in "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir", "passfile", "service":
        assert lake.error(f"ALTER SERVER {name} OPTIONS (ADD {option} '/a')").pgcode == "42501"
    for option in "password_required 'false'", "password_required 'off'", "sslcert '/a'", "sslkey '/a'":
        assert lake.error(f"ALTER USER MAPPING FOR {name} SERVER {name} OPTIONS (ADD {option})").pgcode == "42501"


def test_a_view_uses_its_owners_mapping_and_rules(lake, log_in):
    name = log_in({"user": "by_trust"})
    lake.execute("CREATE VIEW mine AS TABLE who; RESET ROLE")
    assert lake.error("TABLE mine").pgcode == "2F003"
    lake.execute(f"ALTER USER MAPPING FOR {name} SERVER {name} OPTIONS (SET user 'by_password', ADD password %s)",
                 [PASSWORD])
    assert lake.value("TABLE mine") == "by_password"
    assert lake.error("TABLE who").pgcode == "42704"


def test_the_sources_privileges_and_row_security_hold(lake, log_in):
    name = log_in({"user": "by_password", "password": PASSWORD})
    lake.execute(f"IMPORT FOREIGN SCHEMA public LIMIT TO (notes) FROM SERVER {name} INTO {lake.files_schema}")
    assert lake.execute("SELECT owner, count(n) FROM notes GROUP BY 1") == [("by_password", 1000)]
    assert lake.error("SELECT hidden FROM notes").pgcode == "42501"


def test_the_workers_kerberos_ticket(lake, log_in, sandbox, home):
    """A mock source asks for GSSAPI. psql shows that the ticket is there to be sent."""
    def is_sent_a_ticket(listener):
        with listener.accept()[0] as client:
            client.settimeout(60)
            assert client.recv(4096)[4:8] == struct.pack("!I", 3 << 16), "no GSSAPI encryption is asked for"
            client.sendall(b"R" + struct.pack("!II", 8, 7))
            return kerberos.REALM in client.recv(4096)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        port = listener.getsockname()[1]
        identity = [f"{name}={value}" for name, value in kerberos.write_identity(home, "127.0.0.1").items()]
        pool.submit(sandbox.run, "/usr/bin/env", *identity, sandbox.bindir / "psql",
                    f"host=127.0.0.1 port={port} sslmode=disable gssencmode=disable", check=False)
        assert is_sent_a_ticket(listener)

        log_in({"user": "a", "password": PASSWORD}, port=str(port), sslmode="disable")
        answer = pool.submit(refusal, lake)
        assert not is_sent_a_ticket(listener)
        assert "GSSAPI" in answer.result()


def test_a_silent_source(lake, log_in):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        silent = {"port": str(listener.getsockname()[1]), "sslmode": "disable"}
        log_in({}, superuser=True, connect_timeout="0", **silent)
        answer = pool.submit(lake.execute, "TABLE who")
        with listener.accept()[0] as client:
            client.settimeout(60)
            client.recv(4096)
            lake.connection.cancel()
            assert isinstance(answer.exception(), psycopg2.errors.QueryCanceled)
            assert client.recv(4096) == b""
        log_in({}, superuser=True, connect_timeout="1", **silent)
        assert "did not answer in time" in refusal(lake)
