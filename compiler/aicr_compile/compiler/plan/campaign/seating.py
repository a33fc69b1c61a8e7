"""Orders the nodes of a pool, and finds partners among them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from aicr_compile.compiler.plan.campaign.history import History
from aicr_compile.core.hashing import sha256
from aicr_compile.formats.topology import Cause, Layout

Run = tuple[str, ...]
_MOST_TRIED = 256  # partners far away, for one node


def run_of(nodes: Iterable[str]) -> Run:
    """The same nodes are the same run."""
    return tuple(sorted(nodes))


def evenly(nodes: Sequence[str], parts: int) -> list[Sequence[str]]:
    """In order, in parts that differ by one node at most."""
    return [nodes[len(nodes) * part // parts : len(nodes) * (part + 1) // parts] for part in range(parts)]


class Seating:
    """An order that keeps each group together, and that is another for each seed."""

    def __init__(self, layout: Layout, seed: str) -> None:
        self._layout = layout
        self._rank = cache(lambda name: sha256(f"{seed}/{name}".encode()))

    def in_order(self, nodes: Iterable[str]) -> list[str]:
        """Neighbours in it share as much of the fabric as they can."""
        return sorted(
            nodes, key=lambda node: [self._rank(name) for name in (*self._layout.chain(node), node)]
        )

    def by_leaf(self, nodes: Iterable[str]) -> list[list[str]]:
        """In that order. A node whose leaf is not known is by itself."""
        leaves = defaultdict(list)
        for node in self.in_order(nodes):
            leaves[self._layout.leaf(node) or node].append(node)
        return list(leaves.values())


class Partners:
    """Hands out a pool's proven nodes, in turns, so that none is in many runs of a step."""

    def __init__(self, proven: Collection[str], history: History, seating: Seating) -> None:
        self._history = history
        self._layout = history.layout
        leaves = seating.by_leaf(proven)
        self._by_leaf = {
            self._layout.leaf(nodes[0]): nodes for nodes in leaves if self._layout.leaf(nodes[0])
        }
        self._spread = [node for row in zip_longest(*leaves) for node in row if node]
        self._turn = 0
        self._load: Counter[str] = Counter()
        self._shared = [cause for cause in history.named if cause.groups]
        self._bad_pairs = {cause.nodes for cause in history.named if cause.kind == "path"}

    def __bool__(self) -> bool:
        return bool(self._spread)

    def is_clear(self, pair: Run, avoided: Iterable[Cause] = ()) -> bool:
        """Whether no known cause would fail it, nor any of these."""
        causes = chain(self._shared, avoided)
        return pair not in self._bad_pairs and not any(cause.affects(pair, self._layout) for cause in causes)

    def pairs(self, node: str, number: int, suits: Callable[[Run], bool] = lambda pair: True) -> list[Run]:
        """Its own leaf comes first, and last come those with which a run of its own has gone wrong."""
        spoilt = self._history.partners(node, ("fail", "inconclusive"))
        near = sorted(self._by_leaf.get(self._layout.leaf(node), ()), key=self._load.__getitem__)
        chosen: dict[Run, None] = {}
        for again in (False, True):
            for partner in chain(near, self._far()):
                pair = run_of((node, partner))
                if len(chosen) == number:
                    return list(chosen)
                fresh = partner != node and pair not in chosen and (partner in spoilt) == again
                if fresh and suits(pair) and self.is_clear(pair):
                    chosen[pair] = None
                    self._load[partner] += 1
        return list(chosen)

    def _far(self) -> Iterator[str]:
        for _ in islice(self._spread, _MOST_TRIED):
            self._turn = (self._turn + 1) % len(self._spread)
            yield self._spread[self._turn]


class Ground(NamedTuple):
    """One check in one pool."""

    pool: Sequence[str]
    history: History
    partners: Partners
    seating: Seating
