"""Matching evidence to runs, and what run.json adds to a log."""

from pathlib import Path

import pytest

from aicr_compile.applier.logs import join
from aicr_compile.formats.record import GAP_MARK
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, reasons, save, worker
from tests.support.inputs import BW, FAKE_DIGEST, H100, PAIR, build, recipe, write

FAILED = {
    "outcome": "failed",
    "conditions": [{"type": "Failed", "status": "True", "reason": "ReachedMaxRestarts"}],
}


def launcher(**container):
    return [
        {
            "name": "launcher-x",
            "role": "launcher",
            "node": "gpu-00",
            "containers": [{"name": "node", **container}],
        }
    ]


@pytest.mark.parametrize(
    ("busbw", "flags", "code"),
    [(270, [], 0), (269.99, [], 1), (299, ["--tolerance", "0"], 1), (250, ["--tolerance", "20%"], 0)],
)
def test_the_effective_floor_decides(busbw, flags, code):
    save(build(*H100)["runs"][0], nccl.log(busbw=busbw))
    assert evaluate(*flags).code == code


@pytest.mark.parametrize("gate", ["--no-gate", "--gate"])
def test_a_changed_threshold_judges_the_old_evidence_again(gate):
    old = build(*recipe({BW: ">= 600"}), gate)["runs"][0]
    gated = FAILED | {"gate": True, "pods": launcher(exitCode=1)} if gate == "--gate" else {}
    save(old, nccl.log() + nccl.EXIT.format(0) + "aicr-gate: fail\n", **gated)
    assert evaluate().code == 1
    new = build(*recipe({BW: ">= 400"}), gate)["runs"][0]
    assert (new["namespace"] != old["namespace"]) == (gate == "--gate")
    assert evaluate().code == 0


@pytest.mark.parametrize("change", [["--run-id", "next"], ["--set", "maxBytes=8G"], PAIR])
def test_evidence_of_another_workload_is_refused_by_name(change):
    old = build(*H100)["runs"][0]
    save(old)
    new = build(*H100, *change)["runs"][0]
    for folder in (old["namespace"], new["namespace"]):
        Path("evidence", old["namespace"]).rename(Path("evidence", folder))
        done = evaluate()
        assert (
            done.code == 3
            and f"the evidence in {folder} is refused: it is of another workload" in reasons(done)
        )


@pytest.mark.parametrize(
    ("log", "code", "finding"),
    [
        (nccl.log(), 0, "log-only"),
        (nccl.log(gpus=4), 1, "too-few-ranks"),
        (nccl.log(hosts="abc"), 3, "other-workload"),
        (
            nccl.log().replace(f"maxBytes {nccl.LARGEST}", "maxBytes 8589934592"),
            3,
            "other-workload",
        ),
    ],
    ids=["fits", "ranks", "hosts", "size"],
)
def test_a_log_alone_must_show_this_runs_shape(log, code, finding):
    write(f"evidence/{build(*H100)['runs'][0]['namespace']}/launcher.log", log)
    done = evaluate()
    assert done.code == code and finding in codes(done)


@pytest.mark.parametrize(
    ("record", "code", "finding"),
    [
        ({"pods": [worker("w-0", "gpu-00"), worker("w-1", "gpu-00")]}, 1, "workers-shared-node"),
        ({"pods": [worker("w-0", "gpu-00"), worker("w-1", "elsewhere")]}, 3, "other-nodes"),
        ({"pods": launcher(image=f"x@{FAKE_DIGEST}")}, 3, "other-image"),
        ({"pods": launcher(exitCode=137, reason="OOMKilled")}, 3, "out-of-memory"),
        (FAILED, 3, "job-failed"),
        ({"outcome": "timeout"}, 3, "run-timed-out"),
        ({"log": False}, 3, "log-missing"),
        ({"pods": "none"}, 3, "evidence-refused"),
    ],
)
def test_a_good_log_does_not_outweigh_the_record(record, code, finding):
    save(build(*H100, *PAIR)["runs"][0], **record)
    done = evaluate()
    assert done.code == code and finding in codes(done)


def test_no_evidence_and_a_skipped_check_are_not_a_pass():
    run = build(*recipe({BW: ">= 300"}, checks=[BW, "inference-perf"]))["runs"][0]
    assert evaluate().code == 2
    Path("evidence").mkdir()
    assert [item["verdict"] for item in evaluate().json["runs"]] == ["inconclusive", "skipped"]
    save(run)
    assert (evaluate().code, [item["verdict"] for item in evaluate().json["runs"]]) == (
        3,
        ["pass", "skipped"],
    )


def test_a_link_in_the_evidence_is_not_followed():
    run = build(*H100)["runs"][0]
    save(run, log=False)
    Path("evidence", run["namespace"], "launcher.log").symlink_to(write("outside.log", nccl.log()).resolve())
    assert "symbolic links" in reasons(evaluate())


@pytest.mark.parametrize(
    ("have", "read", "joined"),
    [
        pytest.param(b"a\nb", b"a\nbc\n", b"a\nbc\n", id="longer"),
        pytest.param(b"a\nb\nc\n", b"a\n", b"a\nb\nc\n", id="shorter"),
        pytest.param(b"a\nb\nc\n", b"b\nc\nd\n", b"a\nb\nc\nd\n", id="rotated-with-overlap"),
        pytest.param(b"a\nb\n", b"d\n", b"a\nb\n\n" + GAP_MARK + b"d\n", id="rotated-past"),
        pytest.param(b"a\n", b"unable to retrieve container logs for x", b"a\n", id="the-kubelets-error"),
    ],
)
def test_two_reads_of_a_log_are_joined(have, read, joined):
    Path("log").write_bytes(have)
    Path("piece").write_bytes(read)
    join(Path("log"), Path("piece"))
    assert Path("log").read_bytes() == joined


def test_a_gap_in_a_log_is_inconclusive():
    save(build(*H100)["runs"][0], nccl.log().replace("# Out of", GAP_MARK.decode() + "# Out of"))
    assert evaluate().code == 3


@pytest.mark.parametrize(
    "record",
    [{"outcome": "error"}, {"pods": [worker("w-0", "gpu-00") | {"disruption": "PreemptionByScheduler"}]}],
)
def test_a_run_that_was_ended_from_outside_is_no_fault(record):
    save(build(*H100)["runs"][0], nccl.log()[:6000] + nccl.EXIT.format(1), **FAILED | record)
    assert evaluate().code == 3


@pytest.mark.parametrize("is_repeat", [True, False])
def test_a_piece_that_starts_with_a_blank_line_joins_only_where_it_belongs(is_repeat):
    ending = "\naicr-compile: mpirun exit status 0\n"
    rows = "".join(f"row {number}\n" for number in range(3000 if is_repeat else 3))
    log = Path(write("saved.log", rows + (ending if is_repeat else "")))
    join(log, Path(write("piece", ending)))
    assert log.read_text() == rows + ("" if is_repeat else "\n" + GAP_MARK.decode()) + ending


def test_the_folder_above_the_evidence_is_said_to_hold_none():
    save(build(*H100)["runs"][0])
    assert "holds no evidence at all" in evaluate(evidence=".").json["notes"][0]
    assert not any("at all" in note for note in evaluate().json["notes"])


def test_plain_text_under_the_name_of_another_format_is_a_warning():
    save(build(*H100)["runs"][0])
    flags = ["evaluate", "out", "--evidence", "evidence", "-o"]
    assert "add --format html" in cli(*flags, "report.html").ok().err
    assert cli(*flags, "report.txt").ok().err == cli(*flags, "report.html", "--format", "html").err == ""
