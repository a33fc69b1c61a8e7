"""Judging `gpu-health` for a large fleet."""

from tests.standins import nccl, node_tools
from tests.support.evidence import save
from tests.support.inputs import H100, build, fleet, inventory
from tests.support.places import PROGRAM
from tools.bench.timing import show, side_by_side

_CLOCKS = 500  # for each GPU, which makes a log of 250 KB, as a real node's is


def judging_health() -> None:
    commands = []
    for size in (1000, 10_000):
        bundle, evidence = f"health-{size}", f"health-evidence-{size}"
        for run in build(*H100, "--only", "gpu-health", *inventory(fleet(size)), "--sweep", out=bundle)[
            "runs"
        ]:
            (name,) = run["nodes"]
            listed = nccl.gpu_list(name, mark="aicr-gpu: ")
            save(run, listed + node_tools.query(name, clocks=_CLOCKS) + node_tools.nvlinks(name), evidence)
        commands.append([PROGRAM, "evaluate", bundle, "--evidence", evidence, "--format", "json"])
    small, large = side_by_side(commands, 1)
    show(
        "Ten times the nodes, times judging `gpu-health`",
        large.seconds / small.seconds,
        12,
        f"{small} to {large}",
    )
    show("Judging 10,000 nodes' `gpu-health`, peak MB", large.megabytes, 1000, "to a JSON report")
