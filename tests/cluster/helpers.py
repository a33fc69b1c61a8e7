import json
import os
import re
from pathlib import Path

from tests.support.commands import spawn, start, tool
from tests.support.controlplane import eventually
from tests.support.inputs import manifest
from tests.support.places import PROGRAM

RUN = ("--evidence", "evidence", "--format", "json")


def run(*flags, bundle="out"):
    return spawn("run", bundle, *RUN, *flags)


def start_run(*flags, bundle="out"):
    return start("run", bundle, *RUN, "--verbose", *flags)


def namespace(bundle="out", index=0):
    return manifest(bundle)["runs"][index]["namespace"]


def record(index=0):
    return json.loads(Path("evidence", namespace(index=index), "run.json").read_text())


def reasons(done, index=0):
    return " | ".join(done.json["runs"][index]["reasons"])


def launcher_runs(cluster, name=None):
    pods = cluster.items(f"/api/v1/namespaces/{name or namespace()}/pods")
    return any("launcher" in pod["metadata"]["name"] and pod["status"]["phase"] == "Running" for pod in pods)


def follow_readme(to_the_end=False):
    """Runs the script in the bundle's README and, if asked, the commands after it."""
    blocks = re.findall(r"```sh\n(.*?)\n```", Path("out/README.md").read_text(), re.DOTALL)
    script = next(index for index, block in enumerate(blocks) if block.startswith("("))
    environment = os.environ | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    for block in blocks[script:] if to_the_end else [blocks[script]]:
        tool("sh", "-ec", block, cwd="out", env=environment).ok()


def wait_for_line(process, text):
    for line in process.stderr:
        if text in line:
            return
    raise AssertionError(f"the process ended without saying {text!r}")


def remove(cluster, *names):
    for name in names:
        cluster.delete(f"/api/v1/namespaces/{name}")
    eventually(lambda: not set(names) & set(cluster.namespaces()))
