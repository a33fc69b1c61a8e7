"""What a bundle says of the campaign that it is a step of, and what a report says of it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from aicr_compile.core.model import Model
from aicr_compile.formats.threshold import Threshold

ScopeName = Literal["node", "pair", "group", "fleet"]
DOUBT = "doubts"  # in place of a stage's name, for a run that is to settle one


class SizeFloor(Model):
    """The thresholds of a check's runs on so many nodes."""

    fewest: int
    most: int | None
    thresholds: list[Threshold]


def thresholds_for(floors: Sequence[SizeFloor], size: int) -> list[Threshold]:
    """Of the first that holds for this size. None is ever scaled."""
    return next((floor.thresholds for floor in floors if floor.fewest <= size <= (floor.most or size)), [])


class Stage(Model):
    """Checks that every node takes, in runs of one scope."""

    name: str
    checks: list[str]
    scope: ScopeName
    across: bool = False  # Its pairs join two groups.
    rounds: Annotated[int, Meta(ge=1)] = 1
    max_nodes: dict[str, Annotated[int, Meta(ge=1)]] = {}  # of one run, by check


class CampaignStep(Model):
    """All that the next step depends on, beside the results."""

    name: str
    step: Annotated[int, Meta(ge=1)]
    since: Annotated[int, Meta(ge=1)]  # the latest step at which nodes began: the first, a repair or a join
    after: str  # the digest of the bundle before it; empty for the first
    seed: str  # which pairs meet
    stages: list[Stage]
    pools: dict[str, list[list[str]]]  # by check: the eligible nodes, in sets that can share a run


class ReportedStage(Model):
    """How far one stage has come."""

    name: str
    checks: list[str]
    scope: ScopeName
    passed: int  # nodes. One for which the stage has no possible run counts too
    missing: list[str]  # the nodes that are not known to be at fault, and have not passed it


class ReportedCampaign(Model):
    """The campaign so far."""

    name: str
    done: bool
    step: int = 1
    since: int = 1
    whole: bool = True  # The report holds every step so far.
    gpu_hours: float = 0  # spent. A run whose times are not known counts at its deadline
    stages: list[ReportedStage] = []
