"""The tutorial's simulated cluster. `make simulate` serves it, and `make rehearse` runs a campaign on it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.standins.cluster import simulated_cluster
from tests.standins.fleet import Fleet
from tests.support.crds import MinimalCrds, crds
from tests.support.places import PROGRAM, ROOT

ACCEPT = "accept --intent training --campaign fabric --dir delivery"
NOTICE = (
    "SIMULATED: a real control plane, with stand-ins for the GPUs, the kubelet and Trainer.\n"
    "gpu-01 is slow, and so is the uplink of the switch leaf-2."
)


class RepairableFleet(Fleet):
    """A node or an uplink is slow for as long as `faults` holds a file of its name."""

    faults: Path

    def busbw(self, nodes, run_name):
        names = {path.name for path in self.faults.glob("*")}
        self.slow, self.slow_uplinks = names & self.leaves.keys(), names & self.spines.keys()
        return super().busbw(nodes, run_name)


@contextmanager
def delivery(folder):
    """Twelve nodes under three switches. `folder` gets their `kubeconfig` and their `faults`."""
    fleet = RepairableFleet.of(12, 4)
    fleet.faults = folder / "faults"
    fleet.faults.mkdir(parents=True)
    for name in ("gpu-01", "leaf-2"):
        (fleet.faults / name).touch()
    with tempfile.TemporaryDirectory() as scratch, simulated_cluster(Path(scratch), crds()) as cluster:
        cluster.set_nodes(fleet.items())
        cluster.script.fleet = fleet
        cluster.write_kubeconfig(folder / "kubeconfig")
        yield cluster


def serve(folder):
    print(f"Ready, with {folder.relative_to(ROOT)}/kubeconfig. Ctrl-C ends it.", flush=True)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(60)


def rehearse(folder):
    print(f"\n$ aicr-compile {ACCEPT}", flush=True)
    environment = os.environ | {"KUBECONFIG": str(folder / "kubeconfig")}
    code = subprocess.run([PROGRAM, *ACCEPT.split()], cwd=folder, env=environment, check=False).returncode
    if code != 1:
        sys.exit(f"it exited with {code}, not 1")
    print(f"\nSIMULATED. Every step, and report.html, are in {folder.relative_to(ROOT)}/delivery")


if __name__ == "__main__":
    name, action = ("rehearsal", rehearse) if sys.argv[1:] == ["rehearse"] else ("tutorial", serve)
    place = ROOT / "dist" / name
    shutil.rmtree(place, ignore_errors=True)
    for number in (signal.SIGTERM, signal.SIGHUP):  # as Ctrl-C, so that the control plane ends too
        signal.signal(number, signal.default_int_handler)
    warnings.simplefilter("ignore", MinimalCrds)  # That matters to tests, and not to the tutorial.
    print(NOTICE, flush=True)
    with delivery(place):
        action(place)
