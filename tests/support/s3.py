"""A real S3 server, SeaweedFS, and a proxy in front of it. Both listen on loopback only."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow.fs

from support.tools import PEERS_PREFIX

HOST, BUCKET = "127.0.0.1", "lake"
ACCESS_KEY, SECRET_KEY = "made-up-access-key", "made/up+secret-key"
WEED = shutil.which("weed", path=f"{Path(sys.executable).parent}:{PEERS_PREFIX / 'bin'}")


def connect(port: int, secret_key: str = SECRET_KEY) -> Any:
    return pyarrow.fs.S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=secret_key,
        endpoint_override=f"{HOST}:{port}",
        scheme="http",
        region="us-east-1",
        allow_bucket_creation=True,
    )


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def serve(directory: Path) -> Iterator[int]:
    """Yields the port."""
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [
        f"{it}.port{kind}" for it in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    command = [str(WEED), f"-logdir={directory}", "server", f"-dir={directory}", "-s3"]
    command += [f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-master.telemetry=false"]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"]
    command += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]
    command += [f"-{flag}={port}" for flag, port in ports.items()]
    with open(directory / "log", "wb") as log:
        server = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
    try:
        await_bucket(server, ports["s3.port"], directory / "log")
        yield ports["s3.port"]
    finally:
        server.kill()
        server.wait()


def await_bucket(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection((HOST, port)).close()
            connect(port).create_dir(BUCKET)
            with connect(port).open_output_stream(f"{BUCKET}/ready") as file:
                file.write(b"ready")
            return
        except OSError:
            time.sleep(0.2)
    raise AssertionError(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")


class Proxy(ThreadingHTTPServer):
    """Notes each request, and can delay it or cut its answer short."""

    request_queue_size = 128

    def __init__(self, server_port: int) -> None:
        super().__init__((HOST, 0), Forwarder)
        self.target = server_port
        self.port = self.server_address[1]
        self.root = f"{BUCKET}/{uuid.uuid4().hex}"
        self.filesystem = connect(self.port)
        self.requests: list[tuple[str, str]] = []
        self.round_trips = 0  # The longest chain of requests that each began after the last ended.
        self.delay = 0.0
        self.drops: Callable[[str, str], bool] = lambda method, path: False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details: Any) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *details: Any) -> None:
        """Clients hang up as they please."""

    def url(self, path: str, secret_key: str = SECRET_KEY) -> str:
        options = f"endpoint_override={HOST}:{self.port}&scheme=http&region=us-east-1"
        return f"s3://{ACCESS_KEY}:{quote(secret_key, safe='')}@{self.root}/{path}?{options}"


class Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        framed = b""
        while True:
            line = self.rfile.readline()
            framed += line + self.rfile.read(int(line, 16) + 2)
            if not int(line, 16):
                return framed

    def forward(self) -> None:
        proxy = self.server
        proxy.requests.append((self.command, self.path))
        depth = proxy.round_trips + 1
        time.sleep(proxy.delay)
        connection = http.client.HTTPConnection(HOST, proxy.target)
        connection.request(self.command, self.path, self.body(), dict(self.headers))
        response = connection.getresponse()
        content = response.read()
        connection.close()
        proxy.round_trips = max(proxy.round_trips, depth)
        self.close_connection = proxy.drops(self.command, self.path)
        if self.close_connection and not content:
            return
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        if response.getheader("Content-Length") is None:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.close_connection else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *details: Any) -> None:
        pass
