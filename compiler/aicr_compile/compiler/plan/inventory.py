"""A node list from kubectl or from `aicr-compile inventory`, as typed values."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.plan.hami import HAMI_VERSION, Hami, read_hami
from aicr_compile.compiler.sources import Dump
from aicr_compile.core import names
from aicr_compile.core.errors import Position, Problems, input_error
from aicr_compile.core.located import Json, Located, dig, dotted
from aicr_compile.core.quantity import device_count
from aicr_compile.core.schema import check_data, schema
from aicr_compile.formats.record import ClusterIdentity

MIG_DEVICE = "nvidia.com/mig-"
GPU_PRESENT = "nvidia.com/gpu.present"
# Node Feature Discovery names a device by its vendor, or by its class too: a VGA or a 3D controller.
_NVIDIA_DEVICES = [
    f"feature.node.kubernetes.io/pci-{device}.present" for device in ("10de", "0300_10de", "0302_10de")
]
GPU_RESOURCE = "gpuResource"  # the parameter


class Taint(NamedTuple):
    """One that keeps pods off a node."""

    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Node(NamedTuple):
    """A Kubernetes node, as far as the compiler looks at it."""

    name: str
    labels: Mapping[str, str]
    facts: Mapping[str, str]  # providerID and osImage, for the catalog's detectors
    arch: str
    ready: bool
    cordoned: bool
    taints: tuple[Taint, ...]
    allocatable: Mapping[str, int]  # extended resources
    gpus: int  # those fitted, usable or not
    gpus_in_use: int
    hami: Hami | None

    @property
    def instance_type(self) -> str:
        """By its label. Empty without one."""
        return self.labels.get(names.INSTANCE_TYPE, "")

    @property
    def product(self) -> str:
        """Its GPU's name: by its label, or else as HAMi registered it."""
        registered = self.hami.cards[0].type if self.hami and self.hami.cards else ""
        return self.labels.get(names.PRODUCT) or registered.replace(" ", "-").replace(
            "NVIDIA-NVIDIA", "NVIDIA"
        )

    def matches(self, selector: Mapping[str, str]) -> bool:
        """Whether it has all these labels."""
        return selector.items() <= self.labels.items()

    def despite_cordon(self) -> "Node":
        """For a repaired node: eligible, and with the taint that its runs must then tolerate."""
        return (
            self._replace(cordoned=False, taints=tuple(sorted({*self.taints, CORDON})))
            if self.cordoned
            else self
        )


class Inventory(NamedTuple):
    """The cluster's nodes, as a file lists them."""

    at: Position
    nodes: Sequence[Node]  # GPU nodes only, by name
    others: frozenset[str]
    gpu_networks: Sequence[str]
    cluster: ClusterIdentity  # empty unless `aicr-compile inventory` took it


def read_inventory(
    dump: Dump, catalog: Catalog, settings: Mapping[str, str], problems: Problems
) -> Inventory:
    """`settings` are those of --set. The user's word on HAMi's version outranks the inventory's."""
    hami_version = str(settings.get(HAMI_VERSION, "")).strip()
    usual_resource = catalog["parameters"][GPU_RESOURCE].string("default") or names.GPU
    resource = str(settings.get(GPU_RESOURCE, usual_resource)).strip()
    items, networks = _items(dump)
    for document in dump.documents:
        hami_version = hami_version or str(dig(document, "hamiVersion", default=""))
    for found in schema("inventory").violations({"items": items, "gpuNetworks": networks})[:50]:
        if found.path[0] == "items":
            name = dig(items, found.path[1], "metadata", "name", default=f"number {int(found.path[1]) + 1}")
            message = found.message.replace(dotted(found.path[:2]), "", 1).lstrip(".: ")
            problems.error(dump.file, f"node {name}: {message}", found.hint)
        else:
            problems.error(dump.file, found.message, found.hint)
    problems.stop_on_errors()
    nodes: dict[str, Node] = {}
    for item in items:
        with problems.gathering():
            node = _node(item, hami_version, resource, dump.file, problems)
            if nodes.setdefault(node.name, node) is not node:
                problems.error(dump.file, f"node {node.name}: metadata.name is listed twice")
    problems.stop_on_errors()
    gpu_types = {node.instance_type for node in nodes.values() if node.gpus}
    with_gpus = [nodes[name] for name in sorted(nodes) if _has_gpus(nodes[name], gpu_types, catalog)]
    others = frozenset(nodes.keys() - {node.name for node in with_gpus})
    cluster = ClusterIdentity(
        *(str(dig(dump.documents[0], "cluster", key, default="")) for key in ("id", "server"))
    )
    return Inventory(Position(dump.file), with_gpus, others, networks, cluster)


def _items(dump: Dump) -> tuple[list[Any], list[Any]]:
    items: list[Any] = []
    networks: list[Any] = []
    for document in dump.documents:
        if dig(document, "formatVersion"):
            check_data("inventory", {"formatVersion": document["formatVersion"], "items": []}, dump.file)
        listed = [document] if dig(document, "kind") == "Node" else dig(document, "items")
        if not isinstance(listed, list) or any(
            dig(item, "kind", default="Node") != "Node" for item in listed
        ):
            raise input_error(
                dump.file,
                "this is not a list of nodes",
                "use `aicr-compile inventory`, or `kubectl get nodes -o json`",
            )
        items += listed
        networks = dig(document, "gpuNetworks", default=networks)
    if not items:
        raise input_error(dump.file, "the inventory lists no node")
    return items, networks


def _has_gpus(node: Node, gpu_types: set[str], catalog: Catalog) -> bool:
    """A node whose device plugin is down shows no GPU. It must still be accounted for."""
    labelled = names.PRODUCT in node.labels or "true" in map(node.labels.get, (GPU_PRESENT, *_NVIDIA_DEVICES))
    had_some = (names.GPU in node.allocatable and node.instance_type in gpu_types) or any(
        number and name.startswith((names.GPU, MIG_DEVICE)) for name, number in node.allocatable.items()
    )
    return bool(
        node.gpus or node.hami or labelled or had_some or node.instance_type in catalog["instanceTypes"]
    )


def _node(item: Json, hami_version: str, gpu_resource: str, file: str, problems: Problems) -> Node:
    metadata = item["metadata"]
    spec = item.get("spec") or {}
    status = item.get("status") or {}
    name = metadata["name"]
    labels = metadata.get("labels") or {}
    annotations = metadata.get("annotations") or {}

    def count(value: object, field: str) -> int:
        if (number := device_count(value)) is None:
            raise input_error(file, f"node {name}: {field} must be a whole number, not {value!r}")
        return number

    if not names.is_object_name(name):
        raise input_error(file, f"node {name!r}: metadata.name is not a Kubernetes name")
    try:
        hami = read_hami(annotations, hami_version)
    except ValueError as error:
        raise input_error(file, f"node {name}: annotation {names.HAMI_REGISTER}: {error}") from None
    cards = hami.cards if hami else ()
    for uuid in names.split_list(annotations.get(names.HAMI_CORDON, "")):
        if all(uuid != card.uuid for card in cards):
            message = (
                f"node {name}: {names.HAMI_CORDON} names {uuid!r}, "
                "which matches no card, and so cordons nothing"
            )
            problems.warn(file, message, "an entry must equal a registered id, in its letter case too")
    if any(card.cores > 100 for card in cards):
        problems.warn(
            file, f"node {name}: HAMi scales its cards past 100 cores, so a run may have to share them"
        )
    allocatable = {
        key: count(value, f"status.allocatable[{key}]")
        for key, value in (status.get("allocatable") or {}).items()
        if key == gpu_resource or ("/" in key and device_count(value) is not None)
    }
    capacity = count(dig(status, "capacity", gpu_resource, default=0), f"status.capacity[{gpu_resource}]")
    return Node(
        name=name,
        labels=labels,
        facts={
            "providerID": spec.get("providerID", ""),
            "osImage": dig(status, "nodeInfo", "osImage", default=""),
        },
        arch=labels.get(names.ARCH) or dig(status, "nodeInfo", "architecture", default=""),
        ready=any(
            c["type"] == "Ready" and str(c["status"]) == "True" for c in status.get("conditions") or ()
        ),
        cordoned=bool(spec.get("unschedulable")),
        taints=tuple(
            sorted(
                Taint(t["key"], t.get("value") or "", t["effect"])
                for t in spec.get("taints") or ()
                if t["effect"] != "PreferNoSchedule"
            )
        ),
        allocatable=allocatable,
        gpus=len(cards) if hami else max(capacity, allocatable.get(gpu_resource, 0)),
        gpus_in_use=count(annotations.get(names.GPUS_IN_USE, 0), f"annotation {names.GPUS_IN_USE}"),
        hami=hami,
    )


def commonest(values: Iterable[str], prefer: str = "") -> str:
    """Of those that tie, `prefer`, or else the first by name. Empty for no values."""
    counts = Counter(values)
    return min(counts, key=lambda value: (-counts[value], value != prefer, value), default="")


@lru_cache(maxsize=256)
def is_product(product: str, accelerator: Located) -> bool:
    """Whether a GPU of this name is that accelerator of the catalog."""
    return any(fnmatch.fnmatchcase(product, pattern.text) for pattern in accelerator.list("products"))
