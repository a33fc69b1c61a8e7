"""Judges the runs of one attempt, and tells what the bundle's other attempts showed of them."""

from collections import defaultdict
from collections.abc import Sequence

from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.evaluator.evidence import Evidence, EvidenceFolder
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, Finding
from aicr_compile.evaluator.results import add_finding
from aicr_compile.evaluator.runs import Judged, judge_run, without_evidence
from aicr_compile.formats.attempt import UNRECORDED, Attempt
from aicr_compile.formats.bundle import Bundle, RunSpec
from aicr_compile.formats.record import RunRecord
from aicr_compile.formats.report import OtherFailure, ReportedRun


def choose_attempt(attempts: Sequence[Attempt], wanted: str | None) -> Attempt:
    """By its id, or its number from 1. By default the latest."""
    if wanted is None:
        return attempts[-1] if attempts else Attempt(1, UNRECORDED, "", [])
    for number, attempt in enumerate(attempts, 1):
        if wanted.strip() in (attempt.id, str(number)):
            return attempt
    known = abbreviate((f"{number} or {attempt.id}" for number, attempt in enumerate(attempts, 1)), 24)
    message = f"the evidence holds no attempt {wanted!r} of this bundle"
    raise input_error("--attempt", message, f"choose from: {known}" if known else "it holds none")


def judge_attempt(
    bundle: Bundle, runs: Sequence[RunSpec], folder: EvidenceFolder, attempt: Attempt, strict: bool
) -> tuple[list[ReportedRun], list[RunRecord]]:
    """An entry for each run, and the records that count."""
    found = [folder.find(run, attempt) for run in runs]
    judged = [judge_run(bundle, run, evidence) for run, evidence in zip(runs, found, strict=True)]
    sharing: dict[tuple[str, str], list[str]] = defaultdict(list)
    for run, result in zip(runs, judged, strict=True):
        if result.untied_log:
            sharing[run.check, result.untied_log].append(run.name)
    entries = []
    for run, evidence, result in zip(runs, found, judged, strict=True):
        entry = _unless_shared(run, evidence, result, sharing[run.check, result.untied_log])
        _add_other_failures(entry, bundle, run, folder.other_evidence(run, attempt, evidence), strict)
        entries.append(entry)
    return entries, [evidence.record for evidence in found if evidence and evidence.record]


def _unless_shared(
    run: RunSpec, evidence: Evidence | None, result: Judged, sharers: Sequence[str]
) -> ReportedRun:
    """Logs with no figure may well be alike: one broken image says the same on every node."""
    if not evidence or len(sharers) < 2 or _has_no_say(result.entry):
        return result.entry
    other = next(name for name in sharers if name != run.name)
    refusal = f"its log is identical to that of {other}, so one of them is a copy"
    return without_evidence(run, Evidence(evidence.folder, refusal=refusal, refusal_code="log-identical"))


def _has_no_say(entry: ReportedRun) -> bool:
    return entry.verdict == INCONCLUSIVE and entry.figure is None


def _add_other_failures(
    entry: ReportedRun, bundle: Bundle, run: RunSpec, others: Sequence[Evidence], strict: bool
) -> None:
    failures = {}  # by when the job began, since one job may have been collected twice
    for evidence in others:
        other = judge_run(bundle, run, evidence).entry
        same_job = other.started_at and other.started_at == entry.started_at and entry.verdict == FAIL
        if other.verdict == FAIL and not same_job:
            failure = OtherFailure(evidence.attempt, other.finished_at or "", other.findings[0].message)
            failures[other.started_at or evidence.folder] = failure
    if failures:
        entry.other_failures = list(failures.values())
    for failure in failures.values():
        message = f"this run failed in another attempt ({failure.attempt}): {failure.reason}"
        advice = "Unless something was repaired since, the fault comes and goes."
        add_finding(
            entry, Finding("failed-in-other-attempt", INCONCLUSIVE if strict else NOTE, message, advice)
        )
