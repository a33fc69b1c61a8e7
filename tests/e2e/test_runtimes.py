"""Each shipped runtime's pods start and pass, with the node's files and devices faked."""

import pytest
import yaml

from tests.cluster.helpers import run
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.e2e.site.places import NODES
from tests.standins.dra import dra_driver
from tests.support.inputs import BW, NETWORKS, PAIR, recipe
from tests.support.places import ROOT

NET, NVLS = {f"{BW}-net": ">= 40"}, {f"{BW}-nvls": ">= 500"}
SITE_NICS = ("--set", "fabricResource=rdma/hca_shared_devices_a")
FLAGS = {
    "efa-amd64": lambda: recipe({BW: ">= 300"}),
    "efa-arm64": lambda: recipe(NET, "eks", "gb200"),
    "infiniband-shared": lambda: recipe({BW: ">= 150"}, "aks"),
    "nvls-aws": lambda: recipe(NVLS, "eks", "gb200"),
    "tcpxo": lambda: [*recipe({BW: ">= 300"}, "gke"), *NETWORKS],
    "any-fabric": lambda: recipe({BW: ">= 300"}, "any", "b200"),
    "roce-dra": lambda: [*recipe(NET, "eks", "gb300"), "--fabric", "roce"],
    "infiniband-mlnx": lambda: recipe(NET, "oke", "gb200"),
    "nvls-ngc": lambda: recipe(NVLS, "oke", "gb200"),
    "nvls-bare-metal": lambda: recipe(NVLS, "generic", "gb300"),
    "nvls-gib": lambda: recipe(NVLS, "gke", "gb200"),
    "infiniband-site": lambda: [*recipe({BW: ">= 300"}, "generic", "h200"), "--fabric", "ib", *SITE_NICS],
    "roce-site": lambda: [*recipe({BW: ">= 300"}, "oke", "h100"), "--fabric", "roce"],
}
RUNTIMES = [item["name"] for item in yaml.safe_load((ROOT / "catalog/runtimes.yaml").read_text())["runtimes"]]


@pytest.fixture(scope="module", autouse=True)
def devices(ready_site):
    with dra_driver(ready_site, {name: ready_site.folder / name / "lib" for name in NODES}):
        yield


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_runtime_passes(site, runtime):
    (only,) = build_for(site, *FLAGS[runtime](), *PAIR, *FEW_GPUS)["runs"]
    assert only["runtime"] == runtime
    for name in NODES if runtime == "roce-site" else ():
        site.fit(name, verbs="roce")
    run().ok()
