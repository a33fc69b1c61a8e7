"""`make rehearse`: a whole campaign, on a simulated cluster of sixteen nodes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.standins.cluster import simulated_cluster
from tests.standins.fleet import Fleet
from tests.support.crds import crds
from tests.support.places import PROGRAM, ROOT

ACCEPT = "accept --intent training --campaign fabric --dir delivery"


def main():
    out = ROOT / "dist" / "rehearsal"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    print(
        "SIMULATED: a real control plane, with stand-ins for the GPUs, the kubelet and Trainer.\n"
        "gpu-05 is slow, and so is the uplink of the switch leaf-2.",
        flush=True,
    )
    fleet = Fleet.of(16, 4, slow={"gpu-05"}, slow_uplinks={"leaf-2"})
    with tempfile.TemporaryDirectory() as scratch, simulated_cluster(Path(scratch), crds()) as cluster:
        cluster.set_nodes(fleet.items())
        cluster.script.fleet = fleet
        environment = os.environ | {"KUBECONFIG": str(cluster.folder / "kubeconfig")}
        print(f"\n$ aicr-compile {ACCEPT}", flush=True)
        code = subprocess.run([PROGRAM, *ACCEPT.split()], cwd=out, env=environment, check=False).returncode
    if code != 1:
        sys.exit(f"it exited with {code}, not 1")
    print(f"\nSIMULATED. Every step, and report.html, are in {out.relative_to(ROOT)}/delivery")


if __name__ == "__main__":
    main()
