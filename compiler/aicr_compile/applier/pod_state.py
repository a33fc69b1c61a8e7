"""What a pod's status says of it, and of its containers."""

from aicr_compile.core.located import Json, dig, dig_list


def is_live(pod: Json) -> bool:
    """A pod that is being deleted still holds its GPUs."""
    return dig(pod, "status", "phase") not in ("Succeeded", "Failed")


def container_statuses(pod: Json) -> list[Json]:
    """Those of its init containers too."""
    return [*dig_list(pod, "status", "initContainerStatuses"), *dig_list(pod, "status", "containerStatuses")]


def container_state(pod: Json, container: str) -> Json:
    """Holds `waiting`, `running` or `terminated`; or nothing, before a kubelet has spoken."""
    states = (status.get("state") for status in container_statuses(pod) if status["name"] == container)
    return next(states, None) or {}
