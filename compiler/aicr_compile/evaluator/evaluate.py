"""Builds the report."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from aicr_compile.core.constraints import GPU_NODE_LABEL, Constraint, ConstraintResult, check_constraint
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.markup import count
from aicr_compile.core.names import SIMULATED
from aicr_compile.evaluator.diagnosis import flag_outliers, judge_nodes
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.results import reported_run, reported_skip
from aicr_compile.evaluator.runs import judge_run
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.formats.bundle import Bundle, Sweep
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.record import ClusterFacts, NodeFacts, cluster_reader
from aicr_compile.formats.report import STATUSES, Report, ReportedRun
from aicr_compile.formats.threshold import Threshold


class Evaluation(NamedTuple):
    """The report, and what quarantine needs beside it."""

    report: Report
    node_facts: dict[str, NodeFacts]  # as the newest evidence saw them


class BareCheck(NamedTuple):
    """The rules for a log that no bundle describes."""

    name: str
    parser: Parser
    demand: Demand
    thresholds: list[Threshold]


def evaluate_bundle(
    bundle: Bundle,
    folder: EvidenceFolder,
    *,
    snapshot: Snapshot | None = None,
    previous: Report | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    only: Collection[str] | None = None,
) -> Evaluation:
    """`only` names the runs whose evidence may count: after `run`, those that it has just saved."""
    if previous and not bundle.sweep:
        raise input_error("--previous", "only a sweep has earlier rounds to merge")
    report, records = _blank_report(strict), []
    for run in bundle.runs:
        if tolerance is not None:
            run = replace(
                run, thresholds=[threshold.with_tolerance(tolerance) for threshold in run.thresholds]
            )
        evidence = folder.find(run) if only is None or run.name in only else None
        report.runs.append(judge_run(bundle, run, evidence))
        if evidence and evidence.record:
            records.append(evidence.record)
    clusters = [record.cluster for record in sorted(records, key=lambda record: record.finished_at)]
    facts = {name: node for cluster in clusters for name, node in cluster.nodes.items()}
    report.bundle_digest, report.criteria = bundle.digest, bundle.criteria
    report.simulated = any(SIMULATED in node.labels for node in facts.values())
    report.constraints = _constraints(bundle.constraints, snapshot, clusters)
    if only is None and not previous and (unclaimed := folder.unclaimed()):
        report.notes.append(f"no run of this bundle matches the evidence in {abbreviate(unclaimed)}")
    if previous:
        _add_earlier_rounds(report, previous)
    if bundle.sweep:
        _add_nodes(report, bundle, bundle.sweep, previous)
    report.runs += map(reported_skip, bundle.skipped)
    return Evaluation(_concluded(report), facts)


def evaluate_bare_log(name: str, chunks: Iterable[bytes], check: BareCheck) -> Report:
    """The report on a program's output alone."""
    judgement = judge_output(check.parser, Output(chunks), check.demand)
    entry = reported_run(name, check.name, check.thresholds, judgement.findings, judgement)
    entry.transport = check.demand.transport["name"] if check.demand.transport else None
    entry.evidence = "log-only"
    return _concluded(replace(_blank_report(strict=False), runs=[entry]))


def _blank_report(strict: bool) -> Report:
    return Report(format_version=1, verdict=INCONCLUSIVE, summary="", runs=[], strict=strict)


def _add_earlier_rounds(report: Report, previous: Report) -> None:
    if previous.criteria and previous.criteria != report.criteria:
        raise input_error("--previous", "the report is of a recipe with other criteria")
    current = {run.workload_digest for run in report.runs}  # no run counts twice
    report.runs[:0] = [
        replace(run, previous=True)
        for run in previous.runs
        if run.verdict != "skipped" and run.workload_digest not in current
    ]
    report.simulated = bool(report.simulated or previous.simulated)
    # A retest sees only some nodes, so it cannot clear what an earlier round found on others.
    before = {(item.name, item.expected): item for item in previous.constraints}
    report.constraints = [
        _worse_of(item, before.get((item.name, item.expected), item)) for item in report.constraints
    ]


def _worse_of(one: ConstraintResult, other: ConstraintResult) -> ConstraintResult:
    return min(one, other, key=lambda result: ("fail", "warning", "pass", "not-checked").index(result.status))


def _add_nodes(report: Report, bundle: Bundle, sweep: Sweep, previous: Report | None) -> None:
    names, report.retest = set(sweep.nodes), sweep.retest
    if previous:
        names.update(node.name for node in previous.nodes or ())
        report.retest = max(sweep.retest, previous.retest or 0)
    elif sweep.retest:
        report.notes.append("this bundle is a retest: pass --previous REPORT to count the earlier rounds")
    checks = list(dict.fromkeys([*sweep.checks, *(run.check for run in report.runs)]))
    flag_outliers(report.runs)
    report.nodes = judge_nodes(names, checks, report.runs, bundle.excluded_nodes)


def _constraints(
    constraints: Sequence[Constraint], snapshot: Snapshot | None, clusters: Sequence[ClusterFacts]
) -> list[ConstraintResult]:
    from_evidence = cluster_reader(clusters)

    def check(constraint: Constraint) -> ConstraintResult:
        if not snapshot:
            return check_constraint(constraint, from_evidence)
        if constraint.name == GPU_NODE_LABEL:
            return snapshot.check_gpu_node_label(constraint)
        return check_constraint(constraint, lambda path: snapshot.read(path) or from_evidence(path))

    return [check(constraint) for constraint in constraints]


def _is_open(run: ReportedRun) -> bool:
    """An earlier round's open question is settled if its nodes are."""
    return run.verdict in (INCONCLUSIVE, "skipped") and not run.previous


def _concluded(report: Report) -> Report:
    runs: Counter[str] = Counter(run.verdict for run in report.runs)
    nodes: Counter[str] = Counter(node.status for node in report.nodes or ())
    constraints: Counter[str] = Counter(item.status for item in report.constraints)
    if runs[FAIL] or constraints["fail"] or (report.strict and constraints["warning"]):
        report.verdict = FAIL
    elif (
        any(map(_is_open, report.runs)) or nodes["untested"] or (report.strict and constraints["not-checked"])
    ):
        report.verdict = INCONCLUSIVE
    else:
        report.verdict = PASS
    tallies = (
        _tally("node", nodes, STATUSES),
        _tally("run", runs, (FAIL, INCONCLUSIVE, "skipped", PASS)),
        _tally("constraint", constraints, ("fail", "warning", "not-checked", "pass")),
    )
    report.summary = "; ".join(filter(None, tallies))
    return report


def _tally(noun: str, counts: Counter[str], order: Sequence[str]) -> str:
    parts = ", ".join(f"{counts[key]:,} {key.replace('-', ' ')}" for key in order if counts[key])
    return f"{count(counts.total(), noun)}: {parts}" if counts else ""
