"""Evidence that is stale, foreign or copied passes nothing, and every report says which evidence it had."""

import gzip
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aicr_compile import evaluate as evaluate_in_python
from aicr_compile import render_report
from aicr_compile.core.hashing import sha256
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, save
from tests.support.inputs import BW, H100, PAIR, build, fleet, inventory, recipe, write
from tests.support.places import ROOT

FORMATS = ("text", "markdown", "html", "csv", "junit", "ctrf", "json")
SLOW = nccl.log(busbw=112)


def sweep(floor=">= 300", *flags, **more):
    return build(*recipe({BW: floor}, **more), *inventory(fleet(4)), "--sweep", *flags)["runs"]


def slow_on(node):
    return lambda run: SLOW if node in run["nodes"] else nccl.log()


def attempt(day, runs, reached=None, log=lambda run: nccl.log(), cluster="a", folder="evidence"):
    """Leaves what `run` would, on that day of January 2026. Its id is `day-N`."""
    time, identity = (
        f"2026-01-{day:02}T10:00:00Z",
        {"id": f"uid-{cluster}", "server": f"https://{cluster}.test"},
    )
    header = {"formatVersion": 1, "id": f"day-{day}", "startedAt": time, "cluster": identity}
    workloads = [run["workloadDigest"] for run in runs]
    write(f"{folder}/attempt-day-{day}.json", json.dumps(header | {"workloads": workloads}))
    for run in runs[:reached]:
        if (own := Path(folder, run["namespace"])).exists():
            Path(folder, ".previous").mkdir(exist_ok=True)
            own.rename(Path(folder, ".previous", f"{own.name}.{day}"))
        hashes = {"launcher.log": sha256((log(run) + nccl.MARK.format(run["namespace"])).encode())}
        facts = {"startedAt": time, "finishedAt": time, "cluster": {"identity": identity}}
        save(run, log(run), folder, attempt=f"day-{day}", logs=hashes, **facts)


def statuses(done):
    return [node["status"] for node in done.json["nodes"]]


def in_every_format(*flags):
    for form in FORMATS:
        yield " ".join(cli("evaluate", "out", "--evidence", "evidence", "--format", form, *flags).out.split())


def log_of(run):
    return Path("evidence", run["namespace"], "launcher.log")


@pytest.mark.parametrize("reached", [0, 2], ids=["stopped-in-the-preflight", "stopped-between-waves"])
def test_only_the_latest_attempt_counts(reached):
    attempt(1, runs := sweep())
    attempt(2, runs, reached)
    done = evaluate()
    assert (done.code, codes(done).count("evidence-stale")) == (3, 4 - reached)
    assert evaluate("--attempt", "day-1").code == evaluate("--attempt", "1").code == 0
    assert "2 or day-2" in evaluate("--attempt", "3").err


def test_runs_of_two_attempts_stay_apart_when_the_attempts_files_are_lost():
    attempt(1, runs := sweep())
    attempt(2, runs, 2)
    for path in Path("evidence").glob("attempt-*"):
        path.unlink()
    assert codes(evaluate()).count("evidence-stale") == 2


def test_an_attempt_of_another_bundle_changes_nothing():
    attempt(1, sweep())
    attempt(2, build(*H100, "--run-id", "other", out="other")["runs"], 0)
    assert evaluate().ok().json["attempt"]["id"] == "day-1"


def test_an_attempt_that_cannot_be_read_is_not_passed_over():
    attempt(1, sweep())
    write("evidence/attempt-day-2.json", "{")
    assert (done := evaluate()).code == 2 and "attempt-day-2.json" in done.err


def test_evidence_of_two_clusters_is_never_mixed():
    attempt(1, runs := sweep(), log=slow_on("gpu-01"), cluster="b")
    attempt(2, runs)
    assert "failed-in-other-attempt" not in codes(evaluate("--strict").ok())
    attempt(2, runs, cluster="b", folder="elsewhere")
    shutil.copy(Path("elsewhere", runs[0]["namespace"], "run.json"), log_of(runs[0]).parent)
    assert codes(evaluate())[0] == "evidence-refused"
    evaluate("-o", "b.json", evidence="elsewhere")
    assert (done := evaluate("--previous", "b.json")).code == 2 and "b.test" in done.err


def test_a_failure_before_a_pass_shows_in_every_report_and_counts_under_strict():
    attempt(1, runs := sweep(), log=slow_on("gpu-01"))
    attempt(2, runs)
    assert [len(run.get("otherFailures", ())) for run in evaluate().ok().json["runs"]].count(1) == 2
    assert all("failed in another attempt" in text for text in in_every_format())
    assert (done := evaluate("--strict")).code == 3 and statuses(done)[1] == "untested"


def test_every_report_shows_the_date_and_the_cluster():
    attempt(5, sweep())
    assert all("2026-01-05" in text and "a.test" in text and "uid-a" in text for text in in_every_format())


def test_evidence_older_than_max_age_neither_clears_nor_blames():
    attempt(1, runs := sweep(), log=slow_on("gpu-01"))
    assert evaluate("--max-age", "900000h").code == 1
    assert (done := evaluate("--max-age", "1h")).code == 3 and set(statuses(done)) == {"untested"}
    attempt(2, runs)
    log_of(runs[0]).with_name("run.json").unlink()
    assert codes(evaluate("--max-age", "900000h")).count("evidence-too-old") == 1


@pytest.mark.parametrize("forged", [False, True], ids=["by-its-marker", "by-its-hash"])
def test_a_good_log_copied_over_failed_ones_is_refused(forged):
    attempt(1, runs := sweep(), log=slow_on("gpu-01"))
    good = next(run for run in runs if "gpu-01" not in run["nodes"])
    for run in (run for run in runs if "gpu-01" in run["nodes"]):
        text = log_of(good).read_text()
        log_of(run).write_text(text.replace(good["namespace"], run["namespace"]) if forged else text)
    done = evaluate()
    assert (done.code, codes(done).count("evidence-refused"), statuses(done)[1]) == (3, 2, "untested")


def test_a_log_keeps_its_hash_when_packed_or_given_other_line_ends():
    attempt(1, runs := sweep())
    log_of(runs[0]).write_bytes(log_of(runs[0]).read_bytes().replace(b"\n", b"\r\n"))
    log_of(runs[1]).with_suffix(".log.gz").write_bytes(gzip.compress(log_of(runs[1]).read_bytes()))
    log_of(runs[1]).unlink()
    evaluate().ok()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("layout", ["{mark}{log}", "{log}{mark}"])
def test_either_marker_ties_a_hand_saved_log_and_every_format_says_it_was_all(layout, encoding):
    for run in sweep():
        text = layout.format(mark=nccl.MARK.format(run["namespace"]), log=nccl.log())
        write(log_of(run), "").write_text(text, encoding)
    evaluate().ok()
    assert all("had only a log" in text for text in in_every_format())


def test_in_a_sweep_a_log_with_no_marker_clears_no_node():
    for number, run in enumerate(sweep()):
        write(log_of(run), nccl.log(busbw=480 + number))
    assert (done := evaluate()).code == 3 and codes(done).count("marker-missing") == 4


def test_identical_logs_are_refused_for_a_bundle_from_before_markers():
    old = ROOT / "tests/stored/v1-sweep"
    shutil.copytree(old / "evidence", "evidence")
    assert statuses(evaluate(bundle=old / "bundle")) == ["healthy", "faulty", "healthy"]
    logs = sorted(Path("evidence").glob("*/launcher.log"))
    good = next(text for text in map(Path.read_text, logs) if "112.00" not in text)
    for records in ("kept", "removed"):
        for log in logs:
            log.write_text(good)
            if records == "removed":
                log.with_name("run.json").unlink()
        assert codes(evaluate(bundle=old / "bundle")) == ["log-identical"] * 3


@pytest.mark.parametrize("coded", [True, False])
def test_earlier_figures_are_judged_by_todays_thresholds(coded):
    attempt(1, sweep(), log=slow_on("gpu-01"))
    lax = evaluate("--tolerance", "0.99").ok().json
    for finding in (finding for run in lax["runs"] for finding in run["findings"] if not coded):
        del finding["code"]
    write("lax.json", json.dumps(lax))
    attempt(2, build(*recipe({BW: ">= 300"}), *inventory(fleet(5)), "--retest", "lax.json")["runs"])
    done = evaluate("--previous", "lax.json")
    assert done.code == 1 and statuses(done)[1] != "healthy"
    assert {run["thresholds"][0]["effective"] for run in done.json["runs"]} == {270}


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_every_format_agrees_with_the_exit_code(data):
    """Over a sweep and a retest, with any mix of results, skipped checks and constraints."""
    shutil.rmtree("evidence", ignore_errors=True)
    checks = data.draw(st.sampled_from([[BW], [BW], [BW, "inference-perf"]]))
    constraints = data.draw(st.sampled_from([{}, {}, {"K8s.server.version": ">= 1.30"}]))
    outcomes = st.sampled_from([nccl.log()] * 4 + [SLOW, "cut"])
    flags, strict = [*recipe({BW: "300"}, checks=checks, constraints=constraints)], data.draw(st.booleans())
    previous = None
    for day, size in ((1, 4), (2, 5)):
        more = ["--retest", previous] if previous else ["--sweep"]
        if cli("build", *flags, *inventory(fleet(size)), *more, "-o", "out").code:
            return  # No healthy partner is left for a retest.
        runs = json.loads(Path("out/bundle.json").read_text())["runs"]
        logs = {run["name"]: data.draw(outcomes) for run in runs}
        attempt(day, runs, log=lambda run, logs=logs: logs[run["name"]])
        report = evaluate_in_python("out", "evidence", previous=previous, strict=strict)
        options = [*(["--previous", previous] if previous else []), *(["--strict"] if strict else [])]
        verdict = {0: "pass", 1: "fail", 3: "inconclusive"}[evaluate(*options).code]
        junit = ElementTree.fromstring(render_report(report, "junit"))
        ctrf = json.loads(render_report(report, "ctrf"))["results"]["summary"]
        for failed, open_ in (
            (int(junit.get("failures")), int(junit.get("errors"))),
            (ctrf["failed"], ctrf["other"]),
        ):
            assert ("fail" if failed else "inconclusive" if open_ else "pass") == verdict
        assert f"\n{verdict.upper()}: " in render_report(report, "text")
        assert f"Acceptance: {verdict.upper()}" in render_report(report, "markdown")
        assert f"<title>GPU acceptance: {verdict}<" in render_report(report, "html")
        assert f",{verdict}," in render_report(report, "csv").splitlines()[1]
        previous = write("first.json", json.dumps(report))


def test_a_settled_retest_has_no_error_in_its_junit():
    attempt(1, sweep(), log=lambda run: "cut" if "gpu-01" in run["nodes"] else nccl.log())
    assert evaluate("-o", "first.json").code == 3
    attempt(2, sweep(">= 300", "--retest", "first.json"))
    done = cli(
        "evaluate", "out", "--evidence", "evidence", "--previous", "first.json", "--format", "junit"
    ).ok()
    assert ElementTree.fromstring(done.out).get("errors") == "0"


def test_outside_a_sweep_a_log_needs_no_marker_but_may_not_have_another():
    (run,) = build(*H100, *PAIR)["runs"]
    write(log_of(run), nccl.log())
    evaluate().ok()
    write(log_of(run), nccl.log() + nccl.MARK.format("aicr-nccl-bw-0123abcd"))
    assert codes(evaluate()) == ["evidence-refused"]
