"""Holds a campaign's report against the faults that were planted."""

from typing import NamedTuple


class Score(NamedTuple):
    blamed: set[str]  # sound nodes and groups that it calls faulty
    lasting: int
    missed: set[str]  # of those
    fired: int  # intermittent nodes that failed a run
    unnamed: set[str]  # of those
    cleared: set[str]  # of those, the ones that it calls healthy
    sound: int  # nodes with no fault, in no bad group
    doubted: set[str]  # of those, the ones that it does not call healthy
    steps: int
    runs_for_each_node: float


def score(fleet, report):
    """With no labels, a fault of a switch can only show in its nodes."""
    status = {node.name: node.status for node in report.nodes} | {g.value: g.status for g in report.groups}
    faulty = {name for name, found in status.items() if found == "faulty"}
    bad_groups = fleet.slow_uplinks | fleet.slow_inside
    ends = [end for path in fleet.bad_paths for end in path]
    behind = fleet.members(*bad_groups, *([] if fleet.labelled else ends))
    excused = bad_groups if fleet.labelled else behind
    lasting, named = set(fleet.slow), set(faulty)
    if fleet.labelled:
        lasting |= bad_groups | set(fleet.bad_paths)
        paths = (cause for cause in report.causes if cause.kind == "path")
        named |= {tuple(sorted(end.rpartition("/")[2] for end in p.nodes or p.groups)) for p in paths}
    sound = fleet.leaves.keys() - fleet.slow - fleet.intermittent - behind
    return Score(
        blamed=faulty - fleet.slow - fleet.intermittent - excused,
        lasting=len(lasting),
        missed=lasting - named,
        fired=len(fleet.fired),
        unnamed=fleet.fired - faulty,
        cleared={name for name in fleet.fired if status[name] == "healthy"},
        sound=len(sound),
        doubted={name for name in sound if status[name] != "healthy"},
        steps=report.campaign.step,
        runs_for_each_node=fleet.runs / len(fleet.leaves),
    )
