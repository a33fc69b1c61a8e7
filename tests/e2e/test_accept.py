"""A whole campaign on real nodes."""

import json
from pathlib import Path

from tests.e2e.helpers import FEW_GPUS
from tests.e2e.site.places import ARCH, NODES
from tests.support.commands import finish, start, tool
from tests.support.inputs import BW, H100


def accept(site, *flags):
    inputs = [*H100, *FEW_GPUS, "--data", site.data, "--set", f"cpuArch={ARCH}", "--only", f"gpu-health,{BW}"]
    return finish(start("accept", *inputs, "--campaign", "acceptance", "--dir", "delivery", *flags), 600)


def statuses():
    return [node["status"] for node in json.loads(Path("delivery/report.json").read_text())["nodes"]]


def test_it_finds_the_planted_fault_and_passes_after_the_repair(site):
    for name in NODES:
        site.fit(name, gpus=2, busbw=112 if name == "gpu-01" else 900)
    done = accept(site)
    assert (done.code, statuses()) == (1, ["healthy", "faulty", "healthy"]), done.err + done.out
    assert not site.get("/api/v1/nodes/gpu-01")["spec"].get("unschedulable")
    commands = Path("delivery/quarantine/README.md").read_text().split("```")[1].removeprefix("sh")
    tool("sh", "-ec", commands, cwd="delivery/quarantine").ok()

    site.fit("gpu-01", gpus=2)
    assert "fleet 1" in accept(site, "--repaired", "gpu-01").ok().err
    assert statuses() == ["healthy"] * 3
