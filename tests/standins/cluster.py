"""A real control plane, with stand-ins for what needs GPUs."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import requests

from tests.standins.cre import Cre
from tests.standins.kubelet import Kubelet
from tests.standins.script import Script
from tests.standins.trainer import Trainer
from tests.support.controlplane import ControlPlane, eventually


class _Handler(BaseHTTPRequestHandler):
    """The kubelet's log endpoint, and Trainer's webhook."""

    def do_GET(self):
        cluster, url = self.server.cluster, urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        self.send_response(200)
        self.end_headers()
        key = tuple(url.path.split("/")[2:])
        with suppress(OSError):
            for chunk in cluster.kubelet.read_log(
                key, query.get("follow") == "true", int(query.get("tailLines", 0)), cluster.script
            ):
                self.wfile.write(chunk)

    def do_POST(self):
        cluster, review = (
            self.server.cluster,
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        )
        request = review.pop("request")
        denial = cluster.trainer.admit(request, cluster.script)
        response = {"uid": request["uid"], "allowed": not denial} | (
            {"status": {"code": 403, "message": denial}} if denial else {}
        )
        body = json.dumps(review | {"response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):  # a client that went away
        pass


class Cluster(ControlPlane):
    script = Script()

    def play(self, installed):
        self.webserver = _Server(("127.0.0.1", 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        self.webserver.socket = context.wrap_socket(
            self.webserver.socket, server_side=True, do_handshake_on_connect=False
        )
        self.webserver.cluster, self.done = self, threading.Event()
        self.kubelet, self.trainer, self.cre = (
            Kubelet(self),
            Trainer(self, self.webserver.server_port),
            Cre(self),
        )
        if installed:
            self.trainer.install()
            self.cre.install()
        for work in (self.webserver.serve_forever, self._loop):
            threading.Thread(target=work, daemon=True).start()
        eventually(
            lambda: all(
                item["status"].get("readyReplicas") for item in self.items("/apis/apps/v1/deployments")
            )
        )

    def _loop(self):
        while not self.done.wait(0.2):
            for stand_in in (self.kubelet, self.trainer, self.cre):
                with suppress(
                    requests.RequestException
                ):  # a conflict, or a restart: the next tick tries again
                    stand_in.tick(self.script)

    def set_nodes(self, nodes):
        self.delete("/api/v1/nodes")
        for node in nodes:
            reach = {
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self.webserver.server_port}},
            }
            self.create(node | {"status": node["status"] | reach})
            # Admission adds a not-ready taint, which no controller here would take off.
            self.patch(
                f"/api/v1/nodes/{node['metadata']['name']}", {"spec": {"taints": node["spec"].get("taints")}}
            )

    def namespaces(self):
        """Those that a run or an install could have left."""
        names = (item["metadata"]["name"] for item in self.items("/api/v1/namespaces"))
        return [name for name in names if name.startswith(("aicr-", "kubeflow-system"))]


@contextmanager
def simulated_cluster(folder, crds):
    """With no CRDs, it has no Trainer and no CRE either."""
    cluster = Cluster(folder)
    try:
        cluster.start(crds)
        cluster.play(installed=bool(crds))
        yield cluster
        cluster.done.set()
        cluster.webserver.shutdown()
    finally:
        cluster.stop()
