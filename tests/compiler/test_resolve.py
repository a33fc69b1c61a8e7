import json
from pathlib import Path

import pytest
import yaml

from tests.support.commands import cli
from tests.support.inputs import BW, H100, build, criteria, named, overlay, performance, write
from tests.support.places import ROOT, SHARED, needs_shared

RECORDED = SHARED / "cases/aicr-v0.11.1"
QUERIES = json.loads((RECORDED / "expected.json").read_text()) if RECORDED.is_dir() else [None]
OLD = "aicr.nvidia.com/v1alpha1"
EKS = {"service": "eks"}


def resolve(*overlays, flags=("--service", "eks")):
    for document in overlays:
        write(f"data/overlays/{document['metadata']['name']}.yaml", document)
    return cli("resolve", "--data", "data", "--no-builtin-overlays", *flags)


def values(items):
    return {item["name"]: item["value"] for item in items or ()}


def mixin(name, **spec):
    write(f"data/mixins/{name}.yaml", {"kind": "RecipeMixin", "metadata": {"name": name}, "spec": spec})


@needs_shared
@pytest.mark.parametrize("query", QUERIES)
def test_resolves_as_aicr_recorded(query):
    flags = [word for key, value in query["criteria"].items() for word in (f"--{key}", value)]
    (result,) = cli("resolve", "--data", RECORDED, "--no-builtin-overlays", *flags).documents
    phase = result.get("validation", {}).get("performance", {})
    assert sorted(result["metadata"]["appliedOverlays"]) == query["overlays"]
    assert values(result["constraints"]) == query["constraints"]
    assert [item["name"] for item in result["componentRefs"]] == query["components"]
    assert (phase.get("checks", []), values(phase.get("constraints"))) == (
        query["checks"],
        query["thresholds"],
    )


@needs_shared
@pytest.mark.parametrize(("name", "floor"), [("eks-h100", 300), ("gke-h100", 250)])
def test_aicr_results_compile_and_keep_their_other_phases(name, floor):
    path = RECORDED / f"results/{name}.yaml"
    done = cli("build", "--recipe", path, "--set", "gpuNetworks=a,b,c,d,e,f,g,h", "-o", "out").ok()
    assert done.err.count("only the performance phase") == 1
    assert (
        build("--recipe", path, "--set", "gpuNetworks=a,b,c,d,e,f,g,h")["runs"][0]["thresholds"][0]["value"]
        == floor
    )
    assert (
        yaml.safe_load(Path("out/recipe.yaml").read_text())["validation"]
        == yaml.safe_load(path.read_text())["validation"]
    )


@needs_shared
def test_aicr_overlays_work_on_top_of_ours_and_give_its_deployment_order():
    (result,) = cli(
        "resolve", "--data", RECORDED, *H100, "--os", "ubuntu", "--platform", "kubeflow"
    ).documents
    recorded = yaml.safe_load((RECORDED / "results/eks-h100.yaml").read_text())
    assert result["metadata"]["appliedOverlays"] == recorded["metadata"]["appliedOverlays"]
    assert result["deploymentOrder"] == recorded["deploymentOrder"]


def test_leaves_merge_by_specificity_then_name_each_with_its_whole_chain():
    (result,) = resolve(
        overlay("z-wild", criteria={"service": "any"}),
        overlay("unmatched-parent", criteria={"service": "gke"}),
        overlay("b", criteria=EKS, base="unmatched-parent"),
        overlay("a", criteria=EKS),
        overlay("more", criteria=EKS | {"intent": "training"}),
        overlay("no-criteria"),
    ).documents
    assert result["metadata"]["appliedOverlays"] == ["base", "z-wild", "a", "unmatched-parent", "b"]


@pytest.mark.parametrize(
    ("later", "checks", "constraints"),
    [
        pytest.param(None, ["a", "b"], {"a": "1", "b": "2"}, id="null-inherits"),
        pytest.param({}, ["a", "b"], {"a": "1", "b": "2"}, id="empty-inherits"),
        pytest.param({"checks": ["c", "a"]}, ["a", "b", "c"], {"a": "1", "b": "2"}, id="checks-are-a-union"),
        pytest.param(
            {"constraints": named({"0": "x", "a": "9"})},
            ["a", "b"],
            {"a": "9", "b": "2", "0": "x"},
            id="replaced-in-place",
        ),
        pytest.param({"checks": []}, [], {"a": "1", "b": "2"}, id="empty-list-clears-only-itself"),
        pytest.param({"checks": None, "constraints": []}, ["a", "b"], {}, id="null-list-inherits"),
    ],
)
def test_phase_merges(later, checks, constraints):
    parent = overlay("parent", validation=performance({"a": "1", "b": "2"}))
    (result,) = resolve(
        parent, overlay("child", base="parent", criteria=EKS, validation={"performance": later})
    ).documents
    phase = result["validation"]["performance"]
    assert (phase["checks"], list(values(phase["constraints"]).items())) == (
        checks,
        list(constraints.items()),
    )


def test_components_merge_and_order():
    first = {
        "name": "app",
        "version": "1",
        "cleanup": True,
        "dependencyRefs": ["db"],
        "overrides": {"a": {"x": 1, "y": [1]}},
    }
    second = {
        "name": "app",
        "version": "",
        "cleanup": False,
        "dependencyRefs": ["off", "db"],
        "overrides": {"a": {"y": [2], "z": None}},
    }
    write("data/registry.yaml", {"components": [{"name": "db", "helm": {"defaultVersion": "7"}}]})
    (result,) = resolve(
        overlay(
            "parent", componentRefs=[first, {"name": "db"}, {"name": "off", "overrides": {"enabled": False}}]
        ),
        overlay("child", base="parent", criteria=EKS, componentRefs=[second]),
    ).documents
    assert result["componentRefs"][:2] == [
        first | {"dependencyRefs": ["db", "off"], "overrides": {"a": {"x": 1, "y": [2], "z": None}}},
        {"name": "db", "version": "7"},
    ]
    assert result["deploymentOrder"] == ["db", "app"]


@pytest.mark.parametrize(
    "api",
    [
        "eidos.nvidia.com/v1alpha1",
        OLD,
        *(f"aicr.run/{v}" for v in ("v1alpha2", "v1alpha3", "v1beta1", "v1beta2")),
    ],
)
def test_every_api_version_is_read_and_strings_keep_their_text(api):
    spec = (
        "{criteria: {service: eks}, constraints: [{name: a, value: 1.30}, {name: b, value: 010}, {name: "
        "c, value: True}]}"
    )
    write("data/overlays/x.yaml", f"apiVersion: {api}\nmetadata: {{name: x}}\nspec: {spec}")
    assert values(resolve().documents[0]["constraints"]) == {"a": "1.30", "b": "010", "c": "True"}


@pytest.mark.parametrize(
    ("api", "later", "warns"),
    [
        (OLD, {}, True),
        (OLD, {"checks": ["b"]}, True),
        (OLD, performance({"a": "2"})["performance"], False),
        ("aicr.run/v1beta1", {}, False),
    ],
)
def test_warns_where_the_old_rule_gave_another_phase(api, later, warns):
    child = overlay("child", api, base="parent", criteria=EKS, validation={"performance": later})
    assert (
        "once replaced" in resolve(overlay("parent", validation=performance({"a": "1"})), child).ok().err
    ) == warns


def test_a_mixin_adds_but_never_overrides():
    mixin(
        "extra",
        constraints=named({"m": "1"}),
        componentRefs=[{"name": "app", "namespace": "x", "overrides": {"safe": {"on": 1}}}],
    )
    site = overlay("site", criteria=EKS, mixins=["extra", "os-ubuntu"], componentRefs=[{"name": "app"}])
    assert "cannot set `overrides.safe.on`" in resolve(site).err
    write("data/registry.yaml", {"components": [{"name": "app", "mixinSafeOverridePaths": ["safe"]}]})
    assert {"m": "1", "OS.release.ID": "ubuntu"}.items() <= values(
        resolve(site).documents[0]["constraints"]
    ).items()
    site["spec"]["constraints"] = named({"m": "2"})
    assert "already set" in resolve(site).err


def test_a_profile_applies_its_default_or_the_choice():
    choices = {
        "plain": {},
        "managed": {
            "constraints": named({"p": "1"}),
            "readinessConstraints": named({"r": "2"}),
            "componentRefs": [
                {"name": "app", "overrides": {"driver": False}},
                {"name": "absent", "optional": True},
            ],
        },
    }
    profile = {"name": "gpuStack", "default": "plain", "values": choices}
    site = overlay(
        "site", criteria=EKS, componentRefs=[{"name": "app", "overrides": {"driver": True}}], profile=profile
    )
    assert resolve(site).documents[0]["metadata"]["selectedProfile"] == {"name": "gpuStack", "value": "plain"}
    (result,) = resolve(site, flags=("--service", "eks", "--profile", "gpuStack=managed")).documents
    assert (result["componentRefs"][0]["overrides"], values(result["constraints"])) == (
        {"driver": False},
        {"p": "1"},
    )
    assert values(result["validation"]["readiness"]["constraints"]) == {"r": "2"}
    assert (
        "did you mean 'managed'"
        in resolve(site, flags=("--service", "eks", "--profile", "gpuStack=manage")).err
    )


@pytest.mark.parametrize("path", sorted((ROOT / "overlays").glob("*-slurm.yaml")), ids=lambda path: path.stem)
def test_slurm_clears_the_performance_phase(path):
    flags = [
        word
        for key, value in yaml.safe_load(path.read_text())["spec"]["criteria"].items()
        for word in (f"--{key}", value)
    ]
    assert cli("resolve", *flags).documents[0]["validation"]["performance"] == {
        "checks": [],
        "constraints": [],
    }
    assert "nothing to run" in cli("build", *flags).err


def test_an_overlay_given_as_the_recipe_has_the_last_word():
    stated = {"service": "eks", "accelerator": "h100", "intent": "training"}
    path = write(
        "mine.yaml", overlay("a-mine", base="eks", criteria=stated, validation=performance({BW: ">= 411"}))
    )
    assert build("--recipe", path)["runs"][0]["thresholds"][0]["value"] == 411


def test_aliases_case_and_spaces_in_criteria():
    assert (
        cli("resolve", *criteria(" Self-Managed ", "GB300", "--os", "Ubuntu")).ok().out
        == cli("resolve", *criteria("generic", "gb300", "--os", "ubuntu")).out
    )


def test_explain_names_the_line_and_what_it_overrode():
    stated = {"service": "eks", "accelerator": "h100", "intent": "training"}
    path = write(
        "data/overlays/site.yaml",
        overlay("site", base="h100-eks-training", criteria=stated, validation=performance({BW: ">= 411"})),
    )
    line = 1 + path.read_text().splitlines().index("        value: '>= 411'")
    lines = cli("explain", *H100, "--data", "data", ">= 411").ok().out.splitlines()
    assert (
        lines[1].startswith(f"  set at {path}:{line}:")
        and lines[2].startswith('  overrode ">= 300" from ')
        and "h100-eks-training.yaml:" in lines[2]
    )

    for word, origin in (("FI_PROVIDER", "pieces/fabrics.yaml"), ("numProcPerNode", "qualifications.yaml")):
        file, number, _ = (
            cli("explain", *H100, word).out.splitlines()[1].removeprefix("  set at ").rsplit(":", 2)
        )
        assert (
            file.endswith(origin)
            and ("gpus" if word.startswith("num") else word)
            in (ROOT / file).read_text().splitlines()[int(number) - 1]
        )
    assert (
        "set at --set gpusPerNode\n  overrode 8"
        in cli("explain", *H100, "--set", "gpusPerNode=4", "numProcPerNode").out
    )
