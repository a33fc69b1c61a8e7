"""Who meets whom in a sweep, and in which wave."""

from collections.abc import Iterable, Sequence

from aicr_compile.core.hashing import sha256

Pair = tuple[str, str]


def _shuffled(names: Iterable[str]) -> list[str]:
    # Neighbours by name tend to share a rack, and so its faults. A hash of the name parts them,
    # and keeps each node's place when others come or go.
    return sorted(names, key=lambda name: sha256(name.encode()))


def pair_up(names: Iterable[str], rounds: int) -> list[Pair]:
    """Each node meets `rounds` others, or all. If both counts are odd, one node meets one more.

    The nodes sit on a ring. Each two rounds join those at the next distance, so a change in the
    fleet touches only its neighbours. An odd round joins opposite nodes.
    """
    ring = _shuffled(names)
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
    partners, nodes = _shuffled(healthy), _shuffled(doubtful)
    rounds = min(rounds, len(partners))
    pairs = (
        (node, partners[(place * rounds + turn) % len(partners)])
        for turn in range(rounds)
        for place, node in enumerate(nodes)
    )
    return [(min(pair), max(pair)) for pair in pairs]


def assign_waves(groups: Sequence[Sequence[str]], width: int | None) -> list[int]:
    """For each group the first wave, from 1, that has room and none of its nodes.

    A group with no names could land anywhere, so it gets a wave to itself.
    """
    busy: dict[str, set[int]] = {}
    sizes: list[int] = []
    full: set[int] = set()
    first_open, waves = 0, []
    for group in groups:
        wave = first_open if group else len(sizes)
        while wave in full or any(wave in busy.get(name, ()) for name in group):
            wave += 1
        if wave == len(sizes):
            sizes.append(0)
        sizes[wave] += 1
        for name in group:
            busy.setdefault(name, set()).add(wave)
        if not group or sizes[wave] == width:
            full.add(wave)
        while first_open in full:
            first_open += 1
        waves.append(wave + 1)
    return waves
