"""Logs as sites really write them, and several of them at once."""

import json
import re

import pytest

from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import codes
from tests.support.inputs import write

IB = nccl.log("ib")
WRONG = IB.replace(" 480.00       0", " 480.00       9")


def judge(*logs, transport="ib", threshold=">= 300", stdin=b""):
    rules = ("--transport", transport, "--nodes", 2, "--threshold", threshold, "--format", "json")
    return cli("evaluate", *logs, *rules, stdin=stdin)


def judge_text(text, **more):
    return judge("--log", write("a.log", text), **more)


def on_network(name, log=IB):
    return log.replace("network IB", f"network {name}").replace("NET/IB/", f"NET/{name}/")


def without_debug_lines(log):
    return re.sub(r"(?m)^.* NCCL INFO .*\n", "", log)


@pytest.mark.parametrize(
    "logs",
    [
        ("--log", "logs/bad.log", "--log", "logs/more/good.txt"),
        ("--log", "logs/more/good.txt", "logs/bad.log"),
        ("--log", "logs"),
        ("--log", "logs/bad.log", "--log", "-"),
    ],
)
def test_every_file_is_judged(logs):
    write("logs/bad.log", nccl.log("socket"))
    write("logs/more/good.txt", IB)
    done = judge(*logs, stdin=IB.encode())
    assert done.code == 1 and sorted(run["verdict"] for run in done.json["runs"]) == ["fail", "pass"]


def test_logs_of_one_name_are_told_apart_and_an_empty_folder_is_an_error():
    paths = [write(f"logs/{folder}/a.log", IB) for folder in "xy"]
    assert [run["name"] for run in judge("--log", "logs").json["runs"]] == list(map(str, paths))
    assert judge("--log", write("empty/.keep", "").parent).code == 2


def test_wrong_values_count_in_any_run_of_the_collective_and_in_no_other():
    assert codes(judge_text(WRONG + IB + IB))[0] == "wrong-values"
    gather = nccl.log("socket", collective="all_gather").replace(" 480.00       0", " 480.00       9")
    assert judge_text(gather + IB).code == judge_text(IB + gather).code == 0


@pytest.mark.parametrize(
    ("log", "transport", "code", "finding"),
    [
        (on_network("NCCL RDMA Plugin v9"), "ib", 0, "transport-proven"),
        (on_network("NCCL RDMA Plugin v9"), "roce", 1, "wrong-transport"),
        (on_network("NCCL RDMA Plugin v9"), "efa", 1, "wrong-transport"),
        (on_network("SPCX"), "ib", 0, "transport-proven"),
        (on_network("SPCX", nccl.log("roce")), "roce", 0, "transport-proven"),
        *((on_network("Novel"), name, 3, "network-unknown") for name in ("ib", "roce", "efa", "tcpxo")),
        (on_network("Novel").replace("network Novel", "network Socket", 1), "ib", 1, "wrong-transport"),
        (without_debug_lines(IB), "any", 3, "transport-unproven"),
        (without_debug_lines(IB), "unproven", 0, "transport-waived"),
        (nccl.log("socket"), "unproven", 1, "wrong-transport"),
        (IB.replace("w-1", "w-0"), "ib", 0, "ranks-complete"),
        (without_debug_lines(IB).replace("w-1", "w-0"), "unproven", 3, "ranks-unlisted"),
        (nccl.log("ib", hosts=["w-0"]), "ib", 1, "too-few-ranks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_networks_and_hosts(log, transport, code, finding):
    done = judge_text(log, transport=transport)
    assert done.code == code and finding in codes(done)


@pytest.mark.parametrize("form", ["text", "markdown", "html", "csv", "junit", "ctrf"])
def test_an_unproven_transport_is_said_in_every_format(form):
    rules = ("--transport", "unproven", "--nodes", 2, "--threshold", "300", "--format", form)
    done = cli("evaluate", "--log", write("a.log", without_debug_lines(IB)), *rules).ok()
    assert "no proof of the transport" in " ".join(done.out.split())


@pytest.mark.parametrize(("kind", "code"), [("RoCE", 0), ("IB", 1)])
def test_merged_nics(kind, code):
    merged = f"Using [0]={{[0] mlx5_0:1/{kind}, [1] mlx5_1:1/{kind}}} [RO]"
    assert judge_text(re.sub(r"Using \[0\].*\[RO\]", merged, IB), transport="roce").code == code


@pytest.mark.parametrize("label", [" 0: ", "12: ", "[0] ", "[12]"])
@pytest.mark.parametrize(
    ("log", "code"), [(IB, 0), (WRONG, 1), (nccl.log("socket"), 1)], ids=["ib", "wrong", "tcp"]
)
def test_rank_labels_change_nothing(label, log, code):
    done = judge_text("".join(label + line for line in log.splitlines(keepends=True)))
    assert (done.code, done.json["runs"][0]["metrics"]["busbw"]) == (code, 480)


def results_file(nwrong=0, largest=8 << 30, **changes):
    """Simulated, with the keys of nccl-tests' -J."""
    half = {"time": 1.0, "alg_bw": 400.0, "bus_bw": 400.0, "nwrong": nwrong}
    row = {
        "count": 1,
        "type": "float",
        "redop": "sum",
        "root": "    -1",
        "out_of_place": half,
        "in_place": half,
    }
    devices = [{"rank": n, "group": 0, "pid": 7, "hostname": f"w-{n}", "device": 0} for n in range(2)]
    config = {"minimum_bytes": 4 << 30, "maximum_bytes": 8 << 30, "validation": 1, "devices": devices}
    document = {
        "version": 3,
        "args": ["./build/all_reduce_perf"],
        "config": config,
        "results": [row | {"size": size} for size in (largest // 2, largest)],
        "out_of_bounds": {"count": 0, "okay": True},
        "average_bus_bandwidth": {"bandwidth": 400.0, "okay": "unchecked"},
        "errors": [""],
    }
    return json.dumps(document | changes)


@pytest.mark.parametrize(
    ("text", "code", "finding"),
    [
        (results_file(), 0, "threshold-met"),
        (results_file(nwrong=3), 1, "wrong-values"),
        (results_file(nwrong=None), 3, "values-unchecked"),
        (results_file(largest=4 << 30), 3, "bandwidth-missing"),
        (results_file(errors=["unhandled cuda error"]), 1, "benchmark-failed"),
        (results_file(args=["all_gather_perf"]), 3, "other-collective"),
        (results_file(config=[]), 3, "output-missing"),
        (results_file()[:-40], 3, "output-missing"),
    ],
    ids=lambda value: str(value)[-18:],
)
def test_the_json_that_nccl_tests_writes(text, code, finding):
    done = judge_text(text, transport="unproven")
    assert done.code == code and finding in codes(done)
    assert judge_text(text).code != 0


def test_a_threshold_that_cannot_fail_is_noted():
    assert "passes any figure" in judge_text(IB, threshold=">= 0").json["notes"][0]
