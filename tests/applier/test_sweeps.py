"""Many runs at once, against the simulated API."""

import os
import pty
import resource
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import pytest

from aicr_compile.applier import teardown
from tests.cluster import helpers
from tests.cluster.helpers import record
from tests.support.commands import cli, finish, spawn
from tests.support.controlplane import eventually
from tests.support.evidence import codes, evaluate
from tests.support.inputs import BW, build, fleet, inventory, recipe
from tests.support.places import PROGRAM

RUN = ("run", "out", *helpers.RUN, "--skip-preflight", "--qps", "2000")


def sweep(size, *flags, timeout="30m"):
    return build(*recipe({BW: ">= 300"}, timeout=timeout), *inventory(fleet(size)), "--sweep", *flags)["runs"]


def start(*flags, **options):
    return helpers.start(*RUN, *flags, **options)


def overlap(one, other):
    return one.start < other.end and other.start < one.end


def statuses(done):
    return {node["name"]: node["status"] for node in done.json["nodes"] if node["status"] != "healthy"}


def test_no_node_is_in_two_runs_at_once_and_each_run_gets_one_line(api):
    api.behaviour.busbw = lambda nodes: 100 if "gpu-07" in nodes else 480
    runs = sweep(64, "--rounds", "3")
    done = spawn(*RUN)
    assert done.code == 1 and statuses(done) == {"gpu-07": "faulty"} and len(api.stays) == len(runs)
    assert not any(overlap(a, b) and set(a.nodes) & set(b.nodes) for a, b in combinations(api.stays, 2))
    lines = done.err.splitlines()
    assert sorted(line.split()[0] for line in lines) == ["FAIL"] * 3 + ["PASS"] * (len(runs) - 3)
    assert all("100.00 GB/s, which misses" in line for line in lines if line.startswith("FAIL"))


def test_max_parallel_still_holds(api):
    sweep(12, "--max-parallel", "2")
    spawn(*RUN).ok()
    assert max(sum(other.start <= stay.start < other.end for other in api.stays) for stay in api.stays) == 2


def test_a_hung_node_holds_up_only_its_own_runs_and_gets_a_whole_deadline_just_once(api):
    api.behaviour.hung_nodes = {"gpu-03"}
    sweep(16, timeout="12s")
    done = spawn(*RUN, "--grace", "1s")
    assert done.code == 1 and statuses(done) == {"gpu-03": "faulty"} and "error" not in done.err
    assert [code for code in codes(done) if code in ("deadline-passed", "hung-again")] == [
        "deadline-passed",
        "hung-again",
    ]
    hung = next(stay for stay in api.stays if "gpu-03" in stay.nodes)
    assert sum(stay.start > hung.end for stay in api.stays) == 2


def test_with_too_few_like_runs_a_shortened_run_is_inconclusive(api):
    api.behaviour.hung_nodes = {"gpu-00", "gpu-01"}
    sweep(3, timeout="3s")
    done = spawn(*RUN)
    assert [item["findings"][0]["code"] for item in done.json["runs"]] == [
        "deadline-passed",
        *["run-timed-out"] * 2,
    ]
    assert record(1)["shortened"] == {"seconds": 1, "likeRuns": 0}


def test_a_node_that_never_starts_is_not_waited_for_twice(api):
    api.behaviour.unstartable_nodes = {"gpu-03"}
    sweep(8)
    done = spawn(*RUN, "--grace", "1s", "--timeout", "8s")
    assert [code for code in codes(done) if code.startswith("run-")] == ["run-timed-out", "run-stuck"]
    assert statuses(done) == {"gpu-03": "untested"}


def test_many_runs_with_no_result_are_told_in_short(api):
    api.behaviour.unstartable_nodes = {f"gpu-{number:02}" for number in range(46)}
    sweep(46, "--rounds", "1")
    done = spawn(*RUN, "--grace", "1s", "--timeout", "3s")
    errors = [line for line in done.err.splitlines() if line.startswith("error: ")]
    assert done.code == 4 and len(done.json["runs"]) == 23
    assert errors[20:] == ["error: and 3 more runs with no result, which the report names"]


def test_no_namespace_that_may_remain_is_left_unsaid(api, monkeypatch):
    runs = sweep(46, "--rounds", "1")
    spawn(*RUN, "--keep").ok()
    monkeypatch.setattr(
        teardown,
        "confirm_gone",
        lambda session, namespace, is_cre: teardown.Remains(f"{namespace['metadata']['name']}: no answer"),
    )
    done = cli("cleanup", "out", "--qps", "2000")
    assert done.code == 4 and all(f"{run['namespace']}: no answer" in done.err for run in runs)
    eventually(lambda: api.namespaces() == [])


def test_an_interrupted_sweep_says_so_and_its_printed_command_finishes_it(api):
    runs = sweep(8)
    api.behaviour.hung_nodes = {runs[0]["nodes"][0]}
    process = start()
    eventually(lambda: len(list(Path("evidence").glob("*/run.json"))) == 5)
    process.send_signal(signal.SIGINT)
    done = finish(process)
    assert done.code == 4 and done.json["attempt"]["cutShort"] and "cut short" in done.json["notes"][0]
    assert "cut short" in cli("evaluate", "out", "--evidence", "evidence").out and api.namespaces() == []

    api.behaviour.hung_nodes = set()
    resumed = spawn(*shlex.split(done.err.splitlines()[-1].partition(": aicr-compile ")[2])).ok()
    assert len(api.stays) == len(runs) + 1 and not resumed.json["attempt"]["cutShort"]
    assert spawn(*RUN, "--resume").ok() and len(api.stays) == len(runs) + 1
    assert spawn(*RUN).ok() and len(api.stays) == 2 * len(runs) + 1


def test_an_attempt_that_a_refused_one_hides_can_still_be_resumed(api):
    runs = sweep(4)
    api.behaviour.held = True
    victim = start("--lease-duration", "2s")
    eventually(lambda: api.live_runs() == 2)
    victim.kill()
    finish(victim)
    refused = spawn(*RUN)
    assert refused.code == 4
    api.behaviour.held = False
    spawn(*shlex.split(refused.err.splitlines()[0].partition(": aicr-compile ")[2])).ok()
    assert len(api.stays) == len(runs) and evaluate().code == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--resume"], "holds no attempt of this bundle"),
        (["--attempt", "1"], "goes with --resume"),
        (["--resume", "--dry-run"], "resumes none"),
        (["--qps", "0"], "not a rate above zero"),
        (["--qps", "nan"], "not a rate above zero"),
        (["--queue-timeout", "5"], "not a duration"),
    ],
)
def test_bad_flags(flags, cause):
    sweep(2)
    done = cli(*RUN, *flags)
    assert done.code == 2 and cause in done.err and not Path("evidence").exists()


def test_an_attempt_is_not_resumed_on_another_cluster(api):
    sweep(2)
    spawn(*RUN).ok()
    api.store["namespaces"][None]["kube-system"]["metadata"]["uid"] = "another"
    done = spawn(*RUN, "--resume")
    assert done.code == 2 and "of another cluster" in done.err
    assert evaluate().ok().json["notes"] == []


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@pytest.mark.parametrize("hangs", [False, True])
def test_a_log_that_cannot_be_written_stays_on_the_cluster_with_its_gpus_freed(api, hangs):
    """A limit on the size of files plays the full disk."""
    api.behaviour.hangs = lambda nodes: hangs
    sweep(2)
    done = spawn(*RUN, "--timeout", "3s", **limited(resource.RLIMIT_FSIZE, 2000))
    assert done.code == 4 and "could not be saved" in done.err and "run --resume" in done.err
    assert len(api.namespaces()) == 1 and api.live_runs() == 0
    resumed = spawn(*RUN, "--resume")
    assert len(api.stays) == 1 and resumed.code == (3 if hangs else 0)
    assert "#wrong" in next(Path("evidence").glob("*/launcher.log")).read_text()


def test_too_little_room_is_refused_before_anything_starts(api, monkeypatch):
    sweep(64)
    done = spawn(*RUN, **limited(resource.RLIMIT_NOFILE, 100))
    assert done.code == 2 and "may open 100 files, and needs 256" in done.err
    usage = shutil.disk_usage(".")._replace(free=1 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert "1.0 MiB are free here" in cli(*RUN).err and api.stays == []


def test_time_in_a_queue_has_its_own_bound(api):
    api.behaviour.queue_seconds = 4
    sweep(2, "--queue", "shared")
    spawn(*RUN, "--timeout", "3s", "--grace", "0.1s").ok()
    assert record()["admitted"] and record()["queuedSeconds"] > 3
    done = spawn(*RUN, "--queue-timeout", "1s")
    assert codes(done) == ["never-admitted"] and set(statuses(done).values()) == {"untested"}


def test_a_terminal_gets_a_live_view_and_only_the_failures(api):
    api.behaviour.seconds, api.behaviour.busbw = 1.5, lambda nodes: 100 if "gpu-01" in nodes else 480
    sweep(6)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    process = subprocess.Popen([PROGRAM, *RUN], stdout=subprocess.PIPE, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.communicate()[0].startswith(b"{") and process.returncode == 1
    assert shown.count(b"FAIL ") == 2 and b"PASS " not in shown
    assert b" running, 3 waiting" in shown and b" left" in shown
