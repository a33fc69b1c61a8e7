"""The conclusive runs of one check, and which causes they leave possible."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from aicr_compile.evaluator.findings import FAIL, PASS
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.topology import Cause, Layout

_MANY_FAILURES = 4


class Trials:
    """A lasting cause fails every run that depends on it, so one such pass rules it out."""

    def __init__(self, runs: Iterable[ReportedRun], layout: Layout) -> None:
        self.layout = layout
        counted = [run for run in runs if run.nodes and not run.misplaced and not run.is_superseded]
        self.failures = [run for run in counted if run.verdict == FAIL]
        self.nodes = {node for run in counted for node in run.nodes}
        self.passes: Counter[str] = Counter()  # by node
        self.passed_groups: set[str] = set()
        self._proofs: dict[str, set[int]] = defaultdict(set)  # by node or group: passes that rule causes out
        self._group_proofs: Counter[Cause] = Counter()
        for number, run in enumerate(run for run in counted if run.verdict == PASS):
            self._add_pass(number, run)
        self._needless = self._needless_group_causes()

    def _add_pass(self, number: int, run: ReportedRun) -> None:
        nodes = [node for node in run.nodes if node not in (run.repaired or ())]
        groups = self._groups_of(run.nodes)
        self.passes.update(nodes)
        self.passed_groups.update(groups)
        if run.no_floor and len(run.nodes) > 2:  # It may have been as slow as all that it was compared with.
            return
        for name in (*nodes, *groups):
            self._proofs[name].add(number)
        # A node with no label may sit inside the group, so only a known outsider shows that a run left it.
        depths = Counter(self.layout.depth[group] for group in groups)
        parted_at = min(
            (depth for depth, found in depths.items() if found > 1), default=len(self.layout.levels)
        )
        for cause in self._group_causes(run.nodes):
            if cause.kind == "inside" or self.layout.depth[cause.groups[0]] >= parted_at:
                self._group_proofs[cause] += 1

    def is_proven(self, node: str) -> bool:
        """Whether it has passed a run that a lasting fault of its own would have failed."""
        return node in self._proofs

    def is_ruled_out(self, cause: Cause) -> bool:
        """As a lasting cause."""
        if cause.kind == "path":
            one, other = (self._proofs.get(end, set()) for end in cause.nodes or cause.groups)
            return not one.isdisjoint(other)
        return bool(self._group_proofs[cause]) if cause.groups else self.is_proven(cause.nodes[0])

    def candidates(self) -> dict[Cause, set[int]]:
        """Every cause that is still possible, with the numbers of the failures that it would explain."""
        found: dict[Cause, set[int]] = defaultdict(set)
        touching: dict[str, set[int]] = defaultdict(set)
        for number, run in enumerate(self.failures):
            for name in (*run.nodes, *self._groups_of(run.nodes)):
                touching[name].add(number)
            for node in run.nodes:
                found[Cause("intermittent" if self.is_proven(node) else "node", (node,))].add(number)
            for cause in self._group_causes(run.nodes):
                found[cause].add(number)
        # A large run has too many paths to list, so a path is thought of once a pair has failed on it.
        for pair in [run.nodes for run in self.failures if len(run.nodes) == 2]:
            for path in self._paths(*pair):
                one, other = path.nodes or path.groups
                found[path] = touching[one] & touching[other]
        return {
            cause: failures
            for cause, failures in found.items()
            if cause.is_a_node or (cause not in self._needless and self.is_possible(cause, len(failures)))
        }

    def is_possible(self, cause: Cause, failures: int) -> bool:
        """An uplink with one bad cable among several lets some runs pass. It must still shield its nodes."""
        mostly_fails = cause.kind == "uplink" and failures >= max(_MANY_FAILURES, self._group_proofs[cause])
        return mostly_fails or not self.is_ruled_out(cause)

    def _groups_of(self, nodes: Iterable[str]) -> set[str]:
        return {group for node in nodes for group in self.layout.chain(node)}

    def _group_causes(self, nodes: Sequence[str]) -> Iterator[Cause]:
        members: Counter[str] = Counter()
        parts: dict[str, set[str]] = defaultdict(set)
        for node in nodes:
            chain = self.layout.chain(node)
            members.update(chain)
            for group, part in zip(chain, (*chain[1:], node), strict=False):
                parts[group].add(part)
        for group, inside in members.items():
            if len(parts[group]) > 1:
                yield Cause("inside", groups=(group,))
            if inside < len(nodes):
                yield Cause("uplink", groups=(group,))

    def _paths(self, one: str, other: str) -> Iterator[Cause]:
        yield Cause("path", tuple(sorted((one, other))))
        members = self.layout.members
        seen = set()
        for ends in reversed(list(zip(self.layout.chain(one), self.layout.chain(other), strict=False))):
            if ends[0] != ends[1] and (sizes := (len(members[ends[0]]), len(members[ends[1]]))) not in seen:
                seen.add(sizes)  # Wider groups with no more nodes are the same two ends.
                yield Cause("path", groups=tuple(sorted(ends)))

    def _needless_group_causes(self) -> set[Cause]:
        """Those that no run can tell from another, which then stands for them.

        The inside of two parts, and the uplinks of just two groups, are the path between them. The uplink
        of a group with one narrower group in it is that one's.
        """
        layout = self.layout
        by_depth = defaultdict(list)
        needless = set()
        for group in self._groups_of(self.nodes):
            by_depth[layout.depth[group]].append(group)
            parts = layout.parts(group, self.nodes & layout.members[group])
            if len(parts) == 2:
                needless.add(Cause("inside", groups=(group,)))
            elif len(parts) == 1 and parts <= layout.members.keys():
                needless.add(Cause("uplink", groups=(group,)))
        for groups in by_depth.values():
            ends = [layout.members[group] for group in groups]
            if len(ends) == 2 and self.nodes <= ends[0] | ends[1]:
                needless.update(
                    Cause("uplink", groups=(g,)) for g, nodes in layout.members.items() if nodes in ends
                )
        return needless
