"""The fleet's part of the report: its nodes, groups and causes, and how far a campaign has come."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import UNSET

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.diagnosis.statuses import diagnose
from aicr_compile.evaluator.diagnosis.wording import AFTER_A_REPAIR
from aicr_compile.evaluator.earlier import discount_changed_settings
from aicr_compile.evaluator.hardware import move_gpus_to_nodes
from aicr_compile.evaluator.peers import flag_outliers, judge_without_floors
from aicr_compile.formats.bundle import ExcludedNode, Sweep
from aicr_compile.formats.campaign import CampaignStep, ReportedCampaign, ReportedStage
from aicr_compile.formats.report import Report, ReportedCause, ReportedNode, ReportedRun
from aicr_compile.formats.topology import Layout, NodeGroup

# Asks the planner whether another step follows this report, and how far each stage has come.
LookAhead = Callable[[Sweep, Report], tuple[bool, list[ReportedStage]]]


def judge_fleet(
    report: Report,
    sweep: Sweep,
    excluded: Sequence[ExcludedNode],
    previous: Report | None,
    look_ahead: LookAhead,
) -> None:
    """`report` holds the runs of this bundle, and of all before it."""
    earlier = {node.name: node for node in (previous and previous.nodes) or ()}
    present = set(sweep.nodes)
    repaired = set(sweep.repaired or ())
    # To repair a node that has left is to say that it is no longer part of the delivery.
    names = present | (earlier.keys() - repaired)
    groups = _groups(sweep, previous, names)
    checks = dict.fromkeys([*sweep.checks, *(run.check for run in report.runs)])
    layouts = {check: Layout(groups, (sweep.levels or {}).get(check, ())) for check in checks}
    for run in report.runs:
        if sweep.campaign and not run.previous:
            run.step = sweep.campaign.step
    judge_without_floors(report.runs, layouts)
    _weigh_changed_flags(report, sweep, previous)
    _tick_off_repeats(report.runs)
    flag_outliers(report.runs, layouts)
    report.nodes, found, report.causes, report.doubts = diagnose(
        names, report.runs, layouts, groups, excluded
    )
    report.groups = found
    move_gpus_to_nodes(report, list(earlier.values()))
    shortages = {node.name: node.reason for node in excluded if node.faulty}
    left_out = {node.name: node.checks for node in excluded}
    for node in report.nodes:
        before = earlier.get(node.name)
        node.gone = UNSET if node.name in present else True
        node.left_out = left_out.get(node.name, UNSET)
        node.repaired_at = before.repaired_at if before else UNSET
        if node.name in repaired:
            node.repaired_at = sweep.campaign.step if sweep.campaign else sweep.retest
            before = None
        if shortage := shortages.get(node.name) or (before and before.shortage):
            report.causes.append(_short_of_devices(node, shortage))
    if step := sweep.campaign:
        report.notes += _comings_and_goings(report.nodes, earlier if previous else None)
        _add_campaign(report, sweep, step, previous, look_ahead)


def _weigh_changed_flags(report: Report, sweep: Sweep, previous: Report | None) -> None:
    """Flags under which nothing passed do not become the report's."""
    report.flags = list(sweep.flags or ())
    if not previous or previous.flags is UNSET:  # A report of an older release lacks them.
        return
    if discount_changed_settings(report.runs, previous.flags, report.flags):
        report.flags = previous.flags


def _tick_off_repeats(runs: Sequence[ReportedRun]) -> None:
    conclusive = (run for run in runs if not run.previous and run.verdict in ("pass", "fail"))
    repeated = {(run.check, *sorted(run.nodes)) for run in conclusive}
    for run in runs:
        if run.to_repeat and (run.check, *sorted(run.nodes)) in repeated:
            run.to_repeat = UNSET


def _groups(sweep: Sweep, previous: Report | None, names: set[str]) -> list[NodeGroup]:
    """As this bundle knows them. A node that has left stays where it was."""
    groups = {group.id: NodeGroup(group.label, group.path, list(group.nodes)) for group in sweep.groups or ()}
    gone = names.difference(sweep.nodes)
    for group in (previous and previous.groups) or ():
        if left := gone.intersection(group.nodes):
            kept = groups.setdefault(group.id, NodeGroup(group.label, group.path, []))
            kept.nodes = sorted({*kept.nodes, *left})
    return list(groups.values())


def _short_of_devices(node: ReportedNode, shortage: str) -> ReportedCause:
    node.status = "faulty"
    node.reason = shortage
    node.shortage = shortage
    advice = f"Have the missing devices reseated or replaced. {AFTER_A_REPAIR}"
    return ReportedCause("node", "", [node.name], [], [], f"{node.name}: {shortage}", advice)


def _comings_and_goings(nodes: Sequence[ReportedNode], earlier: Iterable[str] | None) -> list[str]:
    known = set(earlier or ())
    changes = {
        "joined since the step before": [
            n.name for n in nodes if earlier is not None and n.name not in known
        ],
        "left during the campaign": [node.name for node in nodes if node.gone],
        "had a repair, and only later runs count": [node.name for node in nodes if node.repaired_at],
    }
    return [
        f"{count(len(names), 'node')} {what}: {abbreviate(names)}" for what, names in changes.items() if names
    ]


def _add_campaign(
    report: Report, sweep: Sweep, step: CampaignStep, previous: Report | None, look_ahead: LookAhead
) -> None:
    campaign = report.campaign = ReportedCampaign(step.name, done=False, step=step.step, since=step.since)
    campaign.whole = step.step == 1 or bool(previous and previous.campaign and previous.campaign.whole)
    if not campaign.whole:
        report.notes.append(
            f"this is step {step.step} alone: pass --previous REPORT to count those before it"
        )
        return
    goes_on, campaign.stages = look_ahead(sweep, report)
    campaign.done = not goes_on
    missed = {name: stage.name for stage in reversed(campaign.stages) for name in stage.missing}
    for node in report.nodes or ():
        if node.status == "healthy" and node.name in missed and (node.gone or node.left_out):
            how = "left" if node.gone else "was left out"
            node.status = "untested"
            node.reason = f"it {how} before it passed the stage {missed[node.name]}"
