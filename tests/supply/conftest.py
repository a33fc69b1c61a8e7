"""A real registry on loopback, with a password."""

import base64
import json
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import bcrypt
import pytest
import requests

from tests.support.commands import tool
from tests.support.controlplane import eventually, free_port
from tests.support.inputs import write
from tests.support.places import TOOLS

USER, PASSWORD = "tester", "pass:word"
BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
HTTP = requests.Session()
HTTP.trust_env = False


class Front(BaseHTTPRequestHandler):
    """Stands before a registry, for what that cannot be made to do: tokens, 429, and lies."""

    def handle_one_request(self):
        if self.rfile.peek(1)[:1] == b"\x16":  # a TLS greeting, answered as Go's server does
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            self.close_connection = True
        else:
            super().handle_one_request()

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return b"".join(iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b""))

    def do_GET(self):
        front, given, body = self.server, self.headers.get("Authorization"), self.body()
        if self.path.startswith("/token"):
            return self.reply(200, body=b'{"token": "granted"}') if given == BASIC else self.reply(401)
        if given != ("Bearer granted" if front.bearer else BASIC):
            challenge = (
                f'Bearer realm="http://{front.host}/token",service="test"'
                if front.bearer
                else 'Basic realm="test"'
            )
            return self.reply(401, {"WWW-Authenticate": challenge})
        if front.throttle:
            front.throttle -= 1
            return self.reply(429, {"Retry-After": "1"})
        headers = {name: value for name, value in self.headers.items() if name != "Transfer-Encoding"} | {
            "Authorization": BASIC
        }
        answer = HTTP.request(
            self.command, f"http://{front.backend}{self.path}", headers=headers, data=body, timeout=30
        )
        content = (
            answer.content.replace(b"schemaVersion", b"schemaVersioN") if front.corrupt else answer.content
        )
        return self.reply(
            answer.status_code, {k: v for k, v in answer.headers.items() if k != "Transfer-Encoding"}, content
        )

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def front_of(backend, bearer):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        vars(server).update(
            backend=backend, bearer=bearer, throttle=0, corrupt=False, host=f"127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def log_in(*hosts):
    write(".docker/config.json", json.dumps({"auths": {host: {"auth": BASIC.split()[1]} for host in hosts}}))


@pytest.fixture
def registry(tmp_path):
    """Debian's docker-registry, or where that cannot be had, crane's behind a password."""
    host, has_auth = f"127.0.0.1:{free_port()}", (TOOLS / "docker-registry").exists()
    write("htpasswd", f"{USER}:{bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()}\n")
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "storage")}, "delete": {"enabled": True}}
    write(
        "registry.yaml",
        {
            "version": 0.1,
            "storage": storage,
            "http": {"addr": host},
            "auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}},
        },
    )
    command = (
        [TOOLS / "docker-registry", "serve", "registry.yaml"]
        if has_auth
        else [TOOLS / "crane", "registry", "serve", "--address", host]
    )
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        front_of(host, bearer=False) as guard,
    ):
        try:
            eventually(lambda: HTTP.get(f"http://{host}/v2/", timeout=5).status_code)
            log_in(address := host if has_auth else guard.host)
            yield address
        finally:
            process.kill()


def push_image(reference, arch="amd64", content="one"):
    with tarfile.open("layer.tar", "w") as layer:
        layer.add(write("content", content))
    tool("crane", "append", "--oci-empty-base", "-f", Path("layer.tar"), "-t", reference).ok()
    tool("crane", "mutate", "--set-platform", f"linux/{arch}", reference).ok()
    return tool("crane", "digest", reference).ok().out.strip()
