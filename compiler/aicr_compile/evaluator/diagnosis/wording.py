"""Causes and doubts in words."""

from collections.abc import Sequence

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.diagnosis.trials import Trials
from aicr_compile.formats.report import ReportedCause, ReportedRun
from aicr_compile.formats.topology import Cause, group_name

AFTER_A_REPAIR = "Then test again with --repaired."
_NEXT = {
    "node": "Take it out of service, and have its NICs, cables and GPUs looked at.",
    "intermittent": "Take it out of service, and look for a link that flaps or a part that overheats.",
    "inside": "Look at the switch itself, and at its ports' error counters. Leave its nodes in place.",
    "uplink": "Look at the switch's uplink cables and ports. Leave its nodes in place.",
    "path": "Look at the links and the routing between them.",
}


def runs_in_words(runs: Sequence[ReportedRun]) -> str:
    """Their names, in brackets."""
    return f"({abbreviate((run.name for run in runs), 3)})"


def subject(cause: Cause) -> str:
    """What is at fault, if this is the cause."""
    ends = cause.nodes or tuple(map(group_name, cause.groups))
    if cause.kind == "path":
        return f"the path between {ends[0]} and {ends[1]}"
    if cause.kind == "unknown":
        return f"something among {count(len(ends), 'node')}"
    return f"the {cause.kind} of {ends[0]}" if cause.groups else ends[0]


def evidence(cause: Cause, runs: Sequence[ReportedRun], trials: Trials, name_runs: bool = True) -> str:
    """Why a cause was named, with no subject."""
    failed = count(len(runs), "run")
    if name_runs:
        failed += f" {runs_in_words(runs)}"
    if len(runs[0].nodes) == 1:
        return next((finding.message for finding in runs[0].findings), "failed by itself")
    if cause.kind == "node":
        partners = sorted({node for run in runs for node in run.nodes if trials.passes[node]})
        elsewhere = f", and {abbreviate(partners)} passed elsewhere" if partners else ""
        return f"failed all {failed}{elsewhere}"
    if cause.kind == "intermittent":
        passed = trials.passes[cause.nodes[0]]
        return f"is intermittent: it passed {passed:,} and failed {failed}"
    return f"failed {failed} and passed none"


def named(check: str, cause: Cause, runs: Sequence[ReportedRun], trials: Trials) -> ReportedCause:
    """For the report's `causes`."""
    alone = len(runs[0].nodes) == 1
    advice = (alone and next((finding.next for finding in runs[0].findings), "")) or _NEXT[cause.kind]
    message = f"{subject(cause)}{':' if alone else ''} {evidence(cause, runs, trials, name_runs=False)}"
    return _reported(check, cause, runs, message, f"{advice} {AFTER_A_REPAIR}")


def possible(check: str, cause: Cause, runs: Sequence[ReportedRun]) -> ReportedCause:
    """For the report's `doubts`."""
    message = f"{subject(cause)} may have failed {count(len(runs), 'run')} {runs_in_words(runs)}"
    return _reported(check, cause, runs, message, "")


def _reported(
    check: str, cause: Cause, runs: Sequence[ReportedRun], message: str, advice: str
) -> ReportedCause:
    names = [run.name for run in runs]
    return ReportedCause(cause.kind, check, list(cause.nodes), list(cause.groups), names, message, advice)
