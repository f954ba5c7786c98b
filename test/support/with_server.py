"""Runs a command against a throw-away PostgreSQL server."""

import argparse
import sys
from pathlib import Path

from .server import DATABASES
from .stage import Stage


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="bytewise")
    parser.add_argument("--extension", action="append", default=[], help="create this extension first")
    parser.add_argument("--workers", type=int, default=0, help="start so many daemons, as foreign server `cluster`")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    with Stage() as stage:
        stage.server.connect(arguments.database).close()
        for extension in arguments.extension:
            stage.server.execute(f"CREATE EXTENSION {extension}", database=arguments.database)
        if arguments.workers:
            cluster = stage.start_cluster(arguments.workers, [Path("/")])
            cluster.create_server(stage.server, arguments.database, "cluster")
        status = stage.run_client(arguments.command, arguments.database)
        if status != 0:
            print("The server's log ends:", *stage.server.log().splitlines()[-20:], sep="\n", file=sys.stderr)
        return status


if __name__ == "__main__":
    sys.exit(main())
