"""A faulty proxy, to put between aicr-compile and an API server."""

import http.client
import json
import re
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.controlplane import write_kubeconfig


@dataclass
class Fault:
    """An answer in the server's place, to so many requests whose method, path and body match."""

    pattern: str
    status: int = 500
    times: float = 1
    headers: dict[str, str] = field(default_factory=dict)
    after_sending: bool = False  # The server carries the request out, and its answer is lost.


class Request(NamedTuple):
    at: float
    line: str
    status: int


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def _serve(self):
        proxy, line = self.server, f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credential = self.connection.getpeercert(binary_form=True) or self.headers.get("Authorization")
        fault = proxy.fault_for(f"{line} {body.decode()}") if proxy.accepts(credential) else Fault("", 401)
        upstream = http.client.HTTPSConnection("127.0.0.1", proxy.cluster.port, context=proxy.trusting)
        try:
            if not fault or fault.after_sending:
                headers = {name.lower(): value for name, value in self.headers.items()}
                headers["authorization"] = f"Bearer {proxy.cluster.token}"
                upstream.request(self.command, self.path, body, headers)
                response = upstream.getresponse()
            proxy.requests.append(Request(time.monotonic(), line, fault.status if fault else response.status))
            self._refuse(fault) if fault else self._relay(response)
        finally:
            upstream.close()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _refuse(self, fault):
        raw = json.dumps({"kind": "Status", "code": fault.status, "message": "a planted fault"}).encode()
        self.send_response(fault.status)
        for name, value in (fault.headers | {"Content-Length": str(len(raw))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(raw)

    def _relay(self, response):
        self.send_response(response.status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := response.read1(1 << 16):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class Proxy(ThreadingHTTPServer):
    """`accepts` is given each request's client certificate, or else its Authorization header."""

    request_queue_size = 128

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.cluster, self.faults, self.requests = cluster, [], []
        self.accepts = lambda credential: True
        self.trusting = ssl.create_default_context(cafile=cluster.certificate)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cluster.certificate, cluster.key)
        self.tls.verify_mode = ssl.CERT_OPTIONAL
        self._connections, self._lock = [], threading.Lock()

    def get_request(self):
        plain, address = super().get_request()
        self._connections.append(self.tls.wrap_socket(plain, server_side=True, do_handshake_on_connect=False))
        return self._connections[-1], address

    def fault_for(self, request):
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, request):
                    fault.times -= 1
                    return fault
        return None

    def cut(self):
        """Every open connection, watches and logs too."""
        for connection in self._connections:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def write_kubeconfig(self, path, **user):
        address = {"server": f"https://127.0.0.1:{self.server_port}"}
        return write_kubeconfig(
            path, address | {"certificate-authority": str(self.cluster.certificate)}, user
        )

    def handle_error(self, *_):  # a client that went away
        pass


@contextmanager
def faulty_proxy(cluster, kubeconfig):
    proxy = Proxy(cluster)
    proxy.write_kubeconfig(kubeconfig, token="any")
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.shutdown()
        proxy.cut()
        proxy.server_close()
