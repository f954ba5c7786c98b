"""Passes connections on between two loopback addresses, so that a test can record or cut them."""

import socket
import threading
from contextlib import suppress


class Link:
    """One connection. While it is cut, nothing passes and neither end is told, as on a real network."""

    def __init__(self, client: socket.socket, is_cut: bool) -> None:
        self.client = client
        self.is_open = True
        self.passable = threading.Event()
        if not is_cut:
            self.passable.set()


class TcpRelay:
    """Listens on `host`, at the port that its target has on 127.0.0.1."""

    def __init__(self, host: str, port: int, records: bool = False) -> None:
        self.port = port
        self.recorded = bytearray()
        self._records = records
        self._is_cut = False
        self._links: list[Link] = []
        self._lock = threading.Lock()
        self._listener = socket.create_server((host, port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    link = Link(client, self._is_cut)
                    self._links = [*(old for old in self._links if old.is_open), link]
                threading.Thread(target=self._serve, args=[link], daemon=True).start()

    def _serve(self, link: Link) -> None:
        link.passable.wait()
        with suppress(OSError), link.client, socket.create_connection(("127.0.0.1", self.port)) as target:
            back = threading.Thread(target=self._copy, args=[link, target, link.client], daemon=True)
            back.start()
            self._copy(link, link.client, target)
            back.join()
        link.is_open = False

    def _copy(self, link: Link, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := source.recv(1 << 18):
                link.passable.wait()
                if self._records:
                    self.recorded += data
                target.sendall(data)
        link.passable.wait()
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def links(self) -> list[Link]:
        with self._lock:
            return [link for link in self._links if link.is_open]

    def cut(self) -> None:
        """All connections, and those to come."""
        with self._lock:
            self._is_cut = True
            for link in self._links:
                link.passable.clear()

    def mend(self) -> None:
        with self._lock:
            self._is_cut = False
            for link in self._links:
                link.passable.set()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.mend()
