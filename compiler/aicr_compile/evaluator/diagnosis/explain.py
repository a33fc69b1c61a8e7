"""Finds the fewest causes that explain one check's failures, and names only those that no rival fits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from aicr_compile.evaluator.diagnosis.trials import Trials
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.topology import Cause

# Anything but a node that never passed is named only if it takes this many other causes to stand in for it.
_STRONG = 3
# Each end of a path must have passed this often. A node that fails half its runs rarely does.
_PASSES_TO_CLEAR = 6
# In the order in which they are tried: what is named takes its failures from all that come later.
_KINDS: tuple[Callable[[Cause], bool], ...] = (
    lambda cause: cause.kind == "node",
    lambda cause: bool(cause.groups),
    lambda cause: cause.kind == "intermittent",
    lambda cause: cause.kind == "path" and not cause.groups,
)


class Explanation(NamedTuple):
    """Each cause comes with the failed runs that it explains."""

    named: dict[Cause, list[ReportedRun]]
    possible: dict[Cause, list[ReportedRun]]  # for the failures that are still open
    doubted: dict[str, list[ReportedRun]]  # by node: the open failures that count against it


def explain(trials: Trials) -> Explanation:
    """Pairs come first, so that what they show stands whatever a large run does later."""
    search = _Search(trials)
    search.name_lone_failures()
    if trials.passes:  # Where nothing passes, the floor or the set-up is as likely as any hardware.
        search.name_causes(largest=2)
        search.name_causes(largest=len(trials.nodes))
    return search.explanation()


class _Search:
    """Failures are known by their numbers. `_open` has each candidate's that nothing named explains."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._layout = trials.layout
        self._runs = trials.failures
        self._candidates = trials.candidates()
        self._rivals: dict[int, list[Cause]] = {}  # by failure
        self._named: dict[Cause, set[int]] = {}
        self._unexplained = set(range(len(self._runs)))
        self._open: dict[Cause, frozenset[int]] = {}

    def name_lone_failures(self) -> None:
        """With no partner to share the blame, one failure is enough."""
        for number, run in enumerate(self._runs):
            if len(run.nodes) == 1:
                self._named.setdefault(Cause("node", tuple(run.nodes)), set()).add(number)
                self._unexplained.discard(number)

    def name_causes(self, largest: int) -> None:
        while True:
            self._look_at(
                {number for number in self._unexplained if len(self._runs[number].nodes) <= largest}
            )
            # Nodes of the same large runs are alike by the thousand, and none of them can be told apart.
            alike = Counter(failures for cause, failures in self._open.items() if cause.is_a_node)
            hopeful = [
                cause
                for cause, failures in self._open.items()
                if len(failures) > 1 and (alike[failures] == 1 or not cause.is_a_node)
            ]
            by_kind = (
                [cause for cause in hopeful if is_of(cause) and self._is_shown(cause)] for is_of in _KINDS
            )
            if not (shown := next(filter(None, by_kind), None)):
                return
            for cause in shown:
                self._named[cause] = self._candidates[cause] & self._unexplained
            self._unexplained.difference_update(*(self._named[cause] for cause in shown))

    def _look_at(self, failures: set[int]) -> None:
        self._open = {
            cause: frozenset(left)
            for cause, own in self._candidates.items()
            if (left := own & failures)
            and (cause.kind != "uplink" or self._trials.is_possible(cause, len(left)))
        }
        self._rivals = defaultdict(list)
        for cause, left_open in self._open.items():
            for failure in left_open:
                self._rivals[failure].append(cause)

    def _is_shown(self, cause: Cause) -> bool:
        if cause.kind == "path" and not cause.groups:
            return self._is_path_shown(cause)
        if self._only_shields(cause):
            return False
        witnesses = self._witnesses(cause)
        if len(witnesses) < (_STRONG if cause.kind == "intermittent" else 2):
            return False
        if cause.kind == "node" and not any(self._partners_passed(cause, failure) for failure in witnesses):
            return False
        rivals = {rival for failure in witnesses for rival in self._rivals[failure]} - {cause}
        if cause.groups:
            rivals = {rival for rival in rivals if not self._only_shields(rival)}
        if self._can_cover(witnesses, rivals, 1):
            return False
        if cause.groups:  # A group has few neighbours, so the paths to them would always stand in for it.
            rivals = {rival for rival in rivals if not (rival.kind == "path" and rival.groups)}
        return not self._can_cover(witnesses, rivals, self._needed(cause) - 1)

    def _partners_passed(self, cause: Cause, failure: int) -> bool:
        return all(self._trials.passes[node] for node in self._runs[failure].nodes if node not in cause.nodes)

    def _only_shields(self, cause: Cause) -> bool:
        """An uplink that some runs have passed keeps nodes from being named, and is not named itself."""
        return cause.kind == "uplink" and self._trials.is_ruled_out(cause)

    def _needed(self, cause: Cause) -> int:
        """How many other causes it must take to explain its failures. A small group cannot show three."""
        faulty = {node for named in self._named if named.is_a_node for node in named.nodes}
        members = [(self._layout.members[group] & self._trials.nodes) - faulty for group in cause.groups]
        if cause.kind == "node":
            most = 2
        elif cause.kind == "intermittent":
            most = len(self._trials.nodes) - 1
        elif cause.kind == "inside":
            most = len(self._layout.parts(cause.groups[0], members[0])) - 1
        else:
            most = min(map(len, members))
        return max(2, min(_STRONG, most))

    def _witnesses(self, cause: Cause) -> frozenset[int]:
        """Its failures in which nothing else is under suspicion."""
        return frozenset(
            failure
            for failure in self._open[cause]
            if not any(self._competes(rival, cause) for rival in self._rivals[failure])
        )

    def _competes(self, rival: Cause, cause: Cause) -> bool:
        if rival == cause or rival.kind == "path" or self._is_part_of(rival, cause):
            return False
        if cause.groups and self._only_shields(rival):
            return False
        elsewhere = len(self._open[rival] - self._open[cause])
        if rival.kind == "intermittent":
            return cause.kind == "intermittent" and elsewhere > 1
        return elsewhere > 0 or (rival.kind == "node" and cause.kind == "intermittent")

    def _is_part_of(self, rival: Cause, cause: Cause) -> bool:
        """What sits behind a bad switch fails too, and that is no case against the switch."""
        if not cause.groups:
            return False
        nodes = self._layout.members[rival.groups[0]] if rival.groups else frozenset(rival.nodes)
        return any(nodes < self._layout.members[group] for group in cause.groups)

    def _can_cover(self, failures: frozenset[int], rivals: set[Cause], most: int) -> bool:
        if not failures or not most:
            return not failures
        first = min(failures, key=lambda failure: len(self._rivals[failure]))
        remainders = {failures - self._open[rival] for rival in self._rivals[first] if rival in rivals}
        return any(self._can_cover(left, rivals, most - 1) for left in remainders)

    def _is_path_shown(self, path: Cause) -> bool:
        """Two nodes that keep failing together, and nowhere else."""
        failures = self._open[path]
        return (
            sum(len(self._runs[failure].nodes) == 2 for failure in failures) > 1
            and all(self._trials.passes[node] >= _PASSES_TO_CLEAR for node in path.nodes)
            and all(self._open.get(Cause("intermittent", (node,))) == failures for node in path.nodes)
            and not any(rival.groups and self._is_apart(rival, path) for rival in self._rivals[min(failures)])
        )

    def _is_apart(self, rival: Cause, path: Cause) -> bool:
        """Whether another pair of nodes could still tell this cause of a group from the path."""
        ends = (self._layout.members[group] & self._trials.nodes for group in rival.groups)
        return self._open[path] <= self._open[rival] and any(nodes - set(path.nodes) for nodes in ends)

    def explanation(self) -> Explanation:
        narrowest = self._narrowest(self._unexplained)
        self._look_at(narrowest)
        strong = self._strong()
        leading = self._leading()
        possible: dict[Cause, list[ReportedRun]] = defaultdict(list)
        doubted: dict[str, list[ReportedRun]] = defaultdict(list)
        for number in sorted(narrowest):
            run = self._runs[number]
            suspects = leading.get(number)
            if len(run.nodes) > 2:
                possible[Cause("unknown", tuple(run.nodes))].append(run)
            else:  # Where causes of many failures tie, it is one of those, and no partner of theirs.
                likely = [cause for cause in self._rivals[number] if cause in strong]
                for cause in likely or self._rivals[number]:
                    possible[cause].append(run)
                suspects = suspects or [
                    node for node in run.nodes if any(self._holds(c, node) for c in likely)
                ]
            for node in suspects or run.nodes:
                doubted[node].append(run)
        named = {cause: [self._runs[n] for n in sorted(failures)] for cause, failures in self._named.items()}
        return Explanation(named, possible, doubted)

    def _holds(self, cause: Cause, node: str) -> bool:
        return node in cause.nodes or any(node in self._layout.members[group] for group in cause.groups)

    def _strong(self) -> set[Cause]:
        """Causes of pairs' failures that a few other nodes would not explain, and that no rival outdoes."""
        nodes = {cause for cause in self._open if cause.kind == "intermittent"}
        return {
            cause
            for cause, failures in self._open.items()
            if len(failures) > _STRONG
            and all(len(self._runs[number].nodes) == 2 for number in failures)
            and not any(failures < self._open[rival] for rival in self._rivals[min(failures)])
            and not self._can_cover(failures, nodes - {cause} if cause in nodes else nodes, _STRONG)
        }

    def _narrowest(self, failures: Iterable[int]) -> set[int]:
        """Whatever failed a run explains the failure of every larger run that holds its nodes."""
        kept: set[int] = set()
        smaller: dict[str, list[frozenset[str]]] = defaultdict(list)  # by one of their nodes
        for number in sorted(failures, key=lambda number: len(self._runs[number].nodes)):
            nodes = frozenset(self._runs[number].nodes)
            if not any(other < nodes for node in nodes for other in smaller.get(node, ())):
                kept.add(number)
                smaller[min(nodes)].append(nodes)
        return kept

    def _leading(self) -> dict[int, Sequence[str]]:
        """By failure: the one node that alone explains it and another. It is too early to name that node."""
        leading: dict[int, Sequence[str]] = {}
        for cause, failures in self._open.items():
            pairs = sum(len(self._runs[number].nodes) == 2 for number in failures)
            if cause.kind == "intermittent" and pairs > 1:
                witnesses = self._witnesses(cause)
                rivals = {rival for failure in witnesses for rival in self._rivals[failure]} - {cause}
                if not self._can_cover(witnesses, rivals, 1):
                    for number in witnesses:
                        leading[number] = (*leading.get(number, ()), *cause.nodes)
        return leading
