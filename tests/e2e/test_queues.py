"""The real Kueue; and a gang's pods, which all start at once."""

import pytest

from tests.cluster.helpers import follow_readme, namespace, record, run, start_run, wait_for_line
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.e2e.site.controllers import install_kueue
from tests.e2e.site.places import KUEUE_MANIFESTS
from tests.support.commands import finish
from tests.support.controlplane import eventually
from tests.support.evidence import codes
from tests.support.inputs import EFA, H100, PAIR

API = "kueue.x-k8s.io/v1beta2"
QUEUE = f"/apis/{API}/clusterqueues/shared"
QUEUED = (*H100, *PAIR, *FEW_GPUS, "--queue", "shared")


def quotas(gpus):
    amounts = {"cpu": 100, "memory": "1Ti", "nvidia.com/gpu": gpus, EFA: 100}
    flavor = {"name": "any", "resources": [{"name": name, "nominalQuota": n} for name, n in amounts.items()]}
    return {
        "namespaceSelector": {},
        "resourceGroups": [{"coveredResources": list(amounts), "flavors": [flavor]}],
    }


@pytest.fixture(scope="module")
def kueue(ready_site):
    if not KUEUE_MANIFESTS.is_file():
        pytest.skip(f"{KUEUE_MANIFESTS} is absent; KUEUE_MANIFESTS names Kueue's install")
    install_kueue(ready_site)
    for kind, name, spec in (("ResourceFlavor", "any", {}), ("ClusterQueue", "shared", quotas(0))):
        manifest = {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}
        eventually(lambda manifest=manifest: ready_site.create(manifest))


def test_a_run_waits_for_its_quota_off_its_own_clock(site, kueue):
    site.patch(QUEUE, {"spec": quotas(0)})
    build_for(site, *QUEUED)
    done = run("--queue-timeout", "5s", "--grace", "0.1s")
    assert codes(done) == ["never-admitted"] and "nvidia.com/gpu" in record()["detail"]

    process = start_run()
    wait_for_line(process, ": queued")
    assert site.pods(namespace(), "node") == []
    site.patch(QUEUE, {"spec": quotas(4)})
    finish(process).ok()
    assert record()["admitted"] is True


def test_kueues_patch_is_no_drift_for_collect(site, kueue):
    site.patch(QUEUE, {"spec": quotas(4)})
    build_for(site, *QUEUED)
    follow_readme(to_the_end=True)


def test_a_gangs_launcher_starts_with_its_workers_and_waits_for_them(site):
    """The default scheduler stands for the gang's: what is tried is the launcher's own waiting."""
    build_for(site, *H100, *PAIR, *FEW_GPUS, "--gang-scheduler", "default-scheduler")
    run().ok()
    (launcher,) = [pod for pod in record()["pods"] if pod["role"] == "launcher"]
    assert [item["exitCode"] for item in launcher["containers"] if item["name"] == "await-workers"] == [0]
