"""Names that more than one part must agree on, and Kubernetes' rules for names."""

import re

PREFIX = "aicr-compile/"
CHECK_LABEL = PREFIX + "check"
SIMULATED = PREFIX + "simulated"  # on a Node that has no real GPU; reports then say so
QUARANTINED = PREFIX + "quarantined"  # on a Node; runs that name no node keep off it
GPUS_IN_USE = PREFIX + "gpus-in-use"

GPU = "nvidia.com/gpu"
PRODUCT = "nvidia.com/gpu.product"
ARCH = "kubernetes.io/arch"
OS_LABEL = "feature.node.kubernetes.io/system-os_release."
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
HAMI_CORDON = "hami.io/device-cordon"
HAMI_REGISTER = "hami.io/node-nvidia-register"
ROLE_LABEL = "jobset.sigs.k8s.io/replicatedjob-name"

# Trainer's MPI plugin touches only these jobs, and in them only this container.
LAUNCHER = "launcher"
WORKER = "node"
MAIN_CONTAINER = "node"

_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_WORD = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def is_object_name(text: str) -> bool:
    """Whether Kubernetes takes it as the name of a node or a Secret."""
    return len(text) <= 253 and bool(_SUBDOMAIN.fullmatch(text))


def is_label_value(text: str) -> bool:
    """Whether Kubernetes takes it as a label's value."""
    return not text or bool(_WORD.fullmatch(text))


def is_label_key(text: str) -> bool:
    """Whether Kubernetes takes it as a label's key."""
    prefix, slash, name = text.rpartition("/")
    return bool(_WORD.fullmatch(name)) and (not slash or is_object_name(prefix))


def split_list(text: str) -> list[str]:
    """A comma-separated list, trimmed, without empty entries."""
    return [entry.strip() for entry in text.split(",") if entry.strip()]
