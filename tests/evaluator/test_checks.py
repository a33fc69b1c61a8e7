"""Every threshold is judged, by any parser, in a bundle or on a bare log."""

import json
import re
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicr_compile import evaluate_log
from aicr_compile.evaluator.codes import Code
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers import PARSERS
from aicr_compile.evaluator.parsers.interface import Output
from aicr_compile.formats.demand import Demand
from tests.standins import nccl
from tests.support.checks import AS_JSON, DISK_LOG, JSON_LOG, catalog, disk_read, with_disk_read
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, save
from tests.support.inputs import BW, CRE_BW, build, fleet, inventory, recipe, write
from tests.support.places import ROOT, SHARED

BOTH = ("--threshold", ">= 2000", "--threshold", "latency <= 100 us")
OTHERS = ["all_gather", "reduce_scatter", "alltoall", "sendrecv"]


def as_check(check, log, *flags):
    return cli("evaluate", "--log", write("a.log", log), "--as", check, "--format", "json", *flags)


def as_collective(collective, log, *flags, nodes=2):
    check = f"nccl-{collective.replace('_', '-')}-bw"
    return as_check(check, log, "--nodes", nodes, "--threshold", "100", *flags)


def save_job(run, log, exit_code=0, seconds=3):
    main = {"name": "main", "exitCode": exit_code, "ranSeconds": seconds}
    pod = {"name": "p", "role": "node", "judged": True, "node": run["nodes"][0], "containers": [main]}
    save(run, log, pods=[pod], outcome="failed" if exit_code else "complete")


def test_the_documented_codes_are_those_of_the_evaluator():
    listed = re.findall(r"(?m)^- `([a-z-]+)`", (ROOT / "docs/troubleshooting.md").read_text())
    assert sorted(listed) == sorted(get_args(Code))


@pytest.mark.parametrize(("floor", "code"), [(">= 99999", 1), (">= 200", 0)])
def test_a_second_threshold_is_judged(floor, code):
    save(build(*recipe({BW: ">= 300", f"{BW}.algbw": floor}))["runs"][0])
    done = evaluate()
    assert (done.code, done.json["runs"][0]["metrics"]) == (code, {"busbw": 480.0, "algbw": 256.0})


@pytest.mark.parametrize(("changes", "log"), [({}, DISK_LOG), (AS_JSON, JSON_LOG)], ids=["regex", "json"])
def test_the_worst_of_each_metric_counts(changes, log):
    flags = catalog(checks=[disk_read(**changes)])
    metrics = as_check("disk-read", log, *flags, *BOTH).ok().json["runs"][0]["metrics"]
    assert metrics == {"busbw": None, "read": 2100, "latency": 95}
    for stricter in (">= 2101", "latency < 95", "read == 2100"):
        assert as_check("disk-read", log, *flags, *BOTH, "--threshold", stricter).code == 1


@pytest.mark.parametrize(
    ("changes", "log", "finding"),
    [
        ({}, "", "metric-missing"),
        ({}, "read: 2400 MB/s\n", "metric-missing"),
        ({}, DISK_LOG + "read: 1.2.3 MB/s\n", "metric-unreadable"),
        ({}, DISK_LOG + "aicr-compile: part of the log was lost here\n", "log-gap"),
        (AS_JSON, JSON_LOG[:-20], "json-malformed"),
        (AS_JSON, JSON_LOG.replace("2100", "NaN"), "metric-unreadable"),
        (AS_JSON, JSON_LOG.replace("2100", "true"), "metric-unreadable"),
        (AS_JSON, JSON_LOG.replace('"read": 2100', '"error": 5'), "metric-unreadable"),
        (AS_JSON, '{"jobs": [], "p99.9": 1}', "metric-missing"),
    ],
)
def test_what_was_not_measured_is_inconclusive(changes, log, finding):
    done = as_check("disk-read", log, *catalog(checks=[disk_read(**changes)]), *BOTH)
    assert done.code == 3 and finding in codes(done)


@given(
    st.lists(st.floats(0, 1e9), min_size=1, max_size=6),
    st.sampled_from([">=", ">", "<=", "<", "==", "!="]),
    st.data(),
    st.sampled_from(["regex", "json"]),
)
def test_a_run_passes_just_when_every_figure_meets_its_bound(figures, operator, data, parser):
    bound = data.draw(st.sampled_from(figures) | st.floats(0, 1e9))
    metric = {"name": "m", "pattern": r"m=(\S+)", "path": "m[*]"}
    log = json.dumps({"m": figures}) if parser == "json" else "".join(f"m={value!r}\n" for value in figures)
    demand = Demand([metric], [{"metric": "m", "operator": operator, "bound": bound}], hosts=1)
    holds = all(eval(f"{value!r} {operator} {bound!r}") for value in figures)
    assert judge_output(PARSERS[parser], Output([log.encode()]), demand).verdict == (
        "pass" if holds else "fail"
    )


def test_a_node_check_names_the_slow_node_by_itself_in_every_format():
    for run in build(*with_disk_read(), *inventory(fleet(3)), "--sweep")["runs"]:
        save_job(run, DISK_LOG.replace("2100", "900") if run["nodes"] == ["gpu-01"] else DISK_LOG)
    assert [node["status"] for node in evaluate().json["nodes"]] == ["healthy", "faulty", "healthy"]
    for form in ("text", "markdown", "html", "junit", "ctrf", "csv"):
        done = cli("evaluate", "out", "--evidence", "evidence", "--format", form)
        assert done.code == 1 and "gpu-01" in done.out and "GB/s" not in done.out


@pytest.mark.parametrize(
    ("log", "exit_code", "seconds", "code", "finding"),
    [
        (DISK_LOG, 5, 3, 1, "benchmark-failed"),
        (DISK_LOG, 137, 305, 1, "deadline-passed"),
        (DISK_LOG, 137, 3, 3, "killed"),
        ("usage: bench\n", 2, 0, 3, "never-began"),
        ("sh: 1: bench: not found\n", 127, 0, 3, "program-missing"),
    ],
)
def test_good_figures_do_not_outweigh_how_a_job_ended(log, exit_code, seconds, code, finding):
    save_job(build(*with_disk_read(), "--node", "gpu-00")["runs"][0], log, exit_code, seconds)
    done = evaluate()
    assert (done.code, codes(done)[0]) == (code, finding)


@pytest.mark.parametrize("hosts", ["ab", "abc"], ids=["16-ranks", "24-ranks-end-below-the-largest-size"])
@pytest.mark.parametrize("collective", OTHERS)
def test_a_collective_passes_on_its_own_log_and_on_no_other(collective, hosts):
    for other in nccl.COLLECTIVES:
        done = as_collective(collective, nccl.log(hosts=hosts, collective=other), nodes=len(hosts))
        assert (done.code, "other-collective" in codes(done)) == (
            (0, False) if other == collective else (3, True)
        )


def test_alltoall_needs_its_out_of_place_values_checked():
    log = nccl.log(collective="alltoall")
    assert "values-unchecked" in codes(as_collective("alltoall", log.replace("       0 ", "     N/A ")))
    assert "wrong-values" in codes(
        as_collective("alltoall", log.replace(" 480.00       0", " 480.00       7"))
    )


@pytest.mark.parametrize(("name", "busbw"), [("all_gather", 223.39), ("alltoall", 224.31)])
def test_captured_tables_of_older_releases(name, busbw):
    path = SHARED / f"cases/node-checks/captured/nccl/a100-{name.replace('_', '')}.log"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    check = disk_read(parser="nccl-tests", collective=name, metrics=[{"name": "busbw", "unit": "GB/s"}])
    done = as_check("disk-read", path.read_text(), *catalog(checks=[check]), "--threshold", "200")
    assert done.json["runs"][0]["metrics"]["busbw"] == busbw and "values-unchecked" in codes(done)


@pytest.mark.parametrize(
    ("text", "metric"), [(f"{BW} >= 1", "busbw"), (f"{BW}.algbw >= 1", "algbw"), ("algbw 1", "algbw")]
)
def test_a_bare_logs_threshold_may_be_named_as_in_a_recipe(text, metric):
    done = as_check(BW, nccl.log(), "--nodes", 2, "--threshold", text).ok()
    assert [item["metric"] for item in done.json["runs"][0]["thresholds"]] == [metric]


def test_a_bare_log_takes_its_checks_tolerance_transport_and_shape():
    flags = ("--nodes", 2, "--threshold", "500")
    assert as_check(BW, nccl.log(), *flags).code == 0
    assert as_check(BW, nccl.log(), *flags, "--tolerance", "0").code == 1
    assert "wrong-transport" in codes(as_check(f"{BW}-nvls", nccl.log(), *flags))
    assert "too-few-ranks" in codes(as_check(BW, nccl.log(gpus=4), *flags, "--accelerator", "h100"))
    assert as_check(BW, nccl.log(gpus=4), *flags, "--accelerator", "h100", "--set", "gpusPerNode=4").code == 0
    assert "other-workload" in codes(as_check(BW, nccl.log(), *flags, "--set", "maxBytes=8G"))
    assert (
        evaluate_log(write("b.log", nccl.log()), check=BW, nodes=2, threshold=["1", "algbw 999"])["verdict"]
        == "fail"
    )


@pytest.mark.parametrize(
    ("check", "flags", "says"),
    [
        ("nccl-alltoal-bw", (), "did you mean 'nccl-alltoall-bw'"),
        (CRE_BW, (), "is not judged by a log"),
        (BW, ("--nodes", 2), "also needs --threshold"),
        (BW, ("--threshold", "1"), "also needs --nodes"),
        (BW, ("--nodes", 2, "--threshold", "latency <= 5"), "'latency <= 5'"),
        (BW, ("--nodes", 2, "--threshold", "1", "--set", "sshdPath=/x"), "no bearing on a log"),
    ],
)
def test_rules_that_do_not_fit_a_bare_log(check, flags, says):
    done = as_check(check, nccl.log(), *flags)
    assert done.code == 2 and says in done.err
