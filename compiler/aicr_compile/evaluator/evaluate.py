"""Builds the report. schemas/report.schema.json describes it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from aicr_compile.core.constraints import GPU_NODE_LABEL, check_constraint, cluster_reader
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.located import Json
from aicr_compile.core.markup import count
from aicr_compile.core.names import SIMULATED
from aicr_compile.core.schema import FORMAT_VERSION
from aicr_compile.core.threshold import with_tolerance
from aicr_compile.evaluator.diagnosis import STATUSES, flag_outliers, judge_nodes
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, PASS, Demand
from aicr_compile.evaluator.judge.verdict import judge_log
from aicr_compile.evaluator.results import SKIPPED, result, skipped
from aicr_compile.evaluator.runs import judge_run
from aicr_compile.evaluator.snapshot import Snapshot


class Evaluation(NamedTuple):
    report: Json
    node_facts: Json  # by node, as the newest evidence saw it


def evaluate_bundle(
    manifest: Json,
    folder: EvidenceFolder,
    *,
    snapshot: Snapshot | None = None,
    previous: Json | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    only: Collection[str] | None = None,
) -> Evaluation:
    """`only` names the runs whose evidence may count: after `run`, those that it has just saved."""
    runs, records = [], []
    for run in manifest["runs"]:
        if tolerance is not None:
            run = run | {
                "thresholds": [with_tolerance(threshold, tolerance) for threshold in run["thresholds"]]
            }
        evidence = folder.find(run) if only is None or run["name"] in only else None
        runs.append(judge_run(run, manifest["transports"], evidence))
        records += [evidence.record] if evidence and evidence.record else []
    clusters = [
        record.get("cluster", {})
        for record in sorted(records, key=lambda record: record.get("finishedAt", ""))
    ]
    facts = {name: node for cluster in clusters for name, node in cluster.get("nodes", {}).items()}
    unclaimed = folder.unclaimed() if only is None and not previous else []
    report: Json = {
        "bundleDigest": manifest["digest"],
        "criteria": manifest["criteria"],
        "simulated": any(SIMULATED in node.get("labels", {}) for node in facts.values())
        or bool(previous and previous.get("simulated")),
        "constraints": _constraints(manifest["constraints"], snapshot, clusters),
        "notes": [f"no run of this bundle matches the evidence in {abbreviate(unclaimed)}"]
        if unclaimed
        else [],
    }
    if sweep := manifest["sweep"]:
        earlier = _earlier_runs(previous, manifest, runs) if previous else []
        runs = earlier + runs
        if previous:
            report["constraints"] = _worse_of(report["constraints"], previous.get("constraints", ()))
        names = (
            {*sweep["nodes"], *(node["name"] for node in previous["nodes"])}
            if previous
            else set(sweep["nodes"])
        )
        checks = list(dict.fromkeys([*sweep["checks"], *(run["check"] for run in earlier)]))
        flag_outliers(runs)
        report["nodes"] = judge_nodes(names, checks, runs, manifest["excludedNodes"])
        report["retest"] = max(sweep["retest"], previous.get("retest", 0) if previous else 0)
        if sweep["retest"] and not previous:
            report["notes"].append(
                "this bundle is a retest: pass --previous REPORT to count the earlier rounds"
            )
    elif previous:
        raise input_error("--previous", "only a sweep has earlier rounds to merge")
    runs += [skipped(item["check"], item["reason"]) for item in manifest["skipped"]]
    return Evaluation(_concluded(report | {"runs": runs}, strict), facts)


def evaluate_one_log(
    name: str, chunks: Iterable[bytes], transport: Json, nodes: int, threshold: Json
) -> Json:
    judgement = judge_log(
        chunks, Demand(transport, nodes, None, None, threshold["operator"], threshold["effective"])
    )
    run = result(name, "nccl-tests log", judgement.findings, {"busbw": judgement.busbw}, judgement.run)
    run |= {
        "thresholds": [{"metric": "busbw"} | threshold],
        "transport": transport["name"],
        "evidence": "log-only",
    }
    return _concluded({"runs": [run], "constraints": [], "notes": []}, strict=False)


def _earlier_runs(previous: Json, manifest: Json, runs: Sequence[Json]) -> list[Json]:
    if previous.get("criteria", manifest["criteria"]) != manifest["criteria"]:
        raise input_error("--previous", "the report is of a recipe with other criteria")
    current = {run["workloadDigest"] for run in runs}  # no run counts twice
    return [
        run | {"previous": True}
        for run in previous["runs"]
        if run["verdict"] != SKIPPED and run.get("workloadDigest") not in current
    ]


def _constraints(
    constraints: Sequence[Json], snapshot: Snapshot | None, clusters: Sequence[Json]
) -> list[Json]:
    from_evidence = cluster_reader(clusters)
    return [
        snapshot.check_gpu_node_label(constraint)
        if snapshot and constraint["name"] == GPU_NODE_LABEL
        else check_constraint(
            constraint, lambda path: (snapshot and snapshot.read(path)) or from_evidence(path)
        )
        for constraint in constraints
    ]


def _worse_of(current: Sequence[Json], earlier: Sequence[Json]) -> list[Json]:
    """A retest sees only some nodes, so it cannot clear what an earlier round found on others."""
    rank = ("fail", "warning", "pass", "not-checked").index
    before = {(item["name"], item["expected"]): item for item in earlier}
    return [
        min(item, before.get((item["name"], item["expected"]), item), key=lambda found: rank(found["status"]))
        for item in current
    ]


def _concluded(report: Json, strict: bool) -> Json:
    runs = Counter(run["verdict"] for run in report["runs"])
    nodes = Counter(node["status"] for node in report.get("nodes", ()))
    constraints = Counter(item["status"] for item in report["constraints"])
    # An earlier round's open question is settled if its nodes are.
    open_runs = any(
        run["verdict"] in (INCONCLUSIVE, SKIPPED) and not run.get("previous") for run in report["runs"]
    )
    if runs[FAIL] or constraints["fail"] or (strict and constraints["warning"]):
        verdict = FAIL
    elif open_runs or nodes["untested"] or (strict and constraints["not-checked"]):
        verdict = INCONCLUSIVE
    else:
        verdict = PASS

    def tally(noun: str, counts: Counter[str], order: Sequence[str]) -> list[str]:
        parts = ", ".join(f"{counts[key]:,} {key.replace('-', ' ')}" for key in order if counts[key])
        return [f"{count(counts.total(), noun)}: {parts}"] if counts else []

    summary = [
        *tally("node", nodes, STATUSES),
        *tally("run", runs, (FAIL, INCONCLUSIVE, SKIPPED, PASS)),
        *tally("constraint", constraints, ("fail", "warning", "not-checked", "pass")),
    ]
    return {
        "formatVersion": FORMAT_VERSION,
        "verdict": verdict,
        "summary": "; ".join(summary),
        "strict": strict,
    } | report
