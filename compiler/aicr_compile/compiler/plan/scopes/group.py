"""All the nodes of a switch, a rack or an NVLink domain: of each of the narrowest groups."""

from collections import defaultdict
from collections.abc import Sequence

from aicr_compile.compiler.plan.scopes.interface import Group, Scope, Turns


def _each_group(names: Sequence[str], turns: Turns) -> list[Group]:
    leaves = defaultdict(list)
    for name in sorted(names):
        leaves[turns.layout.leaf(name)].append(name)
    return [tuple(nodes) for leaf, nodes in sorted(leaves.items()) if leaf and len(nodes) > 1]


def _retest(doubtful: Sequence[str], healthy: Sequence[str], turns: Turns) -> list[Group]:
    return [run for run in _each_group([*doubtful, *healthy], turns) if not set(doubtful).isdisjoint(run)]


SCOPE = Scope(size=2, grows=True, cover=_each_group, retest=_retest, whole=True)
