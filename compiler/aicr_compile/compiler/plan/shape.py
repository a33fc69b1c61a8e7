"""Settles a check's parameters: how many GPUs and devices a worker takes, and on what kind of node."""

import fnmatch
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.parameters import Parameters, typed
from aicr_compile.compiler.plan.inventory import GPU_RESOURCE, Inventory, Node, commonest, is_product
from aicr_compile.compiler.plan.partial_gpus import why_not_whole
from aicr_compile.compiler.plan.qualify import QualifiedCheck
from aicr_compile.compiler.plan.traits import takes_gpus_per_node
from aicr_compile.core import names
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located
from aicr_compile.core.names import PRODUCT
from aicr_compile.core.quantity import device_count

_GKE_NETWORK = "networking.gke.io.networks/"


class Fabric(NamedTuple):
    """The fabric devices that each worker takes."""

    resource: str
    number: int


class Shape(NamedTuple):
    """What each node of a check's runs must be and have."""

    parameters: Parameters
    accelerator: Located | None
    instance_type: str  # empty where it is not known
    selector: Located  # where workers go if no nodes are named and the user selects none
    devices: Mapping[str, int]  # the extended resources that its workload asks for
    fabric: Fabric | None
    gpu_resource: str
    fitted_gpus: int  # in a node of a known instance type; else 0

    @property
    def gpus(self) -> int:
        """Of each node. A check may need none."""
        return self.devices.get(self.gpu_resource, 0)


class Shaper(NamedTuple):
    """What the shapes of one bundle's checks are worked out from."""

    catalog: Catalog
    criteria: Mapping[str, str]
    settings: Mapping[str, str]  # --set
    selector: Mapping[str, str]  # the user's
    inventory: Inventory | None
    used: set[str]
    problems: Problems

    def shape(self, check: QualifiedCheck, nodes: Sequence[Node]) -> Shape:
        """Each source of a value overrides the one before: catalog, inventory, `--set`."""
        parameters = Parameters(self.catalog["parameters"], self.used)
        accelerators = self.catalog["accelerators"]
        accelerator = accelerators.get(self.criteria["accelerator"])
        nodes = [node for node in nodes if is_accelerator(node, accelerator)]
        instance_type = self._instance_type(check, nodes)
        nodes = [node for node in nodes if node.instance_type == instance_type]
        known = self.catalog["instanceTypes"].get(instance_type)

        typical = accelerator or accelerators.get(check.row.string("criteria", "accelerator"))
        for source in (typical, check.row.get("measuredOn"), known):
            for name, key in (("gpusPerNode", "gpus"), ("cpuArch", "cpuArch")):
                if value := source and source.get(key):
                    parameters.set(name, value)
        for source in filter(None, (typical, check.request.check.entry, check.definition, check.row)):
            for name, value in source.map("parameters").items():
                parameters.set(name, value)
        if self.inventory:
            self._from_inventory(parameters, self.inventory, nodes, known)
        if literal := check.own_runtime and _literal_gpus(check.own_runtime):
            parameters.set("gpusPerNode", literal)
        for name, value in check.request.inputs.items():
            parameters.set(name, typed(name, parameters.declared[name], value))
        parameters.apply_settings(self.settings)
        takes_all = check.request.check.entry.data("takesAllGpus")
        count_devices = takes_gpus_per_node if takes_all else check.parts.workload.devices
        devices = count_devices(check.definition, parameters, check.request.at)
        devices = {**devices, **self._network_devices(check, parameters, nodes)}
        fabric = self._fabric(check, parameters, nodes, known)
        fitted = known and (known.get("gpus") or (typical and typical.get("gpus")))
        shape = Shape(
            parameters,
            accelerator,
            instance_type,
            self._default_selector(check, known, accelerator),
            devices,
            fabric,
            gpu_resource=parameters.require(GPU_RESOURCE, check.request.at).text,
            fitted_gpus=fitted.value if fitted else 0,
        )
        self._compare_with_measured(check, shape)
        return shape

    def _instance_type(self, check: QualifiedCheck, nodes: Sequence[Node]) -> str:
        usual = next(
            (
                name
                for name, entry in self.catalog["instanceTypes"].items()
                if all(entry.string(key) == self.criteria[key] for key in ("service", "accelerator"))
            ),
            "",
        )
        usual = check.row.string("nodeSelector", names.INSTANCE_TYPE) or usual
        if nodes:
            return commonest((node.instance_type for node in nodes), prefer=usual)
        return self.selector.get(names.INSTANCE_TYPE) or usual

    def _from_inventory(
        self, parameters: Parameters, inventory: Inventory, nodes: Sequence[Node], known: Located | None
    ) -> None:
        # For a known instance type the catalog's count stands, or seven GPUs of eight could pass.
        if not known and (most := max((node.gpus for node in nodes if not why_not_whole(node)), default=0)):
            parameters.set("gpusPerNode", Located.of(most, inventory.at))
        if arch := commonest(node.arch for node in nodes):
            parameters.set("cpuArch", Located.of(arch, inventory.at))
        offered = commonest(filter(None, (",".join(_gpu_networks(node)) for node in nodes)))
        if networks := sorted(inventory.gpu_networks) or names.split_list(offered):
            parameters.set("gpuNetworks", Located.of(networks, inventory.at))

    @staticmethod
    def _network_devices(
        check: QualifiedCheck, parameters: Parameters, nodes: Sequence[Node]
    ) -> dict[str, int]:
        """Where nodes list GKE's networks at all, each must have those that the runtime joins."""
        if not any(map(_gpu_networks, nodes)) or not any(
            "gpuNetworks" in leaf.text for _, leaf in check.definition.leaves()
        ):
            return {}
        return {
            _GKE_NETWORK + name.text: 1 for name in parameters.require("gpuNetworks", check.request.at).list()
        }

    def _fabric(
        self, check: QualifiedCheck, parameters: Parameters, nodes: Sequence[Node], known: Located | None
    ) -> Fabric | None:
        if not check.definition.get("parameters", "fabricResource") and not check.row.get(
            "parameters", "fabricResource"
        ):
            return None
        at = check.request.at
        resource = parameters.require("fabricResource", at).text
        if self.inventory and "fabricResource" not in self.settings:
            patterns = [pattern.text for pattern in check.definition.list("fabricResources")]
            offered = {name for node in nodes for name, number in node.allocatable.items() if number}
            found = {name for pattern in patterns for name in fnmatch.filter(offered, pattern)}
            if resource not in offered and len(found) == 1:
                parameters.set("fabricResource", Located.of(resource := found.pop(), self.inventory.at))
        stated = "fabricDevices" in self.settings or any(
            s.get("parameters", "fabricDevices") for s in (check.row, check.definition)
        )
        if check.definition.data("takesAllFabricDevices") and not stated:
            most = max((node.allocatable.get(resource, 0) for node in nodes), default=0)
            seen = Located.of(most, self.inventory.at) if self.inventory and most else None
            if (
                count := seen
                or (known and known.get("devices", resource))
                or check.row.get("measuredOn", "fabricDevices")
            ):
                parameters.set("fabricDevices", count)
            elif not nodes:
                self.problems.warn(
                    at,
                    f"{check.name} asks for 1 {resource}, since the count on these nodes is not known",
                    "pass --inventory, or --set fabricDevices=N",
                )
        return Fabric(resource, parameters.require("fabricDevices", at).value)

    def _default_selector(
        self, check: QualifiedCheck, known: Located | None, accelerator: Located | None
    ) -> Located:
        if selector := check.row.get("nodeSelector"):
            return selector
        if known:
            return Located.of({names.INSTANCE_TYPE: known["name"]}, known.at)
        products = accelerator.list("products") if accelerator else ()
        if len(products) == 1 and "*" not in products[0].text:
            return Located.of({PRODUCT: products[0]}, products[0].at)
        return Located({}, check.row.at)

    def _compare_with_measured(self, check: QualifiedCheck, shape: Shape) -> None:
        known = self.catalog["instanceTypes"].get(shape.instance_type)
        have = {
            "instanceType": (known and known.string("sameAs")) or shape.instance_type,
            "gpus": shape.gpus,
            "fabricDevices": shape.fabric and shape.fabric.number,
        }
        measured = check.measured_on.plain() if check.measured_on else {}
        known_here = {key: value for key, value in have.items() if value}
        warn_of_other_shape(check, known_here, measured, self.problems)


def warn_of_other_shape(
    check: QualifiedCheck, have: Mapping[str, object], measured: Mapping[str, object], problems: Problems
) -> None:
    """Where these nodes differ from those on which the check's floor was measured."""
    differences = "; ".join(
        f"{key} {value}, not {measured[key]}"
        for key, value in have.items()
        if measured.get(key, value) != value
    )
    if differences:
        problems.warn(
            check.request.at,
            f"the floor of {check.name} was not measured on this node shape ({differences})",
            "floors are never scaled; set one that holds for these nodes",
        )


def _gpu_networks(node: Node) -> list[str]:
    """GKE makes each of a node's networks a resource. Beyond eight, their names tell the GPUs' own."""
    listed = (name for name, number in node.allocatable.items() if number and name.startswith(_GKE_NETWORK))
    networks = sorted({name.removeprefix(_GKE_NETWORK).removesuffix(".IP") for name in listed})
    return networks if len(networks) == 8 else [name for name in networks if "gpu-nic" in name]


def is_accelerator(node: Node, accelerator: Located | None) -> bool:
    """A node that does not say what it has gets the benefit of the doubt."""
    return not (accelerator and accelerator.list("products") and node.product) or is_product(
        node.product, accelerator
    )


def _literal_gpus(runtime: Located) -> Located | None:
    """A runtime that spells out its ranks for each node decides how many the log must show."""
    value = runtime.get("spec", "mlPolicy", "mpi", "numProcPerNode")
    return value if value and device_count(value.text) else None
