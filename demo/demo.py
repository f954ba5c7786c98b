"""Shows drill_fdw on a throw-away PostgreSQL: on sample files, or on the folder given as the argument."""

import sys
from pathlib import Path

import samples
from support.sandbox import Sandbox
from support.stage import Stage

HERE = Path(__file__).parent


def first_unreadable(sandbox: Sandbox, folder: Path) -> str | None:
    """Among the folder and what a table would read in it."""
    if not sandbox.can_read(folder):
        return str(folder)
    skipped = ["-name", "[._]*", "-prune"]
    unreadable = ["(", "!", "-readable", "-o", "-type", "d", "!", "-executable", ")", "-print", "-quit"]
    found = sandbox.run("/usr/bin/find", folder, "-mindepth", "1", *skipped, "-o", *unreadable, check=False)
    return found.stdout.strip() or None


def check_own_files(sandbox: Sandbox, folder: Path) -> None:
    if not folder.is_dir():
        sys.exit(f"{folder} is not a folder.")
    if path := first_unreadable(sandbox, folder):
        sys.exit(
            f'The demo\'s server runs as OS user "{sandbox.user.pw_name}", who cannot read {path}.\n'
            "Let that user read the files and enter the folders above them, or copy them to a place such as /tmp."
        )


def show(stage: Stage, own_files: Path | None) -> int:
    if own_files:
        check_own_files(stage.sandbox, own_files)
        folder, script = own_files, "own_files.sql"
    else:
        folder, script = stage.sandbox.new_folder("samples"), "samples.sql"
        samples.write(folder)
    stage.server.connect("english").close()
    stage.server.execute("CREATE EXTENSION drill_fdw", database="english")
    stage.start_cluster(2, [folder]).create_server(stage.server, "english", "cluster")

    tour = ["psql", "-Xq", "-Ppager=off", "-vON_ERROR_STOP=1", f"-vfolder={folder}", "-f", str(HERE / script)]
    status = stage.run_client(tour, "english")
    if sys.stdin.isatty() and sys.stdout.isatty():
        print("\nYour turn: \\d lists the tables, and \\q ends the demo and removes its server.\n", flush=True)
        stage.run_client(["psql"], "english")
    return status


if __name__ == "__main__":
    with Stage() as started:
        sys.exit(show(started, Path(sys.argv[1]).expanduser().resolve() if len(sys.argv) > 1 else None))
