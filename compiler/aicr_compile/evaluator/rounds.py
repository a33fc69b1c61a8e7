"""Merges the report of a sweep's earlier rounds, or of a campaign's earlier steps."""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.constraints import ConstraintResult
from aicr_compile.core.errors import input_error
from aicr_compile.evaluator.earlier import compacted, judged_again
from aicr_compile.formats.bundle import Bundle, Sweep
from aicr_compile.formats.campaign import thresholds_for
from aicr_compile.formats.report import Report, ReportedRun
from aicr_compile.formats.threshold import Threshold

_NO_LONGER = "only an earlier round demanded this: "


def with_tolerance(thresholds: Sequence[Threshold], tolerance: float | None) -> list[Threshold]:
    """With --tolerance, where that was given."""
    return [item if tolerance is None else item.judged_with(tolerance) for item in thresholds]


def refuse_foreign_report(previous: Report, bundle: Bundle) -> None:
    """Raises InputError unless this report can have come before the bundle."""
    if not bundle.sweep:
        raise input_error("--previous", "only a sweep has earlier rounds to merge")
    if previous.criteria and previous.criteria != bundle.criteria:
        raise input_error("--previous", "the report is of a recipe with other criteria")
    ours, theirs = (
        f"the campaign {campaign.name!r}" if campaign else "a plain sweep"
        for campaign in (bundle.sweep.campaign, previous.campaign)
    )
    if ours != theirs:
        raise input_error("--previous", f"the report is of {theirs}, and this bundle of {ours}")
    if (step := bundle.sweep.campaign) and previous.bundle_digest != step.after:
        hint = "give the report that the bundle was built from" if step.after else "the first step takes none"
        message = f"the report is not of the step before this one, which is step {step.step}"
        raise input_error("--previous", message, hint)


def add_earlier_rounds(report: Report, previous: Report, sweep: Sweep, tolerance: float | None) -> None:
    """Their runs are judged again by today's thresholds. A check that the bundle lacks keeps its own."""
    if previous.cluster and report.cluster and previous.cluster.differs_from(report.cluster):
        message = (
            f"the report is of the cluster {previous.cluster.describe()}, "
            f"and this evidence of {report.cluster.describe()}"
        )
        raise input_error("--previous", message)
    if not (report.cluster and report.cluster.describe()):
        report.cluster = previous.cluster
    today = sweep.thresholds | {run.check: run.thresholds for run in report.runs}

    def thresholds_of(run: ReportedRun) -> list[Threshold]:
        if sweep.floors and run.check in sweep.floors:
            return thresholds_for(sweep.floors[run.check], len(run.nodes))
        return today.get(run.check) or [item.judged_with(None) for item in run.thresholds]

    current = {run.workload_digest for run in report.runs}
    repaired = set(sweep.repaired or ())
    to_repeat = {run.name for run in previous.pairs_to_repeat(repaired)}
    earlier = []
    for run in previous.runs:
        if run.verdict != "skipped" and run.workload_digest not in current:  # No run counts twice.
            again = judged_again(run, with_tolerance(thresholds_of(run), tolerance))
            if mended := repaired.intersection(run.nodes):
                again.repaired = sorted(mended.union(run.repaired or ()))
            again.to_repeat = run.name in to_repeat or UNSET
            earlier.append(compacted(again) if sweep.campaign else again)
    report.runs[:0] = earlier
    report.simulated = bool(report.simulated or previous.simulated)
    # A retest sees only some nodes, so it cannot clear what an earlier round found on others.
    before = {(item.name, item.expected): item for item in previous.constraints}
    report.constraints = [
        _worse_of(item, before.get((item.name, item.expected), item)) for item in report.constraints
    ]
    demanded = {(item.name, item.expected) for item in report.constraints}
    report.constraints += [
        _as_history(item)
        for key, item in before.items()
        if key not in demanded and item.status in ("fail", "warning")
    ]


def _as_history(unmet: ConstraintResult) -> ConstraintResult:
    """One that today's inputs no longer have does not go without a word."""
    return replace(unmet, status="warning", detail=_NO_LONGER + unmet.detail.removeprefix(_NO_LONGER))


def _worse_of(one: ConstraintResult, other: ConstraintResult) -> ConstraintResult:
    return min(one, other, key=lambda result: ("fail", "warning", "pass", "not-checked").index(result.status))
