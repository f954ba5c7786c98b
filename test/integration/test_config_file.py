"""drill-worker's --config."""

import re
import subprocess
from pathlib import Path

import pytest

PACKAGED = Path(__file__).parents[2] / "debian/worker.conf"


def run_worker(sandbox, *arguments):
    return subprocess.run([sandbox.bindir / "drill-worker", *arguments], capture_output=True, text=True, timeout=30)


def test_settings_take_effect(folder, new_cluster, new_db, sandbox):
    served = sandbox.new_folder("served") / "a b #1"
    served.mkdir()
    (served / "t.json").write_text('{"n": 7}')
    (folder / "t.json").write_text('{"n": 8}')
    (folder / "worker.conf").write_bytes(f"\ufeff# saved on Windows\r\n\r\n  root={served} \r\nthreads = 3".encode())
    cluster = new_cluster(1, roots=[sandbox.new_folder("empty")], options=[f"--config={folder / 'worker.conf'}"])
    lake = new_db(mode="hash", cluster=cluster)
    lake.foreign_table("inside", "n int", served)
    lake.foreign_table("outside", "n int", folder / "t.json")
    assert lake.value("SELECT n FROM inside") == 7
    assert lake.error("SELECT n FROM outside").pgcode == "42501"
    assert "3 threads" in cluster.daemons[0].log()


@pytest.mark.parametrize("line, cause", [
    ("thread = 2", 'unknown setting "thread"'),
    ("local = on", 'unknown setting "local"'),
    ("config = other", 'unknown setting "config"'),
    ("threads 2", 'expected "name = value"'),
    ("memory = lots", "--memory must be"),
])
def test_a_mistake_names_its_line(folder, sandbox, line, cause):
    (folder / "worker.conf").write_text(f"# first\n{line}\n")
    result = run_worker(sandbox, f"--config={folder / 'worker.conf'}")
    assert result.returncode == 2 and f"{folder}/worker.conf:2: {cause}" in result.stderr


def test_a_missing_file_is_named(folder, sandbox):
    assert f'could not read settings file "{folder}/none"' in run_worker(sandbox, f"--config={folder}/none").stderr


def test_the_packaged_file_shows_every_option(sandbox):
    options = set(re.findall(r"^  --([a-z-]+)=", run_worker(sandbox, "--help").stdout, re.MULTILINE))
    assert set(re.findall(r"^#?([a-z-]+) = ", PACKAGED.read_text(), re.MULTILINE)) == options - {"config"}
