"""Orders runs in waves, so that no node is in two at once."""

from collections.abc import Sequence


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
