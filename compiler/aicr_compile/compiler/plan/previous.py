"""Checks that an earlier report belongs to what is being built, and finds the nodes that were repaired."""

from collections.abc import Collection, Mapping

from aicr_compile.compiler.options import NodeOptions
from aicr_compile.compiler.plan.inventory import Inventory
from aicr_compile.core.errors import Problems, abbreviate, suggest
from aicr_compile.formats.report import Report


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
    groups: dict[str, list[str]] = {}
    for group in (previous and previous.groups) or ():
        groups.setdefault(f"{group.label}={group.value}", []).extend(group.nodes)
        groups[group.id] = group.nodes
    names: set[str] = set()
    for given in options.repaired:
        if given in known or given in present:
            names.add(given)
        elif given in groups:
            names.update(groups[given])
        else:
            choices = groups if "=" in given else {*known, *present}
            problems.error(
                "--repaired", f"{given} is not known, as a node or a group", suggest(given, choices)
            )
    if previous and (campaign := previous.campaign) and not campaign.done:
        under_way = {
            name for name in names & known.keys() if (known[name].repaired_at or 0) >= campaign.since
        }
        if under_way:
            problems.note("--repaired", f"{abbreviate(sorted(under_way))}: being tested again already")
        names -= under_way
    return names


def still_in_repair(previous: Report | None) -> set[str]:
    """The nodes whose cordon is overlooked until the campaign is done."""
    going_on = previous and previous.campaign and not previous.campaign.done
    return {node.name for node in (previous and previous.nodes) or () if going_on and node.repaired_at}
