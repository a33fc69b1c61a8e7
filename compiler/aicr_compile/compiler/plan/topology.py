"""Reads the switches, racks and NVLink domains from the nodes' labels."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.plan.inventory import Node, commonest
from aicr_compile.compiler.plan.qualify import QualifiedCheck
from aicr_compile.core.errors import Problems, nearest
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.topology import Layout, NodeGroup


class Topology:
    """That of the nodes in scope. An absent or empty label is unknown, and never a group."""

    def __init__(
        self,
        nodes: Collection[Node],
        asked: Sequence[str],
        earlier: Sequence[NodeGroup],
        catalog: Catalog,
        problems: Problems,
    ) -> None:
        """`asked` are the labels of --topology. With none, those of the `earlier` report's groups stay."""
        self._nodes = nodes
        self._domains = {name: entry.string("poolLabel") for name, entry in catalog["transports"].items()}
        entries = catalog["topologies"].values()
        self._unknown = {"", *(value.text for entry in entries for value in entry.list("unknownValues"))}
        for label in asked:
            if self._holders(label, nodes):
                continue
            hint = "" if nodes else "pass --inventory FILE"
            if near := nearest(label, {key for node in nodes for key in node.labels} - {label}):
                hint = f"did you mean {near!r}?"
            problems.error("--topology", f"no node has a value for the label {label}", hint)
        self.network = list(asked) or self._of_the_platform(catalog)
        if not asked and not set(kept := self._of_earlier(earlier)).issubset(self.network):
            self.network = kept
            problems.note("--topology", f"as in the report, the groups are by {', '.join(kept)}")
        # A label for each host says nothing that the node's name does not.
        while len(nodes) > 1 and self.network and all(len(g.nodes) == 1 for g in self._level(self.network)):
            problems.note(
                "topology", f"no two nodes share a value of {self.network.pop()}, so it gives no group"
            )

    def _holders(self, label: str, nodes: Collection[Node]) -> int:
        return sum(node.labels.get(label, "") not in self._unknown for node in nodes)

    def _of_earlier(self, groups: Sequence[NodeGroup]) -> list[str]:
        labels = dict.fromkeys(group.label for group in sorted(groups, key=lambda group: len(group.path)))
        return [
            label
            for label in labels
            if label not in self._domains.values() and self._holders(label, self._nodes)
        ]

    def _of_the_platform(self, catalog: Catalog) -> list[str]:
        """The entry that places the most nodes, then the deepest, then the latest. Types differ in depth."""
        usual = commonest(node.instance_type for node in self._nodes)
        nodes = [node for node in self._nodes if node.instance_type == usual]
        found = (
            [label.text for label in entry.list("labels") if self._holders(label.text, nodes)]
            for entry in reversed(catalog["topologies"].values())
        )
        return max(
            filter(None, found),
            key=lambda labels: (self._holders(labels[-1], nodes), len(labels)),
            default=[],
        )

    def levels(self, check: QualifiedCheck) -> list[str]:
        """The labels of the groups that count for it. Over NVLink, that is the domain alone."""
        if check.parts.scope == "node":
            return []
        return self._levels_over(check.transport.string("name") if check.transport else "")

    def earlier_levels(self, run: ReportedRun) -> list[str]:
        """The same, for the check of a report's run."""
        if len(run.nodes) < 2:
            return []
        return self._levels_over(run.transport or "")

    def _levels_over(self, transport: str) -> list[str]:
        domain = self._domains.get(transport)
        return [domain] if domain else self.network

    def groups(self, levels: Sequence[str]) -> list[NodeGroup]:
        """Of every one of these levels, the widest first."""
        return [group for depth in range(len(levels)) for group in self._level(levels[: depth + 1])]

    def layout(self, check: QualifiedCheck) -> Layout:
        """Where each node sits, for it."""
        return Layout(self.groups(self.levels(check)), self.levels(check))

    def _level(self, labels: Sequence[str]) -> list[NodeGroup]:
        members = defaultdict(list)
        for node in self._nodes:
            values = (node.labels.get(label, "") for label in labels)
            path = tuple("" if value in self._unknown else value for value in values)
            if path[-1]:
                members[path].append(node.name)
        return [NodeGroup(labels[-1], list(path), names) for path, names in sorted(members.items())]
