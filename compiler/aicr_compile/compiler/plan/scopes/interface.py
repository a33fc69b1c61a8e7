"""What a scope is: a way to divide a pool of nodes into runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Group = tuple[str, ...]  # the names of one run's nodes; empty where the scheduler picks them


class Scope(NamedTuple):
    """A module offers one as SCOPE. The last argument of its functions is `--rounds`."""

    size: int  # of each run in a sweep
    grows: bool  # outside a sweep, it is one run on as many nodes as are asked for
    cover: Callable[[Sequence[str], int], Sequence[Group]]  # runs that test every node of a pool
    retest: Callable[
        [Sequence[str], Sequence[str], int], Sequence[Group]
    ]  # of the doubtful, given the healthy
