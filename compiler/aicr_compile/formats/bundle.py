"""bundle.json as typed values. schemas/bundle.schema.json is made from these."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from msgspec import UNSET, Meta, UnsetType

from aicr_compile.core.constraints import Constraint
from aicr_compile.core.hashing import digest_of, sha256
from aicr_compile.core.located import Json
from aicr_compile.core.model import Model
from aicr_compile.core.names import GPU
from aicr_compile.formats.campaign import CampaignStep, SizeFloor
from aicr_compile.formats.demand import BURN_IN_SECONDS, Demand, Metric, Settings, Transport
from aicr_compile.formats.threshold import Threshold
from aicr_compile.formats.topology import Layout, NodeGroup

INDEX = "bundle.json"
CHECKSUMS = "checksums.txt"
# The files that tell a GitOps tool where to find the bundle.
ARGOCD_APPLICATION = "argocd/application.yaml"
FLUX_SOURCE = "flux/source.yaml"
FLUX_CHAIN = "flux/chain.yaml"
HELM_CHART = "Chart.yaml"
CHECKSUM_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
Files = Iterable[tuple[str, bytes]]  # each path in the bundle, with its content

# These become folders, URLs and file names, so a bundle that breaks their patterns is refused.
Digest = Annotated[str, Meta(pattern="^sha256:[0-9a-f]{64}$")]
NodeName = Annotated[str, Meta(pattern="^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)]
_Label = Annotated[str, Meta(pattern="^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", max_length=63)]
_Namespace = Annotated[str, Meta(pattern="^aicr-[-a-z0-9]+-[0-9a-f]{8}$", max_length=63)]
_ApiVersion = Annotated[str, Meta(pattern="^[a-z0-9][-a-z0-9.]*/v[a-z0-9]+$")]
_Positive = Annotated[int, Meta(ge=1)]


class JobKind(Model):
    """The kind of object whose end is a run's end, and the conditions that tell it."""

    api_version: _ApiVersion
    kind: str
    plural: _Label
    succeeded: str
    failed: str
    missed_threshold: str | None = None  # a condition that makes a success a failure

    @property
    def group(self) -> str:
        """Its API group."""
        return self.api_version.partition("/")[0]

    @property
    def is_built_in(self) -> bool:
        """Whether Kubernetes, Helm and Argo CD know it by themselves."""
        return "." not in self.group

    @property
    def failures(self) -> list[str]:
        """Every condition that means it did not pass."""
        return [self.failed, *filter(None, [self.missed_threshold])]


class Saving(Model):
    """What the applier saves of a run. Pods are picked by their labels."""

    judged_pod: dict[str, str]  # its container's whole log becomes launcher.log
    worker_pods: dict[str, str]  # their nodes are the ones under test
    container: str  # in both
    end_marks: list[str]  # a whole log holds one of these, so one that holds none is read again
    own_pods: bool  # the bundle defines the pods. Otherwise a controller makes them by its own rules
    objects: list[Literal["cre"]]  # families of objects to keep in run.json
    marked: bool = False  # the log names its run, at its start and at its end


class CheckSpec(Model):
    """What the runs of one check share: how they end, what to save, and how to read it."""

    workload: str
    parser: str
    scope: str
    job: JobKind
    saving: Saving
    metrics: list[Metric]
    collective: str | None = None
    settings: Settings | UnsetType = UNSET  # for its parser

    @property
    def burn_in_seconds(self) -> int:
        """For how long its program is repeated. Zero for once."""
        return int((self.settings or {}).get(BURN_IN_SECONDS, 0))


class Queueing(Model):
    """That a run waits its turn on a shared cluster, and how that shows."""

    seconds: _Positive  # the bound on that wait
    suspended: bool  # its job is suspended until it is admitted
    unplaced: bool  # it waits for as long as none of its pods has a node


class RunSpec(Model):
    """One benchmark on one set of nodes, in a namespace of its own."""

    name: Annotated[str, Meta(min_length=1)]
    check: str
    kind: str
    runtime: str
    namespace: _Namespace
    job_name: _Label
    wave: _Positive
    nodes: list[NodeName]  # empty where the scheduler picks them
    node_count: _Positive
    node_selector: dict[str, str]
    gpus_per_node: Annotated[int, Meta(ge=0)]
    image: str
    transport: str | None
    max_bytes: _Positive | None
    thresholds: list[Threshold]  # none, where its parser judges by itself
    timeout_seconds: _Positive
    deadline_seconds: _Positive
    gate: bool
    workload_digest: Digest
    objects_digest: Digest
    files: Annotated[list[str], Meta(min_length=2)]
    gpu_resource: str = GPU
    queueing: Queueing | UnsetType = UNSET
    stage: str | UnsetType = UNSET  # of a campaign
    has_server: bool | UnsetType = UNSET  # Its setup holds GPUs, until it is deleted.

    @property
    def worst_gpu_hours(self) -> float:
        """If it lasts until its deadline."""
        return self.node_count * self.gpus_per_node * self.deadline_seconds / 3600

    @property
    def longest_seconds(self) -> int:
        """From its job's creation to its end, with any time in a queue."""
        return self.deadline_seconds + (self.queueing.seconds if self.queueing else 0)


class SkippedCheck(Model):
    """A check that was asked for, and has no run."""

    check: str
    reason: str


class ExcludedNode(Model):
    """A node that is in scope, and takes no part in these checks."""

    name: NodeName
    reason: str
    checks: list[str]
    faulty: bool | UnsetType = UNSET  # In a campaign: it has fewer devices than its type.


class Unpinned(Model):
    """Something that a run fetches, and that no digest covers."""

    what: str
    why: str


class TrainerSpec(Model):
    """Whether the recipe brings Kubeflow Trainer, and the install that the bundle carries, if any."""

    declared: bool
    file: str | UnsetType = UNSET
    objects_digest: Digest | UnsetType = UNSET


class HamiNode(Model):
    """A HAMi node's cards, by UUID."""

    cards: list[str]
    cordoned: list[str]
    honours_cordon: bool = False


class Sweep(Model):
    """That the bundle means to test every one of these nodes."""

    rounds: _Positive
    retest: Annotated[int, Meta(ge=0)]
    checks: list[str]
    nodes: list[NodeName]
    thresholds: dict[str, list[Threshold]] = {}  # by check, since a retest may have no run of one
    floors: dict[str, list[SizeFloor]] | UnsetType = UNSET  # in their place, where runs differ in size
    groups: list[NodeGroup] | UnsetType = UNSET
    levels: dict[str, list[str]] | UnsetType = UNSET  # by check: the labels of its groups, the widest first
    repaired: list[NodeName] | UnsetType = UNSET  # Their runs in earlier bundles stop counting.
    campaign: CampaignStep | UnsetType = UNSET
    flags: list[str] | UnsetType = UNSET  # the --set and --fabric that it was built with

    def layout(self, check: str) -> Layout:
        """The groups that count for this check."""
        return Layout(self.groups or (), (self.levels or {}).get(check, ()))


def describe_change(before: Sequence[str], today: Sequence[str]) -> str:
    """Of a sweep's `flags`, such as "from none to --set=maxBytes=8G"."""
    return f"from {' '.join(before) or 'none'} to {' '.join(today) or 'none'}"


class Bundle(Model):
    """What bundle.json holds."""

    format_version: Literal[2]
    digest: Digest
    format: str
    run_id: str
    criteria: dict[str, str]
    constraints: list[Constraint]
    checks: dict[str, CheckSpec]
    runs: Annotated[list[RunSpec], Meta(min_length=1)]
    skipped: list[SkippedCheck]
    excluded_nodes: list[ExcludedNode]
    images: list[str]
    unpinned: list[Unpinned]
    allow_unpinned: bool
    runtime_image: str | None
    transports: dict[str, Transport]
    warnings: list[str]
    trainer: TrainerSpec
    hami: dict[str, HamiNode]
    sweep: Sweep | None
    server_image: str | UnsetType = UNSET
    client_image: str | UnsetType = UNSET

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """Which of the shipped images the user replaced, and with what."""
        given = (
            ("workload", self.runtime_image),
            ("server", self.server_image),
            ("client", self.client_image),
        )
        return [(role, image) for role, image in given if image]

    def demand_of(self, run: RunSpec) -> Demand:
        """What this run's output must show."""
        check = self.checks[run.check]
        return Demand(
            metrics=check.metrics,
            limits=[threshold.limit for threshold in run.thresholds],
            hosts=run.node_count,
            ranks=run.node_count * run.gpus_per_node,
            transport=self.transports[run.transport] if run.transport else None,
            collective=check.collective,
            max_bytes=run.max_bytes,
            settings=check.settings or None,
        )


T = TypeVar("T")
U = TypeVar("U")


class RunObjects(NamedTuple, Generic[T]):
    """A run's Kubernetes objects, by their roles."""

    namespace: T
    job: T
    extras: Sequence[T] = ()
    gate: Sequence[T] = ()
    runtime: T | None = None

    @property
    def setup(self) -> list[T]:
        """What must be in the namespace before the job."""
        return [*self.extras, *self.gate, *([] if self.runtime is None else [self.runtime])]

    def in_order(self) -> list[T]:
        """All of them, in the order to create them."""
        return [self.namespace, *self.setup, self.job]

    def each(self, change: Callable[[T], U]) -> "RunObjects[U]":
        """The same roles, with every object changed."""
        return RunObjects(
            change(self.namespace),
            change(self.job),
            [change(item) for item in self.extras],
            [change(item) for item in self.gate],
            None if self.runtime is None else change(self.runtime),
        )

    def each_with(self, other: "RunObjects[U]", change: Callable[[T, U], T]) -> "RunObjects[T]":
        """The same, where each object is changed by what has its role in `other`."""
        return RunObjects(
            change(self.namespace, other.namespace),
            change(self.job, other.job),
            list(map(change, self.extras, other.extras)),
            list(map(change, self.gate, other.gate)),
            None if self.runtime is None or other.runtime is None else change(self.runtime, other.runtime),
        )


def bundle_digest(index: Json) -> str:
    """Of bundle.json as it is stored. That holds a digest of each run's objects, so this covers them too."""
    return digest_of({key: value for key, value in index.items() if key != "digest"})


def with_checksums(files: Files) -> Iterator[tuple[str, bytes]]:
    """The same files, and then checksums.txt."""
    sums = {}
    for path, content in files:
        sums[path] = sha256(content)
        yield path, content
    yield CHECKSUMS, "".join(f"{sums[path]}  {path}\n" for path in sorted(sums)).encode()


def waves(runs: Iterable[RunSpec]) -> dict[int, list[RunSpec]]:
    """The runs of each wave, by its number, in order."""
    grouped: dict[int, list[RunSpec]] = {}
    for run in runs:
        grouped.setdefault(run.wave, []).append(run)
    return dict(sorted(grouped.items()))
