"""The project as a user meets it: its docs, its wheel and its API."""

import dataclasses
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

import aicr_compile
from aicr_compile.cli.commands import COMMANDS
from aicr_compile.reports import FORMATS
from tests.standins import nccl
from tests.standins.api import simulated_api
from tests.support import crds
from tests.support.cases import CASES
from tests.support.commands import cli, load_all, spawn, tool
from tests.support.controlplane import free_port
from tests.support.evidence import save
from tests.support.inputs import H100, build, fleet, inventory, manifest, tree, write
from tests.support.places import PROGRAM, ROOT
from tools import docs
from tools.schemas.__main__ import files as schema_files

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# What needs a cluster, a registry or the network is tested where those are.
ONLINE = re.compile(
    r"aicr-compile (accept|run|collect|cleanup|gc|inventory|lock|push)"
    r"|\b(kubectl|cosign|crane|make|pip|kustomize)\b"
)


@pytest.mark.parametrize("generate", [docs.pages, schema_files])
def test_generated_files_are_current(generate):
    assert [path.name for path, text in generate().items() if path.read_text() != text] == [], (
        "run `make docs schemas`"
    )


def simulate_runs():
    for run in (run for bundle in Path().glob("*/bundle.json") for run in manifest(bundle.parent)["runs"]):
        save(run, nccl.log(busbw=20 if "gpu-03" in run["nodes"] else 480))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_offline_commands_run_and_their_links_lead_somewhere(page, monkeypatch):
    """A YAML block that starts with a path as a comment is that file. A bundle gets simulated evidence."""
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:/usr/bin:/bin")
    shutil.copytree(ROOT / "examples", "examples")
    inventory(fleet(5))
    write("nccl.log", nccl.log())
    build(*H100)
    simulate_runs()
    text = page.read_text()
    blocks = re.findall(r"```(sh|yaml|python)\n(.*?)```", text, re.DOTALL)
    for language, block in blocks if page.name != "tutorial.md" else ():  # That has a test on a cluster.
        if language == "python":
            tool(sys.executable, "-c", block).ok()
        elif language == "yaml" and (path := re.match(r"# (\S+\.yaml)\n", block)):
            write(path[1], block)
        for command in block.replace("\\\n", " ").splitlines() if language == "sh" else ():
            if not ONLINE.search(command):
                stated = re.search(r"# exits (\d)", command)
                assert (done := tool("sh", "-c", command)).code == (int(stated[1]) if stated else 0), (
                    command,
                    done,
                )
            simulate_runs()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or re.search(
            rf"(?mi)^#+ {anchor.replace('-', '.')}$", linked.read_text().replace("'", "")
        ), (
            target,
            anchor,
        )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_outside_the_checkout_and_does_the_main_job(source):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "dist", "out", "tests", "golden")
    copy = shutil.copytree(ROOT, Path("checkout").resolve(), ignore=ignored)
    pip = [sys.executable, "-m", "pip", "-q"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "git":
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "all"],
        ):
            tool("git", "-C", copy, *step).ok()
    tool(*pip, "wheel", *offline, "-w", "wheels", f"git+file://{copy}" if source == "git" else copy).ok()
    shutil.rmtree(copy)
    tool(sys.executable, "-m", "venv", "--without-pip", "fresh").ok()
    tool(*pip, "--python", "fresh/bin/python", "install", *offline, *Path("wheels").iterdir()).ok()
    # The dependencies are borrowed. A .pth file does not bring in the editable install beside them.
    write(next(Path("fresh/lib").glob("*/site-packages")) / "borrowed.pth", sysconfig.get_path("purelib"))
    assert (
        "/fresh/"
        in tool("fresh/bin/python", "-c", "from aicr_compile.core.schema import DATA; print(DATA)").ok().out
    )
    for case, flags in CASES.items():
        tool("fresh/bin/aicr-compile", "build", *flags, "-o", case).ok()
        assert tree(case) == tree(ROOT / "golden" / case)
    tool("fresh/bin/aicr-compile", "build", *H100, "--format", "flux").ok()
    with simulated_api(fleet(2), Path("kubeconfig")):
        flags = ["--campaign", "fabric", "--dir", "delivery", "--skip-preflight"]
        tool("fresh/bin/aicr-compile", "accept", *H100, *flags).ok()
    step = ["delivery/step-01/bundle", "--evidence", "delivery/step-01/evidence"]
    for name in FORMATS:
        flags = ["evaluate", *step, "--format", name]
        assert tool("fresh/bin/aicr-compile", *flags).ok().out == cli(*flags).ok().out != ""


def test_build_imports_nothing_that_it_does_not_need(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = set(re.findall(r"\| +(\w+)$", spawn("build", *H100).ok().err, re.MULTILINE))
    assert "yaml" in imported and not imported & {
        "kubernetes",
        "jsonschema",
        "requests",
        "ruamel",
        "pydantic",
        "rich",
        "docker_image",
        "jinja2",
        "typer",
    }


def test_version_completion_and_help_with_examples(monkeypatch):
    assert cli("--version").ok().out == f"aicr-compile {aicr_compile.__version__}\n"
    assert all(
        f"aicr-compile {name}" in cli(name, "--help").ok().out.partition("Example")[2] for name in COMMANDS
    )
    for name, value in {
        "_AICR_COMPILE_COMPLETE": "complete_bash",
        "COMP_WORDS": "aicr-compile build --acc",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert spawn().ok().out.split() == ["--accelerator"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_no_long_list_of_flags(command):
    sections = re.split(r"(?m)^\S.*:\n", cli(command, "--help").ok().out)
    assert 0 < max(len(re.findall(r"(?m)^  -", section)) for section in sections) <= 14


def test_the_manuals_patch_keeps_both_replicated_jobs_and_a_strategic_one_does_not():
    def jobs():
        (runtime,) = (
            item
            for item in load_all(tool("kustomize", "build", "patched").ok().out)
            if "Runtime" in item["kind"]
        )
        return runtime, runtime["spec"]["template"]["spec"]["replicatedJobs"]

    build(*H100, out="gpu")
    (patch,) = re.findall(r"```yaml\n(# patched/.*?)```", (ROOT / "docs/gitops.md").read_text(), re.DOTALL)
    write("patched/kustomization.yaml", patch)
    runtime, (workers, _) = jobs()
    assert workers["template"]["spec"]["template"]["spec"]["priorityClassName"] == "acceptance"

    strategic = runtime | {"spec": {"template": {"spec": {"replicatedJobs": [{"name": "node"}]}}}}
    write("patched/patch.yaml", strategic)
    write("patched/kustomization.yaml", {"resources": ["../gpu"], "patches": [{"path": "patch.yaml"}]})
    assert [job["name"] for job in jobs()[1]] == ["node"]


def test_minimal_crds_come_with_a_notice(monkeypatch):
    monkeypatch.setattr(crds, "SHARED", Path("absent"))
    with pytest.warns(crds.MinimalCrds, match="shared is absent"):
        assert crds.crds()


def test_a_missing_or_dead_cluster_is_a_plain_error():
    assert "cannot load the kubeconfig" in cli("gc").err
    cluster = {"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}
    write(
        "kubeconfig",
        {
            "clusters": [cluster],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "current-context": "c",
        },
    )
    done = cli("gc")
    assert done.code == 4 and "cannot reach the cluster" in done.err
    assert cli("gc", "--context", "absent").code == 2


def test_the_public_api():
    assert all(getattr(aicr_compile, name) for name in aicr_compile.__all__)
    bundle = aicr_compile.compile_bundle(
        aicr_compile.Inputs(
            service="eks", accelerator="h100", os="ubuntu", intent="training", platform="kubeflow"
        )
    )
    assert bundle.files() == tree(ROOT / "golden/h100-eks") and bundle.warnings == ()
    with pytest.raises(aicr_compile.InputError) as raised:
        aicr_compile.compile_bundle(aicr_compile.Inputs(service="ekz"))
    assert raised.value.diagnostics[0].hint == "did you mean 'eks'?"


def test_the_api_takes_one_string_for_a_list_of_one():
    write("site/catalog/empty.yaml", {"kind": "Catalog", "formatVersion": 1})
    inputs = aicr_compile.Inputs(accelerator="h100", data="site", only="gpu-health", node_names="gpu-1")
    (run,) = aicr_compile.compile_bundle(inputs).manifest["runs"]
    assert (run["check"], run["nodes"]) == ("gpu-health", ["gpu-1"])
    for field in dataclasses.fields(inputs):
        if field.default == ():
            assert getattr(aicr_compile.Inputs(**{field.name: "one"}), field.name) == ("one",)

    write("nccl.log", nccl.log(busbw=200))
    report = aicr_compile.evaluate_log("nccl.log", transport="efa", nodes=2, threshold=300, data="site")
    assert report["verdict"] == "fail"


def test_the_manual_names_every_input_whose_name_is_not_its_flags():
    page = (ROOT / "docs/python.md").read_text()
    flags = re.findall("--[a-z-]+", cli("build", "--help").out)
    for field in dataclasses.fields(aicr_compile.Inputs):
        assert f"--{field.name.replace('_', '-')}" in flags or f"`{field.name}`" in page


def test_help_gives_every_command_its_whole_summary():
    shown = cli("--help").ok().out
    assert "...\n" not in shown.partition("Options:")[2]
    assert all(re.search(rf"(?m)^  {name} ", shown) for name in COMMANDS)
