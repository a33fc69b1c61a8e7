"""Plays every node's kubelet: pod status, and logs."""

import time
from collections import defaultdict

from tests.standins import nccl
from tests.support.inputs import FAKE_DIGEST

ROLE = "jobset.sigs.k8s.io/replicatedjob-name"


class Kubelet:
    def __init__(self, plane):
        self.plane = plane
        self.logs = {}  # by namespace, pod and container
        self.running = {}  # by namespace and pod, to when it started

    def tick(self, script):
        pods = self.plane.items("/api/v1/pods")
        present = {(pod["metadata"]["namespace"], pod["metadata"]["name"]) for pod in pods}
        self.running = {key: since for key, since in self.running.items() if key in present}
        neighbours = defaultdict(list)
        for pod in pods:
            neighbours[pod["metadata"]["namespace"]].append(pod)
        for pod in pods:
            key = pod["metadata"]["namespace"], pod["metadata"]["name"]
            path, role = (
                "/api/v1/namespaces/{}/pods/{}".format(*key),
                pod["metadata"].get("labels", {}).get(ROLE),
            )
            if "deletionTimestamp" in pod["metadata"]:
                if not script.pods_linger:
                    self._stop(pod, key, path, role)
            elif pod["spec"].get("nodeName") in script.dead_nodes:
                continue
            elif pod["spec"].get("activeDeadlineSeconds") and self.running.pop(key, None):
                self._status(pod, path, "Failed", {"terminated": {"exitCode": 137, "reason": "Error"}})
                self.plane.patch(f"{path}/status", {"status": {"reason": "DeadlineExceeded"}})
            elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                self._start(pod, key, path, role, neighbours[key[0]], script)
            elif (
                role == "launcher"
                and key in self.running
                and not script.hang
                and script.hung_nodes.isdisjoint(p["spec"].get("nodeName") for p in neighbours[key[0]])
                and time.monotonic() > self.running[key] + 0.7
            ):
                self._end_launcher(pod, key, path, neighbours[key[0]], script)

    def _stop(self, pod, key, path, role):
        if role == "node" and self.running.pop(key, None):  # sshd exits with 0 on SIGTERM
            self._status(pod, path, "Succeeded", {"terminated": {"exitCode": 0, "reason": "Completed"}})
        self.plane.delete(path, gracePeriodSeconds=0)

    def _status(self, pod, path, phase, state, init_state=None):
        def statuses(key, state):
            digest = lambda image: image if "@" in image else f"{image}@{FAKE_DIGEST}"  # noqa: E731
            return [
                {
                    "name": c["name"],
                    "image": c["image"],
                    "imageID": "" if "waiting" in state else digest(c["image"]),
                    "ready": "running" in state,
                    "restartCount": 0,
                    "state": state,
                }
                for c in pod["spec"].get(key, [])
            ]

        status = {
            "phase": phase,
            "conditions": [
                {"type": name, "status": str(phase == "Running")} for name in ("ContainersReady", "Ready")
            ],
            "containerStatuses": statuses("containers", state),
            "initContainerStatuses": statuses(
                "initContainers", init_state or {"terminated": {"exitCode": 0}}
            ),
        }
        self.plane.patch(f"{path}/status", {"status": status})

    def _start(self, pod, key, path, role, pods, script):
        if script.pull_fails:
            waiting = {"waiting": {"reason": script.pull_fails, "message": "Back-off pulling image"}}
            return (
                None
                if pod["status"].get("containerStatuses")
                else self._status(pod, path, "Pending", waiting, waiting)
            )
        if script.precondition_fails:
            failed = {
                "terminated": {"exitCode": 1, "reason": "Error", "message": "precondition failed: simulated"}
            }
            return self._status(pod, path, "Failed", {"waiting": {"reason": "PodInitializing"}}, failed)
        if role == "launcher":
            text = self._benchmark(pod, pods, script)
            self.logs[*key, "node"] = text[: len(text) // 2].encode()
        else:
            gpus = nccl.gpu_list(pod["spec"]["nodeName"]).splitlines()
            listed = "".join(f"aicr-gpu: {line}\n" for line in gpus)
            self.logs[*key, "node"] = (
                listed + "Unpacking openssh-server ...\n" * 300 + "Server listening on :: port 22.\n"
            ).encode()
        self.running[key] = time.monotonic()
        return self._status(pod, path, "Running", {"running": {}})

    def _end_launcher(self, pod, key, path, pods, script):
        text = self._benchmark(pod, pods, script)
        code = script.launcher_exit or int("Test NCCL failure" in text)
        if key[0] in pod["spec"]["containers"][0].get("command", ()):  # as our wrapper would
            text += nccl.MARK.format(key[0])
        self.logs[*key, "node"] = (text + nccl.EXIT.format(code)).encode()
        # With FallbackToLogsOnError, a failed container's message is the end of its log.
        failed = {"reason": "Error", "message": self.logs[*key, "node"][-2048:].decode()}
        ending = {"exitCode": code} | (failed if code else {"reason": "Completed"})
        self._status(pod, path, "Failed" if code else "Succeeded", {"terminated": ending})
        del self.running[key]

    def _benchmark(self, launcher, pods, script):
        workers = [
            p
            for p in pods
            if p["metadata"]["namespace"] == launcher["metadata"]["namespace"]
            and p["metadata"]["labels"][ROLE] == "node"
        ]
        hosts = dict(sorted((p["spec"]["hostname"], p["spec"]["nodeName"]) for p in workers))
        if not hosts:
            return ""
        nvlink = "NCCL_NVLS_ENABLE=1" in launcher["spec"]["containers"][0].get("args", [])
        return nccl.log(
            "socket" if script.socket_fallback else "nvls" if nvlink else "efa",
            script.fleet.busbw(list(hosts.values()), launcher["metadata"]["namespace"])
            if script.fleet
            else min(script.slow_nodes.get(node, script.busbw) for node in hosts.values()),
            list(hosts),
            int(workers[0]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"]),
            next(
                (
                    (host, script.broken_gpus[node])
                    for host, node in hosts.items()
                    if node in script.broken_gpus
                ),
                None,
            ),
        )

    def read_log(self, key, follow, tail, script):
        """Yields what GET /containerLogs sends."""
        text = self.logs.get(key, b"")
        if "launcher" in key[1] and script.short_reads:
            script.short_reads -= 1
            while follow and key[:2] in self.running:
                time.sleep(0.05)
            yield text[:500]
            return
        if tail:
            yield b"".join(text.splitlines(True)[-tail:])
            return
        sent = text.rfind(b"\n", 0, -300) + 1 if script.log_rotates and key[:2] not in self.running else 0
        while True:
            alive, text = key[:2] in self.running, self.logs.get(key, b"")
            yield text[sent:]
            sent = len(text)
            if not follow or not alive:
                return
            time.sleep(0.05)
