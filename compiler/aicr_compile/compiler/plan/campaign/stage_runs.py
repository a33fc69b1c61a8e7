"""The runs that a stage still owes the nodes of one pool, and which of them have passed it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from aicr_compile.compiler.plan.campaign.seating import Ground, Run, evenly, run_of
from aicr_compile.compiler.plan.scopes.pair import pairs_on_ring
from aicr_compile.formats.campaign import DOUBT, Stage
from aicr_compile.formats.report import ReportedRun

_MOST_TRIES = 3
_MOST_INCONCLUSIVE = 2


class Owed(NamedTuple):
    """What a stage makes of the nodes that were admitted to it. The others are through."""

    runs: list[Run]
    waiting: set[str]  # for these runs, or for later ones
    given_up: set[str]


def owed(
    stage: Stage, ground: Ground, admitted: Collection[str], awaited: Collection[str], late: bool
) -> Owed:
    """`awaited` may yet be admitted. A large run waits for them, unless it is `late` and never ran."""
    nodes = [node for node in ground.pool if node in admitted]
    if stage.scope == "node":
        left = [node for node in nodes if not ground.history.passes(node, stage.name)]
        spent = {node for node in left if _is_spent(ground.history.runs(node, stage.name), 1)}
        return Owed([(node,) for node in left if node not in spent], set(left) - spent, spent)
    if stage.scope == "pair":
        return _Pairs(stage, ground).owed(nodes)
    found = Owed([], set(), set())
    for members in _wholes(stage, ground):
        held = any(node in awaited for node in members)
        _add_whole(found, stage, ground, [node for node in members if node in admitted], held, late)
    return found


def _is_spent(runs: Sequence[ReportedRun], rounds: int) -> bool:
    inconclusive = sum(run.verdict == "inconclusive" for run in runs)
    return inconclusive >= _MOST_INCONCLUSIVE * rounds or len(runs) >= _MOST_TRIES * rounds


def _wholes(stage: Stage, ground: Ground) -> list[Sequence[str]]:
    """The pool; or its part of each group, the narrowest first."""
    if stage.scope == "fleet":
        return [ground.pool]
    layout = ground.history.layout
    members = defaultdict(list)
    for node in ground.pool:
        for group in layout.chain(node):
            members[group].append(node)
    narrowest_first = sorted(members, key=lambda group: (-layout.depth[group], group))
    # A wider group that holds the whole pool is the fleet.
    wider = {group for group, nodes in members.items() if layout.leaf(nodes[0]) != group}
    return [members[g] for g in narrowest_first if g not in wider or len(members[g]) < len(ground.pool)]


def _add_whole(found: Owed, stage: Stage, ground: Ground, nodes: list[str], held: bool, late: bool) -> None:
    history = ground.history
    layout = ground.history.layout
    for path in history.named:
        if path.kind != "path":
            continue
        if path.groups and path.affects(nodes, layout):  # The run would only fail for that again.
            found.given_up.update(layout.members[path.groups[1]].intersection(nodes))
            nodes = [node for node in nodes if node not in layout.members[path.groups[1]]]
    parts = math.ceil(len(nodes) / stage.max_nodes.get(history.check, math.inf)) or 1
    for part in evenly(ground.seating.in_order(nodes), parts):
        if len(part) < 2 or history.have_passed_together(part):
            continue
        group = layout.enclosing(part)
        tries = {
            run.name: run
            for node in (part[0], part[-1])
            for run in history.runs(node, stage.name)
            if layout.enclosing(run.nodes) == group
        }
        through = {node for run in tries.values() if run.verdict == "pass" for node in run.nodes}
        through -= {node for run in tries.values() for node in run.repaired or ()}
        # Those that were repaired have had no try yet.
        fewest = min((history.runs(node, stage.name) for node in part), key=len)
        if _is_spent([run for run in fewest if run.name in tries], 1):
            found.given_up.update(set(part) - through)
            continue
        found.waiting.update(set(part) - through)
        if not held or (late and not tries):
            found.runs.append(run_of(part))


class _Pairs:
    """A node's first pair is with another newcomer. After a mishap, it gets a proven partner."""

    def __init__(self, stage: Stage, ground: Ground) -> None:
        self._stage = stage
        self._ground = ground
        self._history = ground.history
        self._layout = ground.history.layout

    def owed(self, nodes: Sequence[str]) -> Owed:
        stage = self._stage
        history = self._history
        left = [node for node in nodes if not self._has_passed(node)]
        spent = {node for node in left if _is_spent(history.runs(node, stage.name), stage.rounds + 1)}
        fresh = [node for node in left if not history.runs(node, stage.name)]
        runs = list(self._across(fresh) if stage.across else self._inside(fresh))
        paired = {node for run in runs for node in run}
        for node in left:
            if node in paired or node in spent:
                continue
            if found := self._with_partner(node, nodes):
                runs += found
                paired.add(node)
            elif history.runs(node, stage.name):
                spent.add(node)
        return Owed(runs, paired, spent)

    def _has_passed(self, node: str) -> bool:
        if self._history.passes(node, self._stage.name):
            return True
        cleared = self._history.runs(node, self._stage.name) and self._history.passes(node, DOUBT)
        return any(len(run.nodes) == 2 and self._suits(tuple(run.nodes)) for run in cleared or ())

    def _suits(self, pair: Run) -> bool:
        """Nodes whose leaves are not known may be on two."""
        one, other = map(self._layout.leaf, pair)
        return not self._stage.across or not one or one != other

    def _is_new(self, pair: Run) -> bool:
        return not self._stage.across or pair[1] not in self._history.partners(pair[0], ("pass", "fail"))

    def _with_partner(self, node: str, admitted: Sequence[str]) -> list[Run]:
        def suits(pair: Run) -> bool:
            return self._suits(pair) and self._is_new(pair)

        if proven := self._ground.partners.pairs(node, 1, suits):
            return proven
        mishaps = self._history.partners(node, ("inconclusive", "fail"))
        leaf = self._layout.leaf(node)
        others = sorted(admitted, key=lambda name: (name in mishaps, self._layout.leaf(name) != leaf))
        pairs = (run_of((node, other)) for other in others if other != node)
        return [pair for pair in pairs if suits(pair) and self._ground.partners.is_clear(pair)][:1]

    def _inside(self, nodes: Sequence[str]) -> Iterator[Run]:
        leaves = self._ground.seating.by_leaf(nodes)
        unplaced = [leaf[0] for leaf in leaves if not self._layout.leaf(leaf[0])]
        for ring in (*leaves, unplaced):
            yield from filter(self._ground.partners.is_clear, pairs_on_ring(ring, self._stage.rounds))

    def _across(self, nodes: Sequence[str]) -> Iterator[Run]:
        """Each leaf meets its neighbours, and then those further on, so that every level is crossed."""
        for turn in range(self._stage.rounds):
            leaves = [[*leaf[turn:], *leaf[:turn]] for leaf in self._ground.seating.by_leaf(nodes)]
            distance, idle = turn, 0
            while len(leaves) > 1 and idle < min(len(leaves), 8):
                distance = distance % (len(leaves) - 1) + 1
                idle += 1
                for place, leaf in enumerate(leaves):
                    other = leaves[(place + distance) % len(leaves)]
                    pair = run_of((leaf[-1], other[-1])) if leaf and other else ()
                    if pair and self._is_new(pair) and self._ground.partners.is_clear(pair):
                        del leaf[-1], other[-1]
                        idle = 0
                        yield pair
                leaves = [leaf for leaf in leaves if leaf]
