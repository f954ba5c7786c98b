"""Debian's ZooKeeper, alone on loopback."""

import shutil
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .daemon import free_port
from .process import Process
from .sandbox import Sandbox

_JARS = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar"
_SMALL_AND_QUICK = ["-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def _sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


class ZooKeeper(Process):
    """Keeps its port and its data when it is started again. Sessions expire after 5 seconds."""

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox, "zookeeper")
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        (self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder}/data\nclientPortAddress=127.0.0.1\nclientPort={self.port}\n"
            "admin.enableServer=false\ntickTime=200\nmaxSessionTimeout=5000\nforceSync=no\npreAllocSize=64\n"
        )

    def _command(self) -> tuple[str, list[str | Path]]:
        return "/usr/bin/java", [
            *_SMALL_AND_QUICK, f"-Djdk.net.hosts.file={self.folder}/hosts", "-Dzookeeper.jmx.log4j.disable=true",
            "-cp", _JARS, "org.apache.zookeeper.server.ZooKeeperServerMain", self.folder / "zoo.cfg",
        ]

    def status(self) -> dict[str, str]:
        """What it says of itself, or nothing if it does not serve."""
        text = b""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 2) as client:
            client.sendall(b"srvr")
            while data := client.recv(4096):
                text += data
        return dict(line.split(": ", 1) for line in text.decode().splitlines() if ": " in line)

    def _is_ready(self) -> bool:
        return "Mode" in self.status()

    def create(self, paths: Iterable[str]) -> None:
        """Makes lasting, empty nodes that are open to all."""
        with socket.create_connection(("127.0.0.1", self.port), 60) as client, client.makefile("rb") as replies:
            def ask(request: bytes) -> bytes:
                client.sendall(_sized(request))
                return replies.read(int.from_bytes(replies.read(4), "big"))

            ask(struct.pack(">iqiq", 0, 0, 5000, 0) + _sized(bytes(16)))
            access = struct.pack(">ii", 1, 31) + _sized(b"world") + _sized(b"anyone")
            for path in paths:
                reply = ask(struct.pack(">ii", 1, 1) + _sized(path.encode()) + _sized(b"") + access + bytes(4))
                assert reply[12:16] == bytes(4), f"could not create {path}"

    def lose_data(self) -> None:
        self.kill()
        shutil.rmtree(self.folder / "data")
