"""What CRE can leave behind that must not pass."""

import pytest

from tests.standins import nccl
from tests.standins.trainer import condition
from tests.support.evidence import codes, evaluate, save
from tests.support.inputs import CRE_BW, GOODPUT, PAIR, build, recipe

FINAL = [condition("Complete", "JobSucceeded")]


def item(name, owner=None, created="2026-01-01T00:00:01Z", **body):
    return {
        "metadata": {
            "name": name,
            "uid": name,
            "creationTimestamp": created,
            "ownerReferences": [{"uid": owner}],
        },
        **body,
    }


def row(busbw, size=nccl.LARGEST):
    return {"results": [{"sizeBytes": size, "busBW": busbw}]}


def chain(kind, status, owner="workflow", created="2026-01-01T00:00:01Z", groups=(("gpu-00", "gpu-01"),)):
    measurement = item(
        "m",
        owner,
        created,
        kind=kind,
        spec={"jobRef": {"name": "job"}},
        status={"conditions": FINAL} | status,
    )
    return {
        "certification": item(
            "certification", status={"conditions": [condition("Succeeded", "AllWorkflowsSucceeded")]}
        ),
        "workflows": [
            item(
                "workflow",
                "certification",
                status={"orchestration": {"groups": [{"nodes": nodes} for nodes in groups]}},
            )
        ],
        "jobs": [item("job", "workflow")],
        "measurements": [measurement],
    }


@pytest.mark.parametrize(
    ("status", "more", "code", "finding"),
    [
        (row("489.80"), {}, 0, "threshold-met"),
        (row("269.00"), {}, 1, "threshold-missed"),
        *((row(text), {}, 3, "measurement-unreadable") for text in ("NaN", "+Inf", "", "fast")),
        ({"results": []}, {}, 3, "measurement-unreadable"),
        (row("489.80", 1 << 30), {}, 3, "measurement-partial"),
        (
            row("489.80") | {"conditions": [condition("Complete", "LogsUnavailable")]},
            {},
            3,
            "measurement-partial",
        ),
        (row("489.80") | {"conditions": []}, {}, 3, "measurement-partial"),
        (row("489.80"), {"owner": "another"}, 3, "measurement-foreign"),
        (row("489.80"), {"created": "2025-12-31T00:00:00Z"}, 3, "measurement-foreign"),
        (row("489.80"), {"groups": [["gpu-00"], ["gpu-01"]]}, 3, "cre-split-group"),
        (row("489.80"), {"log": False}, 3, "log-missing"),
    ],
)
def test_bandwidth(status, more, code, finding):
    more = dict(more)
    save(
        build(*recipe({CRE_BW: ">= 300"}), *PAIR)["runs"][0],
        more.pop("log", None),
        cre=chain("BandwidthMeasurement", status, **more),
    )
    done = evaluate()
    assert done.code == code and finding in codes(done)


@pytest.mark.parametrize(
    ("metric", "threshold", "status", "code"),
    [
        ("", ">= 0.5", {"result": "0.250000"}, 1),  # as versions, 0.25 would be the larger
        ("", ">= 0.5", {"result": "7.5"}, 3),
        (".interruptionCount", "== 0", {}, 0),
        (".interruptionCount", "== 0", {"interruptionCount": 1}, 1),
        (".avgTFLOPSPerGPU", "> 400", {"avgTFLOPSPerGPU": "400.00"}, 1),
        (".avgStepTimeSec", "<= 2 s", {"avgStepTimeSec": "1.5"}, 0),
        (".avgStepTimeSec", "<= 2", {}, 3),
        (".lostWorkTimeSec", "< 10", {"lostWorkTimeSec": "10"}, 1),
    ],
)
def test_goodput(metric, threshold, status, code):
    run = build(*recipe({GOODPUT: ">= 0.5"} | {GOODPUT + metric: threshold}), *PAIR)["runs"][0]
    save(run, False, cre=chain("GoodputMeasurement", {"result": "0.767100"} | status))
    assert evaluate().code == code


@pytest.mark.parametrize(
    ("then", "reason", "code"),
    [(540, "ThresholdViolation", 0), (270, "ThresholdViolation", 1), (540, "HardwareFailureDetected", 1)],
)
def test_only_a_miss_of_an_earlier_threshold_is_forgiven(then, reason, code):
    cre = chain("BandwidthMeasurement", row("489.80")) | {
        "failedNodes": [{"name": "gpu-00", "reason": reason}]
    }
    cre["certification"] |= {
        "spec": {"thresholds": {"busBandwidthGBps": f"value >= {then}"}},
        "status": {"conditions": [condition("Failed", "WorkflowFailed")]},
    }
    save(build(*recipe({CRE_BW: ">= 300"}), *PAIR)["runs"][0], cre=cre, outcome="failed")
    assert evaluate().code == code


def test_a_run_that_cre_could_not_set_up_blames_no_node():
    cre = chain("BandwidthMeasurement", {}) | {"measurements": [], "jobs": []}
    cre["certification"]["status"]["conditions"] = [condition("Failed", "WorkflowFailed")]
    cre["workflows"][0]["status"]["conditions"] = [condition("Failed", "DependencyCreationError")]
    save(build(*recipe({CRE_BW: ">= 300"}), *PAIR)["runs"][0], False, cre=cre, outcome="failed")
    assert evaluate().code == 3
