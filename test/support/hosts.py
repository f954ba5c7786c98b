"""A PostgreSQL server whose host names a test decides."""

import itertools
import os
import sysconfig
from pathlib import Path

from .server import Server

_seconds = itertools.count(1)


class ServerWithHosts(Server):
    """Finds names in a file of its own, and so does its local worker.

    Other names go to the system's resolver. So one that is to fail has two dots in a row, which no query can carry.
    """

    def set_hosts(self, *lines: str) -> None:
        new = self.folder / "hosts.new"
        new.write_text("".join(f"{line}\n" for line in lines))
        # nss_wrapper reads the file again only if its time differs by whole seconds.
        os.utime(new, (0, next(_seconds)))
        new.replace(self.folder / "hosts")

    def _command(self) -> tuple[str, list[str | Path]]:
        return "/usr/bin/env", [
            f"LD_PRELOAD=/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libnss_wrapper.so",
            "NSS_WRAPPER_DISABLE_DEEPBIND=1",  # which sanitizers refuse
            f"NSS_WRAPPER_HOSTS={self.folder}/hosts", self.sandbox.bindir / "postgres", "-D", self.data,
        ]
