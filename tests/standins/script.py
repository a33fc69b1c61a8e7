from dataclasses import dataclass, field

from tests.standins.fleet import Fleet


@dataclass
class Script:
    """How the stand-ins behave. The defaults give a healthy cluster."""

    busbw: float = 480.0
    socket_fallback: bool = False
    slow_nodes: dict[str, float] = field(default_factory=dict)  # what a run with this node reaches
    fleet: Fleet | None = None  # in their place: switches and faults that decide each run's figure
    broken_gpus: dict[str, int] = field(default_factory=dict)
    launcher_exit: int = 0
    hang: bool = False  # the launcher stays running until this is cleared
    hung_nodes: set[str] = field(default_factory=set)  # the same, for the runs on these
    pull_fails: str = ""  # with this reason
    dead_nodes: set[str] = field(default_factory=set)  # whose kubelets start nothing
    precondition_fails: bool = False
    pods_linger: bool = False  # a deleted pod stays
    log_rotates: bool = False  # a new read starts near the end
    short_reads: int = 0  # so many reads of a launcher's log stop early
    runtime_lag: int = 0  # so many TrainJobs are denied though their runtime exists
    scheduler: str = "default-scheduler"
    claim_templates: bool = True
    controllers_start: bool = True

    goodput: dict[str, object] = field(default_factory=lambda: {"result": "0.767100"})
    measurement: str = "final"  # or late, never, stale
    dropped_node: bool = False
    failed_nodes: bool = False
    overrides_resources: bool = False
