"""Building for a site, and looking into its runs."""

from tests.e2e.site.places import ARCH
from tests.support.controlplane import eventually
from tests.support.inputs import build

# Most tests need no more ranks than this, and sixteen take a while to start on two cores.
FEW_GPUS = ("--set", "gpusPerNode=2")


def build_for(site, *flags, out="out"):
    return build(*flags, "--data", site.data, "--set", f"cpuArch={ARCH}", out=out)


def await_benchmark(site, namespace):
    """Returns the launcher's pod, once the benchmark has begun its table."""
    (launcher,) = eventually(lambda: site.pods(namespace, "launcher"), seconds=180)
    path = f"/api/v1/namespaces/{namespace}/pods/{launcher['metadata']['name']}"
    eventually(lambda: "#wrong" in site.request("GET", f"{path}/log", container="node").text)
    return site.get(path)
