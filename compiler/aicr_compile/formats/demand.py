"""What a run demands of its output. A gated bundle holds it as JSON, so the gate judges as `evaluate` does.

The gate ships this file, so it keeps to the standard library of Python 3.10.
"""

from typing import Literal, NamedTuple, TypedDict

Operator = Literal[">=", ">", "<=", "<", "==", "!="]
USUAL_COLLECTIVE = "all_reduce"  # of a check that names none
# Parameters that a parser reads, by name; and these two, which the compiler works out.
Settings = dict[str, int | str | bool]
BURN_IN_SECONDS = "burnInSeconds"
WITHIN_NODE = "withinNode"  # what must carry a collective on one node: `peer` access, or its `network`


class _Named(TypedDict):
    name: str


class Metric(_Named, total=False):
    """Something that a check measures, as the catalog gives it."""

    unit: str
    operator: Operator  # of a threshold that states none; so it also says which way is worse
    pattern: str  # for the regex parser
    path: str  # for the json parser


class _Detail(TypedDict):
    what: str
    line: str
    accept: str


class TransportDetail(_Detail, total=False):
    """A line that each process must print, beyond its network's name."""

    networks: list[str]
    devices: str


class Transport(_Named, total=False):
    """What a log must show to prove a transport, as the catalog gives it."""

    networks: list[str]
    otherNetworks: list[str]
    optional: bool
    details: list[TransportDetail]
    nvlink: Literal["required", "allowed"]
    poolLabel: str


class Limit(TypedDict):
    """A threshold with its tolerance applied."""

    metric: str
    operator: Operator
    bound: float


class Demand(NamedTuple):
    """All that a parser and the comparator need to know of a run. None means that anything will do."""

    metrics: list[Metric]
    limits: list[Limit]
    hosts: int
    ranks: int | None = None
    transport: Transport | None = None
    collective: str | None = None
    max_bytes: int | None = None
    settings: Settings | None = None
    may_be_partial: bool = False  # The log was saved by hand, and may hold just some of a check's programs.

    def setting(self, name: str) -> int | str | None:
        """None where it is not known."""
        return (self.settings or {}).get(name)

    def as_json(self) -> dict[str, object]:
        """For the gate. The last two are left out while unset, so that other checks' runs stay the same."""
        fields = self._asdict()
        return {
            name: fields[name]
            for name in fields
            if fields[name] or name not in ("settings", "may_be_partial")
        }
