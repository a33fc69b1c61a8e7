"""Exit 2, with where, what and what to do, and nothing written."""

import re
from pathlib import Path

import pytest

from tests.support.commands import cli
from tests.support.inputs import BW, H100, criteria, manifest, recipe, write

HEAD = (
    "kind: RecipeMetadata\nmetadata: {name: site}\nspec:\n  criteria: {service: eks, accelerator: h100, "
    "intent: training}\n"
)


def refused(*flags):
    done = cli("build", *flags, "-o", "out")
    assert done.code == 2 and not done.out and not Path("out").exists(), done
    return done.err


def threshold(value, name=BW):
    return (
        f"  validation:\n    performance:\n      constraints:\n      - name: {name}\n        value: {value}\n"
    )


@pytest.mark.parametrize(
    ("body", "line", "message", "hint"),
    [
        pytest.param(
            "  base: h100-eks-trainign\n", 5, "unknown base", "did you mean 'h100-eks-training'", id="base"
        ),
        pytest.param("  base: site\n", 5, "cycle: site -> site", "another base", id="base-cycle"),
        pytest.param("  mixins: [os-ubunto]\n", 5, "unknown mixin", "'os-ubuntu'", id="mixin"),
        pytest.param(
            "  base: eks\n  base: aks\n", 6, "duplicate key 'base'", "site.yaml:5:3", id="duplicate-key"
        ),
        pytest.param("  validaton: {}\n", 5, "unknown field 'validaton'", "'validation'", id="near-miss-key"),
        pytest.param("  constraints:\n\t- name: a\n", 6, "a tab", "spaces", id="tab"),
        pytest.param(
            "  validation: {performance: {checks: [nccl-allreduce-bw]}}\n",
            5,
            "unknown check",
            f"'{BW}'",
            id="check",
        ),
        pytest.param(
            f"  validation: {{performance: {{checks: [{BW}-net]}}}}\n",
            5,
            "has no threshold",
            ">= N",
            id="no-threshold",
        ),
        pytest.param(threshold("'>= .inf'"), 9, "not a finite number", ">= 300", id="infinite"),
        pytest.param(threshold("'>= 1e999'"), 9, "not a finite number", ">= 300", id="overflow"),
        pytest.param(threshold("'=> 3'"), 9, "not an operator", ">= 300", id="reversed-operator"),
        pytest.param(
            f"  constraints: [{{name: {BW}, value: '>= 450'}}]\n",
            5,
            "no effect here",
            "performance",
            id="floor-outside-its-phase",
        ),
        pytest.param(threshold("NaN"), 9, "not a finite number", ">= 300", id="nan"),
        pytest.param(threshold("'>= 1,5'"), 9, "comma", "1.5 or 1500", id="comma"),
        pytest.param(threshold("'>= 300 Gb/s'"), 9, "is in GB/s", "GB/s", id="bits"),
        pytest.param(threshold(">= 300"), 9, "not valid YAML", "quote", id="unquoted-operator"),
        pytest.param(
            threshold("'>= 400'", "nccl-allreduce-bw"),
            8,
            "no check reads",
            f"'{BW}'",
            id="misspelt-threshold",
        ),
        pytest.param(
            threshold("h100/ekz", "nccl-benchmark-profile"),
            9,
            "unknown benchmark profile",
            "'h100/eks'",
            id="profile",
        ),
        pytest.param(
            threshold("../../x", "nccl-benchmark-runtime-ref"),
            9,
            "no runtime",
            "runtime.yaml",
            id="reference-stays-inside",
        ),
        pytest.param(
            "  constraints: [{name: a, value: '>= new'}]\n", 5, "not a version", ">= 1.32", id="expression"
        ),
        pytest.param(
            "  validation: {performance: {timeout: 30}}\n", 5, "not a duration", "30m", id="duration"
        ),
    ],
)
def test_a_mistake_in_an_overlay(body, line, message, hint):
    write("data/overlays/site.yaml", HEAD + body)
    found = re.search(
        rf"^data/overlays/site\.yaml:{line}:\d+: error: (.*)\n  hint: (.*)",
        refused(*H100, "--data", "data"),
        re.MULTILINE,
    )
    assert found and message in found[1] and hint in found[2]


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (criteria("ekz", "h100"), "did you mean 'eks'"),
        (criteria("aws", "h100"), "did you mean 'eks'"),
        ([*H100, "--format", "flux", "--source-path", "clusters\\gpu"], "has no backslash"),
        (["--service", "eks", "--intent", "training"], "INPUTS: error: nothing to run"),
        (criteria("eks", "a100"), "no overlay covers accelerator 'a100'"),
        (criteria("gke", "h100"), "add --os cos"),
        (["--service", "eks", "--accelerator", "h100"], "with service eks alone\n  hint: add --intent"),
        ([*H100, "--platform", "kubeflow"], "add --os ubuntu"),
        (criteria("gke", "h100", "--os", "cos"), "--set gpuNetworks="),
        (criteria("gke", "h100", "--os", "cos", "--set", "gpuNetworks=a,b,c,d,e,f,g"), "8 different names"),
        (criteria("gke", "h100", "--os", "cos", "--set", "gpuNetworks=a,b,c,d,e,f,g,g"), "8 different names"),
        (["--service", "eks"], "nothing to run"),
        ([], "no criteria"),
        ([*H100, "--set", "gpuPerNode=8"], "did you mean 'gpusPerNode'"),
        ([*H100, "--set", "gpusPerNode=1,5"], "whole number"),
        ([*H100, "--set", "mpirunPath=/bin/x; reboot"], "must be text that matches"),
        ([*H100, "--set", "mpirunPath=$(HOME)"], "must be text that matches"),
        ([*H100, "--nodes", "1"], "at least 2"),
        ([*H100, "--node", "a"], "at least 2 nodes"),
        ([*H100, "--node", "a", "--node", "../b"], "not a Kubernetes name"),
        ([*H100, "--fabric", "omni"], "unknown fabric"),
        ([*H100, "--format", "flx"], "did you mean 'flux'"),
        ([*H100, "--toleration", "a:NoSchedul"], "did you mean 'NoSchedule'"),
        ([*H100, "--namespace-label", "aicr-compile/owner=applier"], "reserved"),
        ([*H100, "--tolerance", "10"], "not a fraction"),
        ([*H100, "--sweep"], "--inventory"),
        ([*H100, "--data", "absent"], "no such data folder"),
        (["--recipe", "absent.yaml"], "cannot read it"),
    ],
)
def test_a_mistake_in_the_flags(flags, text):
    assert text in refused(*flags)


def test_all_mistakes_come_in_one_go():
    write("data/overlays/site.yaml", HEAD + "  base: nope\n  mixins: [nada]\n")
    write("data/overlays/other.yaml", "metadata: {name: other}\nspec: {base: none}\n")
    assert refused(*H100, "--data", "data").count(": error: ") == 3


def test_two_overlays_with_one_name():
    for name in ("a.yaml", "b.yml"):
        write(f"data/overlays/{name}", HEAD)
    assert "two overlays are named 'site'" in refused(*H100, "--data", "data")


def test_a_link_in_a_data_folder_is_refused():
    Path("data/overlays").mkdir(parents=True)
    Path("data/overlays/site.yaml").symlink_to(write("elsewhere.yaml", HEAD).resolve())
    assert "symbolic links" in refused(*H100, "--data", "data")


def test_an_unknown_field_warns_and_strict_refuses_it():
    write("data/overlays/site.yaml", HEAD + "  owner: fabric team\n")
    assert "'owner' in spec is ignored" in cli("build", *H100, "--data", "data").ok().err
    assert "owner" in refused(*H100, "--data", "data", "--strict")


def test_skips_are_recorded_and_only_skips_is_an_error():
    flags = recipe(
        {BW: ">= 300", f"{BW}-nvls": ">= 1"},
        checks=[BW, f"{BW}-nvls", "inference-perf"],
    )
    assert "is skipped" in refused(*flags, "--strict")
    assert "every check is skipped" in refused(*recipe({BW: ">= 1"}, "gke", "b200", path="b200.yaml"))
    cli("build", *flags, "-o", "out").ok()
    assert [item["check"] for item in manifest()["skipped"]] == [f"{BW}-nvls", "inference-perf"]
    assert manifest()["skipped"][0]["reason"] == "not qualified for h100 on eks"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (HEAD.replace("site", "acme") + threshold("'>= 450'"), ">= 450 loses to a shipped overlay's >= 300"),
        (HEAD.replace("training", "trainig"), "did you mean 'training'"),
        ("metadata: {name: site}\nspec: {base: h100-eks-training}\n", "can never apply"),
    ],
)
def test_an_overlay_does_not_go_unheard_in_silence(text, warning):
    write("data/overlays/site.yaml", text)
    assert warning in refused(*H100, "--data", "data", "--strict")


@pytest.mark.parametrize("name", ["bounded", "gate"])
def test_the_launchers_wrapper_cannot_be_left_out(name):
    write("data/catalog/p.yaml", {"pieces": [{"name": name}]})
    assert "needs a `wrapper`" in refused(*H100, "--data", "data", "--gate")


def test_an_overlay_that_notepad_saved_as_text_is_not_ignored_silently():
    write("site/overlays/ours.yaml.txt", HEAD)
    write("site/overlays/notes.txt", "Ours.")
    done = cli("build", *H100, "--data", "site", "--strict")
    assert done.code == 2 and "ours.yaml.txt: error: this file is ignored" in done.err
    assert "notes.txt" not in done.err


def test_a_field_that_is_indented_too_little_is_told_where_it_belongs():
    write("site/overlays/ours.yaml", HEAD + "  validation:\n    performance: {}\n    constraints: []\n")
    assert re.search("indent it, under .*performance", cli("build", *H100, "--data", "site").ok().err)


def test_a_file_of_another_kind_is_named_for_what_it_is():
    write("aicr.yaml", {"apiVersion": "aicr-compile/v1", "kind": "BuildConfig", "spec": {}})
    write("nodes.json", '{"kind": "List", "items": []}')
    write("plain.json", "PASS: 1 run")
    assert "pass it as --config" in refused("--recipe", "aicr.yaml")
    assert "there is no such folder" in cli("verify", "absent").err
    assert "it is a file" in cli("verify", "aicr.yaml").err
    assert "this is not a report" in cli("diff", "nodes.json", "nodes.json").err
    assert "--format json" in cli("diff", "plain.json", "plain.json").err


def test_a_campaigns_checks_are_not_laid_to_a_flag_that_was_not_given():
    done = cli("build", *H100, "--campaign", "acceptance", "--node", "a", "--node", "b").ok()
    assert "--campaign: note: the floors of" in done.err and "--only" not in done.err
