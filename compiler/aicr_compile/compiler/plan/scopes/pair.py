"""Two nodes, with the fabric between them: who meets whom in a sweep."""

from collections.abc import Iterable, Sequence

from aicr_compile.compiler.plan.scopes.interface import Scope
from aicr_compile.core.hashing import sha256

Pair = tuple[str, str]


def _shuffled(names: Iterable[str]) -> list[str]:
    # Neighbours by name tend to share a rack, and so its faults. A hash of the name parts them,
    # and keeps each node's place when others come or go.
    return sorted(names, key=lambda name: sha256(name.encode()))


def pair_up(names: Iterable[str], rounds: int) -> list[Pair]:
    """Each node meets `rounds` others, or all. If both counts are odd, one node meets one more."""
    return pairs_on_ring(_shuffled(names), rounds)


def pairs_on_ring(ring: Sequence[str], rounds: int) -> list[Pair]:
    """Each two rounds join the nodes at the next distance, so a change in the fleet touches only its
    neighbours. An odd round joins opposite nodes.
    """
    size = len(ring)
    rounds = min(rounds, size - 1)
    pairs = []
    for distance in range(1, rounds // 2 + 1):
        # Alternate blocks share no node, so they fill whole waves.
        starts = sorted(range(size), key=lambda start: start // distance % 2)
        pairs += [(ring[start], ring[(start + distance) % size]) for start in starts]
    if rounds % 2 and rounds > 0:
        pairs += [(ring[start], ring[start + size // 2]) for start in range((size + 1) // 2)]
    return [(min(pair), max(pair)) for pair in pairs]


def pair_with_healthy(doubtful: Iterable[str], healthy: Iterable[str], rounds: int) -> list[Pair]:
    """Each doubtful node meets `rounds` healthy ones, or all. They take turns, so that waves are wide."""
    partners = _shuffled(healthy)
    nodes = _shuffled(doubtful)
    rounds = min(rounds, len(partners))
    pairs = (
        (node, partners[(place * rounds + turn) % len(partners)])
        for turn in range(rounds)
        for place, node in enumerate(nodes)
    )
    return [(min(pair), max(pair)) for pair in pairs]


SCOPE = Scope(
    size=2,
    grows=True,
    cover=lambda pool, turns: pair_up(pool, turns.rounds),
    retest=lambda doubtful, healthy, turns: pair_with_healthy(doubtful, healthy, turns.rounds),
)
