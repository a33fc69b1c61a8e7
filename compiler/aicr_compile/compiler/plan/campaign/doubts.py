"""Plans the runs that tell the possible causes of a failure apart. Each doubt gets a bounded number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice

from aicr_compile.compiler.plan.campaign.seating import Ground, Run, Seating, evenly, run_of
from aicr_compile.compiler.plan.scopes.pair import pairs_on_ring
from aicr_compile.formats.campaign import DOUBT
from aicr_compile.formats.topology import Cause

MOST_PROBES = 18  # pairs for one node or group. A node that fails half its runs shows by then
_FIRST_PROBES, _LATER_PROBES = 3, 6  # for a node, in one step
_GROUP_PROBES = 4
_MOST_REPEATS = 3  # of one pair; and of new pairs, where nothing has passed
_MOST_RUNS_WITHIN = 16  # for each node of a large run


class Doubts:
    """Those of one check in one pool."""

    def __init__(self, ground: Ground, order: Seating) -> None:
        """`order` is the same in every step, so that a large run is always cut at the same places."""
        self._order = order
        pool, history, self._partners, self._seating = ground
        self._pool = set(pool)
        self._history = history
        self._layout = history.layout
        self._of_groups = [cause for cause in history.doubts if cause.groups]
        self._runs: dict[Run, None] = {}
        self.subjects: set[str] = set()  # the nodes whose standing waits for these runs

    def plan(self) -> list[Run]:
        """Proven partners for a pair, and parts for a large run."""
        doubts = self._history.doubts
        if not self._partners:
            self._among_themselves([cause for cause in doubts if cause.kind != "unknown"])
        else:
            for cause in doubts:
                if cause.groups:
                    self._add(self._for_groups(cause), ())
                elif cause.kind != "unknown" and self._pool.issuperset(cause.nodes):
                    self._add(
                        self._for_node(cause) if cause.is_a_node else self._again(cause.nodes), cause.nodes
                    )
        # What a smaller run shows may explain a larger one, which therefore waits.
        narrowing: set[str] = set()
        for cause in sorted((c for c in doubts if c.kind == "unknown"), key=lambda cause: len(cause.nodes)):
            nodes = self._order.in_order(self._pool.intersection(cause.nodes))
            if narrowing.isdisjoint(nodes):
                narrowing.update(nodes if self._add(self._parts(nodes), nodes) else ())
            else:
                self.subjects.update(nodes)
        return list(self._runs)

    def _add(self, runs: Iterable[Run], subjects: Iterable[str]) -> bool:
        if found := dict.fromkeys(runs):
            self._runs |= found
            self.subjects.update(subjects)
        return bool(found)

    def _for_node(self, cause: Cause) -> list[Run]:
        (node,) = cause.nodes
        probes = self._history.probes(node)
        number = min(_LATER_PROBES if probes else _FIRST_PROBES, MOST_PROBES - probes)
        if number <= 0:
            return []
        clear = self._partners.pairs(
            node, number, lambda pair: self._partners.is_clear(pair, self._of_groups)
        )
        return clear or self._partners.pairs(node, number)

    def _again(self, pair: Run) -> list[Run]:
        """Only once each of the two has passed, or one of them is far likelier than the path."""
        repeats = sum(tuple(run.nodes) == pair for run in self._history.runs(pair[0], DOUBT))
        return [pair] if repeats < _MOST_REPEATS and all(map(self._history.passes, pair)) else []

    def _for_groups(self, cause: Cause) -> list[Run]:
        """Pairs of other nodes that depend on it, and if possible on nothing else that is in doubt."""
        history = self._history
        layout = self._layout
        members = self._pool & layout.members.get(cause.groups[0], frozenset())
        tried = {run.name: run.nodes for node in members for run in history.runs(node, DOUBT)}
        if sum(len(run) == 2 and cause.affects(run, layout) for run in tried.values()) >= MOST_PROBES:
            return []
        # The nodes with the cleanest record, since a failure of theirs says most about the group.
        ordered = sorted(
            self._seating.in_order(members),
            key=lambda node: (len(history.partners(node, ("fail",))), history.probes(node)),
        )
        runs: dict[Run, None] = {}
        for node in ordered[: 2 * _GROUP_PROBES]:
            taken = {name for run in runs for name in run}
            if len(runs) < _GROUP_PROBES and node not in taken:
                runs |= dict.fromkeys(self._through(cause, node, taken))
        return list(runs)

    def _through(self, cause: Cause, node: str, taken: set[str]) -> list[Run]:
        """At most one pair, and none that has failed before: a lasting cause would only fail it again."""
        failed_with = self._history.partners(node, ("fail",))

        def suits(pair: Run) -> bool:
            return failed_with.isdisjoint(pair) and cause.affects(pair, self._layout)

        if cause.kind == "uplink" and (proven := self._partners.pairs(node, 1, suits)):
            return proven
        far_end = self._layout.members.get(cause.groups[-1], ()) if cause.kind != "uplink" else self._pool
        others = self._seating.in_order(self._pool.intersection(far_end) - {node})
        ranked = sorted(others, key=lambda name: (name in taken, not self._history.passes(name)))
        pairs = (run_of((node, other)) for other in ranked)
        return list(islice((pair for pair in pairs if suits(pair) and self._partners.is_clear(pair)), 1))

    def _among_themselves(self, doubts: Sequence[Cause]) -> None:
        """With no proven node, new pairs may still find one: some of neighbours, and some far apart."""
        members = self._layout.members
        doubted = {node for cause in doubts for node in cause.nodes}
        doubted.update(*(members.get(group, ()) for cause in doubts for group in cause.groups))
        nodes = self._seating.in_order(
            n for n in self._pool & doubted if self._history.probes(n) < _MOST_REPEATS
        )
        near = zip(nodes[::2], nodes[1::2], strict=False)
        self._add((*map(run_of, near), *pairs_on_ring(nodes, 1)), nodes)

    def _parts(self, nodes: Sequence[str]) -> Iterator[Run]:
        """Halves first. A path that they cut needs both its ends in one run, and an intermittent node needs
        more runs, which are best small.
        """
        history = self._history
        inside = set(nodes)
        tries = [run for run in history.runs(min(nodes, default=""), DOUBT) if inside.issuperset(run.nodes)]
        if len(nodes) < 2 or len(tries) >= _MOST_RUNS_WITHIN:
            return
        is_wide = len(nodes) > max(4, len(self._pool) // 4)
        halves = self._unpassed(evenly(nodes, 2))
        leaves = self._order.by_leaf(nodes)
        samples = [leaf[0] for leaf in leaves] if 2 < len(leaves) <= len(nodes) // 2 else []
        between_leaves = self._across_leaves(samples, max(4, min(8, len(nodes) // len(leaves))))
        if is_wide and len(halves) == 2 and not tries:
            parts = halves
            rounds = 0 if between_leaves else 1
        else:
            is_small = 8 * len(nodes) <= len(self._pool)
            finest = 16 if is_small else 8
            parts = self._crosswise(nodes, 4 if is_wide else finest)
            rounds = (2 if is_wide else 4) - sum(map(len, parts)) // len(nodes)
        yield from (*between_leaves, *parts, *pairs_on_ring(nodes, max(rounds, 0)))

    def _unpassed(self, runs: Iterable[Sequence[str]]) -> list[Run]:
        return [run_of(run) for run in runs if len(run) > 1 and not self._history.have_passed_together(run)]

    def _crosswise(self, nodes: Sequence[str], parts: int) -> list[Run]:
        """Each two of so many parts together, unless they have passed so."""
        pieces = evenly(nodes, min(parts, len(nodes)))
        return self._unpassed([*one, *other] for one, other in combinations(pieces, 2))

    def _across_leaves(self, samples: Sequence[str], parts: int) -> list[Run]:
        """One node stands for each leaf, so that a path between two leaves is found with few GPUs."""
        met = defaultdict(set)
        for node in samples:
            for member in self._layout.members.get(self._layout.leaf(node), ()):
                for run in self._history.passes(member):
                    met[self._layout.leaf(node)].add(run.name)
        leaves = [self._layout.leaf(node) for node in samples if self._layout.leaf(node)]
        if all(not met[one].isdisjoint(met[other]) for one, other in combinations(leaves, 2)):
            return []
        return self._crosswise(samples, parts)
