"""`evaluate --rma`."""

import json
from pathlib import Path

import pytest

from tests.standins import nccl
from tests.standins.fleet import Fleet
from tests.support.campaigns import TWO_NODE_FLOOR, Campaign, simulate
from tests.support.commands import tool
from tests.support.evidence import evaluate, save
from tests.support.inputs import build, inventory, manifest, recipe, tree, write
from tests.support.places import PROGRAM


@pytest.fixture
def fleet():
    fleet = Fleet.of(12, slow={"gpu-03"}, labelled=False)
    simulate(
        build(*recipe(TWO_NODE_FLOOR), *inventory(fleet.items()), "--sweep", "--set", "maxBytes=16G"), fleet
    )
    return fleet


def test_a_folder_has_the_summary_the_logs_and_a_command_that_works(fleet):
    failed = [run for run in evaluate("--rma", "rma").json["runs"] if run["verdict"] == "fail"]
    assert [path.name for path in Path("rma").iterdir()] == ["gpu-03"]
    files = tree("rma/gpu-03")
    for run in failed:
        assert (
            files[f"logs/{run['namespace']}/launcher.log"]
            == tree("evidence")[f"{run['namespace']}/launcher.log"]
        )
    page = files["summary.md"].decode()
    row = next(line for line in page.splitlines() if "logs/" in line).split("|")
    assert float(row[3].split()[0]) < 250 < 450 < float(row[4].split()[0])
    assert "GPU-gpu-03-7" in page and len(page.splitlines()) < 60 and "run.json" not in " ".join(files)
    assert "threshold-missed" in page
    command = next(line for line in page.splitlines() if line.startswith("aicr-compile build"))
    tool("sh", "-ec", f"{PROGRAM.parent}/{command}", cwd="rma/gpu-03").ok()
    assert (
        "maxBytes=16G" in command and manifest("rma/gpu-03/again")["runs"][0]["nodes"] == failed[0]["nodes"]
    )


def test_the_faulty_gpu_is_marked_with_its_serial(fleet):
    for run in (run for run in manifest()["runs"] if "gpu-03" in run["nodes"]):
        save(run, nccl.log(cuda_fault=(f"w-{run['nodes'].index('gpu-03')}", 6)))
    for path in Path("evidence").glob("*/run.json"):
        path.write_text(
            path.read_text().replace('"GPU-gpu-03-6"', '"GPU-gpu-03-6", "serial": "1654", "driver": "580"')
        )
    evaluate("--rma", "rma")
    (row,) = [line for line in Path("rma/gpu-03/summary.md").read_text().splitlines() if "**faulty**" in line]
    assert row.startswith("| 6 ") and "`1654`" in row and "`580`" in row


def test_a_cleared_node_is_removed_and_nothing_of_the_users_is_lost(fleet):
    write("rma/mine/notes.txt", "mine")
    evaluate("--rma", "rma")
    write("rma/gpu-03/photo.txt", "mine")
    original = Path("rma/gpu-03/summary.md").read_text()
    write("rma/gpu-03/summary.md", "edited")
    assert "was edited" in evaluate("--rma", "rma").err and tree("rma")["gpu-03/summary.md"] == b"edited"
    write("rma/gpu-03/summary.md", original)
    fleet.slow = set()
    simulate(manifest(), fleet)
    evaluate("--rma", "rma").ok()
    assert list(tree("rma")) == ["gpu-03/photo.txt", "mine/notes.txt"]


@pytest.mark.parametrize("place", ["out/rma", "evidence/rma", "theirs", "linked", "nodes.json"])
def test_it_writes_over_nothing_and_follows_no_link(fleet, place):
    write("theirs/gpu-03/summary.md", "theirs")
    Path("linked").mkdir(), Path("outside").mkdir(), Path("linked/gpu-03").symlink_to("../outside")
    before = tree(".")
    assert evaluate("--rma", place).code == 2 and tree(".") == before


def test_an_earlier_report_cannot_lead_a_file_outside():
    campaign = Campaign(Fleet.of(8, 4, slow={"gpu-03"}))
    campaign.step(), campaign.step()
    report = json.loads(Path("step-1.json").read_text())
    for run in report["runs"]:
        run["namespace"] = "../../../escaped"
    write("step-1.json", json.dumps(report))
    for folder in Path("step-1-evidence").iterdir():
        folder.rename(Path("step-2-evidence", folder.name))
    done = evaluate("--previous", "step-1.json", "--rma", "rma", bundle="step-2", evidence="step-2-evidence")
    assert done.code == 2 and not Path("escaped").exists()
    write("step-1.json", json.dumps(report).replace('"name": "gpu-03"', '"name": "../gpu-03"'))
    assert (
        evaluate(
            "--previous", "step-1.json", "--rma", "rma", bundle="step-2", evidence="step-2-evidence"
        ).code
        == 2
    )
