"""The log judge: the labelled cases, what the formats allow beyond them, and its laws."""

import ast
import gzip
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicr_compile.compiler.load.catalog import load_catalog
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers import PARSERS
from aicr_compile.evaluator.parsers.interface import Output
from aicr_compile.formats.demand import Demand
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.inputs import write
from tests.support.places import ROOT

FOLDER = ROOT / "tests/evaluator/logs"
CASES = json.loads((FOLDER / "expected.json").read_text())
PROOFS = {name: proof.plain() for name, proof in load_catalog(())["transports"].items()}
EFA, IB = nccl.log(), nccl.log("ib")
BETTER = ["fail", "inconclusive", "pass"].index


def judge(text, transport="efa", bound=300.0, chunk=None):
    raw = text if isinstance(text, bytes) else text.encode()
    chunks = [raw[at : at + chunk] for at in range(0, len(raw), chunk)] if chunk else [raw]
    limit = {"metric": "busbw", "operator": ">=", "bound": bound}
    demand = Demand([{"name": "busbw", "unit": "GB/s"}], [limit], hosts=2, transport=PROOFS[transport])
    return judge_output(PARSERS["nccl-tests"], Output(chunks), demand)


def outcome(judgement):
    return judgement.verdict, judgement.metrics["busbw"]


def judge_case(case, raw=None, **more):
    return judge(
        lines_of(case) if raw is None else raw, case["transport"], float(case["threshold"][2:]), **more
    )


def lines_of(case):
    return (FOLDER / case["file"]).read_bytes()


def evaluate(log, *flags, stdin=b"", transport="efa", threshold=">= 300"):
    return cli(
        "evaluate",
        "--log",
        log,
        "--transport",
        transport,
        "--nodes",
        2,
        "--threshold",
        threshold,
        "--format",
        "json",
        *flags,
        stdin=stdin,
    )


def without(text, pattern):
    return "".join(line for line in text.splitlines(True) if not re.search(pattern, line))


def each_row(text, change):
    return re.sub(
        r"(?m)^(?: +\d+ +\d+ +float|# +size).*$",
        lambda match: " ".join(change(match[0].removeprefix("#").split(), match[0][0] == "#")).replace(
            "size", "# size"
        ),
        text,
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_labelled_cases(case):
    done = evaluate(FOLDER / case["file"], transport=case["transport"], threshold=case["threshold"])
    (run,) = done.json["runs"]
    assert (run["verdict"], run["metrics"]["busbw"]) == (case["verdict"], case["busbw"])
    assert done.code == {"pass": 0, "fail": 1, "inconclusive": 3}[case["verdict"]]
    source = re.sub(r"\x1b\[[\d;]*m", "", lines_of(case).decode()).split("\n")
    quotes = [quote for finding in run["findings"] for quote in finding["lines"]]
    assert all(quote["text"] in source[quote["line"] - 1] for quote in quotes)
    assert all(
        finding["next"] for finding in run["findings"] if finding["verdict"] in ("fail", "inconclusive")
    )
    assert quotes or case["verdict"] == "inconclusive"


LAYOUTS = {
    "iterations": lambda cells, head: [
        *cells[:9],
        *(extra := ["i_min", "i_max", "i_p99", "i_cv%"] if head else ["7", "9", "8", "1.5"]),
        *cells[9:],
        *extra,
    ],
    "timestamp-last": lambda cells, head: [*cells, "timestamp" if head else "2026-01-02 03:04:05"],
    "timestamp-inside": lambda cells, head: [
        *cells[:5],
        "timestamp" if head else "2026-01-02 03:04:05",
        *cells[5:],
    ],
    "cputime": lambda cells, head: [cell.replace("time", "cputime") for cell in cells],
    "copybw": lambda cells, head: [
        *cells[:7],
        "copybw" if head else "1.0",
        *cells[7:11],
        "copybw" if head else "1.0",
        *cells[11:],
    ],
    "exponents": lambda cells, head: cells if head else [*cells[:5], "1.2e+06", *cells[6:]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_table_layouts(layout):
    text = each_row(EFA, LAYOUTS[layout])
    assert outcome(judge(text)) == ("pass", 480.0) and len(judge(text).reading.curve) == 25
    assert (
        judge(each_row(EFA.replace("480.00       0\n", "480.00   1e+06\n"), LAYOUTS[layout])).verdict
        == "fail"
    )


MIXED = IB.replace("[1]mlx5_1:1/IB", "[1]mlx5_1:1/RoCE")
SPLIT = re.sub(r"Group  0(.* w-1 )", r"Group  1\1", EFA)


@pytest.mark.parametrize(
    ("text", "transport", "verdict"),
    [
        pytest.param(IB, "roce", "fail", id="ib-is-not-roce"),
        pytest.param(nccl.log("roce"), "ib", "fail", id="roce-is-not-ib"),
        pytest.param(
            IB.replace("1/IB ", "1/IB/SHARP ")
            .replace("network IB", "network IBext_v8")
            .replace("NET/IB/", "NET/IBext_v8/"),
            "ib",
            "pass",
            id="sharp",
        ),
        pytest.param(without(IB, "NET/IB :"), "ib", "inconclusive", id="name-without-link-layer"),
        pytest.param(without(IB, "NET/IB :").replace("IB", "gIB"), "roce", "pass", id="gib"),
        pytest.param(MIXED, "ib", "pass", id="idle-device-of-another-kind"),
        pytest.param(MIXED.replace("NET/IB/0", "NET/IB/1"), "ib", "fail", id="used-device-of-another-kind"),
        pytest.param(without(EFA, "Selected"), "efa", "inconclusive", id="libfabric-alone"),
        pytest.param(without(EFA, "w-1:115:.*(Selected|Using)"), "efa", "inconclusive", id="one-silent-rank"),
        pytest.param(without(EFA, "Channel"), "efa", "inconclusive", id="chosen-but-idle"),
        pytest.param(
            re.sub(r"-> \d+\[0\]", "-> 0[0]", without(EFA, "15.7. ->")),
            "efa",
            "inconclusive",
            id="channels-within-a-host",
        ),
        pytest.param(EFA.replace("NET/Libfabric", "NET/Socket", 1), "efa", "fail", id="one-socket-channel"),
        pytest.param(nccl.log("nvls"), "ib", "fail", id="nvlink-is-not-the-network"),
        pytest.param(
            nccl.log("nvls").replace("network IB", "network Socket"),
            "nvls",
            "pass",
            id="idle-sockets-under-nvlink",
        ),
        pytest.param(
            nccl.log("nvls").replace("cliqueSize 16", "cliqueSize 8"), "nvls", "fail", id="two-cliques"
        ),
        pytest.param(
            without(nccl.log("nvls"), "Channel"), "nvls", "inconclusive", id="clique-without-channels"
        ),
        pytest.param(
            nccl.log("nvls").replace("network IB", "network Socket"), "any", "pass", id="any-takes-nvlink"
        ),
        pytest.param(nccl.log("nvls"), "any-network", "fail", id="any-network-does-not"),
        pytest.param(nccl.log("tcpxo"), "any", "pass", id="any-takes-a-network"),
        pytest.param(nccl.log("socket").replace("Socket", "FastSocket"), "any", "fail", id="fast-sockets"),
        pytest.param(EFA.replace("is efa", "is tcp;ofi_rxm"), "any", "fail", id="libfabric-over-tcp"),
        pytest.param(SPLIT, "efa", "fail", id="split-groups"),
        pytest.param(EFA.replace("nRanks 16", "nRanks 8"), "efa", "fail", id="small-communicator"),
        pytest.param(EFA.replace("nNodes 2", "nNodes 1"), "efa", "fail", id="two-pods-one-machine"),
        pytest.param(nccl.log(hosts=("a", "b", "c")), "efa", "inconclusive", id="more-hosts"),
        pytest.param(EFA.replace("validation: 1", "validation: 0"), "efa", "inconclusive", id="unchecked"),
        pytest.param(without(EFA, "^ 17179869184"), "efa", "inconclusive", id="largest-row-lost"),
        pytest.param(
            without(EFA, "^ 17179869184").replace(
                "# Using", "# Reducing maxBytes to 9000000000 due to memory limitation\n# Using"
            ),
            "efa",
            "pass",
            id="reduced",
        ),
        pytest.param(EFA.replace("480.00", "inf"), "efa", "inconclusive", id="infinite"),
        pytest.param(EFA.replace("all_reduce", "all_gather"), "efa", "inconclusive", id="another-collective"),
        pytest.param(
            EFA + "mpirun noticed that process rank 3 exited on signal 9\n",
            "efa",
            "fail",
            id="dies-after-the-footer",
        ),
        pytest.param(EFA + "[w-0:100] *** Process received signal ***\n", "efa", "fail", id="segfault"),
        pytest.param(
            EFA + "ORTE was unable to reliably start one or more daemons.\n",
            "efa",
            "inconclusive",
            id="a-retry-dies-early",
        ),
        pytest.param(
            EFA + "w-0:900:901 [0] NCCL INFO Using network Libfabric\n",
            "efa",
            "inconclusive",
            id="a-retry-with-no-header-yet",
        ),
        pytest.param(
            without(EFA, "Collective").replace(" sum ", " none "), "efa", "inconclusive", id="no-reduction"
        ),
        pytest.param(
            re.sub(r"(17179869184 .* -1) +\S+", r"\1libfabric:warn\n", EFA),
            "efa",
            "inconclusive",
            id="a-row-that-lost-a-cell",
        ),
        pytest.param(EFA + nccl.EXIT.format(124), "efa", "fail", id="deadline"),
        pytest.param(
            EFA + "w-0:100:1 [0] misc.cc:1 NCCL WARN harmless\n", "efa", "pass", id="a-warning-alone"
        ),
        pytest.param(
            nccl.log("socket") + nccl.EXIT.format(1) + EFA, "efa", "pass", id="a-retry-starts-clean"
        ),
        pytest.param(EFA + without(EFA, "NCCL INFO"), "efa", "inconclusive", id="a-retry-inherits-no-proof"),
        pytest.param(EFA + EFA[:100], "efa", "inconclusive", id="a-retry-that-was-cut"),
        pytest.param("\n".join(EFA.split("\n")[14:]), "efa", "inconclusive", id="head-lost-in-the-rank-list"),
    ],
)
def test_beyond_the_cases(text, transport, verdict):
    assert judge(text, transport).verdict == verdict


@pytest.mark.parametrize(
    ("threshold", "code"),
    [(">= 480", 0), ("> 480", 1), ("<= 300 GB/s", 1), ("== 480", 0), ("!= 480", 1), (">= 480.01", 1)],
)
def test_the_operator_counts_and_there_is_no_tolerance(threshold, code):
    assert evaluate(write("a.log", EFA), threshold=threshold).code == code


@pytest.mark.parametrize(
    ("raw", "code"),
    [
        pytest.param(gzip.compress(EFA.encode()), 0, id="gzip"),
        pytest.param(
            gzip.compress(EFA[:999].encode()) + gzip.compress(EFA[999:].encode()), 0, id="joined-gzip"
        ),
        pytest.param(gzip.compress(EFA.encode())[:-6], 3, id="cut-gzip"),
        pytest.param(EFA.replace("\n", "\r\n").encode("utf-16"), 0, id="powershell"),
        pytest.param(EFA.encode("utf-8-sig"), 0, id="bom"),
        pytest.param(b"\xff\xc3\x28\n" + EFA.encode().replace(b"Simulated", b"\xe9"), 0, id="invalid-utf8"),
        pytest.param(b"x" * 3_000_000 + b"\n" + EFA.encode(), 0, id="endless-line"),
        pytest.param(b"", 3, id="empty"),
    ],
)
def test_encodings_from_a_file_and_from_standard_input(raw, code):
    write("a.log", "").write_bytes(raw)
    assert evaluate("a.log").code == evaluate("-", stdin=raw).code == code


def test_users_can_add_a_transport():
    write("data/catalog/t.yaml", {"transports": [{"name": "warp", "networks": ["Warp.*"]}]})
    evaluate(
        write("a.log", nccl.log("tcpxo").replace("FasTrak", "Warp 9")), "--data", "data", transport="warp"
    ).ok()
    assert "choose from" in evaluate("a.log", transport="warp").err


SINGLE = st.sampled_from([case for case in CASES if case["file"][:2] not in ("17", "18")])
ANY_CASE = st.sampled_from(CASES)


@given(SINGLE, st.data())
def test_no_run_cut_before_its_footer_passes_and_a_cut_invents_no_fault(case, data):
    raw = lines_of(case)
    verdict = judge_case(
        case, raw[: data.draw(st.integers(0, raw.find(b"# Avg bus") % (len(raw) + 1)))]
    ).verdict
    assert verdict == "inconclusive" or verdict == case["verdict"] == "fail"


FAULTS = [
    b"w: Test NCCL failure common.cu:1 'internal error'",
    b"w: Test CUDA failure common.cu:1 'ECC'",
    b"mpirun noticed that process rank 1 exited on signal 11",
    b"# Out of bounds values : 3 FAILED",
    b"other:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 99[0] [send] via NET/Socket/0",
]


@given(SINGLE, st.sampled_from(FAULTS), st.data())
def test_a_fault_never_improves_a_verdict(case, fault, data):
    lines = lines_of(case).split(b"\n")
    start = next((number + 1 for number, line in enumerate(lines) if b"out-of-place" in line), 0)
    place = data.draw(st.integers(0, len(lines) - 1))
    verdict = judge_case(case, b"\n".join([*lines[:place], fault, *lines[place:]])).verdict
    assert BETTER(verdict) <= BETTER(case["verdict"])
    assert verdict == "fail" or place <= start


PREFIXES = [b"[pod/launcher-0/node] ", b"2026-03-04T09:12:40.000110557Z ", b"[1,0]<stdout>:", b"\x1b[1;32m"]


@given(
    ANY_CASE,
    st.lists(st.sampled_from(PREFIXES), max_size=4, unique=True),
    st.sampled_from([b"\n", b"\r\n"]),
    st.integers(7, 5000),
)
def test_prefixes_line_ends_and_chunks_change_nothing(case, prefixes, end, chunk):
    raw = end.join(b"".join(prefixes) + line for line in lines_of(case).split(b"\n"))
    assert outcome(judge_case(case, raw, chunk=chunk)) == (case["verdict"], case["busbw"])


@given(ANY_CASE, st.data())
def test_spliced_debug_lines_change_nothing(case, data):
    raw = re.sub(rb"\x1b\[[\d;]*m", b"", lines_of(case))
    host = re.search(rb"on +(\S+) device|(\S+):\d+:\d+ \[", raw)
    debug = st.sampled_from(
        [
            b"NCCL INFO Connected all rings\n",
            b"NCCL INFO AllReduce: 16 Bytes -> Algo 1\nx:1:1 [1] NCCL INFO more\n",
        ]
    )
    rows = re.finditer(rb"(?m) \d+ +\d+ +float +sum(?: +-1)?(?=\s)((?: +[\d.eN/A+-]+){4}(?=\s))?", raw)
    places = sorted(
        {at for row in rows for at in (row.start(1), row.end()) if at > 0}
        | {m.end() for m in re.finditer(rb"\n", raw)}
    )
    for at in sorted(data.draw(st.sets(st.sampled_from(places), max_size=12)), reverse=True):
        raw = raw[:at] + (host[1] or host[2]) + b":7:8 [0] " + data.draw(debug) + raw[at:]
    assert outcome(judge_case(case, raw)) == (case["verdict"], case["busbw"])


@given(
    st.binary(max_size=300)
    | st.lists(
        st.sampled_from([line[:n] for line in EFA.encode().splitlines(True)[::3] for n in (30, 999)])
    ).map(b"".join),
    st.sampled_from(sorted(PROOFS)),
)
def test_arbitrary_bytes_never_crash_or_pass(raw, transport):
    assert judge(raw, transport).verdict != "pass"


def test_the_judge_needs_only_the_standard_library_of_python_3_10():
    for path in (ROOT / "compiler/aicr_compile/evaluator/judge").glob("*.py"):
        for item in ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))):
            if isinstance(item, ast.Import | ast.ImportFrom) and not getattr(item, "level", 0):
                modules = (
                    [item.module]
                    if isinstance(item, ast.ImportFrom)
                    else [alias.name for alias in item.names]
                )
                assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names - {
                    "tomllib"
                }
