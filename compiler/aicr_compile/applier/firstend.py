"""Notes which of a run's pods ended first. That one is the cause; JobSet ends the others in its wake."""

from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, UnsetType

from aicr_compile.applier.resources import is_live, is_terminating
from aicr_compile.core.located import Json, dig, dig_list

How = Literal["deleted", "exited"]


class FirstEnd:
    """It goes by the order of one watch's events, since the clocks of two nodes need not agree."""

    def __init__(self, container: str) -> None:
        self._container = container
        self._ended: dict[str, How] = {}  # by uid, as they were when the first did

    def note(self, pods: Iterable[Json]) -> None:
        """Call this after each change, with every pod that there has been."""
        if not self._ended:
            self._ended = {
                pod["metadata"]["uid"]: how for pod in pods if (how := _ending(pod, self._container))
            }

    def ended_first(self, pod: Json) -> How | UnsetType:
        """What run.json says of it. Of several that were found ended at once, none is known to be first."""
        how = self._ended.get(pod["metadata"]["uid"])
        return how if how and len(self._ended) == 1 else UNSET


def _ending(pod: Json, container: str) -> How | None:
    if is_terminating(pod):
        return "deleted"
    exited = any(
        status["name"] == container and dig(status, "state", "terminated")
        for status in dig_list(pod, "status", "containerStatuses")
    )
    return "exited" if exited or not is_live(pod) else None
