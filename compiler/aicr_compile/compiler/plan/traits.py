"""What the planner needs to know of a kind of workload. Each module of `render` says it of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.parameters import Parameters
from aicr_compile.compiler.plan.inventory import GPU_RESOURCE, Node
from aicr_compile.core.errors import Position
from aicr_compile.core.located import Located


def takes_gpus_per_node(definition: Located, parameters: Parameters, at: Position) -> Mapping[str, int]:
    """For a workload whose workers take what the parameter `gpusPerNode` says."""
    return {parameters.require(GPU_RESOURCE, at).text: parameters.require("gpusPerNode", at).value}


class WorkloadTraits(NamedTuple):
    """A *definition* is what the catalog gives a workload to render: a runtime, CRE's entry, or a pod."""

    scopes: Sequence[str]  # the usual one first
    # From a check and its qualification, which is empty if none matched. None if that will not do.
    definition: Callable[[Catalog, Check, Located], Located | None]
    # The extended resources that each of its nodes must have free.
    devices: Callable[[Located, Parameters, Position], Mapping[str, int]] = takes_gpus_per_node
    refuse_node: Callable[[Node], str | None] = lambda node: None
    needs_node_names: str = ""  # why, if it does
    takes_own_runtime: bool = False  # a recipe's nccl-benchmark-* constraints apply to it
    saves_objects: Sequence[str] = ()  # the families that its evidence holds
