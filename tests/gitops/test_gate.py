"""The launcher's rendered command, in a real shell, with an mpirun that replays a log."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aicr_compile import Inputs
from aicr_compile.api.door import options_of, sources_of
from aicr_compile.compiler.pipeline import compile_sources
from tests.evaluator.test_logs import CASES, FOLDER
from tests.standins import nccl
from tests.support.checks import AS_JSON, DISK_LOG, JSON_LOG, with_disk_read
from tests.support.commands import cli
from tests.support.inputs import BW, H100, of_kind, pod, recipe, write
from tests.support.places import ROOT


def oldest_python():
    """3.10, as in the workload image, where this machine has it."""
    for found in (shutil.which("python3.10"), *Path.home().glob(".pyenv/versions/3.10*/bin/python3")):
        if found and subprocess.run([found, "-V"], capture_output=True, check=False).returncode == 0:
            return found
    return sys.executable


def launch(flags, mpirun, python=True):
    """Does what the kubelet would: mounts the ConfigMap, sets the variables, and runs the command."""
    write("bin/mpirun", f"#!/bin/sh\n{mpirun}\n").chmod(0o755)
    programs = {name: shutil.which(name) for name in ("timeout", "cat", "sleep", "date")} | (
        {"python3": oldest_python()} if python else {}
    )
    for name, target in programs.items():
        write(f"bin/{name}", f'#!/bin/sh\nexec "{target}" "$@"\n').chmod(0o755)
    objects = cli("build", *flags, "--set", "mpirunPath=mpirun").documents
    for config_map in of_kind(objects, "ConfigMap"):
        for name, text in config_map["data"].items():
            write(f"mounted/{name}", text)
    jobs = [job["spec"]["template"]["spec"] for job in of_kind(objects, "Job")]
    container = (jobs[0] if jobs else pod(objects, "launcher"))["containers"][0]
    command = [
        word.replace("/opt/aicr-gate", "mounted")
        for word in (*container["command"], *container.get("args", ()))
    ]
    environment = {item["name"]: item["value"] for item in container["env"]} | {
        "PATH": str(Path("bin").resolve()),
        "AICR_GATE_RESULT": "result",
    }
    return subprocess.run(command, env=environment, capture_output=True, timeout=100, check=False)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_launcher_exits_0_for_exactly_the_passing_logs(case):
    raw = (FOLDER / case["file"]).read_bytes()
    gpus = 1 + max(map(int, re.findall(rb"device +(\d+) \[", raw)), default=7)
    size = int([nccl.LARGEST // 2, *re.findall(rb"maxBytes (\d+)", raw)][-1])
    row = {"name": "h100-eks", "check": BW, "criteria": {}, "runtime": "replay"}
    write(
        "data/catalog/c.yaml",
        {
            "runtimes": [
                {"name": "replay", "use": ["aws-image", "library-path"], "transport": case["transport"]}
            ],
            "qualifications": [row],
        },
    )
    flags = [
        *recipe({BW: case["threshold"]}),
        "--data",
        "data",
        "--gate",
        "--tolerance",
        "0",
        "--set",
        f"gpusPerNode={gpus}",
        "--set",
        f"maxBytes={size}",
    ]
    done = launch(flags, f"cat '{FOLDER / case['file']}'")
    assert done.returncode == {"pass": 0, "fail": 1, "inconclusive": 3}[case["verdict"]], done.stderr
    assert done.stdout.startswith(b"aicr-compile: run aicr-nccl-bw-")
    assert done.stdout.partition(b"\n")[2].startswith(raw) and Path("result").read_text().startswith(
        f"aicr-gate: {case['verdict']}\n"
    )


@pytest.mark.parametrize(("gate", "codes"), [("--gate", (1, 1)), ("--no-gate", (7, 124))])
def test_a_good_log_does_not_hide_an_exit_status_or_the_deadline(gate, codes):
    write("good.log", nccl.log())
    flags = [*recipe({BW: ">= 300"}, timeout="1s"), gate]
    crashed, hung = (launch(flags, f"cat good.log; {ending}") for ending in ("exit 7", "exec sleep 60"))
    assert (crashed.returncode, hung.returncode) == codes and b"exit status 124" in hung.stdout


def test_without_python3_it_fails_plainly():
    done = launch([*H100, "--gate"], "exit 0", python=False)
    assert done.returncode == 1 and b"this image has no python3" in done.stdout


def test_the_gate_is_the_evaluators_own_source_and_no_part_of_the_hash():
    inputs = Inputs(service="eks", accelerator="h100", intent="training", gate=True)
    options, sources = options_of(inputs), sources_of(inputs)
    (run,) = compile_sources(options, sources).runs
    (config_map,) = run.objects.gate
    for name, text in config_map["data"].items():
        source = ROOT / "compiler" / f"{name.removesuffix('.py').replace('.', '/')}.py"
        assert name == "gate.py" or text == source.read_text()
    newer = {
        name: facts._replace(gate_source={"gate.py": "# newer"}) for name, facts in sources.parsers.items()
    }
    assert compile_sources(options, sources._replace(parsers=newer)).runs[0].namespace == run.namespace


@pytest.mark.parametrize(("floor", "code"), [(">= 99999", 1), (">= 200", 0)])
def test_the_gate_judges_a_second_threshold(floor, code):
    write("replayed.log", nccl.log())
    assert (
        launch([*recipe({BW: "300", f"{BW}.algbw": floor}), "--gate"], "cat replayed.log").returncode == code
    )


@pytest.mark.parametrize(("changes", "log"), [({}, DISK_LOG), (AS_JSON, JSON_LOG)], ids=["regex", "json"])
@pytest.mark.parametrize(("floor", "code"), [("2000", 0), ("2200", 1)])
def test_the_gate_of_a_job(changes, log, floor, code):
    write("replayed.log", log)
    flags = with_disk_read({"disk-read": floor}, command=["mpirun"], **changes)
    assert launch([*flags, "--gate"], "cat replayed.log").returncode == code


@pytest.mark.parametrize(("second", "code"), [(480, 0), (100, 1)])
def test_the_gate_judges_every_iteration_of_a_burn_in(second, code):
    write("1.log", nccl.log(busbw=second))
    write("2.log", nccl.log())
    replay = "sleep 0.6; if [ -e seen ]; then cat 2.log; else : > seen; cat 1.log; fi"
    done = launch([*H100, "--gate", "--set", "duration=2s"], replay)
    assert done.returncode == code and b"iteration 2 at" in done.stdout, done.stdout[-500:]


def test_an_iteration_that_hangs_fails_at_the_checks_own_deadline():
    write("good.log", nccl.log()[:-500])
    flags = [*recipe({BW: ">= 300"}, timeout="1s"), "--gate", "--set", "duration=1h"]
    done = launch(flags, "cat good.log; exec sleep 60")
    assert done.returncode == 1 and b"did not finish before its deadline" in done.stdout
