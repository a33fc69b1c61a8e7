"""Files of every released format version still open, whole."""

import json

import pytest

from aicr_compile import render_report
from aicr_compile.reports import FORMATS
from tests.support.commands import cli
from tests.support.evidence import evaluate
from tests.support.inputs import build, write
from tests.support.places import ROOT

pytestmark = pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/stored").glob("v*")), ids=lambda path: path.name
)


def findings(report):
    runs = [(run["name"], run["verdict"], run["metrics"]) for run in report["runs"]]
    return report["verdict"], runs, [(node["name"], node["status"]) for node in report["nodes"]]


def test_a_bundle_and_its_evidence_give_the_stored_report(folder):
    cli("verify", folder / "bundle").ok()
    report = evaluate(
        "--previous", folder / "report.json", bundle=folder / "bundle", evidence=folder / "evidence"
    ).json
    assert findings(report) == findings(json.loads((folder / "report.json").read_text()))


def test_overlays_catalogs_locks_and_inventories_compile(folder):
    bundle = build(
        "--data", folder / "data", "--inventory", folder / "nodes.json", "--intent", "training", "--sweep"
    )
    stored = json.loads((folder / "bundle/bundle.json").read_text())
    for key in ("name", "runtime", "image", "thresholds"):
        assert [run[key] for run in bundle["runs"]] == [run[key] for run in stored["runs"]]


def test_a_stored_report_renders_and_compares(folder):
    stored = json.loads((folder / "report.json").read_text())
    for form in FORMATS:
        text = render_report(stored, form)
        assert all(node["name"] in text for node in stored["nodes"] if node["status"] == "faulty") and text
    today = write("today.json", evaluate(bundle=folder / "bundle", evidence=folder / "evidence").out)
    found = cli("diff", folder / "report.json", today, "--format", "json").ok().json
    assert found["compared"] and not found["changes"]


def test_a_report_whose_whole_numbers_gained_a_point_still_opens(folder):
    text = (folder / "report.json").read_text()
    assert render_report(json.loads(text, parse_int=float), "csv") == render_report(json.loads(text), "csv")
