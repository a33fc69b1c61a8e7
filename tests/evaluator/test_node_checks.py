"""The parsers of the single-node tools, and what a sweep makes of them."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aicr_compile.evaluator.iterations import Iterations
from tests.standins import nccl, node_tools
from tests.support.cases import NODE_CHECKS
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, reasons, save
from tests.support.inputs import H100, build, fleet, hami_node, inventory, write
from tests.support.places import SHARED, needs_shared

FOLDER = Path(__file__).with_name("node-checks")
CASES = json.loads((FOLDER / "expected.json").read_text())["cases"]
CHECKS = {"dcgm": "dcgm-diag", "nvbandwidth": "gpu-copy-bw", "nvidia-smi": "gpu-health"}
CAPTURED = SHARED / "cases/node-checks/captured"
COPIES = ["host_to_device_memcpy_ce", "device_to_host_memcpy_ce", "device_to_device_memcpy_read_ce"]
HEALTHY = [name for name, case in CASES.items() if case["verdict"] == "pass"]


def judge(log, check, *flags):
    path = log if isinstance(log, Path) else write("a.log", log)
    return cli("evaluate", "--log", path, "--as", check, "--format", "json", *flags)


def judge_case(name, text=None):
    asked = CASES[name]["asked"]
    flags = [
        "--accelerator",
        "gb200" if asked.get("nvlink_domain") else "h100",
        "--set",
        f"gpusPerNode={asked['gpus']}",
    ]
    flags += ["--set", f"dcgmLevel={asked['level']}"] if "level" in asked else []
    if "bidirectional" in name:
        flags += ["--threshold", "{} {}".format(*next(iter(asked["floors"].items())))]
    return judge(FOLDER / name if text is None else text, CHECKS[name.partition("/")[0]], *flags)


def changed(name, old, new, times=1):
    text = (FOLDER / name).read_text()
    assert re.search(old, text)
    return judge_case(name, re.sub(old, new, text, count=times))


@pytest.mark.parametrize("name", CASES)
def test_each_case_gives_its_verdict_and_its_gpu(name):
    (run,) = judge_case(name).json["runs"]
    blame = [
        {key.replace("pci", "busId"): value for key, value in gpu.items()} for gpu in CASES[name]["blame"]
    ]
    assert run["verdict"] == CASES[name]["verdict"], run["reasons"]
    assert len(run.get("faultyGpus", [])) == len(blame)
    assert all(
        wanted.items() <= found.items()
        for wanted, found in zip(blame, run.get("faultyGpus", []), strict=True)
    )
    assert all(finding["next"] for finding in run["findings"] if finding["verdict"] == "fail")


def test_an_error_that_the_summary_repeats_counts_once():
    assert codes(judge_case("dcgm/v4-r2-memory-mismatch.json")) == ["dcgm-failed"]


@needs_shared
@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        *(
            (f"nvidia-smi/{name}.xml", [], "gpus-healthy")
            for name in ("a100", "l40s", "t4", "telegraf-a10g", "telegraf-a100-sxm4-v12")
        ),
        *(
            (f"nvidia-smi/{gpu}.xml", ["--accelerator", gpu], "gpus-healthy")
            for gpu in ("b200", "gb200", "gb300")
        ),
        ("nvidia-smi/a100.xml", ["--accelerator", "a100"], "gpu-missing"),
        (
            "nvidia-smi/h100-590-query-gpu.csv",
            ["--accelerator", "h100", "--set", "gpusPerNode=1"],
            "gpus-healthy",
        ),
        ("nvidia-smi/a100-nvlink-status.txt", ["--accelerator", "a100"], "health-unknown nvlinks-up"),
        ("nvidia-smi/h100-590-nvlink-status.txt", ["--set", "nvlinks=18"], "health-unknown nvlinks-up"),
        ("dcgm/4.2.3-gb10-level1.json", ["--set", "dcgmLevel=1"], "dcgm-setup"),
        ("dcgm/4.2.3-gb10-r1-persistence-off.json", ["--set", "dcgmLevel=1"], "dcgm-setup"),
        ("dcgm/4.2.3-gb10-level2-partial-skip.json", [], "dcgm-setup dcgm-skipped"),
        ("dcgm/4.5.2-gb10-level2-plugins-allowed.json", [], "dcgm-setup"),
        ("nvbandwidth/v0.5-one-gpu.json", ["--threshold", "12"], "threshold-met"),
        ("nvbandwidth/v0.5-one-gpu.json", ["--threshold", "13"], "threshold-missed"),
    ],
)
def test_real_outputs(name, flags, expected):
    (run,) = judge(CAPTURED / name, CHECKS[name.partition("/")[0]], *flags).json["runs"]
    assert [item["code"] for item in run["findings"] if item["verdict"] != "note"] == expected.split()


@needs_shared
@pytest.mark.parametrize("name", ["allgather", "alltoall", "broadcast", "reduce", "reducescatter"])
def test_real_tables_of_other_collectives_are_no_all_reduce(name):
    done = judge(CAPTURED / f"nccl/a100-{name}.log", "nccl-node-bw", "--accelerator", "a100")
    assert done.code == 3 and "other-collective" in codes(done)


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        (
            "nvidia-smi/healthy.xml",
            "<dram_uncorrectable>0",
            "<dram_uncorrectable>Unknown Error",
            "health-unknown",
        ),
        (
            "nvidia-smi/healthy.xml",
            "<sram_threshold_exceeded>No",
            "<sram_threshold_exceeded>Yes",
            "ecc-errors",
        ),
        ("nvidia-smi/healthy.xml", "<remapped_row_failure>No", "<remapped_row_failure>Yes", "rows-remapping"),
        ("nvidia-smi/healthy.xml", "(?s)<remapped_rows>.*?</remapped_rows>", "", "health-unknown"),
        (
            "nvidia-smi/healthy.xml",
            "hw_thermal_slowdown>Not Active",
            "hw_thermal_slowdown>Active",
            "gpu-throttled",
        ),
        ("nvidia-smi/healthy.xml", "<current_link_width>16x", "<current_link_width>N/A", "health-unknown"),
        ("nvidia-smi/healthy.xml", "action>None", "action>Node Reboot", "recovery-needed"),
        ("nvidia-smi/healthy.xml", "(?s)<gpu .*?</gpu>", "", "gpu-missing"),
        (
            "nvidia-smi/nvlink-inactive.txt",
            "(?s)(?<=44440\\)).*?(?=GPU 1)",
            "\nNVML: all links are inActive\n",
            "nvlinks-down",
        ),
        ("dcgm/v4-r2-memory-mismatch.json", '"error_id" : 58', '"error_id" : 46', "dcgm-failed"),
        ("dcgm/v4-r2-healthy.json", '"name" : "pcie"', '"name" : "other"', "dcgm-skipped"),
        ("dcgm/v4-r2-healthy.json", '"Pass"', '"Fail"', "dcgm-failed"),
        ("dcgm/v4-r2-healthy.json", "\\Z", "aicr-compile: program exit status 226\n", "tool-broke"),
        ("dcgm/v3.3-r2-healthy.json", '"2330",', "", "gpu-missing"),
        ("nvbandwidth/healthy.json", '"370.582"', '"N/A"', "copy-untested"),
        ("nvbandwidth/healthy.json", '"370.582"', '"inf"', "copy-untested"),
        ("nvbandwidth/healthy.json", '"370.582",', "", "copy-untested"),
        ("nvbandwidth/healthy.json", '"Passed"', '"Running"', "copy-untested"),
    ],
)
def test_one_change_to_an_output(name, old, new, code):
    assert codes(changed(name, old, new))[0] == code


def test_old_drivers_names_are_read():
    text = (FOLDER / "nvidia-smi/healthy.xml").read_text().replace("clocks_event", "clocks_throttle")
    judge_case("nvidia-smi/healthy.xml", text).ok()
    throttled = text.replace("hw_slowdown>Not Active", "hw_slowdown>Active", 1)
    assert codes(judge_case("nvidia-smi/healthy.xml", throttled))[0] == "gpu-throttled"


def test_a_fault_that_every_gpu_shows_names_none():
    done = changed("nvidia-smi/healthy.xml", "<current_link_width>16x", "<current_link_width>8x", times=0)
    assert done.code == 1 and "faultyGpus" not in done.json["runs"][0]


def test_a_card_with_no_bridge_has_no_nvlinks():
    links = "".join(
        f"GPU {n}: NVIDIA H100 PCIe (UUID: GPU-a-{n})\nNVML: all links are inActive\n" for n in range(8)
    )
    judge(node_tools.query("a") + links, "gpu-health", "--accelerator", "h100").ok()


@pytest.mark.parametrize("declaration", ['"No"', 'SYSTEM "{}"'])
def test_no_entity_is_ever_loaded(declaration):
    entity = declaration.format(write("answer", "No").resolve().as_uri())
    text = (FOLDER / "nvidia-smi/healthy.xml").read_text().replace("pending>No<", "pending>&answer;<")
    text = text.replace('SYSTEM "nvsmi_device_v13.dtd"', f"[<!ENTITY answer {entity}>]")
    assert codes(judge_case("nvidia-smi/healthy.xml", text))[0] == "log-cut"


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(HEALTHY), st.floats(0, 1))
def test_a_cut_output_neither_passes_nor_blames(name, share):
    text = (FOLDER / name).read_text().strip()
    assert judge_case(name, text[: min(int(len(text) * share), len(text) - 1)]).code == 3


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(CASES)), st.text("abc :.-\n", max_size=30), st.sampled_from(["\n", "\r\n"]))
def test_text_around_an_output_changes_no_verdict(name, noise, line_end):
    text = f"{noise}\n{(FOLDER / name).read_text()}\n{noise}".replace("\n", line_end)
    assert judge_case(name, text).json["verdict"] == CASES[name]["verdict"]


@pytest.mark.parametrize("check", NODE_CHECKS)
def test_another_programs_output_is_inconclusive(check):
    others = [FOLDER / name for name in HEALTHY if CHECKS[name.partition("/")[0]] != check]
    for log in ("", "{}", '{"a": ' * 5000, *others):
        assert judge(log, check, "--accelerator", "a100").code == 3


def test_an_endless_output_is_not_kept():
    assert "log-overflow" in codes(judge(node_tools.dcgm("a") + "...\n" * (9 << 20), "dcgm-diag"))


@pytest.mark.parametrize(
    ("check", "transport", "code"),
    [
        ("nccl-node-bw", "p2p", "transport-proven"),
        ("nccl-node-bw", "shm", "wrong-transport"),
        ("nccl-node-bw", "efa", "wrong-transport"),
        ("nccl-loopback-bw", "efa", "transport-proven"),
        ("nccl-loopback-bw", "p2p", "wrong-transport"),
        ("nccl-loopback-bw", "socket", "wrong-transport"),
    ],
)
def test_what_carried_an_all_reduce_on_one_node(check, transport, code):
    log = nccl.log(transport, hosts=["a"])
    done = judge(log, check, "--accelerator", "a100")
    assert code in codes(done) and done.code == (0 if code == "transport-proven" else 1)
    if code == "transport-proven":
        untouched = "".join(line for line in log.splitlines(True) if "3[3]" not in line)
        assert codes(judge(untouched, check, "--accelerator", "a100"))[0] == "transport-unproven"
        assert "too-few-ranks" in codes(
            judge(nccl.log(transport, hosts=["a"], gpus=7), check, "--accelerator", "a100")
        )


def burn_in(logs, numbers=None, end=True):
    text = "".join(
        f"aicr-compile: iteration {n} at {600 * (n - 1)}s\n{log}"
        for n, log in zip(numbers or range(1, 99), logs, strict=False)
    )
    return text + (
        f"aicr-compile: burn-in ended after {len(logs)} iterations at {600 * len(logs)}s\n" if end else ""
    )


def test_any_bad_iteration_fails_a_burn_in_and_the_report_shows_each():
    text = burn_in([nccl.log("p2p", busbw, ["a"]) for busbw in (480, 300, 470)])
    done = judge(text, "nccl-node-bw", "--accelerator", "h100")
    (run,) = done.json["runs"]
    assert (
        done.code == 1
        and run["metrics"]["busbw"] == 300
        and "in iteration 2, after 600 s" in run["reasons"][0]
    )
    assert [(item["seconds"], item["figure"]) for item in run["iterations"]] == [
        (0, 480),
        (600, 300),
        (1200, 470),
    ]
    (quoted,) = run["findings"][0]["lines"]
    assert text.splitlines()[quoted["line"] - 1].strip() == quoted["text"]
    flags = ["evaluate", "--log", "a.log", "--as", "nccl-node-bw", "--accelerator", "h100"]
    assert "0s: 480, 10m: 300 fail, 20m: 470" in cli(*flags).out
    assert "The figure over time" in cli(*flags, "--format", "html").out


GOOD, BAD = node_tools.dcgm("a"), node_tools.dcgm("a", broken=2)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        pytest.param(burn_in([GOOD] * 3), 0, id="whole"),
        pytest.param(burn_in([GOOD] * 2), 3, id="too-short"),
        pytest.param(GOOD, 3, id="ran-once"),
        pytest.param(burn_in([GOOD] * 3, end=False), 3, id="no-end"),
        pytest.param(burn_in([GOOD] * 3, numbers=[1, 3]), 3, id="one-is-missing"),
        pytest.param(burn_in([GOOD, "", GOOD]), 3, id="one-is-empty"),
        pytest.param(burn_in([GOOD, BAD], end=False), 1, id="stopped-at-a-fault"),
        pytest.param(BAD + burn_in([GOOD] * 3), 1, id="a-fault-before-the-first-mark"),
    ],
)
def test_a_burn_in_must_be_whole(text, code):
    assert judge(text, "dcgm-diag", "--set", "duration=30m").code == code


@given(st.integers(1, 400))
@settings(max_examples=20)
def test_iterations_are_found_however_the_log_is_chunked(size):
    raw = burn_in(["one\n", "x" * 300 + "\n", "three\n"]).encode()
    split = Iterations(raw[at : at + size] for at in range(0, len(raw), size))
    found = [(start and start.number, before, b"".join(log)[:4]) for start, before, log in split]
    assert found == [(None, 0, b""), (1, 0, b"\none"), (2, 2, b"\nxxx"), (3, 4, b"\nthr")] and split.end == (
        3,
        1800,
    )


@pytest.mark.parametrize("check", CHECKS.values())
def test_one_failure_makes_a_node_faulty_and_cordons_its_gpu_under_hami(check):
    def log_of(name):
        broken = 5 if name == "gpu-01" else None
        outputs = {
            "gpu-health": node_tools.query(name, broken=broken) + node_tools.nvlinks(name),
            "dcgm-diag": node_tools.dcgm(name, broken=broken),
            "gpu-copy-bw": node_tools.nvbandwidth(COPIES, broken=broken),
        }
        return nccl.gpu_list(name, mark="aicr-gpu: ") + outputs[check]

    runs = build(
        *H100, "--only", check, *inventory(fleet(3, hami_node)), "--sweep", "--set", "hamiVersion=2.10"
    )["runs"]
    for run in runs:
        save(run, log_of(*run["nodes"]))
    done = evaluate("--quarantine", "patches")
    assert [node["status"] for node in done.json["nodes"]] == ["healthy", "faulty", "healthy"]
    assert "GPU 5 (GPU-gpu-01-5, serial gpu-01.5, bus 00000000:A0:00.0)" in reasons(done)
    patch = yaml.safe_load(Path("patches/gpu-01.yaml").read_text())
    assert (
        patch["metadata"]["annotations"] == {"hami.io/device-cordon": "GPU-gpu-01-5"} and "spec" not in patch
    )
    for form in ("text", "html", "markdown", "junit", "ctrf", "csv"):
        assert "GPU-gpu-01-5" in cli("evaluate", "out", "--evidence", "evidence", "--format", form).out


def test_every_nodes_versions_are_reported_and_the_odd_one_is_flagged():
    for run in build(*H100, "--only", "gpu-health", *inventory(fleet(4)), "--sweep")["runs"]:
        (name,) = run["nodes"]
        save(
            run,
            node_tools.query(name, driver="570.1" if name == "gpu-02" else "580.2")
            + node_tools.nvlinks(name),
        )
    report = evaluate().ok().json
    assert [node.get("oddVersions") for node in report["nodes"]] == [
        None,
        None,
        ["driver 570.1, where most have 580.2"],
        None,
    ]
    assert report["notes"] == ["the driver of 1 node is not the fleet's 580.2: gpu-02 (570.1)"]
    assert {"serial": "gpu-00.7", "vbios": nccl.VBIOS, "driver": "580.2"}.items() <= report["nodes"][0][
        "gpus"
    ][7].items()


def test_a_bundles_log_must_show_the_nvlinks():
    (run,) = build(*H100, "--only", "gpu-health", "--node", "gpu-00")["runs"]
    save(run, node_tools.query("gpu-00"))
    assert codes(evaluate()) == ["nvlinks-unshown"]
