"""Real S3 servers on loopback, MinIO and rclone's, and a client that fills them."""

import functools
import hashlib
import hmac
import http.client
import json
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from .daemon import free_port
from .process import Process
from .sandbox import Sandbox

REGION = "eu-test-1"

_INSTALLER = Path(__file__).resolve().parents[2] / "scripts/install-conda-forge"
_SETTINGS = {
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_SITE_REGION": REGION,
    "MINIO_DOMAIN": "localhost",  # for buckets in host names
    "MINIO_CI_CD": "on",  # lets it use the root file system
    "MINIO_API_ODIRECT": "off",  # reads from the page cache, as local files are
    "MINIO_SCANNER_SPEED": "slowest",
    "GOGC": "1000",  # collecting garbage less often makes large ranges cheaper
    "GOMEMLIMIT": "1GiB",
}


class Unavailable(Exception):
    """The server could not be installed."""


class Keys(NamedTuple):
    s3_access_key: str
    s3_secret_key: str
    s3_session_token: str | None = None

    def options(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


ROOT = Keys("owner-of-the-store", "s3cr3t/with+signs:and spaces")


@functools.cache
def _install(package: str) -> Path:
    result = subprocess.run([_INSTALLER, package], capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(f"{package} could not be installed: {result.stderr.strip()}")
    return Path(result.stdout.strip()) / "bin"


def _sign(method: str, path: str, query: str, headers: dict[str, str], service: str) -> str:
    """Signature version 4, as ROOT."""
    names = sorted(headers)
    request = [method, path, query, *(f"{name}:{headers[name]}" for name in names), "", ";".join(names),
               headers["x-amz-content-sha256"]]
    scope = [headers["x-amz-date"][:8], REGION, service, "aws4_request"]
    text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], "/".join(scope),
            hashlib.sha256("\n".join(request).encode()).hexdigest()]
    digest = f"AWS4{ROOT.s3_secret_key}".encode()
    for part in *scope, "\n".join(text):
        digest = hmac.digest(digest, part.encode(), "sha256")
    return (f"AWS4-HMAC-SHA256 Credential={ROOT.s3_access_key}/{'/'.join(scope)}, SignedHeaders={';'.join(names)},"
            f" Signature={digest.hex()}")


def _policy(allowed: Mapping[str, str], **more: Any) -> str:
    statements = [{"Effect": "Allow", "Action": [f"s3:{action}"], "Resource": [f"arn:aws:s3:::{resource}"], **more}
                  for action, resource in allowed.items()]
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


class S3Server(Process):
    """MinIO. It checks every signature."""

    name = "MinIO"
    package = "minio-server"

    def __init__(self, sandbox: Sandbox) -> None:
        self.programs = _install(self.package)
        super().__init__(sandbox, "s3")
        self.port = free_port()

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        """Something else may take the port before it does."""
        for attempts_left in reversed(range(5)):
            try:
                return super().start()
            except RuntimeError:
                if not attempts_left:
                    raise
                self.port = free_port()

    def _command(self) -> tuple[str, list[str | Path]]:
        settings = {**_SETTINGS, "HOME": self.folder, "MINIO_ROOT_USER": ROOT.s3_access_key,
                    "MINIO_ROOT_PASSWORD": ROOT.s3_secret_key}
        return "/usr/bin/env", ["-i", *(f"{name}={value}" for name, value in settings.items()),
                                self.programs / "minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}",
                                self.folder / "data"]

    def _is_ready(self) -> bool:
        try:
            self._try_out()
        except (OSError, http.client.HTTPException):
            return False
        return True

    def _try_out(self) -> None:
        """Issuing keys is the last thing that it learns to do."""
        self._call("GET", "/")
        self.issue_keys({"GetObject": "none/*"})

    def _call(self, method: str, path: str, body: bytes = b"", query: str = "", service: str = "s3") -> str:
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
                   "x-amz-content-sha256": hashlib.sha256(body).hexdigest()}
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        headers["authorization"] = _sign(method, quote(path), query, headers, service)
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(method, quote(path) + (f"?{query}" if query else ""), body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            raise OSError(f"{method} {path}: {response.status} {text}")
        return text

    def create_bucket(self, bucket: str) -> None:
        self._call("PUT", f"/{bucket}")

    def put(self, bucket: str, key: str, content: bytes) -> None:
        self._call("PUT", f"/{bucket}/{key}", content)

    def put_folder(self, bucket: str, prefix: str, folder: Path) -> None:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                self.put(bucket, f"{prefix}/{file.relative_to(folder)}", file.read_bytes())

    def allow_public(self, bucket: str, allowed: Mapping[str, str]) -> None:
        """Replaces what anyone may do. It maps actions, such as GetObject, to resources, such as bucket/*."""
        self._call("PUT", f"/{bucket}", _policy(allowed, Principal={"AWS": ["*"]}).encode(), "policy=")

    def issue_keys(self, allowed: Mapping[str, str]) -> Keys:
        """Temporary ones, with those rights alone."""
        form = {"Action": "AssumeRole", "Version": "2011-06-15", "DurationSeconds": 43200, "Policy": _policy(allowed)}
        text = self._call("POST", "/", urlencode(form).encode(), service="sts")
        fields = dict(re.findall(r"<(\w+)>([^<]*)</\1>", text))
        return Keys(fields["AccessKeyId"], fields["SecretAccessKey"], fields["SessionToken"])


class RcloneServer(S3Server):
    """`rclone serve s3`, with its objects in memory. It checks every signature, but has no keys other than ROOT.

    It takes far less CPU time than MinIO.
    """

    name = package = "rclone"

    def _command(self) -> tuple[str, list[str | Path]]:
        # The heap is mostly objects, so garbage would otherwise take as much memory again.
        return "/usr/bin/env", ["-i", f"HOME={self.folder}", "GOGC=25", self.programs / "rclone", "serve", "s3",
                                ":memory:", "--addr", f"127.0.0.1:{self.port}", "--auth-key",
                                f"{ROOT.s3_access_key},{ROOT.s3_secret_key}",
                                "--buffer-size", "0", "--no-checksum", "--dir-cache-time", "24h",
                                # By default it delays reads near an object's start by 20 ms.
                                "--vfs-read-wait", "0", "--vfs-read-chunk-size", "0"]

    def _try_out(self) -> None:
        self._call("GET", "/")
