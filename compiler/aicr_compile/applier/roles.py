"""Tells a run's pods apart, by what bundle.json says of their labels."""

from aicr_compile.core.located import Json, dig_map
from aicr_compile.core.names import LAUNCHER, WORKER
from aicr_compile.formats.bundle import Saving


def is_worker(pod: Json, saving: Saving) -> bool:
    """Whether its node is under test."""
    return saving.worker_pods.items() <= dig_map(pod, "metadata", "labels").items()


def is_judged(pod: Json, saving: Saving) -> bool:
    """Whether its log is the run's. A worker may be that pod too."""
    return saving.judged_pod.items() <= dig_map(pod, "metadata", "labels").items()


def role_of(pod: Json, saving: Saving) -> str:
    """What run.json calls it. Empty for a pod that is neither."""
    if is_worker(pod, saving):
        return WORKER
    return LAUNCHER if is_judged(pod, saving) else ""
