"""Which packages scripts/install-packages asks for, on a machine that has none. Its tools are stand-ins."""

import re
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/install-packages"
SERVER = {"postgresql-N", "postgresql-server-dev-N"}


@pytest.mark.parametrize("is_elsewhere, arguments, expected", [
    (True, [], set()),
    (True, ["--lint"], set()),
    (True, ["--demo"], SERVER),
    (True, ["--test"], SERVER | {"postgresql-N-pgtap"}),
    (False, [], SERVER),
    (False, ["--demo"], SERVER),
    (False, ["--deb"], SERVER),
    (False, ["--test", "--lint", "--deb"], SERVER | {"postgresql-N-pgtap"}),
])
def test_the_distributions_server_comes_only_where_it_is_needed(tmp_path, is_elsewhere, arguments, expected):
    tools = {"dpkg-query": "exit 1", "sudo": 'exec "$@"', "apt-get": f'echo "$@" >>{tmp_path}/asked',
             "apt-cache": "echo '  Depends: postgresql-15'",
             "pg_config": 'echo "$0"' if is_elsewhere else "exit 127"}
    for name, command in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{command}\n")
        (tmp_path / name).chmod(0o755)
    subprocess.run([SCRIPT, *arguments], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, check=True)
    asked = (tmp_path / "asked").read_text().split()
    assert {"gcc", "libpq-dev"} <= set(asked)
    assert {re.sub(r"\d+", "N", name) for name in asked if name.startswith("postgresql")} == expected
