"""The answer comes first, each cause is told once, and it names nodes."""

import csv
import io
import os
import pty
import subprocess

import pytest

import aicr_compile
from aicr_compile.reports import FORMATS, render
from tests.standins import nccl
from tests.standins.fleet import LEAF, Fleet
from tests.support.campaigns import TWO_NODE_FLOOR, play, simulate
from tests.support.commands import cli
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, build, inventory, recipe, write
from tests.support.places import PROGRAM


def sweep(fleet):
    bundle = build(*recipe(TWO_NODE_FLOOR), *inventory(fleet.items()), "--sweep")
    simulate(bundle, fleet)
    return bundle


def test_the_faulty_nodes_are_on_the_first_screen_and_verbose_has_the_rest():
    slow = {f"gpu-{number}" for number in range(10, 250, 30)}
    report = play(Fleet.of(256, 16, slow=slow, slow_uplinks={"leaf-9"}))
    text = render(report, "text")
    screen = " ".join(text.splitlines()[:24])
    assert all(word in screen for word in ("FAIL: ", "leaf-9", "Date", "Cluster", "Tested", *slow))
    assert text.count("Next: ") == 2 and len(text.splitlines()) < 70
    everything = aicr_compile.render_report(report.as_json(), "text", verbose=True)
    assert all(f"{run.name}: fail" in everything for run in report.runs if run.verdict == "fail")


@pytest.mark.parametrize("form", [name for name in FORMATS if name != "csv"])
def test_every_format_gives_the_cause_and_its_next_step_before_any_passing_run(form):
    report = play(Fleet.of(12, 4, slow={"gpu-05"}))
    text = " ".join(render(report, form).split())
    passing = next(run.name for run in report.runs if run.verdict == "pass")
    assert 0 < text.index("Take it out of service") < (text + passing).index(passing)
    assert f"{BW} on 12 of 12 nodes" in text or '"check": "nccl-all-reduce-bw", "nodes": 12' in text


@pytest.mark.parametrize("form", ["text", "markdown", "html", "junit", "ctrf"])
def test_a_failure_shows_the_code_to_look_up(form):
    text = render(play(Fleet.of(6, slow={"gpu-05"}, labelled=False)), form).replace("\\", "")
    assert "[threshold-missed]" in text and "[threshold-met]" not in text


def test_a_folder_of_logs_that_fail_alike_is_told_once():
    for number in range(30):
        write(f"logs/{number}.log", nccl.log("socket", 400 + number))
    flags = ["--log", "logs", "--transport", "efa", "--nodes", 2, "--threshold", 1]
    told = [cli("evaluate", *flags, *more).out for more in ([], ["--verbose"])]
    assert [text.count("[fail]") for text in told] == [1, 30] and "29 more runs like it" in told[0]


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_unless_it_is_refused(environment, coloured):
    sweep(Fleet.of(5, slow={"gpu-03"}, labelled=False))
    ours, theirs = pty.openpty()
    usual = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    command = [PROGRAM, "evaluate", "out", "--evidence", "evidence"]
    subprocess.run(command, stdout=theirs, env=usual | environment, check=False)
    text = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "Faulty     gpu-03" in text and ("\x1b[1;31mFaulty" in text) == ("\x1b" in text) == coloured


def test_messages_quotes_and_the_faulty_gpu_name_the_node_in_every_format():
    fleet = Fleet.of(8, 4)
    for run in (run for run in sweep(fleet)["runs"] if "gpu-02" in run["nodes"]):
        save(run, nccl.log(cuda_fault=(f"w-{run['nodes'].index('gpu-02')}", 6)))
    findings = [run["findings"][0] for run in evaluate().json["runs"] if run["verdict"] == "fail"]
    assert {finding["lines"][0]["node"] for finding in findings} == {"gpu-02"}
    for form in FORMATS:
        assert "GPU-gpu-02-6" in cli("evaluate", "out", "--evidence", "evidence", "--format", form).out, form


def test_the_node_csv_has_figures_groups_and_the_next_step():
    fleet = Fleet.of(12, 4, slow={"gpu-05"})
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(render(play(fleet), "csv")))}
    assert all(row[LEAF] == fleet.leaves[name] for name, row in rows.items())
    assert [name for name, row in rows.items() if float(row[BW]) < 440] == ["gpu-05"], "not its partners"
    assert [name for name, row in rows.items() if row["next"]] == ["gpu-05"]


def test_labels_stay_text():
    hostile = "=1+1<script>`|[x](y)\x1b[2J"
    fleet = Fleet.of(16, 4, slow_uplinks={hostile})
    fleet.leaves = {name: hostile if leaf == "leaf-1" else leaf for name, leaf in fleet.leaves.items()}
    fleet.spines[hostile] = "spine-0"
    report = play(fleet)
    shown = {form: render(report, form) for form in FORMATS}
    assert not any("\x1b" in text for text in shown.values())
    assert "<script>" not in shown["html"] + shown["junit"] + shown["markdown"].replace("\\`", "")
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(shown["csv"])) for cell in row)
    assert "The uplink of" in shown["text"]
