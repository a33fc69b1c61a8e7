"""A check from a data folder alone, on real kubelets, with no Trainer."""

from pathlib import Path

import pytest

from tests.cluster.helpers import follow_readme, namespace, record, run
from tests.e2e.helpers import build_for
from tests.e2e.site.places import NODES
from tests.support.checks import with_disk_read
from tests.support.commands import spawn, tool
from tests.support.controlplane import eventually
from tests.support.evidence import codes, evaluate

# It really reads from the disk. On gpu-02 it then claims a poor figure.
BENCH = b"""#!/usr/bin/python3
import os, sys, time
started = time.monotonic()
size = len(open(os.path.realpath(sys.executable), "rb").read())
rate = 0.5 if os.environ["NODE"] == "gpu-02" else size / 1e6 / (time.monotonic() - started)
print(f"read: {rate:.1f} MB/s")
print("p99: 80 us", flush=True)
time.sleep(int(sys.argv[1]))
"""
FLOORS = {"disk-read": ">= 1", "disk-read.latency": "<= 100"}
NODE = {"env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]}


@pytest.fixture
def build_check(bare_site):
    bare_site.write_kubeconfig(Path("kubeconfig"))
    image = bare_site.images.push_variant("bench", {"usr/local/bin/bench": BENCH})

    def build(*flags, command=("bench", "0"), **changes):
        check = {"image": image, "command": command, "container": NODE} | changes
        return build_for(bare_site, *with_disk_read(FLOORS, **check), *flags)

    yield build
    eventually(lambda: not bare_site.run_namespaces())


def test_a_sweep_tests_every_node_once_and_names_the_slow_one(build_check):
    spawn("inventory", "-o", "nodes.json").ok()
    build_check("--inventory", "nodes.json", "--sweep")
    done = run()
    assert [record(index)["pods"][0]["node"] for index in range(3)] == list(NODES)
    assert (done.code, [node["status"] for node in done.json["nodes"]]) == (
        1,
        ["healthy", "healthy", "faulty"],
    )


@pytest.mark.parametrize(("node", "code", "outcome"), [("gpu-00", 0, "complete"), ("gpu-02", 1, "failed")])
def test_the_gate_decides_the_job(build_check, node, code, outcome):
    build_check("--node", node, "--gate")
    assert (run().code, record()["outcome"]) == (code, outcome)


def test_a_hang_fails_at_the_timeout_with_its_log(build_check):
    build_check("--node", "gpu-00", command=("bench", "600"), timeout="8s")
    done = run()
    assert (done.code, codes(done)[0]) == (1, "deadline-passed")
    assert "p99: 80 us" in Path("evidence", namespace(), "launcher.log").read_text()


def test_a_missing_program_blames_no_node(build_check):
    build_check("--node", "gpu-00", "--sweep", command=("absent",))
    done = run()
    assert (done.code, done.json["nodes"][0]["status"]) == (3, "untested") and "absent" in done.out


def test_kubectl_applies_it_and_collect_takes_respelt_quantities_for_no_drift(build_check):
    resources = {"requests": {"cpu": "0.01", "memory": "1e3"}, "limits": {"cpu": "0.7", "memory": "1Pi"}}
    build_check("--node", "gpu-00", container=NODE | {"resources": resources})
    follow_readme()
    spawn("collect", "out", "--evidence", "evidence").ok()
    evaluate().ok()
    tool("kubectl", "delete", "namespace", namespace()).ok()
