"""Faults of the image, the set-up, the cluster or an operator. Each is named, and none is the nodes'."""

import pytest

from tests.cluster.helpers import namespace, record, run, start_run, wait_for_line
from tests.e2e.helpers import FEW_GPUS, await_benchmark, build_for
from tests.e2e.site.images import Link
from tests.support.commands import finish, spawn, tool
from tests.support.controlplane import eventually
from tests.support.inputs import FAKE_DIGEST, H100, PAIR, criteria

ONE_SWEEP = (*PAIR, *FEW_GPUS, "--sweep")


def only_reason(done):
    """Of a sweep of one run, which must count against neither node."""
    assert done.json["verdict"] == "inconclusive", done.out
    assert {node["status"] for node in done.json["nodes"]} == {"untested"}
    (cause,) = [item for item in done.json["runs"][0]["findings"] if item["verdict"] == "inconclusive"]
    assert done.json["runs"][0]["findings"][0] == cause
    return f"{cause['code']}: {cause['message']}"


@pytest.fixture
def begun(site):
    """A run whose benchmark is half-way: its process, and its launcher's pod."""
    site.fit("gpu-00", stalls=True)
    build_for(site, *H100, *ONE_SWEEP)
    process = start_run("--grace", "8s", "--teardown-timeout", "2m", "--lease-duration", "6s")
    yield process, await_benchmark(site, namespace())
    process.kill()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        pytest.param({"opt/amazon/openmpi/bin/orted": None}, "program-missing", id="no-orted"),
        pytest.param({"opt/nccl-tests/build/all_reduce_perf": None}, "program-missing", id="no-benchmark"),
        pytest.param({"etc/ssh/sshd_config": b"PermitRootLogin no\n"}, "ssh-refused", id="ssh"),
    ],
)
def test_a_broken_image(site, files, cause):
    build_for(site, *H100, *ONE_SWEEP, "--runtime-image", site.images.push_variant("broken", files))
    assert cause in only_reason(run())


def test_a_missing_library(site):
    """`apt-get` stands for a benchmark, in an image that lacks a library which only it needs."""
    files = {"opt/nccl-tests/build/all_reduce_perf": Link("/usr/bin/apt-get")}
    files[f"usr/lib/{tool('uname', '-m').out.strip()}-linux-gnu/libapt-private.so.0.0"] = None
    build_for(site, *H100, *ONE_SWEEP, "--runtime-image", site.images.push_variant("no-library", files))
    assert "library-missing" in (reason := only_reason(run())) and "libapt-private" in reason


def test_a_failed_apt_get(site):
    image = site.images.push_variant("no-sshd", {"var/lib/dpkg/status": b""})
    flags = criteria("gke", "h100", "--os", "cos", "--set", "gpuNetworks=a,b,c,d,e,f,g,h")
    build_for(site, *flags, *ONE_SWEEP, "--runtime-image", image)
    assert "E: Unable to locate package openssh-server" in only_reason(run())


def test_an_image_that_cannot_be_pulled(site):
    build_for(site, *H100, *ONE_SWEEP, "--runtime-image", f"site.test/absent@{FAKE_DIGEST}")
    done = run("--grace", "5s")
    assert done.code == 4 and "cannot pull its image site.test/absent" in only_reason(done)


def test_a_worker_deleted_by_hand(site, begun):
    name = site.pods(namespace(), "node")[1]["metadata"]["name"]
    tool("kubectl", "delete", "pod", "-n", namespace(), name, "--wait=false").ok()
    assert (reason := only_reason(finish(begun[0]))).startswith("pod-deleted: ") and name in reason


def test_mpirun_killed_as_the_kernel_would_for_memory(site, begun):
    process, launcher = begun
    site.execute(launcher, "kill -9 $(grep -l '^mpirun' /proc/*/comm | cut -d/ -f3)")
    assert only_reason(finish(process)).startswith("killed: ")


def test_a_kubelet_killed_mid_run(site, begun):
    process, launcher = begun
    site.kill_kubelet(node := launcher["spec"]["nodeName"])
    wait_for_line(process, "tearing down")
    site.revive_kubelet(node)
    done = finish(process)
    assert done.code == 4 and f"{node}, which has stopped reporting" in only_reason(done)


def test_a_dead_node_is_named_before_and_after_a_run_lands_on_it(site):
    site.kill_kubelet("gpu-01")
    eventually(lambda: not site.is_ready("gpu-01"))
    build_for(site, *H100, *FEW_GPUS, "--nodes", "3")
    process = start_run("--grace", "8s")
    wait_for_line(process, "could land on gpu-01 (not Ready)")
    wait_for_line(process, "tearing down")
    site.revive_kubelet("gpu-01")
    done = finish(process)
    stuck, landed = done.json["runs"][0]["reasons"]
    assert (done.code, record()["outcome"]) == (4, "stuck")
    assert "gpu-01, and no kubelet there has taken it up" in stuck and "gpu-01, which is not Ready" in landed


def test_a_cordoned_node_is_named_and_a_toleration_avoids_it(site):
    tool("kubectl", "cordon", "gpu-02").ok()
    build_for(site, *H100, *FEW_GPUS, "--nodes", "3")
    done = run().ok()
    assert "could land on gpu-02 (cordoned)" in done.err and "landed on gpu-02, which is cordoned" in done.out
    build_for(site, *H100, *FEW_GPUS, "--toleration", "nvidia.com/gpu")
    done = run().ok()
    assert "gpu-02" not in done.err + done.out and "gpu-02" not in {pod["node"] for pod in record()["pods"]}


def test_gc_after_kill_9_waits_for_the_pods_and_then_removes_the_run(site, begun):
    begun[0].kill()
    eventually(lambda: "has no owner, but 3 live pods" in spawn("gc", "--yes").ok().out)
    site.fit("gpu-00")
    eventually(lambda: "abandoned" in spawn("gc", "--yes").ok().out)
    assert site.run_namespaces() == []
