"""Speaks the workers' protocol: reads and writes its messages, records a backend's, and sends any to a daemon."""

import hashlib
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Union

import zmq
from zmq.utils import z85

PROTO = Path(__file__).resolve().parents[2] / "proto"
CONTROL, DATA = 0, 1

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {_FIXED64: 8, _FIXED32: 4}
_SOURCE = re.sub(r"//.*", "", "".join(file.read_text() for file in sorted(PROTO.glob("*.proto"))))

# By message and field number: the field's type and name.
SCHEMA = {
    message: {int(number): (kind, name) for kind, name, number in re.findall(r"(\w+) (\w+) = (\d+)", body)}
    for message, body in re.findall(r"^message (\w+) \{(.*?)^\}", _SOURCE, re.DOTALL | re.MULTILINE)
}
ENUMS = {
    enum: {name: int(number) for name, number in re.findall(r"(\w+) = (\d+)", body)}
    for enum, body in re.findall(r"^enum (\w+) \{(.*?)^\}", _SOURCE, re.DOTALL | re.MULTILINE)
}
KINDS = ENUMS["MessageKind"]


class Field(NamedTuple):
    number: int
    wire_type: int
    value: Union[int, bytes, "Message"]


def _varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7f:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes([*out, number])


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


class Message:
    """A protobuf message. It is never changed, so copies share their parts and those parts' bytes."""

    def __init__(self, name: str, fields: list[Field]) -> None:
        self.name = name
        self.fields = fields
        self.packed = b"".join(map(self._pack, fields))

    @staticmethod
    def _pack(field: Field) -> bytes:
        key, value = _varint(field.number << 3 | field.wire_type), field.value
        if isinstance(value, int):
            size = _FIXED_SIZES.get(field.wire_type)
            return key + ((value % 256**size).to_bytes(size, "little") if size else _varint(value % 2**64))
        data = value.packed if isinstance(value, Message) else value
        return key + _varint(len(data)) + data

    @classmethod
    def parse(cls, name: str, data: bytes) -> "Message":
        fields, at = [], 0
        while at < len(data):
            key, at = _read_varint(data, at)
            number, wire_type = divmod(key, 8)
            if wire_type == _VARINT:
                value, at = _read_varint(data, at)
                fields.append(Field(number, wire_type, value))
                continue
            size, at = _read_varint(data, at) if wire_type == _BYTES else (_FIXED_SIZES[wire_type], at)
            part, at, kind = data[at:at + size], at + size, SCHEMA[name][number][0]
            if wire_type == _BYTES:
                fields.append(Field(number, wire_type, cls.parse(kind, part) if kind in SCHEMA else part))
            else:
                fields.append(Field(number, wire_type, int.from_bytes(part, "little")))
        return cls(name, fields)

    def name_of(self, field: Field) -> str:
        return SCHEMA[self.name][field.number][1]

    def __getitem__(self, name: str) -> Any:
        """The first value of that field, or None."""
        return next((field.value for field in self.fields if self.name_of(field) == name), None)

    def replace(self, **values: Any) -> "Message":
        """Only fields that it has."""
        return Message(self.name, [f._replace(value=values.get(self.name_of(f), f.value)) for f in self.fields])


@dataclass
class Packet:
    channel: int
    envelope: Message
    body: bytes = b""

    def is_a(self, *kinds: str) -> bool:
        return self.envelope["kind"] in (KINDS[kind] for kind in kinds)


def bare_packet(kind: str, query_id: int) -> Packet:
    return Packet(CONTROL, Message("Envelope", [Field(1, _VARINT, KINDS[kind]), Field(2, _FIXED64, query_id)]))


def _key_pair(role: str, secret: str) -> tuple[bytes, bytes]:
    digest = hashlib.blake2b(secret.encode(), digest_size=32, key=f"drill_fdw {role} key".encode()).digest()
    private = z85.encode(digest)
    return zmq.curve_public(private), private


def _open_socket(kind: int) -> Any:
    socket = zmq.Context.instance().socket(kind)
    socket.linger = socket.sndhwm = socket.rcvhwm = 0
    return socket


def _connect(port: int, secret: str, identity: bytes) -> Any:
    socket = _open_socket(zmq.DEALER)
    socket.curve_serverkey = _key_pair("server", secret)[0]
    socket.curve_publickey, socket.curve_secretkey = _key_pair("client", secret)
    socket.identity = identity
    socket.reconnect_ivl = -1
    socket.connect(f"tcp://127.0.0.1:{port}")
    return socket


class Recorder(threading.Thread):
    """Stands between backends and one daemon on loopback, and keeps what the backends send."""

    def __init__(self, port: int, secret: str) -> None:
        super().__init__(daemon=True)
        self.sent: list[Packet] = []
        self._secret = secret
        self._worker_ports = {CONTROL: port}
        self._listeners = [_open_socket(zmq.ROUTER), _open_socket(zmq.ROUTER)]
        self._links: dict[tuple[int, bytes], Any] = {}
        self._closing = False
        for listener in self._listeners:
            listener.curve_server = True
            listener.curve_secretkey = _key_pair("server", secret)[1]
        self.ports = [listener.bind_to_random_port("tcp://127.0.0.1") for listener in self._listeners]
        self.address = f"127.0.0.1:{self.ports[CONTROL]}"
        self.start()

    def close(self) -> None:
        self._closing = True
        self.join()
        for socket in [*self._listeners, *self._links.values()]:
            socket.close()

    def run(self) -> None:
        while not self._closing:
            ready = zmq.select([*self._listeners, *self._links.values()], [], [], 0.1)[0]
            for (channel, client), link in self._links.items():
                if link in ready:
                    self._pass_back(channel, client, *link.recv_multipart())
            for channel, listener in enumerate(self._listeners):
                if listener in ready:
                    self._pass_on(channel, *listener.recv_multipart())

    def _pass_on(self, channel: int, client: bytes, envelope: bytes, body: bytes) -> None:
        self.sent.append(Packet(channel, Message.parse("Envelope", envelope), body))
        if (channel, client) not in self._links:
            self._links[channel, client] = _connect(self._worker_ports[channel], self._secret, client)
        self._links[channel, client].send_multipart([envelope, body])

    def _pass_back(self, channel: int, client: bytes, envelope: bytes, body: bytes) -> None:
        message = Message.parse("Envelope", envelope)
        if hello := message["hello"]:
            self._worker_ports[DATA] = hello["data_port"]
            message = message.replace(hello=hello.replace(data_port=self.ports[DATA]))
        self._listeners[channel].send_multipart([client, message.packed, body])


class Caller:
    """A client of one daemon on loopback. It greets it with a HELLO that a backend has sent."""

    def __init__(self, port: int, secret: str, hello: Message, identity: bytes) -> None:
        self._sockets: list[Any] = []
        for channel in CONTROL, DATA:
            self._sockets.append(_connect(port, secret, identity))
            self.send(Packet(channel, hello))
            port = next(self.receive(60)).envelope["hello"]["data_port"]

    def close(self) -> None:
        for socket in self._sockets:
            socket.close()

    def send(self, packet: Packet) -> None:
        """Never waits, even for a daemon that has died."""
        if self._sockets[packet.channel].poll(0, zmq.POLLOUT):
            self._sockets[packet.channel].send_multipart([packet.envelope.packed, packet.body], zmq.DONTWAIT)

    def receive(self, seconds: float) -> Iterator[Packet]:
        """Ends after so long a silence."""
        while ready := zmq.select(self._sockets, [], [], seconds)[0]:
            envelope, body = ready[0].recv_multipart()
            yield Packet(self._sockets.index(ready[0]), Message.parse("Envelope", envelope), body)
