"""Why a GPU node cannot take part in a check."""

from collections.abc import Sequence

from aicr_compile.core.markup import count
from aicr_compile.core.names import GPU, HOSTNAME
from aicr_compile.core.node import Json
from aicr_compile.plan.inventory import GPU_PRESENT, Machine, Taint
from aicr_compile.plan.shape import Shape, is_accelerator


def refusal(machine: Machine, shape: Shape, tolerations: Sequence[Json], is_cre: bool) -> str | None:
    return (
        _state(machine)
        or _kind(machine, shape)
        or _devices(machine, shape)
        or _taints(machine, tolerations)
        or (_cre(machine) if is_cre else None)
    )


def _state(machine: Machine) -> str | None:
    if not machine.ready:
        return "not Ready"
    if machine.cordoned:
        return "cordoned"
    return f"busy: {count(machine.gpus_in_use, 'GPU')} in use" if machine.gpus_in_use else None


def _kind(machine: Machine, shape: Shape) -> str | None:
    if not is_accelerator(machine, shape.accelerator):
        return f"another product: {machine.product}"
    if machine.instance_type != shape.instance_type:
        return (
            f"another instance type: {machine.instance_type or 'none'}, not {shape.instance_type or 'none'}"
        )
    arch = shape.parameters.get("cpuArch")
    if arch and machine.arch not in ("", arch.text):
        return f"another CPU architecture: {machine.arch}, not {arch.text}"
    return None


def _devices(machine: Machine, shape: Shape) -> str | None:
    # Under HAMi, allocatable counts sharing slots, not cards.
    if machine.hami:
        if reason := machine.hami.refusal(shape.gpus):
            return reason
    elif (have := machine.allocatable.get(GPU, 0)) < shape.gpus:
        return f"short of GPUs: {have} of {shape.gpus}"
    if shape.fabric and (have := machine.allocatable.get(shape.fabric[0], 0)) < shape.fabric[1]:
        return f"short of fabric devices: {have} of {shape.fabric[1]} {shape.fabric[0]}"
    return None


def _taints(machine: Machine, tolerations: Sequence[Json]) -> str | None:
    """With no --toleration, a run tolerates whatever its own nodes carry."""
    for taint in machine.taints if tolerations else ():
        if not any(tolerates(toleration, taint) for toleration in tolerations):
            return f"no --toleration covers its taint {taint[0]}:{taint[2]}"
    return None


def tolerates(toleration: Json, taint: Taint) -> bool:
    return all(
        toleration.get(field, value) == value
        for field, value in zip(("key", "value", "effect"), taint, strict=True)
    )


def _cre(machine: Machine) -> str | None:
    if machine.labels.get(HOSTNAME) != machine.name:
        return f"CRE cannot pin it: its {HOSTNAME} label is not its name"
    if machine.labels.get(GPU_PRESENT) != "true":
        return f"CRE would drop it: it lacks the label {GPU_PRESENT}=true"
    return None
