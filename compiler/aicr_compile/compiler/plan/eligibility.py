"""Why a GPU node cannot take part in a check."""

from collections.abc import Sequence

from aicr_compile.compiler.plan.inventory import GPU_PRESENT, Node, Taint
from aicr_compile.compiler.plan.shape import Shape, is_accelerator
from aicr_compile.core.located import Json
from aicr_compile.core.markup import count
from aicr_compile.core.names import GPU, HOSTNAME


def refusal(node: Node, shape: Shape, tolerations: Sequence[Json], is_cre: bool) -> str | None:
    return (
        _state(node)
        or _kind(node, shape)
        or _devices(node, shape)
        or _taints(node, tolerations)
        or (_cre(node) if is_cre else None)
    )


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


def _devices(node: Node, shape: Shape) -> str | None:
    # Under HAMi, allocatable counts sharing slots, not cards.
    if node.hami:
        if reason := node.hami.refusal(shape.gpus):
            return reason
    elif (have := node.allocatable.get(GPU, 0)) < shape.gpus:
        return f"short of GPUs: {have} of {shape.gpus}"
    if shape.fabric and (have := node.allocatable.get(shape.fabric[0], 0)) < shape.fabric[1]:
        return f"short of fabric devices: {have} of {shape.fabric[1]} {shape.fabric[0]}"
    return None


def _taints(node: Node, tolerations: Sequence[Json]) -> str | None:
    """With no --toleration, a run tolerates whatever its own nodes carry."""
    for taint in node.taints if tolerations else ():
        if not any(tolerates(toleration, taint) for toleration in tolerations):
            return f"no --toleration covers its taint {taint[0]}:{taint[2]}"
    return None


def tolerates(toleration: Json, taint: Taint) -> bool:
    return all(
        toleration.get(field, value) == value
        for field, value in zip(("key", "value", "effect"), taint, strict=True)
    )


def _cre(node: Node) -> str | None:
    if node.labels.get(HOSTNAME) != node.name:
        return f"CRE cannot pin it: its {HOSTNAME} label is not its name"
    if node.labels.get(GPU_PRESENT) != "true":
        return f"CRE would drop it: it lacks the label {GPU_PRESENT}=true"
    return None
