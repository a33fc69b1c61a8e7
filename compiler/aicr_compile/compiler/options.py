"""What a user asks for, split by the stage that needs it. api/inputs.py fills these."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

CRITERIA = ("service", "accelerator", "os", "intent", "platform")
FORMATS = ("kustomize", "helm", "argocd", "flux")


class RecipeOptions(NamedTuple):
    """Which recipe to resolve."""

    criteria: Mapping[str, str]  # those that were stated
    profile: str
    needs_criteria: bool
    needs_overlay: bool = True  # for each of the criteria


class CheckOptions(NamedTuple):
    """Which checks to plan, and with what values."""

    only: Sequence[str]
    parameters: Mapping[str, str]
    fabric: str
    tolerance: float | None


class NodeOptions(NamedTuple):
    """Which nodes to use, and in how many runs."""

    names: Sequence[str]
    per_run: int | None
    selector: Mapping[str, str]
    tolerations: Sequence[str]
    sweep: bool
    rounds: int | None
    max_parallel: int | None
    topology: Sequence[str] = ()
    repaired: Sequence[str] = ()
    campaign: str = ""
    seed: str = ""  # which pairs meet in a campaign
    max_gpu_hours: float | None = None


class RenderOptions(NamedTuple):
    """What goes into every run's objects."""

    run_id: str
    namespace_labels: Mapping[str, str]
    image_pull_secrets: Sequence[str]
    runtime_image: str
    queue: str
    gang_scheduler: str
    gang_queue: str
    gang_queue_label: str
    gated: bool
    gate_was_asked_for: bool  # and is not just the format's default
    server_image: str = ""
    client_image: str = ""


class PinOptions(NamedTuple):
    """How strict to be about images, and where they come from."""

    registry_mirrors: Mapping[str, str]
    allow_unpinned: bool
    air_gapped: bool


class OutputOptions(NamedTuple):
    """Which tool will apply the bundle, and where that finds it."""

    format: str
    name: str
    source_url: str
    source_path: str
    source_revision: str
    source_name: str


class Options(NamedTuple):
    """All of them. Only the pipeline holds this."""

    recipe: RecipeOptions
    checks: CheckOptions
    nodes: NodeOptions
    render: RenderOptions
    pin: PinOptions
    output: OutputOptions
    strict: bool
