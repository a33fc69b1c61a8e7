from pathlib import Path

import pytest

from aicr_compile.core.expression import ExpressionError, holds
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, build, recipe, write
from tests.support.saving import WAYS_TO_SAVE

EKS = "v1.33.5-eks-3025e55"
RANGE = ">= 1.34.3-gke.1318000 < 1.35.0 || >= 1.35.0-gke.2745000"


@pytest.mark.parametrize(
    ("expression", "actual", "result"),
    [
        *(
            (text, EKS, True)
            for text in (
                ">= 1.33",
                "<= 1.33",
                "== 1.33.5",
                "= v1.33.5",
                "!= 1.33",
                ">=1.30 <1.34",
                "< 1 || > 1.32",
            )
        ),
        *((text, EKS, False) for text in ("> 1.33", "== 1.33", "1.33.5")),
        (">= 1.32.4", "1.32", True),
        ("> 0.5", "0.25", True),
        ("ubuntu", "Ubuntu", False),
        ("== 24.04", "24.4.0", True),
        ("== 24", "24.0", False),
        (RANGE, "v1.34.3-gke.1318000", True),
        (RANGE, "v1.34.3-gke.999", False),
        (RANGE, "v1.34.3", False),
        (RANGE, "v1.35.0-gke.3000000", True),
        (RANGE, "v1.35.0-gke.1", False),
    ],
)
def test_expressions(expression, actual, result):
    assert holds(expression, actual) is result


@pytest.mark.parametrize(
    ("expression", "actual"),
    [("", "1"), ("a ||", "a"), ("!x", "y"), (">= 1.2.3-gke.x", "1"), (">= 1", "ubuntu")],
)
def test_bad_expressions(expression, actual):
    with pytest.raises(ExpressionError):
        holds(expression, actual)


LABELS = {
    "cloud.google.com/gke-accelerator": "h100|a,b",
    "driver.off": "off|a",
    "driver.on": "on|b",
    "pool": "x|a,b",
    "cut": "x|a (+9 more)",
}
SNAPSHOT = {
    "measurements": [
        {"type": "K8s", "subtypes": [{"subtype": "server", "data": {"version": EKS}}]},
        {"type": "OS", "subtypes": [{"subtype": "sysctl", "data": {"/proc/sys/net.core": 7}}]},
        {"type": "SystemD", "subtypes": [{"subtype": "containerd.service", "data": {"Active": True}}]},
        {
            "type": "GPU",
            "subtypes": [
                {
                    "subtype": "card",
                    "items": [
                        {"data": {"model": m}, "context": {"id": m[0], "host": "h"}} for m in ("A1", "B2")
                    ],
                }
            ],
        },
        {"type": "NodeTopology", "subtypes": [{"subtype": "label", "data": LABELS}]},
    ]
}


def status(name, value, *flags, **record):
    save(build(*recipe({BW: ">= 300"}, constraints={name: value}))["runs"][0], **record)
    done = evaluate(*flags)
    return done.json["constraints"][0]["status"], done.code


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("K8s.server.version", ">= 1.34", "fail"),
        ("OS.sysctl./proc/sys/net.core", "7", "pass"),
        ("SystemD.containerd.service.Active", "true", "pass"),
        ("GPU.card[1].model", "B2", "pass"),
        ("GPU.card[id=A].model", "B2", "fail"),
        ("GPU.card[host=h].model", "A1", "not-checked"),
        ("k8s.server.version", ">= 1", "not-checked"),
        *(
            ("NodeTopology.gpu-nodes.label", *row)
            for row in (
                ("pool=x", "pass"),
                ("driver=on", "fail"),
                ("!driver", "fail"),
                ("!other", "pass"),
                ("cut=x", "not-checked"),
            )
        ),
    ],
)
def test_snapshot_paths(name, value, expected):
    assert status(name, value, "--snapshot", write("snapshot.yaml", SNAPSHOT)) == (
        expected,
        int(expected == "fail"),
    )


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_snapshot_however_it_was_saved(way):
    Path("snapshot").write_bytes(WAYS_TO_SAVE[way][1](SNAPSHOT))
    assert status("K8s.server.version", ">= 1.33", "--snapshot", "snapshot") == ("pass", 0)


def test_cluster_facts_and_strict():
    cluster = {"nodes": {"a": {"osImage": "Ubuntu 24.04.1 LTS"}, "b": {"osImage": "Ubuntu 22.04.5 LTS"}}}
    assert status("OS.release.ID", "ubuntu", cluster=cluster) == ("pass", 0)
    assert status("OS.release.VERSION_ID", "24.04", cluster=cluster) == ("fail", 1)
    assert status("GPU.smi.driver", ">= 580", cluster=cluster) == ("not-checked", 0)
    assert status("GPU.smi.driver", ">= 580", "--strict", cluster=cluster) == ("not-checked", 3)
