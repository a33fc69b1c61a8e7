"""`make rehearse`: build, run and report, end to end, on a simulated cluster of eight nodes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.standins.cluster import simulated_cluster
from tests.support.crds import crds
from tests.support.inputs import fleet
from tests.support.places import PROGRAM, ROOT

# Each command, and the exit code that it must give.
STEPS = (
    ("inventory -o nodes.json", 0),
    ("build --inventory nodes.json --intent training --sweep -o bundle", 0),
    ("run bundle --evidence evidence", 1),
    ("evaluate bundle --evidence evidence --quarantine patches --format html -o report.html", 1),
)


def main():
    out = ROOT / "dist" / "rehearsal"
    out.mkdir(parents=True, exist_ok=True)
    print(
        "SIMULATED: a real control plane, with stand-ins for the GPUs, "
        "the kubelet and Trainer. gpu-05 is slow.",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as scratch, simulated_cluster(Path(scratch), crds()) as cluster:
        cluster.set_nodes(fleet(8))
        cluster.script.slow_nodes = {"gpu-05": 112.0}
        environment = os.environ | {"KUBECONFIG": str(cluster.folder / "kubeconfig")}
        for command, expected in STEPS:
            print(f"\n$ aicr-compile {command}", flush=True)
            if (
                code := subprocess.run(
                    [PROGRAM, *command.split()], cwd=out, env=environment, check=False
                ).returncode
            ) != expected:
                sys.exit(f"it exited with {code}, not {expected}")
    print(f"\nSIMULATED. The bundle, the evidence and report.html are in {out.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
