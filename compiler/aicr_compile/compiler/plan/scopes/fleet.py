"""All the nodes of a pool."""

from collections.abc import Sequence

from aicr_compile.compiler.plan.scopes.interface import Group, Scope, Turns


def _all(names: Sequence[str], turns: Turns) -> list[Group]:
    return [tuple(sorted(names))] if len(names) > 1 else []


def _retest(doubtful: Sequence[str], healthy: Sequence[str], turns: Turns) -> list[Group]:
    return _all([*doubtful, *healthy], turns) if doubtful else []


SCOPE = Scope(size=2, grows=True, cover=_all, retest=_retest, whole=True)
