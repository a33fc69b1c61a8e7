"""What every format of bundle shares, and what each may add."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.api.inputs import Inputs
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Json
from aicr_compile.core.yamlwrite import dump


class Extras(NamedTuple):
    """A format's own files."""

    texts: Mapping[str, str] = {}
    objects: Mapping[str, Sequence[Json]] = {}  # by path; these are validated like any other
    folders: Sequence[str] = ()  # for the root kustomization
    instructions: str = ""  # Markdown: how to apply the bundle


class Format:
    def __init__(self, inputs: Inputs, sweep: bool, problems: Problems) -> None:
        self.inputs = inputs
        self.sweep = sweep
        self.problems = problems

    def marks(self, manifest: Json, wave: int, is_job: bool) -> dict[str, str]:
        """Annotations for one object of a run. They are no part of its hash."""
        return {}

    def extras(self, runs: list[Json], objects: Mapping[str, Sequence[Json]]) -> Extras:
        """`runs` are as in bundle.json; `objects` are theirs, by the run's name."""
        raise NotImplementedError


def kustomization(resources: Sequence[str], keep_order: bool = False) -> str:
    header: Json = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(resources),
    }
    # By default kustomize puts a TrainJob before its TrainingRuntime.
    return dump(header | ({"sortOptions": {"order": "fifo"}} if keep_order else {}))


def source_path(inputs: Inputs, *below: str) -> str:
    """Where a GitOps tool finds a folder of the bundle, from the root of its source."""
    return "/".join(
        [".", *(part for part in (*inputs.source_path.split("/"), *below) if part not in ("", "."))]
    )
