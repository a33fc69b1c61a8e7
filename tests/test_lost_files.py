"""No command writes over an input, evidence or a bundle, and odd paths are bad input."""

import subprocess
from pathlib import Path

import pytest

from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, H100, PAIR, build, fleet, inventory, overlay, recipe, tree, write
from tests.support.places import PROGRAM

RULES = "--transport efa --nodes 2 --threshold 300"
JUDGE = "evaluate out --evidence evidence"
CRITERIA = " ".join(H100)


@pytest.fixture
def files():
    """Returns the run's folder."""
    (run,) = build(*H100, *PAIR, "--sweep")["runs"]
    save(run)
    evaluate("-o", "first.json").ok()
    write("logs/a.log", nccl.log())
    Path("link.log").symlink_to("logs/a.log")
    Path("loop").symlink_to("loop")
    write("site/overlays/a.yaml", overlay("a", criteria={"service": "eks"}))
    recipe({BW: "300"}), inventory(fleet(2))
    cluster = {"name": "c", "cluster": {"server": "http://127.0.0.1:1"}}
    context = {"name": "c", "context": {"cluster": "c"}}
    write("kubeconfig", {"clusters": [cluster], "contexts": [context], "current-context": "c"})
    return f"evidence/{run['namespace']}"


@pytest.mark.parametrize(
    "command",
    [
        f"evaluate --log logs/a.log {RULES} -o logs/a.log",
        f"evaluate --log link.log {RULES} -o logs/../logs/a.log",
        f"evaluate --log logs {RULES} -o logs/a.log",
        f"{JUDGE} -o RUN/launcher.log",
        f"{JUDGE} -o RUN/run.json",
        f"{JUDGE} -o evidence/attempt-1.json",
        f"{JUDGE} -o out/bundle.json",
        f"{JUDGE} -o out/new/report.html",
        f"{JUDGE} --previous first.json -o first.json",
        f"{JUDGE} --quarantine out/patches",
        "resolve --recipe recipe.yaml -o recipe.yaml",
        f"resolve {CRITERIA} --inventory nodes.json -o nodes.json",
        f"resolve {CRITERIA} --data site -o site/overlays/a.yaml",
        f"resolve {CRITERIA} -o out/recipe.yaml",
        f"build {CRITERIA} -o out/runs/inner",
        "inventory --kubeconfig kubeconfig -o kubeconfig",
        "inventory -o out/nodes.json",
        "lock --image registry.example/a:1 --data out/site",
        "run out --evidence out/evidence",
        "collect out --evidence out",
        f"build {CRITERIA} -o loop",
        f"build {CRITERIA} -o loop/out",
        f"build {CRITERIA} --data loop",
        f"build {CRITERIA} -o {'x' * 300}",
        f"{JUDGE} -o loop",
        f"{JUDGE} --quarantine loop",
        f"evaluate --log loop {RULES}",
        "evaluate loop --evidence loop",
        "run out --evidence loop",
        "verify loop",
    ],
    ids=lambda command: command[-50:],
)
def test_it_is_refused_and_nothing_changes(files, command):
    before = tree(".")
    done = cli(*command.replace("RUN", files).split())
    assert (done.code, tree(".")) == (2, before) and "error" in done.err


def test_a_report_may_replace_an_earlier_one_beside_the_evidence(files):
    for _ in range(2):
        evaluate("-o", "evidence/report.json").ok()


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (f"{JUDGE} >&-", 2),
        (f"build {CRITERIA} >&-", 2),
        (f"{JUDGE} -o report.txt >&- 2>&-", 0),
        (f"evaluate --log - {RULES} <&-", 2),
        (f"evaluate --log - {RULES} -o logs/a.log < logs/a.log", 2),
    ],
)
def test_closed_and_redirected_streams(files, command, code):
    done = subprocess.run(["sh", "-c", f"{PROGRAM} {command}"], capture_output=True, check=False)
    assert done.returncode == code and b"internal error" not in done.stderr


def test_an_edit_to_a_bundle_is_kept_when_it_is_rebuilt():
    build(*H100)
    edited = Path(f"out/runs/{BW}/job/trainjob.yaml")
    edited.write_text(text := edited.read_text() + "# mine\n")
    Path("out/README.md").write_bytes(Path("out/README.md").read_bytes().replace(b"\n", b"\r\n"))
    done = cli("build", *H100, "-o", "out").ok()
    assert "trainjob.yaml" in done.err and "out.stray-1" in done.err
    assert tree("out.stray-1") == {f"runs/{BW}/job/trainjob.yaml": text.encode()}
