"""Each node by itself, once."""

from collections.abc import Sequence

from aicr_compile.compiler.plan.scopes.interface import Group, Scope, Turns


def _each(names: Sequence[str], turns: Turns) -> list[Group]:
    return [(name,) for name in names]


SCOPE = Scope(
    size=1, grows=False, cover=_each, retest=lambda doubtful, healthy, turns: _each(doubtful, turns)
)
