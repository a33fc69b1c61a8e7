"""The fleet by its narrowest groups, with each node's runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aicr_compile.core.markup import count
from aicr_compile.formats.report import STATUSES, NodeStatus, Report, ReportedGroup, ReportedNode, ReportedRun
from aicr_compile.reports.common import figure, findings
from aicr_compile.reports.figures import Figures

# Shared out among all the nodes, and again among those that need a look. That keeps the page under 10 MB.
_BYTES = 6_000_000
_MORE_BYTES = 1_000_000
_MARKUP_BYTES = 70  # for each
_UNGROUPED = 64  # nodes in a box, where no group is known


class Tile(NamedTuple):
    """A node, and what a click on it shows."""

    name: str
    status: NodeStatus
    text: str


class Box(NamedTuple):
    """A group's nodes."""

    title: str
    status: str  # empty where it is no group
    tiles: list[Tile]

    @property
    def worst(self) -> NodeStatus:
        """Of its own status, and its nodes'."""
        found = {self.status, *(tile.status for tile in self.tiles)}
        return next(status for status in STATUSES if status in found)


def fleet_map(report: Report, figures: Figures) -> list[Box]:
    """The boxes that need a look come first. Where there are two kinds of group, the network's are shown."""
    nodes = {node.name: node for node in report.nodes or ()}
    room = _BYTES // max(1, len(nodes)) - _MARKUP_BYTES
    more_room = _MORE_BYTES // max(1, sum(node.status != "healthy" for node in nodes.values()))
    groups = {group.id: group for group in report.groups or ()}
    home = dict[str, ReportedGroup]()
    for group in sorted(groups.values(), key=lambda group: len(group.path)):
        home |= dict.fromkeys(group.nodes, group)
    tiles: dict[str, list[Tile]] = defaultdict(list)
    for name, node in nodes.items():
        text = _text(node, figures.runs_of[name], room - len(name) + more_room * (node.status != "healthy"))
        tiles[home[name].id if name in home else ""].append(Tile(name, node.status, text))
    loose = sorted(tiles.pop("", []), key=lambda tile: STATUSES.index(tile.status))
    boxes = [
        Box("/".join(groups[key].path).strip("/"), groups[key].status, own) for key, own in tiles.items()
    ]
    title = "In no known group" if boxes else "Nodes"
    boxes += (Box(title, "", loose[at : at + _UNGROUPED]) for at in range(0, len(loose), _UNGROUPED))
    return sorted(boxes, key=lambda box: STATUSES.index(box.worst))


def _text(node: ReportedNode, runs: Sequence[ReportedRun], room: int) -> str:
    """Every run, if there is room. Else those that passed are counted by check, and then the end is cut."""
    head = [f"{node.status}: {node.reason}"] if node.status != "healthy" else []
    head += node.odd_versions or ()
    text = "\n".join([*head, *(_line(run, node.name) for run in runs)])
    if _size(text) > room:
        others = (_line(run, node.name) for run in runs if run.verdict != "pass")
        text = "\n".join([*head, *others, *_passes(runs)])
    while _size(text) > room and len(text) > 20:
        text = text[: min(room, len(text)) * 3 // 4] + "..."
    return text


def _size(text: str) -> int:
    """Once it is escaped."""
    return len(text.encode(errors="replace")) + 4 * sum(map(text.count, "&<>\"'"))


def _line(run: ReportedRun, node: str) -> str:
    if len(run.nodes) > 2:
        company = f" among {count(len(run.nodes), 'node')}"
    else:
        company = "".join(f" with {name}" for name in run.nodes if name != node)
    measured = "" if run.figure is None else f" {figure(run)}"
    why = "" if run.verdict == "pass" else "".join(f": {finding.message}" for finding in findings(run)[:1])
    return f"{'superseded' if run.is_superseded else run.verdict} {run.check}{measured}{company}{why}"


def _passes(runs: Sequence[ReportedRun]) -> Iterator[str]:
    by_check: dict[str, list[ReportedRun]] = defaultdict(list)
    for run in runs:
        if run.verdict == "pass":
            by_check[run.check].append(run)
    for check, own in by_check.items():
        yield f"pass {check} x{len(own)}" + ("" if own[0].figure is None else f", first {figure(own[0])}")
