"""Settles a check's parameters: how many GPUs and devices a worker takes, and on what kind of node."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.parameters import Parameters
from aicr_compile.compiler.plan.inventory import Inventory, Node, commonest, is_product
from aicr_compile.compiler.plan.qualify import Workload
from aicr_compile.core import names
from aicr_compile.core.errors import Position, Problems
from aicr_compile.core.located import Located
from aicr_compile.core.names import PRODUCT
from aicr_compile.core.quantity import device_count


class Shape(NamedTuple):
    parameters: Parameters
    accelerator: Located | None
    instance_type: str  # empty where it is not known
    selector: Located  # where workers go if no nodes are named and the user selects none
    gpus: int
    fabric: tuple[str, int] | None  # the resource, and how many of it


class Shaper(NamedTuple):
    catalog: Catalog
    criteria: Mapping[str, str]
    settings: Mapping[str, str]  # --set
    selector: Mapping[str, str]  # the user's
    inventory: Inventory | None
    used: set[str]
    problems: Problems

    def shape(self, workload: Workload, nodes: Sequence[Node]) -> Shape:
        """Each source of a value overrides the one before: catalog, inventory, `--set`."""
        parameters = Parameters(self.catalog["parameters"], self.used)
        accelerators = self.catalog["accelerators"]
        accelerator = accelerators.get(self.criteria["accelerator"])
        nodes = [m for m in nodes if is_accelerator(m, accelerator)]
        instance_type = self._instance_type(workload, nodes)
        nodes = [m for m in nodes if m.instance_type == instance_type]
        known = self.catalog["instanceTypes"].get(instance_type)

        typical = accelerator or accelerators.get(workload.row.string("criteria", "accelerator"))
        for source in (typical, workload.row.get("measuredOn"), known):
            for name, key in (("gpusPerNode", "gpus"), ("cpuArch", "cpuArch")):
                if value := source and source.get(key):
                    parameters.set(name, value)
        for source in (workload.runtime, workload.row):
            for name, value in source.map("parameters").items():
                parameters.set(name, value)
        if self.inventory:
            self._from_inventory(parameters, self.inventory, nodes, known)
        if literal := workload.own_runtime and _literal_gpus(workload.own_runtime):
            parameters.set("gpusPerNode", literal)
        for name, text in self.settings.items():
            parameters.set(name, Located.of(text, Position(f"--set {name}")))
        gpus = parameters.require("gpusPerNode", workload.demand.at).value
        fabric = self._fabric(workload, parameters, nodes, known)
        shape = Shape(
            parameters,
            accelerator,
            instance_type,
            self._default_selector(workload, known, accelerator),
            gpus,
            fabric,
        )
        self._compare_with_measured(workload, shape)
        return shape

    def _instance_type(self, workload: Workload, nodes: Sequence[Node]) -> str:
        usual = next(
            (
                name
                for name, entry in self.catalog["instanceTypes"].items()
                if all(entry.string(key) == self.criteria[key] for key in ("service", "accelerator"))
            ),
            "",
        )
        usual = workload.row.string("nodeSelector", names.INSTANCE_TYPE) or usual
        if nodes:
            return commonest((node.instance_type for node in nodes), prefer=usual)
        return self.selector.get(names.INSTANCE_TYPE) or usual

    def _from_inventory(
        self, parameters: Parameters, inventory: Inventory, nodes: Sequence[Node], known: Located | None
    ) -> None:
        # For a known instance type the catalog's count stands, or seven GPUs of eight could pass.
        if not known and (most := max((node.gpus for node in nodes), default=0)):
            parameters.set("gpusPerNode", Located.of(most, inventory.at))
        if arch := commonest(node.arch for node in nodes):
            parameters.set("cpuArch", Located.of(arch, inventory.at))
        if inventory.gpu_networks:
            parameters.set("gpuNetworks", Located.of(sorted(inventory.gpu_networks), inventory.at))

    def _fabric(
        self, workload: Workload, parameters: Parameters, nodes: Sequence[Node], known: Located | None
    ) -> tuple[str, int] | None:
        if not workload.runtime.get("parameters", "fabricResource") and not workload.row.get(
            "parameters", "fabricResource"
        ):
            return None
        at = workload.demand.at
        resource = parameters.require("fabricResource", at).text
        stated = "fabricDevices" in self.settings or any(
            s.get("parameters", "fabricDevices") for s in (workload.row, workload.runtime)
        )
        if workload.runtime.data("takesAllFabricDevices") and not stated:
            most = max((node.allocatable.get(resource, 0) for node in nodes), default=0)
            seen = Located.of(most, self.inventory.at) if self.inventory and most else None
            if (
                count := seen
                or (known and known.get("devices", resource))
                or workload.row.get("measuredOn", "fabricDevices")
            ):
                parameters.set("fabricDevices", count)
            elif not nodes:
                self.problems.warn(
                    at,
                    f"{workload.demand.name} asks for 1 {resource}, "
                    "since the count on these nodes is not known",
                    "pass --inventory, or --set fabricDevices=N",
                )
        return resource, parameters.require("fabricDevices", at).value

    def _default_selector(
        self, workload: Workload, known: Located | None, accelerator: Located | None
    ) -> Located:
        if selector := workload.row.get("nodeSelector"):
            return selector
        if known:
            return Located.of({names.INSTANCE_TYPE: known["name"]}, known.at)
        products = accelerator.list("products") if accelerator else ()
        if len(products) == 1 and "*" not in products[0].text:
            return Located.of({PRODUCT: products[0]}, products[0].at)
        return Located({}, workload.row.at)

    def _compare_with_measured(self, workload: Workload, shape: Shape) -> None:
        have = {
            "instanceType": shape.instance_type,
            "gpus": shape.gpus,
            "fabricDevices": shape.fabric and shape.fabric[1],
        }
        measured = workload.row.data("measuredOn", default={})
        if differences := [
            f"{key} {value}, not {measured[key]}"
            for key, value in have.items()
            if value and measured.get(key, value) != value
        ]:
            self.problems.warn(
                workload.demand.at,
                f"the floor of {workload.demand.name} was not measured "
                f"on this node shape ({'; '.join(differences)})",
                "floors are never scaled; set one that holds for these nodes",
            )


def is_accelerator(node: Node, accelerator: Located | None) -> bool:
    """A node that does not say what it has gets the benefit of the doubt."""
    return not (accelerator and accelerator.list("products") and node.product) or is_product(
        node.product, accelerator
    )


def _literal_gpus(runtime: Located) -> Located | None:
    """A runtime that spells out its ranks for each node decides how many the log must show."""
    value = runtime.get("spec", "mlPolicy", "mpi", "numProcPerNode")
    return value if value and device_count(value.text) else None
