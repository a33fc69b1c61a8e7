"""`--config`, the kustomize generator, and the example of a pull request's workflow."""

import dataclasses
import os
import shutil
from pathlib import Path

import pytest
import yaml

from aicr_compile import Inputs
from aicr_compile.api.config import KEYS, OUTPUT
from tests.support.commands import cli, tool
from tests.support.inputs import (
    BW,
    H100,
    build,
    fleet,
    inventory,
    manifest,
    overlay,
    performance,
    tree,
    write,
)
from tests.support.places import PROGRAM, ROOT

EXAMPLE = ROOT / "examples/pull-request"
SPEC = {"service": "eks", "accelerator": "h100", "intent": "training"}


def config(path="ci/aicr.yaml", **spec):
    return [
        "--config",
        write(path, {"apiVersion": "aicr-compile/v1", "kind": "BuildConfig", "spec": SPEC | spec}),
    ]


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}")


def test_it_can_say_all_that_the_flags_can():
    assert {field for field, _ in KEYS.values()} == {
        OUTPUT,
        *(field.name for field in dataclasses.fields(Inputs)),
    }


def test_it_gives_the_flags_bundle_with_paths_from_the_file():
    write(
        "ci/site/overlays/a.yaml",
        overlay("a", base="h100-eks-training", criteria=SPEC, validation=performance({BW: ">= 333"})),
    )
    inventory(fleet(4), "ci/nodes.json")
    flags = config(
        data="site", inventory="nodes.json", sweep=True, format="helm", tolerance="5%", output="out"
    )
    cli("build", *flags).ok()
    build(
        *H100,
        "--data",
        "ci/site",
        "--inventory",
        "ci/nodes.json",
        "--sweep",
        "--format",
        "helm",
        "--tolerance",
        0.05,
    )
    assert tree("ci/out") == tree("out")
    cli("build", *flags, "--check").ok()
    assert "333" in cli("resolve", *flags).ok().out and "a.yaml" in cli("explain", *flags, "333").ok().out
    assert "nothing to lock" in cli("lock", *flags).ok().err
    assert cli("resolve", *flags, "-o", flags[1]).code == 2


def test_flags_win_even_where_they_say_the_default():
    flags = config(format="flux", runId=1.30, node=["a", "b"], set={"gpusPerNode": 4, "maxBytes": "1G"})
    bundle = build(*flags, "--format", "kustomize", "--node", "c", "--node", "d", "--set", "gpusPerNode=2")
    (run,) = bundle["runs"]
    assert (bundle["format"], bundle["runId"]) == ("kustomize", "1.3")
    assert (run["nodes"], run["gpusPerNode"], run["maxBytes"]) == (["c", "d"], 2, 1 << 30)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"nodeSelecter": {}}, "did you mean 'nodeSelector'"),
        ({"sweep": "yes!"}, "boolean"),
        ({"tolerance": 7}, "fraction"),
    ],
)
def test_a_mistake_is_shown_where_it_is(spec, message):
    done = cli("build", *config(**spec))
    assert done.code == 2 and message in done.err and "ci/aicr.yaml:7:" in done.err


def test_the_same_file_is_a_kustomize_generator():
    shutil.copytree(EXAMPLE, "gpu")
    write("gpu/kustomization.yaml", {"generators": ["aicr.yaml"]})
    generate = ["kustomize", "build", "--enable-alpha-plugins", "--enable-exec", "gpu"]
    made, built = tool(*generate), cli("build", "--config", "gpu/aicr.yaml", "-o", "-")
    assert {item["kind"]: item for item in made.documents} == {item["kind"]: item for item in built.documents}
    write("gpu/aicr.yaml", Path("gpu/aicr.yaml").read_text().replace("eks", "ekz"))
    assert (done := tool(*generate)).code and "did you mean 'eks'" in done.err
    assert cli("generate").code == cli("generate", stdin=b"kind: Pod").code == 2


def test_the_workflow_refuses_a_stale_bundle_and_comments_on_a_fresh_one(monkeypatch):
    def git(*words):
        return (
            tool("git", "-c", "user.name=test", "-c", "user.email=test@example.test", *words).ok().out.strip()
        )

    steps = yaml.safe_load((EXAMPLE / "workflow.yaml").read_text())["jobs"]["review"]["steps"]
    check, comment = (step["run"] for step in steps[2:])
    write("gpu/aicr.yaml", (EXAMPLE / "aicr.yaml").read_text())
    cli("build", "--config", "gpu/aicr.yaml").ok()
    git("init"), git("add", "gpu"), git("commit", "-m", "first")
    write("bin/gh", '#!/bin/sh\ncp "$5" "comment-$3.md"\n').chmod(0o755)
    for name, value in {
        "BASE": git("rev-parse", "HEAD"),
        "NUMBER": "7",
        "PATH": f"bin:{os.environ['PATH']}",
    }.items():
        monkeypatch.setenv(name, value)

    write("gpu/aicr.yaml", (EXAMPLE / "aicr.yaml").read_text() + "  nodes: 4\n")
    assert tool("bash", "-ec", check).code == 1
    cli("build", "--config", "gpu/aicr.yaml").ok()
    tool("bash", "-ec", check).ok(), tool("bash", "-ec", comment).ok()
    assert (
        "would restart" in Path("comment-7.md").read_text()
        and manifest("gpu/bundle")["runs"][0]["nodeCount"] == 4
    )
