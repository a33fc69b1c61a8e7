"""Wording that the report formats share."""

from collections.abc import Iterator

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.located import Json
from aicr_compile.core.threshold import describe

SIMULATED = "SIMULATED: this evidence comes from stand-ins, not from GPUs."


def figure(run: Json) -> str:
    """The run's main measurement."""
    metric = run["thresholds"][0]["metric"] if run["thresholds"] else "busbw"
    value = run["metrics"].get(metric)
    return "-" if value is None else f"{value:.2f} GB/s" if metric == "busbw" else f"{value:.6g}"


def needs(run: Json) -> str:
    return (
        f"{run['thresholds'][0]['operator']} {run['thresholds'][0]['effective']:.12g}"
        if run["thresholds"]
        else "-"
    )


def facts(run: Json) -> Iterator[tuple[str, str]]:
    for threshold in run["thresholds"]:
        yield (
            "floor" if threshold["operator"][0] == ">" else "limit",
            f"{threshold['metric']} {describe(threshold)}",
        )
    if run["nodes"]:
        yield "nodes", abbreviate(run["nodes"], 16)
    if run.get("evidence") in ("full", "log-only"):
        yield "image", ", ".join(run.get("images", ())) or "not recorded"
    if run.get("ncclVersion"):
        yield "NCCL", run["ncclVersion"]


def findings(run: Json) -> list[Json]:
    """Those behind the verdict. A skipped check has only its reason."""
    found = [item for item in run["findings"] if run["verdict"] == "pass" or item["verdict"] != "pass"]
    return found or [
        {"verdict": run["verdict"], "message": reason, "next": "", "lines": []} for reason in run["reasons"]
    ]


def plain_lines(run: Json) -> list[str]:
    lines = [f"{name}: {value}" for name, value in facts(run)]
    for finding in findings(run):
        lines += [
            f"{finding['verdict']}: {finding['message']}",
            *(f"  line {q['line']}: {q['text']}" for q in finding["lines"]),
        ]
        lines += [f"  next: {finding['next']}"] if finding["next"] else []
    return lines


def noteworthy(report: Json) -> list[Json]:
    """Every run, or of a sweep only those that need a look, failures first."""
    if "nodes" not in report:
        return list(report["runs"])
    runs = [run for run in report["runs"] if run["verdict"] != "pass" or run.get("outlier")]
    return sorted(runs, key=lambda run: ("fail", "skipped", "inconclusive", "pass").index(run["verdict"]))


def unsettled_nodes(report: Json) -> list[Json]:
    nodes = [node for node in report.get("nodes", ()) if node["status"] != "healthy"]
    return sorted(nodes, key=lambda node: node["status"])  # faulty, suspect, untested


def other_cases(report: Json) -> Iterator[tuple[str, str, str, str]]:
    """Suite, name, verdict and message of what counts beside the runs, for formats that list tests."""
    for item in report["constraints"]:
        lenient = "inconclusive" if report.get("strict") else "skipped"
        verdict = {"not-checked": lenient, "warning": "fail" if report.get("strict") else "skipped"}.get(
            item["status"], item["status"]
        )
        yield (
            "readiness",
            item["name"],
            verdict,
            f"{item['status'].replace('-', ' ')}: expected {item['expected']}; {item['detail']}",
        )
    for node in report.get("nodes", ()):
        verdict = {"healthy": "pass", "untested": "inconclusive"}.get(node["status"], "fail")
        yield "nodes", node["name"], verdict, f"{node['status']}: {node['reason']}"
