"""What a scope is: a way to divide a pool of nodes into runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from aicr_compile.formats.topology import Layout

Group = tuple[str, ...]  # the names of one run's nodes; empty where the scheduler picks them


class Turns(NamedTuple):
    """What a scope may go by, beside the nodes."""

    rounds: int
    layout: Layout


class Scope(NamedTuple):
    """A module offers one as SCOPE."""

    size: int  # of each run in a sweep; or, if it is `whole`, the least
    grows: bool  # outside a sweep, it is one run on as many nodes as are asked for
    cover: Callable[[Sequence[str], Turns], Sequence[Group]]  # runs that test every node of a pool
    # Runs that test the doubtful nodes, given the healthy ones.
    retest: Callable[[Sequence[str], Sequence[str], Turns], Sequence[Group]]
    whole: bool = False  # A run takes all that there are, so its thresholds hold for any size.
