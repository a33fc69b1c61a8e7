"""Judges one run of a bundle by its evidence."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.core.errors import input_error
from aicr_compile.evaluator import causes, pods
from aicr_compile.evaluator.evidence import Evidence
from aicr_compile.evaluator.findings import INCONCLUSIVE, NOTE, PASS, WHOLE_LOG, Finding, led_by
from aicr_compile.evaluator.hardware import add_gpus
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers import PARSERS
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.parsers.lines import RUN_MARK
from aicr_compile.evaluator.provenance import WatchedLog
from aicr_compile.evaluator.results import add_finding, reported_run
from aicr_compile.formats.bundle import INDEX, Bundle, CheckSpec, RunSpec
from aicr_compile.formats.record import LAUNCHER_LOG, RunRecord
from aicr_compile.formats.report import ReportedMetric, ReportedRun


class Judged(NamedTuple):
    """A run's entry in the report."""

    entry: ReportedRun
    untied_log: str = ""  # the hash of its log, if nothing but its place ties that to the run


def judge_run(bundle: Bundle, run: RunSpec, evidence: Evidence | None) -> Judged:
    """With no evidence, or with some that is refused, the run is inconclusive."""
    judged = _judge(bundle, run, evidence)
    if not run.thresholds and (metrics := bundle.checks[run.check].metrics):
        judged.entry.no_floor = [
            ReportedMetric(metric["name"], metric.get("unit", ""), metric.get("operator", ">=")[0] != "<")
            for metric in metrics
            if metric is metrics[0] or metric["name"] in judged.entry.metrics
        ]
    return judged


def _judge(bundle: Bundle, run: RunSpec, evidence: Evidence | None) -> Judged:
    if not evidence or not (evidence.record or evidence.log):
        return Judged(without_evidence(run, evidence))
    log = WatchedLog(evidence.log) if evidence.log else None
    record = evidence.record
    chunks = log.chunks if log else None
    entry = _judge_record(bundle, run, chunks, record) if record else _judge_log_alone(bundle, run, chunks)
    found = log.provenance(record.namespace if record else run.namespace, record) if log else None
    if found and found.refusal:
        return Judged(without_evidence(run, Evidence(evidence.folder, refusal=found.refusal)))
    if not found or found.is_tied:
        return Judged(_identified(entry, run))
    if bundle.sweep and bundle.checks[run.check].saving.marked and entry.verdict == PASS:
        message = f"the log lacks the line `{RUN_MARK}{run.namespace}`, so it clears no node"
        add_finding(entry, Finding("marker-missing", INCONCLUSIVE, message, WHOLE_LOG))
    return Judged(_identified(entry, run), found.digest)


def without_evidence(run: RunSpec, refused: Evidence | None) -> ReportedRun:
    """The entry of a run that has none, or none that counts."""
    if refused and refused.refusal:
        message = f"the evidence in {refused.folder} is refused: {refused.refusal}"
        stale = refused.refusal_code == "evidence-stale"
        advice = (
            "Run it again, or pick an attempt with --attempt."
            if stale
            else "Run this bundle, or evaluate the one that ran."
        )
        finding = Finding(refused.refusal_code, INCONCLUSIVE, message, advice)
    else:
        advice = f"Run it, collect it, or save its log as {run.namespace}/{LAUNCHER_LOG}."
        finding = Finding("evidence-missing", INCONCLUSIVE, "there is no evidence of this run", advice)
    entry = reported_run(run.name, run.check, run.thresholds, [finding])
    entry.evidence = "none"
    entry.images = []
    return _identified(entry, run)


def _identified(entry: ReportedRun, run: RunSpec) -> ReportedRun:
    entry.namespace = run.namespace
    entry.workload_digest = run.workload_digest
    entry.transport = run.transport
    entry.nodes = run.nodes or entry.nodes
    entry.stage = run.stage
    entry.gpus_per_node = run.gpus_per_node
    entry.max_bytes = run.max_bytes or UNSET
    return entry


def _parser_of(check: CheckSpec) -> Parser:
    if check.parser not in PARSERS:
        raise input_error(INDEX, f"this release has no parser {check.parser!r}", "upgrade aicr-compile")
    return PARSERS[check.parser]


def _judge_log_alone(bundle: Bundle, run: RunSpec, log: Iterable[bytes] | None) -> ReportedRun:
    output = Output(log)
    judgement = judge_output(_parser_of(bundle.checks[run.check]), output, bundle.demand_of(run))
    message = f"the evidence is only {LAUNCHER_LOG}: nothing shows which nodes or image ran"
    findings = [*judgement.findings, Finding("log-only", NOTE, message)]
    entry = reported_run(run.name, run.check, run.thresholds, findings, judgement)
    entry.evidence = "log-only"
    entry.images = []
    entry.nodes = run.nodes
    add_gpus(entry, judgement.reading, None, run.node_count == 1)
    return entry


def _judge_record(
    bundle: Bundle, run: RunSpec, log: Iterable[bytes] | None, record: RunRecord
) -> ReportedRun:
    check = bundle.checks[run.check]
    output = Output(log, causes.own_exit(record, run, check), record, run.nodes)
    cause = causes.outside_cause(record, check)
    judgement = judge_output(_parser_of(check), output, bundle.demand_of(run), cause)
    findings = pods.with_node_names(judgement.findings, record)
    reading = judgement.reading
    if check.saving.own_pods and not cause and not reading.ending and not reading.explains_exit:
        failure = causes.job_failure(record, run, check, reading.exit_status)
        findings = [failure, *findings] if failure and failure.verdict == NOTE else led_by(failure, findings)
    if not cause and (hang := causes.hung_again(record, reading.ending)):
        findings = [hang, *findings[1:]]
    elif (unfinished := causes.unfinished(record)) != cause:
        findings = led_by(unfinished, findings)
    findings += pods.placement(run, record, check.saving)

    entry = reported_run(run.name, run.check, run.thresholds, findings, judgement)
    entry.evidence = "full"
    entry.images = pods.images_that_ran(run, record, check.saving)
    entry.started_at = record.started_at or UNSET
    entry.finished_at = record.finished_at or UNSET
    entry.nodes = sorted({pod.node for pod in record.workers})
    if reading.misplaced or pods.strayed(run, record):
        entry.misplaced = True
    add_gpus(entry, reading, record, run.node_count == 1)
    if record.cre:
        entry.failed_nodes = record.cre.failed_nodes
    return entry
