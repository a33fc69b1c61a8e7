"""golden/ holds a whole bundle for every runtime. `make golden` rewrites it."""

import os

import pytest
import yaml
from syrupy.extensions.single_file import SingleFileSnapshotExtension

from tests.support.cases import CASES
from tests.support.commands import cli, spawn, tool
from tests.support.inputs import BW, H100, build, manifest, overlay, performance, tree, write
from tests.support.places import ROOT

GOLDEN = ROOT / "golden"


class BundleFile(SingleFileSnapshotExtension):
    """A snapshot's name is its path under golden/, so that each folder there is a real bundle."""

    @classmethod
    def get_location(cls, *, test_location, index):
        return str(GOLDEN / index)

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return str(index)


@pytest.mark.filterwarnings(r"ignore:\s*Can not relate snapshot")
@pytest.mark.parametrize("case", CASES)
def test_bundle_is_golden(case, snapshot):
    build(*CASES[case])
    files = tree("out")
    for name, content in files.items():
        assert content == snapshot(name=f"{case}/{name}", extension_class=BundleFile)
    for stale in tree(GOLDEN / case).keys() - files.keys():
        assert snapshot.update_snapshots, f"{stale} is no longer part of the bundle"
        (GOLDEN / case / stale).unlink()


def test_every_runtime_has_a_golden_bundle():
    runtimes = {
        item["name"] for item in yaml.safe_load((ROOT / "catalog/runtimes.yaml").read_text())["runtimes"]
    }
    assert len(runtimes) == 13
    assert runtimes <= {run["runtime"] for case in CASES for run in manifest(GOLDEN / case)["runs"]}


@pytest.mark.parametrize("case", CASES)
def test_kustomize_and_sha256sum_agree_with_the_bundle(case):
    assert tool("kustomize", "build", GOLDEN / case).documents == cli("build", *CASES[case]).documents
    tool("shasum", "-a", "256", "-c", "checksums.txt", cwd=GOLDEN / case).ok()
    cli("verify", GOLDEN / case).ok()


def test_bytes_do_not_depend_on_seed_locale_zone_or_folder(tmp_path):
    for seed, locale, zone in (
        (1, "C", "UTC"),
        (2, "tr_TR.UTF-8", "Asia/Kathmandu"),
        (3, "C.UTF-8", "America/Lima"),
    ):
        (folder := tmp_path / f"dossier é {seed}").mkdir()
        environment = os.environ | {"PYTHONHASHSEED": str(seed), "LC_ALL": locale, "TZ": zone}
        for case in ("gb200-eks", "h100-eks-cre"):
            spawn("build", *CASES[case], "-o", case, env=environment, cwd=folder).ok()
            assert tree(folder / case) == tree(GOLDEN / case)


def reversed_keys(data):
    if isinstance(data, dict):
        return {key: reversed_keys(data[key]) for key in reversed(data)}
    return [reversed_keys(item) for item in data] if isinstance(data, list) else data


@pytest.mark.parametrize("case", ["h100-gke", "gb200-eks", "h100-eks-cre"])
def test_bytes_do_not_depend_on_the_order_of_keys(case):
    for path in (
        path for part in ("catalog", "overlays", "mixins") for path in (ROOT / part).rglob("*.yaml")
    ):
        write("data" / path.relative_to(ROOT), reversed_keys(yaml.safe_load(path.read_text())))
    build(*CASES[case], "--data", "data")
    assert tree("out") == tree(GOLDEN / case)


def test_an_overlay_that_a_run_does_not_depend_on_leaves_its_bytes_alone():
    criteria = {"service": "eks", "accelerator": "h100", "intent": "training"}
    before = build(*H100, "--format", "flux", out="before")
    write(
        "data/overlays/other.yaml",
        overlay("other", criteria={"service": "aks"}, validation=performance({BW: ">= 1"})),
    )
    write(
        "data/overlays/site.yaml",
        overlay(
            "site",
            criteria=criteria,
            componentRefs=[{"name": "extra"}],
            constraints=[{"name": "OS.release.ID", "value": "x"}],
        ),
    )
    after = build(*H100, "--format", "flux", "--data", "data", out="after")
    assert before["digest"] != after["digest"] and tree("before/runs") == tree("after/runs")
