"""Builds the report."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.constraints import GPU_NODE_LABEL, Constraint, ConstraintResult, check_constraint
from aicr_compile.core.errors import abbreviate
from aicr_compile.core.moments import moment_of
from aicr_compile.core.names import SIMULATED
from aicr_compile.evaluator.attempts import choose_attempt, judge_attempt
from aicr_compile.evaluator.earlier import discount_if_old
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.findings import INCONCLUSIVE
from aicr_compile.evaluator.fleet import LookAhead, judge_fleet
from aicr_compile.evaluator.hardware import add_gpus
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.results import reported_run, reported_skip
from aicr_compile.evaluator.rounds import add_earlier_rounds, refuse_foreign_report, with_tolerance
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.evaluator.verdict import concluded
from aicr_compile.formats.bundle import Bundle, RunSpec, Sweep
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.record import ClusterFacts, NodeFacts, cluster_reader
from aicr_compile.formats.report import Report, ReportedAttempt, ReportedRun
from aicr_compile.formats.threshold import Threshold, doubt_about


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


class Rules(NamedTuple):
    """What the caller adds to a bundle's own."""

    snapshot: Snapshot | None = None
    previous: Report | None = None
    tolerance: float | None = None
    strict: bool = False
    attempt: str | None = None
    max_age: float | None = None  # in seconds


def evaluate_bundle(
    bundle: Bundle, folder: EvidenceFolder, rules: Rules, look_ahead: LookAhead
) -> Evaluation:
    """The report on one attempt."""
    previous = rules.previous
    if previous:
        refuse_foreign_report(previous, bundle)
    runs = [replace(run, thresholds=with_tolerance(run.thresholds, rules.tolerance)) for run in bundle.runs]
    report = _blank_report(rules.strict)
    attempts = folder.attempts_of(runs)
    attempt = choose_attempt(attempts, rules.attempt)
    report.runs, records = judge_attempt(bundle, runs, folder, attempt, rules.strict)
    report.attempts = [
        ReportedAttempt(item.id, item.started_at, item.cluster, item.cut_short) for item in attempts
    ]
    report.attempt = next((item for item in report.attempts if item.id == attempt.id), UNSET)
    report.cluster = attempt.cluster
    report.notes += (f"the {role} image was replaced with {image}" for role, image in bundle.replacements)
    if attempt.cut_short:
        report.notes.append("this attempt was cut short, or is still going; `run --resume` continues it")

    clusters = [record.cluster for record in sorted(records, key=lambda record: record.finished_at)]
    facts = {name: node for cluster in clusters for name, node in cluster.nodes.items()}
    report.bundle_digest = bundle.digest
    report.criteria = bundle.criteria
    report.simulated = any(SIMULATED in node.labels for node in facts.values())
    report.constraints = _constraints(bundle.constraints, rules.snapshot, clusters)
    if not rules.attempt and not previous and (unclaimed := folder.unclaimed()):
        report.notes.append(f"no run of this bundle matches the evidence in {abbreviate(unclaimed)}")
    if folder.is_empty:
        report.notes.append(
            "the evidence folder holds no evidence at all; is it the one that `run` was given?"
        )
    if previous and bundle.sweep:
        add_earlier_rounds(report, previous, bundle.sweep, rules.tolerance)
    if rules.max_age:
        for entry in report.runs:
            discount_if_old(entry, rules.max_age, time.time())
    if bundle.sweep:
        _add_fleet(report, bundle, bundle.sweep, previous, look_ahead)
    report.runs += map(reported_skip, bundle.skipped)
    return Evaluation(concluded(report), facts)


def evaluate_bare_logs(logs: Iterable[tuple[str, Iterable[bytes]]], check: BareCheck) -> Report:
    """The report on programs' output alone. Each log comes with its name."""
    report = _blank_report(strict=False)
    metrics = {metric["name"]: metric for metric in check.demand.metrics}
    for name, chunks in logs:
        judgement = judge_output(check.parser, Output(chunks), check.demand)
        entry = reported_run(name, check.name, check.thresholds, judgement.findings, judgement)
        entry.transport = check.demand.transport["name"] if check.demand.transport else None
        entry.evidence = "log-only"
        add_gpus(entry, judgement.reading, None, check.demand.hosts == 1)
        report.runs.append(entry)
    report.notes += filter(None, (doubt_about(item, metrics[item.metric]) for item in check.thresholds))
    return concluded(report)


def _blank_report(strict: bool) -> Report:
    return Report(format_version=1, verdict=INCONCLUSIVE, summary="", runs=[], strict=strict)


def _add_fleet(
    report: Report, bundle: Bundle, sweep: Sweep, previous: Report | None, ahead: LookAhead
) -> None:
    report.retest = max(sweep.retest, (previous and previous.retest) or 0)
    if sweep.retest and not previous:
        report.notes.append("this bundle is a retest: pass --previous REPORT to count the earlier rounds")
    judge_fleet(report, sweep, bundle.excluded_nodes, previous, ahead)
    if report.campaign:
        before = previous.campaign.gpu_hours if previous and previous.campaign else 0
        entries = report.runs[-len(bundle.runs) :]
        spent = sum(_gpu_hours(run, entry) for run, entry in zip(bundle.runs, entries, strict=True))
        report.campaign.gpu_hours = round(before + spent, 3)


def _gpu_hours(run: RunSpec, entry: ReportedRun) -> float:
    start, end = (moment_of(stamp or "") for stamp in (entry.started_at, entry.finished_at))
    if start is None or end is None or end < start:
        return run.worst_gpu_hours
    return run.worst_gpu_hours * min(1, (end - start) / run.deadline_seconds)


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
