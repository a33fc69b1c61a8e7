"""What the life cycle is told: the terms of a run, and what is now seen of it."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from aicr_compile.applier.pod_state import is_live
from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import CheckSpec, RunSpec


class Duty(Enum):
    """What this process is to do with a run."""

    RUN = auto()
    REMOVE = auto()  # Its evidence is saved, and a crash left its namespace.
    AWAIT = auto()  # Something else applies it.
    LOOK = auto()  # The same, with no waiting.


class Terms(NamedTuple):
    """What holds for a run from its start to its end. Times are in seconds."""

    run: RunSpec
    check: CheckSpec
    duty: Duty
    limit: float  # from its admission to its end
    queue_limit: float
    grace: float
    teardown_limit: float
    keep: bool = False

    @property
    def is_cre(self) -> bool:
        """Whether CRE makes its pods."""
        return "cre" in self.check.saving.objects


class Haste(NamedTuple):
    """Shorter limits, for a run on a node that has just hung or never started."""

    to_begin: float = math.inf  # from its admission until its benchmark begins
    to_end: float = math.inf  # from then on
    like_runs: int = 0  # how many completed runs these come from
    after: str = ""  # the run that gave the doubt


class View(NamedTuple):
    """One moment of one run."""

    now: float
    job: Json = {}  # noqa: RUF012 - as last seen, and empty before that
    job_is_deleted: bool = False
    pods: Sequence[Json] = ()  # those that exist
    measured: bool = True  # whatever a controller measures is final
    namespace_is_gone: bool = False
    blind: str = ""  # why all this may be out of date
    blind_too_long: bool = False
    stop: bool = False  # a signal has come
    lease_is_lost: bool = False
    haste: Haste = Haste()
    other_run_ended_at: float = -math.inf
    other_namespace_went_at: float = -math.inf

    @property
    def live_pods(self) -> list[Json]:
        """Those that may hold GPUs."""
        return [pod for pod in self.pods if is_live(pod)]
