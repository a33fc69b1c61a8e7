"""A simulated fleet: its switches, its planted faults, and what a run on any of its nodes would measure."""

import random
from dataclasses import dataclass, field

from tests.support.inputs import node

SPINE, LEAF = (f"topology.k8s.aws/network-node-layer-{layer}" for layer in (2, 3))
NOISE, SLOWED = 0.02, 0.4


def usual_busbw(size):
    """A tree's bound on so many hosts with 260 GB/s each."""
    return 260 * size / (size - 1) * (1 - 1 / (8 * size)) if size > 1 else 480


@dataclass
class Fleet:
    leaves: dict[str, str]  # by node
    spines: dict[str, str]  # by leaf
    slow: set[str] = field(default_factory=set)
    intermittent: set[str] = field(default_factory=set)  # Each fails half its runs.
    slow_uplinks: set[str] = field(default_factory=set)  # leaves or spines
    slow_inside: set[str] = field(default_factory=set)  # leaves
    bad_paths: list[tuple[str, str]] = field(default_factory=list)  # between two leaves, or two nodes
    labelled: bool = True
    seed: int = 0
    fired: set[str] = field(default_factory=set)  # the intermittent nodes that have failed a sound run
    runs: int = 0  # for each node, summed

    @classmethod
    def of(cls, size, leaf_size=8, leaves_in_a_spine=8, **faults):
        leaves = {f"gpu-{number:02}": f"leaf-{number // leaf_size}" for number in range(size)}
        names = list(dict.fromkeys(leaves.values()))
        last = max(0, len(names) - 2) // leaves_in_a_spine  # A leaf that is left over joins the last spine.
        spines = {leaf: f"spine-{min(n // leaves_in_a_spine, last)}" for n, leaf in enumerate(names)}
        return cls(leaves, spines, **faults)

    def members(self, *groups):
        return {name for name, leaf in self.leaves.items() if {name, leaf, self.spines[leaf]} & set(groups)}

    def items(self, make=node):
        """As Kubernetes nodes."""
        items = [make(name) for name in self.leaves]
        for item, leaf in zip(items, self.leaves.values(), strict=True):
            item["metadata"]["labels"] |= {SPINE: self.spines[leaf], LEAF: leaf} if self.labelled else {}
        return items

    def busbw(self, nodes, run_name):
        """The same for the same run, whatever ran before it."""
        chance = random.Random(f"{self.seed}/{run_name}")
        fired = {name for name in sorted(self.intermittent.intersection(nodes)) if chance.random() < 0.5}
        self.runs += len(nodes)
        leaves = [self.leaves[name] for name in nodes]
        spines = {self.spines[leaf] for leaf in leaves}
        touched = {*nodes, *leaves}
        is_slow = (
            self.slow & touched
            or any(len(groups) > 1 and self.slow_uplinks & groups for groups in (set(leaves), spines))
            or any(leaves.count(leaf) > 1 for leaf in self.slow_inside)
            or any(touched.issuperset(ends) for ends in self.bad_paths)
        )
        self.fired |= set() if is_slow else fired
        return usual_busbw(len(nodes)) * (SLOWED if is_slow or fired else 1) * chance.gauss(1, NOISE)


def random_fleet(seed, largest=1024, path_between="leaves", labelled=True):
    """32 nodes or more, up to 3% slow and 1% intermittent, with one fault of each kind in its switches."""
    chance = random.Random(seed)
    size = round(32 * (largest / 32) ** chance.random())
    size += size % 4 == 1  # A node that is alone on its leaf cannot be told from that leaf's uplink.
    fleet = Fleet.of(
        size, chance.choice([n for n in (4, 8, 16, 32) if 4 * n <= size]), seed=seed, labelled=labelled
    )
    whole = [leaf for leaf in fleet.spines if len(fleet.members(leaf)) >= 4]
    uplink, inside, *ends = chance.sample(whole, 4)
    fleet.slow_uplinks, fleet.slow_inside = {uplink}, {inside}
    slow, intermittent = chance.randint(0, size * 3 // 100), chance.randint(1, max(1, size // 100))
    picked = chance.sample(list(fleet.leaves), slow + intermittent)
    fleet.slow, fleet.intermittent = set(picked[:slow]), set(picked[slow:])
    if path_between == "nodes":
        ends = chance.sample(sorted(fleet.leaves.keys() - fleet.members(uplink, inside) - set(picked)), 2)
    fleet.bad_paths = [tuple(sorted(ends))]
    return fleet
