"""Notes which of a run's pods ended first. That one is the cause; JobSet ends the others in its wake."""

from collections.abc import Iterable

from aicr_compile.applier.resources import is_live, is_terminating
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.core.names import MAIN_CONTAINER


class FirstEnd:
    """It goes by the order of one watch's events, since the clocks of two nodes need not agree."""

    def __init__(self) -> None:
        self._ended: dict[str, str] = {}  # by uid, as they were when the first did

    def note(self, pods: Iterable[Json]) -> None:
        """Call this after each change, with every pod that there has been."""
        if not self._ended:
            self._ended = {pod["metadata"]["uid"]: how for pod in pods if (how := _ending(pod))}

    def facts(self, pod: Json) -> Json:
        """What run.json says of it. Of several that were found ended at once, none is known to be first."""
        how = self._ended.get(pod["metadata"]["uid"])
        return {"endedFirst": how} if how and len(self._ended) == 1 else {}


def _ending(pod: Json) -> str | None:
    if is_terminating(pod):
        return "deleted"
    exited = any(
        status["name"] == MAIN_CONTAINER and dig(status, "state", "terminated")
        for status in dig_list(pod, "status", "containerStatuses")
    )
    return "exited" if exited or not is_live(pod) else None
