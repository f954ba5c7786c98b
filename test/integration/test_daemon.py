"""drill-worker's command line, and who gets what from it."""

import random
import socket
from contextlib import closing, suppress

import pytest

from support.daemon import Daemon
from support.members import reruns, states
from support.tcp_relay import TcpRelay

MARKER = "plain-text-marker"
ELSEWHERE = "127.0.0.2"


def open_lake(new_db, cluster):
    lake = new_db(mode="hash", cluster=cluster)
    lake.table("t", "n int, s text", f"SELECT n, '{MARKER}' || n FROM generate_series(1, 3000) n")
    return lake


def set_workers(lake, workers):
    lake.execute(f"ALTER SERVER {lake.server} OPTIONS (SET workers %s)", [workers])


def test_help(sandbox):
    text = sandbox.run("drill-worker", "--help").stdout
    assert all(f"--{name}=" in text for name in ("listen", "root", "secret-file", "threads", "memory", "data-port"))


@pytest.mark.parametrize("argument, message", [
    ("--threads=2", "--root and --secret-file are required"),
    ("--threads=0", "--threads must be from 1"),
    ("--memory=8", "--memory must be"),
    ("--listen=localhost:http", "--listen must be"),
    ("--secret-file=/dev/null", "must hold a text"),
    ("--secret-file=missing", 'could not read secret file "missing"'),
    ("--root=missing", "missing"),
    ("--colour", 'unknown option "--colour"'),
    ("--root", "needs a value"),
])
def test_bad_arguments(sandbox, argument, message):
    result = sandbox.run("drill-worker", f"--root={sandbox.folder}", argument, check=False)
    assert result.returncode == 2 and message in result.stderr


def test_a_port_in_use(sandbox, shared_cluster):
    daemon = shared_cluster.daemons[0]
    arguments = [f"--listen={daemon.address}", f"--secret-file={daemon.secret_file}", *daemon.options]
    result = sandbox.run("drill-worker", *arguments, check=False)
    assert result.returncode == 1 and "Address already in use" in result.stderr


def test_any_free_data_port(new_db, new_cluster):
    class AnyPort(Daemon):
        def _command(self):
            program, arguments = super()._command()
            return program, [argument for argument in arguments if not argument.startswith("--data-port")]

    cluster = new_cluster(1)
    cluster.daemons.append(AnyPort(cluster.daemons[0].sandbox, cluster.secret))
    cluster.addresses += f",{cluster.daemons[1].address}"
    cluster.start()
    lake = open_lake(new_db, cluster)
    lake.same("SELECT s, count(*) FROM t GROUP BY s")
    assert list(states(lake).values()) == ["up", "up"] and not reruns(lake)


def test_a_wrong_or_missing_secret(new_db, new_cluster):
    cluster = new_cluster(1)
    lake = open_lake(new_db, cluster)
    lake.same("SELECT count(*) FROM t")
    assert "refused a connection" not in cluster.daemons[0].log()

    # The open connection must not serve a mapping with another secret.
    lake.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {lake.server} OPTIONS (SET secret 'not-this-one')")
    error = lake.error("SELECT count(*) FROM t")
    assert error.pgcode == "08004"
    assert error.diag.message_primary == f"worker {cluster.addresses} did not accept the secret"
    assert "not-this-one" not in str(error)

    lake.execute(f"DROP USER MAPPING FOR CURRENT_USER SERVER {lake.server}")
    assert "has no secret" in str(lake.error("SELECT count(*) FROM t"))
    assert "refused a connection" in cluster.daemons[0].log()
    assert cluster.secret not in cluster.daemons[0].log()


def test_all_traffic_is_encrypted(new_db, new_cluster):
    cluster = new_cluster(1)
    port, data_port = cluster.daemons[0].port, cluster.daemons[0].data_port
    lake = open_lake(new_db, cluster)
    control, data = (TcpRelay(ELSEWHERE, each, records=True) for each in (port, data_port))
    with closing(control), closing(data):
        set_workers(lake, f"{ELSEWHERE}:{port}")
        assert len(lake.same(f"SELECT s FROM t WHERE s <> '{MARKER}'")) == 3000
    assert b"CURVE" in control.recorded and len(data.recorded) > 3000 * len(MARKER)
    for text in (MARKER, str(lake.folder), cluster.secret):
        assert text.encode() not in control.recorded + data.recorded


def test_strangers_get_nothing_and_break_nothing(new_db, new_cluster):
    cluster = new_cluster(1)
    lake = open_lake(new_db, cluster)
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00"
    openings = [b"GET / HTTP/1.0\r\n\r\n", greeting + b"NULL".ljust(52, b"\0"), greeting + b"CURVE".ljust(52, b"\0")]
    for opening in openings:
        answer = b""
        with socket.create_connection(("127.0.0.1", cluster.daemons[0].port), 20) as stranger:
            stranger.sendall(opening + b"\x04\xc8" + random.Random(1).randbytes(200))
            with suppress(ConnectionResetError):
                while data := stranger.recv(4096):
                    answer += data
        assert len(answer) <= 64  # ZeroMQ's greeting
    lake.same("SELECT count(*) FROM t")


def test_only_files_under_a_root_are_served(new_db, new_cluster, folder):
    lake = new_db(mode="hash", cluster=new_cluster(1, roots=[folder]))
    outside = lake.table("t", "n int", [(1,)])
    (folder / "link").symlink_to(outside)
    for path in (outside, folder / "link", f"{folder}/../{outside.relative_to(folder.parent)}"):
        lake.foreign_table("t", "n int", path)
        assert lake.error("SELECT * FROM t").pgcode == "42501"


def test_workers_that_cannot_reach_each_other(new_db, new_cluster):
    lake = open_lake(new_db, new_cluster(2, options=[f"--advertise={ELSEWHERE}"]))
    error = lake.error("SET drill.retries = 0; SELECT s, count(*) FROM t GROUP BY s")
    assert "could not reach worker" in str(error) and "--advertise" in error.diag.message_hint


def test_the_workers_option(new_db, shared_cluster):
    lake = open_lake(new_db, shared_cluster)
    first, second, _ = shared_cluster.daemons
    set_workers(lake, f" localhost:{first.port} ,\n{second.address}")
    lake.same("SELECT s, count(*) FROM t GROUP BY s")

    set_workers(lake, f"localhost:{first.port},{first.address},{first.address}")
    lake.same("SELECT s, count(*) FROM t GROUP BY s")
    for workers in ("", "a:1,", "a:0", "a:65536", "a:1x", "::1", "[::1", "tcp://a:1"):
        assert lake.error(f"ALTER SERVER {lake.server} OPTIONS (SET workers %s)", [workers]).pgcode == "HV024"
