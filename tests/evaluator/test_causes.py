"""Faults of the image, the set-up, the cluster or an operator count against no node."""

import json

import pytest

from tests.evaluator.test_certifications import chain
from tests.standins import nccl
from tests.standins.trainer import condition
from tests.support.evidence import codes, evaluate, save, worker
from tests.support.inputs import CRE_BW, H100, PAIR, build, recipe
from tests.support.places import ROOT

FAILED = {"outcome": "failed", "conditions": [condition("Failed", "ReachedMaxRestarts")]}
HALF = "".join(nccl.log().splitlines(keepends=True)[:-10])
CLOSED = "Connection to w-1.job closed by remote host.\n"
PEER_GONE = "w-0: Test NCCL failure common.cu:401 'remote process exited or there was a network error'\n"
DEADLINE = "timeout: sending signal TERM to command 'mpirun'\n"


def ends(status):
    return nccl.EXIT.format(status)


def pod(role="node", exit_code=0, message="", reason="", **more):
    container = {"name": "node", "exitCode": exit_code, "message": message, "reason": reason}
    return worker(f"{role}-1", "gpu-01") | {"role": role, "containers": [container]} | more


def judged(log, **record):
    """The verdict of a sweep's one run, and the codes of the findings that keep it from passing."""
    save(build(*H100, *PAIR, "--sweep")["runs"][0], log, **FAILED | record)
    report = evaluate().json
    (run,) = report["runs"]
    statuses = {node["status"] for node in report["nodes"]}
    assert statuses == {"suspect" if run["verdict"] == "fail" else "untested"}
    return run["verdict"], [
        item["code"] for item in run["findings"] if item["verdict"] in ("fail", "inconclusive")
    ]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("missing-orted", "program-missing"),
        ("deleted-worker", "worker-lost"),
        ("tree-launch", "ssh-refused"),
    ],
)
def test_what_real_kubelets_showed(case, cause):
    folder = ROOT / "tests/evaluator/real-nodes" / case
    stored = json.loads((folder / "run.json").read_text())
    (run,) = build(*H100, "--nodes", 3 if case == "tree-launch" else 2)["runs"]
    for container in (item for pod in stored["pods"] for item in pod["containers"]):
        container["image"] = run["image"]
    kept = {key: stored[key] for key in ("outcome", "conditions", "pods", "events", "cluster")}
    save(run, (folder / "launcher.log").read_text(), **kept)
    done = evaluate()
    assert done.code == 3 and codes(done)[0] == cause and len(done.json["runs"][0]["reasons"]) == 1


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (
            "timeout: failed to run command 'mpirun': No such file or directory\n" + ends(127),
            "program-missing",
        ),
        ("launcher: 1: timeout: not found\n" + ends(127), "program-missing"),
        ("perf: error while loading shared libraries: libnccl.so.2: no\n" + ends(127), "library-missing"),
        (HALF + "perf: symbol lookup error: undefined symbol: ncclX\n" + ends(127), "library-missing"),
        ("ssh: connect to host w-1 port 22: Connection refused\n" + ends(255), "ssh-refused"),
        ("ssh: Could not resolve hostname w-1: Name or service not known\n" + ends(255), "ssh-refused"),
        ("There are not enough slots available in the system\n" + ends(1), "too-few-slots"),
        (
            "w-0: Test CUDA failure c.cu:1 'CUDA driver version is insufficient'\n" + ends(2),
            "cuda-mismatch",
        ),
        (HALF + CLOSED + PEER_GONE + ends(255), "worker-lost"),
        (HALF + "Killed\n" + ends(137), "killed"),
        (
            "mpirun: something that nobody has seen before\n" + ends(1),
            "never-began",
        ),
        (DEADLINE + ends(124), "never-began"),
    ],
)
def test_the_log_names_the_cause_and_nothing_else(log, cause):
    assert judged(log, pods=[pod("launcher", 1, endedFirst="exited")]) == ("inconclusive", [cause])


@pytest.mark.parametrize(
    ("pods", "cause"),
    [
        ([pod(endedFirst="deleted")], "pod-deleted"),
        ([pod("launcher", 137, endedFirst="deleted")], "pod-deleted"),
        ([pod(endedFirst="exited")], "worker-stopped"),
        (
            [pod(exit_code=100, message="E: Unable to locate", endedFirst="exited")],
            "container-failed",
        ),
        ([pod("launcher", 137, reason="OOMKilled")], "out-of-memory"),
        ([pod(exit_code=137, reason="OOMKilled")], "out-of-memory"),
        ([pod(phase="Failed") | {"reason": "Evicted", "message": "low on disk"}], "pod-disrupted"),
    ],
)
def test_the_record_names_the_cause_of_what_mpirun_then_said(pods, cause):
    assert judged(HALF + PEER_GONE + ends(3), pods=pods) == ("inconclusive", [cause])


@pytest.mark.parametrize(
    ("container", "verdict"),
    [
        ({"exit_code": 100, "message": "E: Unable to locate package openssh-server"}, "inconclusive"),
        ({"exit_code": 128, "reason": "StartError"}, "inconclusive"),
        ({"exit_code": 1, "message": "precondition failed: no driver"}, "fail"),
    ],
)
@pytest.mark.parametrize("order", [{}, {"endedFirst": "exited"}], ids=["collected-late", "watched"])
def test_a_worker_that_never_served(container, verdict, order):
    cause = "precondition-failed" if verdict == "fail" else "container-failed"
    assert judged(False, pods=[pod(**container, **order)]) == (verdict, [cause])


@pytest.mark.parametrize(
    "log",
    [
        pytest.param(HALF + PEER_GONE + CLOSED + ends(3), id="a-rank-fails-first"),
        pytest.param(HALF + DEADLINE + CLOSED + ends(124), id="the-deadline-comes-first"),
        pytest.param(HALF + DEADLINE + ends(137), id="mpirun-ignores-the-deadline"),
        pytest.param("bash: line 1: module: command not found\n" + HALF + ends(124), id="a-noisy-login"),
        pytest.param("w-0: Test CUDA failure c.cu:1 'no CUDA-capable device'\n" + ends(2), id="a-dead-gpu"),
        pytest.param(nccl.log("socket") + CLOSED + ends(255), id="a-fault-that-does-not-follow"),
    ],
)
def test_a_nodes_fault_still_fails(log):
    """JobSet deletes the workers after the launcher has ended, and their sshd exits with 0."""
    verdict, found = judged(log, pods=[pod("launcher", 1, endedFirst="exited"), pod(phase="Succeeded")])
    assert verdict == "fail" and not {"log-cut", "bandwidth-missing", "metric-missing"} & set(found)


@pytest.mark.parametrize(("reason", "code"), [("WorkloadFailed", 3), ("HardwareFailureDetected", 1)])
def test_cre_lists_nodes_as_failed_for_a_fault_of_the_image(reason, code):
    cre = chain("BandwidthMeasurement", {}) | {"failedNodes": [{"name": "gpu-00", "reason": reason}]}
    cre["certification"]["status"]["conditions"] = [condition("Failed", "WorkflowFailed")]
    (run,) = build(*recipe({CRE_BW: ">= 300"}), *PAIR)["runs"]
    save(run, "bash: line 1: orted: command not found\n", cre=cre, outcome="failed")
    assert evaluate().code == code
