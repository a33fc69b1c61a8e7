"""Each node by itself, once."""

from collections.abc import Sequence

from aicr_compile.compiler.plan.scopes.interface import Group, Scope


def _each(names: Sequence[str], rounds: int) -> list[Group]:
    return [(name,) for name in names]


SCOPE = Scope(
    size=1, grows=False, cover=_each, retest=lambda doubtful, healthy, rounds: _each(doubtful, rounds)
)
