"""A run's evidence: the names of its files, and run.json as typed values.

schemas/evidence.schema.json is made from these.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from aicr_compile.core.constraints import Reader
from aicr_compile.core.model import Model
from aicr_compile.core.names import LAUNCHER, OS_LABEL, WORKER

RECORD = "run.json"
MOVED_ASIDE = ".previous"  # the folder that holds what later attempts have replaced
LAUNCHER_LOG = "launcher.log"  # the judged container's log, whatever the workload
# Written where two reads of a log do not join up.
GAP_MARK = b"aicr-compile: part of the log was lost here\n"
ENOUGH_LIKE_RUNS = 3  # for a limit that comes from them to show a hang
Outcome = Literal["complete", "failed", "timeout", "stuck", "interrupted", "error", "running"]
KubernetesObject = dict[str, Any]
_TEXTS = {key: {"type": "string"} for key in ("type", "status", "reason", "message")}
_Condition = Annotated[
    KubernetesObject, Meta(extra_json_schema={"required": ["type", "status"], "properties": _TEXTS})
]

_OS_IDS = {
    "Ubuntu": "ubuntu",
    "Container-Optimized OS": "cos",
    "Amazon Linux": "amzn",
    "Oracle Linux": "ol",
    "Red Hat Enterprise Linux": "rhel",
}


class ContainerFacts(Model):
    """A container, as its pod's status last showed it."""

    name: str
    image: str = ""
    image_id: str = field(default="", name="imageID")
    resources: KubernetesObject = {}
    exit_code: int | None = None
    reason: str = ""
    message: str = ""
    ran_seconds: float | UnsetType = UNSET
    restarts: int | UnsetType = UNSET


class GpuFacts(Model):
    """A GPU that a worker listed when it started."""

    index: int
    uuid: str
    bus_id: str
    serial: str = ""
    vbios: str = ""
    driver: str = ""


class PodFacts(Model):
    """A pod of the run, as it was last seen."""

    name: str
    role: str  # `node` for a worker, `launcher` for a judged pod that is no worker
    node: str
    judged: bool = False  # that a worker is also the judged pod
    hostname: str = ""
    phase: str = ""
    reason: str = ""
    message: str = ""
    disruption: str = ""
    ended_first: Literal["deleted", "exited"] | UnsetType = UNSET
    containers: list[ContainerFacts] = []
    gpus: list[GpuFacts] = []

    @property
    def is_worker(self) -> bool:
        """Whether its node is under test."""
        return self.role == WORKER

    @property
    def is_judged(self) -> bool:
        """Whether launcher.log is its log."""
        return self.judged or self.role == LAUNCHER

    def container(self, name: str) -> ContainerFacts | None:
        """Its container of that name, if it has one."""
        return next((item for item in self.containers if item.name == name), None)


class EventFacts(Model):
    """An event in the run's namespace."""

    time: str = ""
    object: str = ""
    type: str = ""
    reason: str = ""
    message: str = ""


class NodeFacts(Model):
    """A node of the run, as it was when the run ended."""

    os_image: str = ""
    kernel_version: str = ""
    architecture: str = ""
    kubelet_version: str = ""
    trouble: str = ""  # such as `cordoned`
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    def readings(self) -> dict[str, str]:
        """What it tells a recipe's constraints, by their paths."""
        named = next((name for start, name in _OS_IDS.items() if self.os_image.startswith(start)), "")
        # Of the names that a kubelet reports, only Ubuntu's is known to hold os-release's VERSION_ID.
        version = re.match(r"Ubuntu (\d+\.\d+)", self.os_image)
        return {
            "OS.release.ID": self.labels.get(OS_LABEL + "ID") or named,
            "OS.release.VERSION_ID": self.labels.get(OS_LABEL + "VERSION_ID")
            or (version[1] if version else ""),
            "OS.sysctl./proc/sys/kernel/osrelease": self.kernel_version,
        }


class ClusterIdentity(Model):
    """What tells one cluster from another. Either part may be unknown."""

    id: str = ""  # the uid of its namespace kube-system
    server: str = ""

    def differs_from(self, other: "ClusterIdentity") -> bool:
        """Whether they are known to be two clusters. One cluster may have several addresses."""
        if self.id and other.id:
            return self.id != other.id
        return bool(self.server and other.server and self.server != other.server)

    def describe(self) -> str:
        """Empty if nothing is known."""
        return f"{self.server} ({self.id})" if self.server and self.id else self.server or self.id


class ClusterFacts(Model):
    """The cluster that a run was on."""

    server_version: str = ""
    nodes: dict[str, NodeFacts] = {}
    identity: ClusterIdentity = field(default_factory=ClusterIdentity)


class FailedNode(Model):
    """A node that CRE lists as failed."""

    name: str
    reason: str = ""
    message: str = ""


class CreObjects(Model):
    """A Certification, and what CRE made for it."""

    certification: KubernetesObject
    workflows: list[KubernetesObject] = []
    jobs: list[KubernetesObject] = []
    measurements: list[KubernetesObject] = []
    failed_nodes: list[FailedNode] = []


class Shortened(Model):
    """That a run was stopped before its deadline, since one of its nodes had just hung."""

    seconds: float  # how long its benchmark was given
    like_runs: int  # how many completed runs that limit came from


class RunRecord(Model):
    """What run.json holds."""

    format_version: Literal[1]
    run: str
    namespace: str
    workload_digest: str
    check: str = ""
    bundle_digest: str = ""
    attempt: str = ""  # its id. Release 110e90f recorded none
    logs: dict[str, str] = {}  # the SHA-256 of each log beside this file, by its name
    collected_by: Literal["run", "collect"] | UnsetType = UNSET
    started_at: str = ""
    finished_at: str = ""
    outcome: Outcome | UnsetType = UNSET
    detail: str = ""
    incomplete: str | UnsetType = UNSET  # why some of this could not be read
    gate: bool | UnsetType = UNSET
    admitted: bool | UnsetType = UNSET  # by its queue, where it was in one
    queued_seconds: float | UnsetType = UNSET
    shortened: Shortened | UnsetType = UNSET
    conditions: list[_Condition] = []  # the job's
    events: list[EventFacts] = []
    pods: list[PodFacts] = []
    cluster: ClusterFacts = field(default_factory=ClusterFacts)
    cre: CreObjects | UnsetType = UNSET

    @property
    def workers(self) -> list[PodFacts]:
        """Those that were given a node."""
        return [pod for pod in self.pods if pod.is_worker and pod.node]


def cluster_reader(clusters: Sequence[ClusterFacts]) -> Reader:
    """Readings for a recipe's constraints. Of one node, the last cluster's facts count."""
    versions = sorted({cluster.server_version for cluster in clusters} - {""})
    nodes = {name: facts.readings() for cluster in clusters for name, facts in cluster.nodes.items()}

    def read(path: str) -> Mapping[str, str]:
        if path != "K8s.server.version":
            return {name: value for name, readings in nodes.items() if (value := readings.get(path))}
        if len(versions) == 1:
            return {"": versions[0]}
        return {f"API server {number}": version for number, version in enumerate(versions, 1)}

    return read
