"""Switches, racks and NVLink domains as groups of nodes, and the causes that a failure can have."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from aicr_compile.core.model import Model

CauseKind = Literal["node", "intermittent", "inside", "uplink", "path", "unknown"]


class NodeGroup(Model):
    """The nodes that share a label's value, and the values of every wider label."""

    label: str
    path: list[str]  # the values, the widest first and its own last. An unknown one is empty
    nodes: list[str]

    @property
    def id(self) -> str:
        """Its whole path is part of it, since a value may repeat under another parent."""
        return f"{self.label}={'/'.join(self.path)}"


def group_name(group_id: str) -> str:
    """For a reader: the last word of the label, and the values."""
    label, _, path = group_id.partition("=")
    return f"{label.rpartition('/')[2]} {path.strip('/')}"


class Layout:
    """Where each node sits, for one check. A group is known by its id, and the widest has the depth 0."""

    def __init__(self, groups: Iterable[NodeGroup] = (), levels: Sequence[str] = ()) -> None:
        """`levels` are the labels that count for the check, the widest first."""
        self.levels = levels
        self.members: dict[str, frozenset[str]] = {}
        self.depth: dict[str, int] = {}
        self._chains: dict[str, list[str]] = defaultdict(list)
        for group in sorted(groups, key=lambda group: len(group.path)):
            if list(levels[len(group.path) - 1 : len(group.path)]) == [group.label]:
                self.members[group.id] = frozenset(group.nodes)
                self.depth[group.id] = len(group.path) - 1
                for name in group.nodes:
                    self._chains[name].append(group.id)

    def chain(self, node: str) -> Sequence[str]:
        """The groups that hold it, the widest first."""
        return self._chains.get(node, ())

    def leaf(self, node: str) -> str:
        """Its group at the narrowest level. Empty where that is not known."""
        chain = self.chain(node)
        return chain[-1] if chain and self.depth[chain[-1]] == len(self.levels) - 1 else ""

    def enclosing(self, nodes: Collection[str]) -> str:
        """The narrowest group that holds them all. Empty if none does."""
        chain = self.chain(next(iter(nodes), ""))
        return next((group for group in reversed(chain) if self.members[group].issuperset(nodes)), "")

    def part(self, node: str, group: str) -> str:
        """What the group's own switch sees of a member: the next narrower group, or else the node."""
        chain = self.chain(node)
        return next(iter(chain[chain.index(group) + 1 :]), node)

    def parts(self, group: str, nodes: Iterable[str]) -> set[str]:
        """Those of the group that these nodes are in."""
        return {self.part(node, group) for node in self.members[group].intersection(nodes)}


class Cause(NamedTuple):
    """Something that makes runs fail. A path has two ends, which are nodes or groups."""

    kind: CauseKind
    nodes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @property
    def is_a_node(self) -> bool:
        """Whether it lies in one node, all the time or now and then."""
        return self.kind in ("node", "intermittent")

    def affects(self, run: Collection[str], layout: Layout) -> bool:
        """Whether a run on these nodes depends on it."""
        if not self.groups:
            return all(node in run for node in self.nodes)
        members = [layout.members.get(group, frozenset()) for group in self.groups]
        if any(nodes.isdisjoint(run) for nodes in members):
            return False
        if self.kind == "inside":
            return len(layout.parts(self.groups[0], run)) > 1
        return self.kind != "uplink" or not members[0].issuperset(run)
