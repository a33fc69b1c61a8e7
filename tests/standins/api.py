"""A whole cluster in one process: an API server that keeps everything in memory, and plays each TrainJob.

It is for fleets too large for a real control plane on one machine, and for quick tests of many runs.
"""

import bisect
import heapq
import itertools
import json
import threading
import time
import uuid
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.standins import nccl
from tests.standins.kubelet import ROLE
from tests.standins.trainer import condition
from tests.support.controlplane import write_kubeconfig


@dataclass
class Behaviour:
    """How runs go. A hung one fails when mpirun's deadline passes."""

    seconds: float = 0.3
    hung_nodes: set[str] = field(default_factory=set)
    hangs: object = None  # or a function of a run's nodes
    busbw: object = lambda nodes: 480.0
    unstartable_nodes: set[str] = field(default_factory=set)
    held: bool = False  # no run ends while this is set
    queue_seconds: float = 0  # for a job that names a queue


@dataclass
class Stay:
    """One run's time on its nodes."""

    nodes: list[str]
    start: float
    end: float = float("inf")


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _nodes_of(pod):
    terms = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return [term["matchFields"][0]["values"][0] for term in terms["nodeSelectorTerms"]]


class SimulatedApi:
    """Objects lie in `store[plural][namespace][name]`. One lock is over everything."""

    def __init__(self, nodes):
        self.behaviour, self.requests, self.stays = Behaviour(), Counter(), []
        self.store = defaultdict(lambda: defaultdict(dict))
        self.lock = threading.Condition()
        self._events = defaultdict(list)  # by plural: the version, the namespace, and the line to send
        self._version, self._timers, self._order = 0, [], itertools.count()
        self._logs, self._staying, self.closed = {}, {}, False
        with self.lock:
            self.put("namespaces", {"metadata": {"name": "kube-system"}})
            for node in nodes:
                self.put("nodes", node)

    def put(self, plural, item, event="ADDED"):
        metadata, self._version = item["metadata"], self._version + 1
        metadata.setdefault("uid", str(uuid.uuid4()))
        metadata.setdefault("creationTimestamp", _now())
        metadata["resourceVersion"], home = str(self._version), metadata.get("namespace")
        self.store[plural][home][metadata["name"]] = item
        if event == "DELETED":
            del self.store[plural][home][metadata["name"]]
        if plural in ("pods", "trainjobs"):
            line = json.dumps({"type": event, "object": item}).encode() + b"\n"
            self._events[plural].append((self._version, home, line))
            self.lock.notify_all()
        return item

    def namespaces(self):
        with self.lock:
            return [name for name in self.store["namespaces"][None] if name.startswith("aicr-")]

    def live_runs(self):
        return len(self._staying)

    def later(self, seconds, work, *arguments):
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), work, arguments))

    def play(self):
        while not self.closed:
            time.sleep(0.01)
            while self._timers and self._timers[0][0] <= time.monotonic():
                with self.lock:
                    _, _, work, arguments = heapq.heappop(self._timers)
                    work(*arguments)

    def _is_there(self, job):
        return self.store["trainjobs"][job["metadata"]["namespace"]].get(job["metadata"]["name"]) is job

    def _start(self, job):
        if not self._is_there(job):
            return
        if job["spec"].pop("suspend", False):
            self.put("trainjobs", job, "MODIFIED")
        home = job["metadata"]["namespace"]
        (runtime,) = self.store["trainingruntimes"][home].values()
        specs = {
            item["name"]: item["template"]["spec"]["template"]["spec"]
            for item in runtime["spec"]["template"]["spec"]["replicatedJobs"]
        }
        nodes = _nodes_of(specs["node"])
        self._staying[home] = stay = Stay(nodes, time.monotonic())
        self.stays.append(stay)
        stalls = not self.behaviour.unstartable_nodes.isdisjoint(nodes)
        for number, node in enumerate(nodes):
            self._pod(home, "node", f"w-{number}", node, specs["node"], stalls)
            self._logs[home, f"w-{number}"] = "".join(
                f"aicr-gpu: {x}\n" for x in nccl.gpu_list(node).splitlines()
            )
        if stalls:
            return
        launcher = self._pod(home, "launcher", "launcher", nodes[0], specs["launcher"])
        gpus = runtime["spec"]["mlPolicy"]["mpi"]["numProcPerNode"]
        log = nccl.log("efa", self.behaviour.busbw(nodes), [f"w-{n}" for n in range(len(nodes))], gpus)
        self._logs[home, "launcher"] = log[: log.index("\n", log.index("#wrong")) + 1]
        hangs = self.behaviour.hangs or (lambda nodes: not self.behaviour.hung_nodes.isdisjoint(nodes))
        if hangs(nodes):
            deadline = float(specs["launcher"]["containers"][0]["command"][-1])
            self.later(deadline, self._end, job, launcher, self._logs[home, "launcher"], 124)
        else:
            self.later(self.behaviour.seconds, self._end, job, launcher, log, 0)

    def _pod(self, home, role, name, node, spec, stalls=False):
        state = {"waiting": {"reason": "ContainerCreating"}} if stalls else {"running": {}}
        statuses = {
            "containerStatuses": [
                {"name": "node", "imageID": spec["containers"][0]["image"], "state": state}
            ],
            "initContainerStatuses": [
                {"name": item["name"], "state": {"terminated": {"exitCode": 0}}}
                for item in spec["initContainers"]
            ],
        }
        conditions = [{"type": "Ready", "status": str(not stalls)}]
        pod = {
            "metadata": {"name": name, "namespace": home, "labels": {ROLE: role}},
            "spec": spec | {"nodeName": node, "hostname": name, "schedulerName": "default-scheduler"},
            "status": {"phase": "Pending" if stalls else "Running", "conditions": conditions, **statuses},
        }
        return self.put("pods", pod)

    def _end(self, job, launcher, log, code):
        home = job["metadata"]["namespace"]
        if not self._is_there(job) or launcher["status"]["phase"] != "Running":
            return
        if self.behaviour.held:
            self.later(0.5, self._end, job, launcher, log, code)
            return
        self._logs[home, "launcher"] = log + nccl.MARK.format(home) + nccl.EXIT.format(code)
        self._exit(job, launcher, code)

    def _exit(self, job, launcher, code):
        launcher["status"]["phase"] = "Failed" if code else "Succeeded"
        launcher["status"]["containerStatuses"][0]["state"] = {"terminated": {"exitCode": code}}
        self.put("pods", launcher, "MODIFIED")
        job["status"] = {"conditions": [condition("Failed" if code else "Complete", "Simulated")]}
        self.put("trainjobs", job, "MODIFIED")
        self.later(0.1, self._remove_pods, job["metadata"]["namespace"], launcher)

    def _remove_pods(self, home, kept=None):
        if stay := self._staying.pop(home, None):
            stay.end = time.monotonic()
        for pod in list(self.store["pods"][home].values()):
            if pod is not kept:
                self._logs.pop((home, pod["metadata"]["name"]), None)
                self.put("pods", pod, "DELETED")

    def _remove_namespace(self, namespace):
        home = namespace["metadata"]["name"]
        self._remove_pods(home)
        for plural in list(self.store):
            for item in list(self.store[plural][home].values()):
                self.put(plural, item, "DELETED")
            del self.store[plural][home]
        self.put("namespaces", namespace, "DELETED")

    def answer(self, method, plural, home, name, query, body):
        """The status and the object."""
        found = self.store[plural][home].get(name)
        if method == "POST":
            return self._create(plural, home, body, query)
        if not name:
            return 200, self._page(plural, home, query)
        if not found:
            return 404, {"message": f"{plural} {name} not found"}
        if method == "PUT":
            if body["metadata"]["resourceVersion"] != found["metadata"]["resourceVersion"]:
                return 409, {"message": "the object has been modified"}
            return 200, self.put(plural, body, "MODIFIED")
        if method == "PATCH" and name == "launcher":  # its deadline
            found["status"]["reason"] = "DeadlineExceeded"
            self._exit(*self.store["trainjobs"][home].values(), found, 137)
        if method == "DELETE" and "deletionTimestamp" not in found["metadata"]:
            found["metadata"]["deletionTimestamp"] = _now()
            self.later(0.1, self._remove_namespace, found)
        return 200, found

    def _create(self, plural, home, item, query):
        if item["metadata"].get("name") in self.store[plural][home]:
            return 409, {"message": "already exists"}
        if home and home not in self.store["namespaces"][None]:
            return 404, {"message": f"namespaces {home} not found"}
        item["metadata"]["managedFields"] = [{"manager": query["fieldManager"]}]
        if plural == "trainjobs":
            queued = "kueue.x-k8s.io/queue-name" in item["metadata"]["labels"]
            item["spec"]["suspend"] = queued
            self.later(self.behaviour.queue_seconds if queued else 0.02, self._start, item)
        return 201, self.put(plural, item)

    def _page(self, plural, home, query):
        homes = [self.store[plural][home]] if home else list(self.store[plural].values())
        items = [item for objects in homes for item in objects.values()]
        if query.get("labelSelector", "").startswith("aicr-compile/owner"):
            items = [item for item in items if "aicr-compile/owner" in item["metadata"].get("labels", ())]
        if query.get("fieldSelector") == "status.phase=Terminating":
            items = [item for item in items if "deletionTimestamp" in item["metadata"]]
        # Only nodes stay as they are between two pages.
        start, size = int(query.get("continue", 0)), 500 if plural == "nodes" else len(items)
        more = str(start + size) if start + size < len(items) else ""
        return {
            "metadata": {"resourceVersion": str(self._version), "continue": more},
            "items": items[start : start + size],
        }

    def watch(self, plural, home, query):
        events, end = self._events[plural], time.monotonic() + int(query["timeoutSeconds"])
        sent = bisect.bisect(events, int(query["resourceVersion"]), key=lambda event: event[0])
        while time.monotonic() < end and not self.closed:
            with self.lock:
                if sent == len(events):
                    self.lock.wait(0.5)
                fresh, sent = events[sent:], len(events)
            yield b"".join(line for _, namespace, line in fresh if home in (None, namespace))
            time.sleep(0.01)

    def log(self, home, name, query):
        sent = 0
        while True:
            with self.lock:
                pod, text = self.store["pods"][home].get(name), self._logs.get((home, name), "")
                running = pod and pod["status"]["phase"] == "Running"
            yield text[sent:].encode() if query["container"] == "node" else b""
            sent = len(text)
            if query.get("follow") != "true" or not running or self.closed:
                return
            time.sleep(0.1)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", 1 << 16, True

    def _serve(self):
        api, url = self.server.api, urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if url.path == "/version":
            return self._send(200, b'{"gitVersion": "v1.34.0"}')
        parts = url.path.split("/")[3 if url.path.startswith("/api/") else 4 :]
        home, parts = (parts[1], parts[2:]) if parts[0] == "namespaces" and len(parts) > 2 else (None, parts)
        plural, name, log = (*parts, None, None)[:3]
        api.requests[self.command, log or plural] += 1
        if query.get("watch"):
            return self._stream(api.watch(plural, home, query))
        with api.lock:
            status, answer = api.answer(self.command, plural, home, name, query, body)
            raw = json.dumps(answer).encode()
        return self._stream(api.log(home, name, query)) if log and status == 200 else self._send(status, raw)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _send(self, status, raw):
        self.send_response(status)
        self.send_header("Content-Length", str(len(raw)))
        self.end_headers()
        self.wfile.write(raw)

    def _stream(self, chunks):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(OSError):
            for chunk in chunks:
                if chunk:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                self.wfile.flush()
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):  # a client that went away
        pass


@contextmanager
def simulated_api(nodes, kubeconfig):
    """Serves on loopback, and writes a kubeconfig that leads to it. It has no Trainer to pass a preflight."""
    server = _Server(("127.0.0.1", 0), _Handler)
    server.api = api = SimulatedApi(nodes)
    api.server = f"http://127.0.0.1:{server.server_port}"
    write_kubeconfig(kubeconfig, {"server": api.server}, {"token": "any"})
    for work in (server.serve_forever, api.play):
        threading.Thread(target=work, daemon=True).start()
    try:
        yield api
    finally:
        api.closed = True
        server.shutdown()
        server.server_close()
