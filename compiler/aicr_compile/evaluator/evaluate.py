"""Builds the report."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.constraints import GPU_NODE_LABEL, Constraint, ConstraintResult, check_constraint
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.markup import count
from aicr_compile.core.names import SIMULATED
from aicr_compile.evaluator.attempts import choose_attempt, judge_attempt
from aicr_compile.evaluator.diagnosis import flag_outliers, judge_nodes
from aicr_compile.evaluator.earlier import discount_if_old, judged_again
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS
from aicr_compile.evaluator.hardware import add_gpus, move_gpus_to_nodes
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.results import reported_run, reported_skip
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.formats.bundle import Bundle, Sweep
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.record import ClusterFacts, NodeFacts, cluster_reader
from aicr_compile.formats.report import STATUSES, Report, ReportedAttempt, ReportedRun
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


def evaluate_bundle(bundle: Bundle, folder: EvidenceFolder, rules: Rules) -> Evaluation:
    """The report on one attempt."""
    previous = rules.previous
    if previous and not bundle.sweep:
        raise input_error("--previous", "only a sweep has earlier rounds to merge")
    runs = [replace(run, thresholds=with_tolerance(run.thresholds, rules.tolerance)) for run in bundle.runs]
    report, attempts = _blank_report(rules.strict), folder.attempts_of(runs)
    attempt = choose_attempt(attempts, rules.attempt)
    report.runs, records = judge_attempt(bundle, runs, folder, attempt, rules.strict)
    report.attempts = [
        ReportedAttempt(item.id, item.started_at, item.cluster, item.cut_short) for item in attempts
    ]
    report.attempt = next((item for item in report.attempts if item.id == attempt.id), UNSET)
    report.cluster = attempt.cluster
    if attempt.cut_short:
        report.notes.append("this attempt was cut short, or is still going; `run --resume` continues it")

    clusters = [record.cluster for record in sorted(records, key=lambda record: record.finished_at)]
    facts = {name: node for cluster in clusters for name, node in cluster.nodes.items()}
    report.bundle_digest, report.criteria = bundle.digest, bundle.criteria
    report.simulated = any(SIMULATED in node.labels for node in facts.values())
    report.constraints = _constraints(bundle.constraints, rules.snapshot, clusters)
    if not rules.attempt and not previous and (unclaimed := folder.unclaimed()):
        report.notes.append(f"no run of this bundle matches the evidence in {abbreviate(unclaimed)}")
    if previous:
        _add_earlier_rounds(report, previous, bundle, rules.tolerance)
    for entry in report.runs if rules.max_age else ():
        discount_if_old(entry, rules.max_age or 0, time.time())
    if bundle.sweep:
        _add_nodes(report, bundle, bundle.sweep, previous)
    report.runs += map(reported_skip, bundle.skipped)
    return Evaluation(_concluded(report), facts)


def evaluate_bare_logs(logs: Iterable[tuple[str, Iterable[bytes]]], check: BareCheck) -> Report:
    """The report on programs' output alone. Each log comes with its name."""
    report, metrics = _blank_report(strict=False), {metric["name"]: metric for metric in check.demand.metrics}
    for name, chunks in logs:
        judgement = judge_output(check.parser, Output(chunks), check.demand)
        entry = reported_run(name, check.name, check.thresholds, judgement.findings, judgement)
        entry.transport = check.demand.transport["name"] if check.demand.transport else None
        entry.evidence = "log-only"
        add_gpus(entry, judgement.reading, None, check.demand.hosts == 1)
        report.runs.append(entry)
    report.notes += filter(None, (doubt_about(item, metrics[item.metric]) for item in check.thresholds))
    return _concluded(report)


def _blank_report(strict: bool) -> Report:
    return Report(format_version=1, verdict=INCONCLUSIVE, summary="", runs=[], strict=strict)


def with_tolerance(thresholds: Sequence[Threshold], tolerance: float | None) -> list[Threshold]:
    """With --tolerance, where that was given."""
    return [item if tolerance is None else item.with_tolerance(tolerance) for item in thresholds]


def _add_earlier_rounds(report: Report, previous: Report, bundle: Bundle, tolerance: float | None) -> None:
    if previous.criteria and previous.criteria != report.criteria:
        raise input_error("--previous", "the report is of a recipe with other criteria")
    if previous.cluster and report.cluster and previous.cluster.differs_from(report.cluster):
        message = (
            f"the report is of the cluster {previous.cluster.describe()}, "
            f"and this evidence of {report.cluster.describe()}"
        )
        raise input_error("--previous", message)
    if not (report.cluster and report.cluster.describe()):
        report.cluster = previous.cluster
    today = {
        **(bundle.sweep.thresholds if bundle.sweep else {}),
        **{run.check: run.thresholds for run in bundle.runs},
    }
    # For a check that the bundle does not know, the floor stays, with no more tolerance than today's.
    usual = max((item.tolerance for thresholds in today.values() for item in thresholds), default=0)
    current, earlier = {run.workload_digest for run in report.runs}, []  # no run counts twice
    for run in previous.runs:
        if run.verdict != "skipped" and run.workload_digest not in current:
            thresholds = today.get(run.check) or [
                item.with_tolerance(min(item.tolerance, usual)) for item in run.thresholds
            ]
            earlier.append(judged_again(run, with_tolerance(thresholds, tolerance)))
    report.runs[:0] = earlier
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
    move_gpus_to_nodes(report, (previous and previous.nodes) or ())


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
    report.notes += _caveats(report.runs)
    return report


def _caveats(runs: Sequence[ReportedRun]) -> Iterator[str]:
    """What a reader must know even of runs that passed, whose details a large report leaves out."""
    caveats = {
        "failed in another attempt": [run for run in runs if run.other_failures],
        "had only a log, which does not show when, where or in what image it ran": [
            run for run in runs if run.evidence == "log-only"
        ],
        "had no proof of the transport": [
            run for run in runs if any(item.code == "transport-waived" for item in run.findings)
        ],
    }
    for text, found in caveats.items():
        if found:
            yield f"{count(len(found), 'run')} {text}: {abbreviate(run.name for run in found)}"


def _tally(noun: str, counts: Counter[str], order: Sequence[str]) -> str:
    parts = ", ".join(f"{counts[key]:,} {key.replace('-', ' ')}" for key in order if counts[key])
    return f"{count(counts.total(), noun)}: {parts}" if counts else ""
