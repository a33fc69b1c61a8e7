"""Judges one run of a bundle by its evidence."""

from msgspec import UNSET

from aicr_compile.core.errors import input_error
from aicr_compile.evaluator import causes, pods
from aicr_compile.evaluator.evidence import Evidence
from aicr_compile.evaluator.findings import INCONCLUSIVE, NOTE, Finding, led_by
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.logfile import chunks_of
from aicr_compile.evaluator.parsers import PARSERS
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.results import reported_run
from aicr_compile.formats.bundle import INDEX, Bundle, CheckSpec, RunSpec
from aicr_compile.formats.record import LAUNCHER_LOG, RunRecord
from aicr_compile.formats.report import ReportedRun


def judge_run(bundle: Bundle, run: RunSpec, evidence: Evidence | None) -> ReportedRun:
    """With no evidence, or with some that is refused, the run is inconclusive."""
    if evidence and evidence.record:
        entry = _judge_record(bundle, run, evidence, evidence.record)
    elif evidence and evidence.log:
        entry = _judge_log_alone(bundle, run, evidence)
    else:
        entry = reported_run(run.name, run.check, run.thresholds, [_no_evidence(run, evidence)])
        entry.evidence, entry.images = "none", []
    entry.namespace, entry.workload_digest, entry.transport = (
        run.namespace,
        run.workload_digest,
        run.transport,
    )
    entry.nodes = run.nodes or entry.nodes
    return entry


def _no_evidence(run: RunSpec, evidence: Evidence | None) -> Finding:
    if evidence and evidence.refusal:
        message = f"the evidence in {evidence.folder} is refused: {evidence.refusal}"
        return Finding(
            "evidence-refused", INCONCLUSIVE, message, "Run this bundle, or evaluate the one that ran."
        )
    advice = f"Run it, collect it, or save its log as {run.namespace}/{LAUNCHER_LOG}."
    return Finding("evidence-missing", INCONCLUSIVE, "there is no evidence of this run", advice)


def _parser_of(check: CheckSpec) -> Parser:
    if check.parser not in PARSERS:
        raise input_error(INDEX, f"this release has no parser {check.parser!r}", "upgrade aicr-compile")
    return PARSERS[check.parser]


def _judge_log_alone(bundle: Bundle, run: RunSpec, evidence: Evidence) -> ReportedRun:
    output = Output(chunks_of(evidence.log) if evidence.log else None)
    judgement = judge_output(_parser_of(bundle.checks[run.check]), output, bundle.demand_of(run))
    message = (
        f"the evidence is only {LAUNCHER_LOG}, matched by its folder's name: "
        "nothing shows which nodes or image ran"
    )
    findings = [*judgement.findings, Finding("log-only", NOTE, message)]
    entry = reported_run(run.name, run.check, run.thresholds, findings, judgement)
    entry.evidence, entry.images = "log-only", []
    return entry


def _judge_record(bundle: Bundle, run: RunSpec, evidence: Evidence, record: RunRecord) -> ReportedRun:
    check = bundle.checks[run.check]
    log = chunks_of(evidence.log) if evidence.log else None
    output = Output(log, causes.own_exit(record, run, check), record, run.nodes)
    cause = causes.outside_cause(record, check)
    judgement = judge_output(_parser_of(check), output, bundle.demand_of(run), cause)
    findings, reading = judgement.findings, judgement.reading
    if check.saving.own_pods and not cause and not reading.ending:
        failure = causes.job_failure(record, run, check, reading.exit_status)
        findings = [failure, *findings] if failure and failure.verdict == NOTE else led_by(failure, findings)
    if (unfinished := causes.unfinished(record)) != cause:
        findings = led_by(unfinished, findings)
    findings += pods.placement(run, record, check.saving)

    entry = reported_run(run.name, run.check, run.thresholds, findings, judgement)
    entry.evidence, entry.images = "full", pods.images_that_ran(record, check.saving)
    entry.started_at, entry.finished_at = record.started_at or UNSET, record.finished_at or UNSET
    entry.nodes = sorted({pod.node for pod in record.workers})
    if reading.misplaced or pods.strayed(run, record):
        entry.misplaced = True
    if reading.culprit and (gpu := pods.locate_gpu(reading.culprit, record)):
        entry.faulty_gpus = [gpu]
    if record.cre:
        entry.failed_nodes = record.cre.failed_nodes
    return entry
