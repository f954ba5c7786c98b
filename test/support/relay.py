"""An HTTP relay on loopback, in front of an S3 server: it notes requests, and can delay, refuse or break them."""

import http.client
import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)  # in lower case
    cut_at: int | None = None  # the connection breaks after so much of the body
    has_length: bool = True  # or else only the connection's end shows the body's


@dataclass
class Request:
    target: str
    headers: dict[str, str]  # in lower case
    port: int  # of the S3 server
    client: socket.socket

    @property
    def is_abandoned(self) -> bool:
        """Whether the client has hung up, for a request that is not answered yet."""
        poll = select.poll()
        poll.register(self.client, select.POLLRDHUP)
        return bool(poll.poll(0))

    @property
    def is_listing(self) -> bool:
        return "list-type=2" in self.target

    @property
    def is_pinned(self) -> bool:
        """True of every read but the one that opens an object."""
        return "if-match" in self.headers

    def forward(self) -> Reply:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", self.target, headers=self.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            headers.pop("transfer-encoding", None)
            return Reply(response.status, response.read(), headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Relay"

    def do_GET(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, self.server.behind, self.connection)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        self.close_connection = reply is None or reply.cut_at is not None
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "content-length": str(len(reply.body))}.items():
            if reply.has_length or name != "content-length":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[:reply.cut_at])


class Relay(ThreadingHTTPServer):
    """Set `answer` to choose each reply. If it gives None, the connection is closed with none."""

    request_queue_size = 256

    def __init__(self, behind: int, certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind = behind
        self.requests: list[Request] = []
        self.answer: Callable[[Request], Reply | None] = Request.forward
        self.released = threading.Event()  # for an answer to wait for; set when the relay closes
        self.endpoint = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_bind(self) -> None:
        """Without the look-up of its own name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], client_address: Any) -> None:
        """Workers hang up on requests that they no longer need."""

    def delay(self, seconds: float) -> None:
        def answer(request: Request) -> Reply:
            self.released.wait(seconds)
            return request.forward()

        self.answer = answer

    def close(self) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()
