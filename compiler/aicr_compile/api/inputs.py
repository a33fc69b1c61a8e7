"""What a user asks the compiler for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_LISTS = ("data", "node_names", "tolerations", "topology", "repaired", "only", "image_pull_secrets", "crds")


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The inputs of `aicr-compile build`; docs/python.md gives their flags. No environment is read."""

    service: str = ""
    accelerator: str = ""
    os: str = ""
    intent: str = ""
    platform: str = ""
    profile: str = ""
    recipe: str | Path | None = None
    data: Sequence[str | Path] = ()
    builtin_overlays: bool = True

    node_names: Sequence[str] = ()
    nodes: int | None = None
    inventory: str | Path | None = None
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[str] = ()
    sweep: bool = False
    rounds: int | None = None
    max_parallel: int | None = None
    retest: str | Path | None = None
    campaign: str = ""
    previous: str | Path | None = None
    topology: Sequence[str] = ()
    repaired: Sequence[str] = ()
    max_gpu_hours: float | None = None

    only: Sequence[str] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)
    run_id: str = ""
    fabric: str = ""
    tolerance: float | None = None
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    queue: str = ""
    gang_scheduler: str = ""
    gang_queue: str = ""
    gang_queue_label: str = ""

    runtime_image: str = ""
    server_image: str = ""
    client_image: str = ""
    image_pull_secrets: Sequence[str] = ()
    registry_mirrors: Mapping[str, str] = field(default_factory=dict)
    allow_unpinned: bool = False
    air_gapped: bool = False
    trainer_manifests: str | Path | None = None
    crds: Sequence[str | Path] = ()
    strict: bool = False

    format: str = "kustomize"
    gate: bool | None = None
    source_url: str = ""
    source_path: str = ""
    source_revision: str = ""
    source_name: str = ""
    gitops_name: str = "aicr"

    def __post_init__(self) -> None:
        # A string is a sequence too, so a type checker lets `data="site"` pass. It is one item.
        for name in _LISTS:
            if (value := getattr(self, name)) and isinstance(value, str | Path):
                object.__setattr__(self, name, (value,))

    @property
    def gated(self) -> bool:
        """Whether runs judge their own logs: as `gate` says, or else as the format needs."""
        return self.format in ("flux", "argocd") if self.gate is None else self.gate
