"""A Kerberos credential cache with a made-up ticket, which a client sends as readily as a real one."""

import struct
from pathlib import Path

REALM = b"DRILL.TEST"
_AES_128 = 17
_SETTINGS = """[libdefaults]
default_realm = DRILL.TEST
dns_canonicalize_hostname = false
rdns = false
dns_lookup_kdc = false
dns_lookup_realm = false
qualify_shortname = ""
"""


def _der(tag: int, *parts: bytes) -> bytes:
    """For contents of less than 128 bytes."""
    body = b"".join(parts)
    return bytes([tag, len(body)]) + body


def _fields(*values: bytes | None) -> bytes:
    return _der(0x30, *(_der(0xA0 + number, value) for number, value in enumerate(values) if value))


def _ticket(service: list[bytes]) -> bytes:
    name = _fields(_der(2, b"\3"), _der(0x30, *(_der(0x1B, part) for part in service)))
    sealed = _fields(_der(2, bytes([_AES_128])), None, _der(4, bytes(8)))
    return _der(0x61, _fields(_der(2, b"\5"), _der(0x1B, REALM), name, sealed))


def _counted(data: bytes) -> bytes:
    return struct.pack("!I", len(data)) + data


def _principal(parts: list[bytes]) -> bytes:
    return struct.pack("!II", 1, len(parts)) + b"".join(map(_counted, [REALM, *parts]))


def write_identity(folder: Path, host: str) -> dict[str, str]:
    """Returns the environment of a user who has a ticket for PostgreSQL on that host."""
    user, service = _principal([b"worker"]), [b"postgres", host.encode()]
    key = struct.pack("!H", _AES_128) + _counted(bytes(16))
    validity = struct.pack("!IIIIBIII", 1, 1, 2**31 - 1, 0, 0, 0, 0, 0)
    (folder / "tickets").write_bytes(
        b"\5\4\0\0" + user + user + _principal(service) + key + validity + _counted(_ticket(service)) + _counted(b"")
    )
    (folder / "krb5.conf").write_text(_SETTINGS)
    return {"KRB5CCNAME": f"FILE:{folder}/tickets", "KRB5_CONFIG": f"{folder}/krb5.conf"}
