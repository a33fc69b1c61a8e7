"""Checks that an earlier report belongs to what is being built, and finds the nodes that were repaired."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import UNSET

from aicr_compile.compiler.options import NodeOptions
from aicr_compile.compiler.plan.inventory import Inventory
from aicr_compile.core.errors import Problems, abbreviate, input_error, suggest
from aicr_compile.formats.bundle import Sweep, describe_change
from aicr_compile.formats.campaign import SizeFloor, thresholds_for
from aicr_compile.formats.report import Report, ReportedGroup
from aicr_compile.formats.topology import group_name


def check_previous(
    previous: Report,
    criteria: Mapping[str, str],
    inventory: Inventory | None,
    campaign: str,
    problems: Problems,
) -> None:
    """It must be of this campaign, or of none; and of this recipe and this cluster."""
    flag = "--previous" if campaign else "--retest"
    theirs = previous.campaign
    if theirs and theirs.name != campaign:
        hint = f"go on with --campaign {theirs.name} --previous REPORT"
        problems.error(flag, f"the report is of the campaign {theirs.name!r}", hint)
    elif campaign and not theirs:
        problems.error(flag, "the report is of a plain sweep, not of a campaign", "start without --previous")
    elif theirs and not theirs.whole:
        problems.error(
            flag, "the report lacks the steps before its own", "evaluate that step with --previous"
        )
    if previous.criteria and previous.criteria != criteria:
        problems.error(
            flag, "the report is of a recipe with other criteria", "give the inputs of the first bundle"
        )
    if not inventory:
        return
    if previous.cluster and previous.cluster.differs_from(inventory.cluster):
        clusters = f"{previous.cluster.describe()}, and the inventory of {inventory.cluster.describe()}"
        problems.error(flag, f"the report is of another cluster, {clusters}")
    names = {node.name for node in previous.nodes or ()}
    if campaign and not inventory.cluster.id and names.isdisjoint(node.name for node in inventory.nodes):
        problems.error(flag, "the report is of another cluster: the inventory has none of its nodes")


def newly_repaired(
    options: NodeOptions, previous: Report | None, present: Collection[str], problems: Problems
) -> set[str]:
    """A node that is being tested again already is not started over, so a command can be repeated."""
    known = {node.name: node for node in (previous and previous.nodes) or ()}
    groups = (previous and previous.groups) or []
    nodes = {*known, *present}
    names: set[str] = set()
    for given in options.repaired:
        with problems.gathering():
            names.update([given] if given in nodes else _nodes_of_group(given, groups, nodes))
    if previous and (campaign := previous.campaign) and not campaign.done:
        under_way = {
            name for name in names & known.keys() if (known[name].repaired_at or 0) >= campaign.since
        }
        if under_way:
            problems.note("--repaired", f"{abbreviate(sorted(under_way))}: being tested again already")
        names -= under_way
    return names


def _nodes_of_group(given: str, groups: Sequence[ReportedGroup], nodes: Collection[str]) -> list[str]:
    """A label names every group that has it. A name as reports print it, or its end, must fit just one."""
    by_label = [group for group in groups if given in (group.id, f"{group.label}={group.value}")]
    by_name = [group for group in groups if given and given in _printed_names(group)]
    if not by_label and len(by_name) > 1:
        choices = abbreviate(group.id for group in by_name)
        raise input_error("--repaired", f"several groups are called {given}", f"choose from: {choices}")
    if found := by_label or by_name:
        return [name for group in found for name in group.nodes]
    if "=" in given:
        known = [f"{group.label}={group.value}" for group in groups]
    else:
        known = [*nodes, *(group.value for group in groups)]
    raise input_error("--repaired", f"{given} is not known, as a node or a group", suggest(given, known))


def _printed_names(group: ReportedGroup) -> tuple[str, ...]:
    return group_name(group.id), "/".join(group.path).strip("/"), group.value


def warn_of_lost_floors(
    previous: Report, floors: Mapping[str, Sequence[SizeFloor]], problems: Problems
) -> None:
    """A floor that an earlier step had, and these inputs lack, most likely went with a forgotten flag."""
    for check, today in floors.items():
        had = {
            (item.metric, len(run.nodes))
            for run in previous.runs
            if run.check == check
            for item in run.thresholds
        }
        lost: dict[str, list[str]] = {}
        for metric, size in sorted(had):
            if all(item.metric != metric for item in thresholds_for(today, size)):
                lost.setdefault(metric, []).append(str(size))
        for metric, sizes in lost.items():
            message = f"{metric} had a floor for {abbreviate(sizes)} node(s), and these inputs give it none"
            problems.warn(
                "--campaign", f"{check}: {message}", "give all the inputs of the first step, such as --data"
            )


def still_in_repair(previous: Report | None) -> set[str]:
    """The nodes whose cordon is overlooked until the campaign is done."""
    going_on = previous and previous.campaign and not previous.campaign.done
    return {node.name for node in (previous and previous.nodes) or () if going_on and node.repaired_at}


def warn_of_changed_flags(previous: Report, flags: Sequence[str], problems: Problems) -> None:
    """`flags` are today's --set and --fabric. A report of an older release does not have its own."""
    if previous.flags is not UNSET and previous.flags != list(flags):
        message = f"the flags changed {describe_change(previous.flags, flags)}, and earlier runs still count"
        problems.warn("--set", message, "repeat the earlier flags, or start afresh")


def refuse_lost_groups(previous: Report, sweep: Sweep, problems: Problems) -> None:
    """Without a switch that is under suspicion, its failures would be laid to the nodes behind it."""
    labels = {group.label for group in sweep.groups or ()}
    present = set(sweep.nodes)
    for group in previous.groups or ():
        if (
            group.status in ("faulty", "suspect")
            and group.label not in labels
            and present.intersection(group.nodes)
        ):
            message = f"the report has the {group.status} {group.id}, and these inputs know no such groups"
            hint = "give an --inventory with that label, and keep it in any --topology; or start afresh"
            problems.error("--topology", message, hint)
            return
