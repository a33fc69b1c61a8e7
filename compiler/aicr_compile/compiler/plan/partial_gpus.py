"""Tells a node whose devices are not whole GPUs. Each would get a rank of its own, and NCCL cannot run so."""

from aicr_compile.compiler.plan.inventory import MIG_DEVICE, Node
from aicr_compile.core.names import GPU
from aicr_compile.core.quantity import device_count


def why_not_whole(node: Node) -> str | None:
    """By the labels of NVIDIA's feature discovery and of GKE. HAMi registers whole cards by itself."""
    if node.hami:
        return None
    labels = node.labels
    offered = {name for name, number in node.allocatable.items() if number}
    slices = any(name.startswith(MIG_DEVICE) for name in offered)
    if slices or "-MIG-" in node.product or labels.get("cloud.google.com/gke-gpu-partition-size"):
        return "its GPUs are split by MIG"
    replicas = device_count(labels.get(f"{GPU}.replicas", ""))
    strategy = labels.get(f"{GPU}.sharing-strategy", "none")
    if strategy != "none" and replicas != 1:
        return f"its GPUs are shared, by {strategy}"
    if strategy := labels.get("cloud.google.com/gke-gpu-sharing-strategy", ""):
        return f"its GPUs are shared, by {strategy}"
    fitted = device_count(labels.get(f"{GPU}.count", "")) or node.gpus
    if (
        (replicas or 1) > 1
        or node.product.endswith("-SHARED")
        or f"{GPU}.shared" in offered
        or node.gpus > fitted
    ):
        return "its GPUs are shared"
    return None
