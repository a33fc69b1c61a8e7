import json
from pathlib import Path

from tests.support.commands import spawn, start
from tests.support.controlplane import eventually
from tests.support.inputs import manifest

RUN = ("--evidence", "evidence", "--format", "json")


def run(*flags, bundle="out"):
    return spawn("run", bundle, *RUN, *flags)


def start_run(*flags, bundle="out"):
    return start("run", bundle, *RUN, *flags)


def namespace(bundle="out", index=0):
    return manifest(bundle)["runs"][index]["namespace"]


def record(index=0):
    return json.loads(Path("evidence", namespace(index=index), "run.json").read_text())


def reasons(done, index=0):
    return " | ".join(done.json["runs"][index]["reasons"])


def launcher_runs(cluster, name=None):
    pods = cluster.items(f"/api/v1/namespaces/{name or namespace()}/pods")
    return any("launcher" in pod["metadata"]["name"] and pod["status"]["phase"] == "Running" for pod in pods)


def wait_for_line(process, text):
    for line in process.stderr:
        if text in line:
            return
    raise AssertionError(f"the process ended without saying {text!r}")


def remove(cluster, *names):
    for name in names:
        cluster.delete(f"/api/v1/namespaces/{name}")
    eventually(lambda: not set(names) & set(cluster.namespaces()))
