"""A worker of another release: it knows the secret, and answers each hello with another protocol version."""

import ctypes
import hashlib
import threading

from .daemon import free_port

_zmq = ctypes.CDLL("libzmq.so.5")
_zmq.zmq_ctx_new.restype = _zmq.zmq_socket.restype = ctypes.c_void_p
_ROUTER, _SEND_MORE = 6, 2
_LINGER, _RECEIVE_TIMEOUT, _CURVE_SERVER, _CURVE_SECRET_KEY = 17, 27, 47, 49


class Impostor:
    VERSION = 127

    # An Envelope: kind HELLO, query 0, and a Hello with the version.
    _HELLO = b"\x08\x00" + b"\x11" + bytes(8) + b"\x1a\x02\x08" + bytes([VERSION])

    def __init__(self, secret: str) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self._context = ctypes.c_void_p(_zmq.zmq_ctx_new())
        self._socket = ctypes.c_void_p(_zmq.zmq_socket(self._context, _ROUTER))
        self._closing = threading.Event()
        key = hashlib.blake2b(secret.encode(), key=b"drill_fdw server key", digest_size=32).digest()
        for option, number in ((_LINGER, 0), (_RECEIVE_TIMEOUT, 50), (_CURVE_SERVER, 1)):
            self._set(option, bytes(ctypes.c_int(number)))
        self._set(_CURVE_SECRET_KEY, key)
        assert _zmq.zmq_bind(self._socket, f"tcp://{self.address}".encode()) == 0
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _set(self, option: int, value: bytes) -> None:
        assert _zmq.zmq_setsockopt(self._socket, option, value, ctypes.c_size_t(len(value))) == 0

    def _receive(self) -> bytes | None:
        part = ctypes.create_string_buffer(256)
        size = _zmq.zmq_recv(self._socket, part, ctypes.c_size_t(len(part)), 0)
        return part.raw[:size] if size >= 0 else None

    def _serve(self) -> None:
        while not self._closing.is_set():
            if (client := self._receive()) is None:
                continue
            self._receive()
            self._receive()
            for part, flags in ((client, _SEND_MORE), (self._HELLO, _SEND_MORE), (b"", 0)):
                _zmq.zmq_send(self._socket, part, ctypes.c_size_t(len(part)), flags)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        _zmq.zmq_close(self._socket)
        _zmq.zmq_ctx_term(self._context)
