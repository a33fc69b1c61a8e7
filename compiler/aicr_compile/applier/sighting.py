"""What the shared watches have shown of one run. Deleted objects stay, as they last were."""

from collections.abc import Sequence
from typing import Literal

from aicr_compile.applier.cre import WATCHED, CreChain
from aicr_compile.applier.pod_state import container_state, is_live
from aicr_compile.applier.resources import PODS, is_terminating, job_resource, name_of
from aicr_compile.applier.watch import Change
from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import CheckSpec, RunSpec

How = Literal["deleted", "exited"]
_METADATA = ("name", "namespace", "uid", "labels", "creationTimestamp", "deletionTimestamp")
_POD_SPEC = ("nodeName", "hostname", "schedulerName", "readinessGates")
_POD_STATUS = ("phase", "reason", "message", "conditions", "initContainerStatuses", "containerStatuses")
_CONTAINER_STATUS = ("name", "image", "imageID", "state", "restartCount")


class Sighting:
    """Only the driver's own thread changes it."""

    def __init__(self, run: RunSpec, check: CheckSpec) -> None:
        self._run, self._check = run, check
        self._since = ""
        self._pods: dict[str, Json] = {}  # by uid
        self._deleted: set[str] = set()
        self._ended: dict[str, How] = {}  # the pods that had ended when the first did
        self.job: Json = {}
        self.chain = CreChain()

    def forget_before(self, creation: str) -> None:
        """What is older than the run's namespace was in an earlier one of that name."""
        self._since = creation
        self._pods = {uid: pod for uid, pod in self._pods.items() if self._is_current(pod)}
        self._ended = {uid: how for uid, how in self._ended.items() if uid in self._pods}
        if self.job and not self._is_current(self.job):
            self.job = {}
            self.chain = CreChain()

    def take(self, changes: Sequence[Change]) -> None:
        """Changes that came together."""
        pods = []
        for change in changes:
            if change.deleted:
                self._deleted.add(change.uid)
            if not change.item or not self._is_current(change.item):
                continue
            if change.resource == PODS:
                self._pods[change.uid] = change.item
                pods.append(change)
            elif change.resource in WATCHED:
                self.chain.take(change.resource, change.item)
            elif (
                change.resource == job_resource(self._check.job)
                and name_of(change.item) == self._run.job_name
            ):
                self.job = change.item
                self.chain.take(change.resource, change.item)
        if not self._ended:
            self._ended = {change.uid: how for change in pods if (how := self._ending(change.item or {}))}

    @property
    def job_is_deleted(self) -> bool:
        """Whether it was seen, and then seen to go."""
        return bool(self.job) and self.job["metadata"]["uid"] in self._deleted

    @property
    def pods(self) -> list[Json]:
        """Those that exist."""
        return [pod for uid, pod in self._pods.items() if uid not in self._deleted]

    @property
    def deleted_pods(self) -> list[Json]:
        """As they last were."""
        return [pod for uid, pod in self._pods.items() if uid in self._deleted]

    @property
    def ended_first(self) -> dict[str, How]:
        """That pod, by its uid, is the cause: JobSet ends the others in its wake.

        It goes by the order of one watch's events, since the clocks of two nodes need not agree. Of several
        that were found ended at once, none is known to be first.
        """
        return dict(self._ended) if len(self._ended) == 1 else {}

    def _is_current(self, item: Json) -> bool:
        return str(item["metadata"]["creationTimestamp"]) >= self._since

    def _ending(self, pod: Json) -> How | None:
        if is_terminating(pod):
            return "deleted"
        exited = "terminated" in container_state(pod, self._check.saving.container)
        return "exited" if exited or not is_live(pod) else None


def trimmed_pod(pod: Json) -> Json:
    """Just what is read of it, since thousands are kept."""
    spec = _only(pod["spec"], _POD_SPEC)
    for key in ("initContainers", "containers"):
        spec[key] = [_only(item, ("name", "image", "resources")) for item in pod["spec"].get(key, ())]
    status = _only(pod.get("status", {}), _POD_STATUS)
    for key in ("initContainerStatuses", "containerStatuses"):
        status[key] = [_only(item, _CONTAINER_STATUS) for item in status.get(key, ())]
    return {"metadata": _only(pod["metadata"], _METADATA), "spec": spec, "status": status}


def trimmed_job(job: Json) -> Json:
    """The same, for a TrainJob or a Job."""
    spec = _only(job["spec"], ("suspend",))
    status = _only(job.get("status", {}), ("conditions",))
    return {"metadata": _only(job["metadata"], _METADATA), "spec": spec, "status": status}


def _only(fields: Json, keys: Sequence[str]) -> Json:
    return {key: fields[key] for key in keys if key in fields}
