"""Why a GPU node cannot take part in a check."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.plan.inventory import CORDON, Node, Taint
from aicr_compile.compiler.plan.partial_gpus import why_not_whole
from aicr_compile.compiler.plan.shape import Shape, is_accelerator
from aicr_compile.core.located import Json
from aicr_compile.core.markup import count


class Refusal(NamedTuple):
    """Why a node is left out."""

    reason: str
    remedy: str = ""  # should that hold for every node
    is_fault: bool = False


def refusal(node: Node, shape: Shape, tolerations: Sequence[Json]) -> Refusal | None:
    """The first reason that the node cannot run a check of this shape."""
    if reason := _state(node) or _kind(node, shape):
        return Refusal(reason)
    return _gpus(node, shape) or _other_devices(node, shape) or _taints(node, tolerations)


def shortage(node: Node, shape: Shape, most: Mapping[str, int]) -> Refusal | None:
    """That it has only some of its type's GPUs or fabric devices. `most` is what any like node has."""
    if not node.ready or _kind(node, shape) or why_not_whole(node) or not (gpus := gpus_of(node, shape)):
        return None
    counts = [("GPUs", gpus, shape.fitted_gpus or most[shape.gpu_resource])]
    if fabric := shape.fabric:
        usual = min(fabric.number, most[fabric.resource])
        counts.append(
            (f"fabric devices ({fabric.resource})", node.allocatable.get(fabric.resource, 0), usual)
        )
    found = (
        f"short of {what}: it advertises {have} of {usual}"
        for what, have, usual in counts
        if 0 < have < usual
    )
    return next((Refusal(reason, is_fault=True) for reason in found), None)


def most_devices(nodes: Iterable[Node], shape: Shape) -> Counter[str]:
    """Of each resource, among the nodes of this shape's type."""
    most: Counter[str] = Counter()
    for node in nodes:
        if _kind(node, shape) or why_not_whole(node):
            continue
        for resource, number in {**node.allocatable, shape.gpu_resource: gpus_of(node, shape)}.items():
            most[resource] = max(most[resource], number)
    return most


def gpus_of(node: Node, shape: Shape) -> int:
    """Those that it advertises. Under HAMi, allocatable counts sharing slots, not cards."""
    offered = node.allocatable.get(shape.gpu_resource, 0)
    return len(node.hami.cards) if node.hami and offered else offered


def _state(node: Node) -> str | None:
    if not node.ready:
        return "not Ready"
    if node.cordoned:
        return "cordoned"
    return f"busy: {count(node.gpus_in_use, 'GPU')} in use" if node.gpus_in_use else None


def _kind(node: Node, shape: Shape) -> str | None:
    if not is_accelerator(node, shape.accelerator):
        return f"another product: {node.product}"
    if node.instance_type != shape.instance_type:
        return f"another instance type: {node.instance_type or 'none'}, not {shape.instance_type or 'none'}"
    arch = shape.parameters.get("cpuArch")
    if arch and node.arch not in ("", arch.text):
        return f"another CPU architecture: {node.arch}, not {arch.text}"
    return None


def _gpus(node: Node, shape: Shape) -> Refusal | None:
    if not shape.gpus:
        return None
    if reason := why_not_whole(node):
        return Refusal(reason)
    resource = shape.gpu_resource
    if not (have := node.allocatable.get(resource, 0)):
        why = (
            "is down"
            if resource in node.allocatable or node.hami
            else "is absent, or only DRA offers its GPUs"
        )
        return Refusal(
            (f"no {resource} is allocatable: its device plugin {why}"), "--set gpuResource names another"
        )
    if node.hami:  # Under HAMi, allocatable counts sharing slots, not cards.
        reason = node.hami.refusal(shape.gpus)
        return Refusal(reason) if reason else None
    if have > shape.fitted_gpus > 0:
        return Refusal(
            f"its GPUs are shared: it offers {have}, and a {shape.instance_type} has {shape.fitted_gpus}"
        )
    if have < shape.gpus:
        return Refusal(
            f"short of GPUs: {have} of {shape.gpus}", (f"--set gpusPerNode says how many {resource} it takes")
        )
    return None


def _other_devices(node: Node, shape: Shape) -> Refusal | None:
    if shape.fabric and (have := node.allocatable.get(shape.fabric.resource, 0)) < shape.fabric.number:
        reason = f"short of fabric devices: {have} of {shape.fabric.number} {shape.fabric.resource}"
        return Refusal(reason, "--set fabricResource and --set fabricDevices say what it takes")
    for resource, number in shape.devices.items():
        if resource != shape.gpu_resource and (have := node.allocatable.get(resource, 0)) < number:
            return Refusal(
                (f"short of devices: {have} of {number} {resource}"), "the check's pods ask for them"
            )
    return None


def _taints(node: Node, tolerations: Sequence[Json]) -> Refusal | None:
    """With no --toleration, a run tolerates whatever its own nodes carry."""
    if not tolerations:
        return None
    for taint in node.taints:
        if taint == CORDON:  # Only a repaired node has that.
            continue
        if not any(_tolerates(toleration, taint) for toleration in tolerations):
            return Refusal(f"no --toleration covers its taint {taint.key}:{taint.effect}")
    return None


def _tolerates(toleration: Json, taint: Taint) -> bool:
    return all(toleration.get(field, value) == value for field, value in taint._asdict().items())
