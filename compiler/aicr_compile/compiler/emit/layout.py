"""What every format of bundle shares, and what each may add."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.options import OutputOptions, RenderOptions
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Json
from aicr_compile.core.yamlwrite import dump
from aicr_compile.formats.bundle import JobKind, RunObjects, RunSpec


class Contents(NamedTuple):
    """What a format is told of a bundle."""

    runs: Sequence[RunSpec]  # by wave; their digests are not filled in
    job_kinds: Mapping[str, JobKind]  # by a run's `kind`
    objects: Mapping[str, RunObjects[Json]]  # by a run's name

    def kinds_of(self, runs: Iterable[RunSpec]) -> list[JobKind]:
        """Each once, by name."""
        return [self.job_kinds[name] for name in sorted({run.kind for run in runs})]


class Extras(NamedTuple):
    """A format's own files."""

    texts: Mapping[str, str] = {}
    objects: Mapping[str, Sequence[Json]] = {}  # by path; these are validated like any other
    folders: Sequence[str] = ()  # for the root kustomization


class Format:
    """How one tool applies a bundle's runs in order."""

    def __init__(self, output: OutputOptions, render: RenderOptions, sweep: bool, problems: Problems) -> None:
        self.output = output
        self.render = render
        self.sweep = sweep
        self.problems = problems

    def setup_marks(self, manifest: Json, wave: int) -> dict[str, str]:
        """Annotations for a run's namespace, or an object of its setup. They are no part of its hash."""
        return {}

    def job_marks(self, kind: JobKind, wave: int) -> dict[str, str]:
        """The same, for its job."""
        return {}

    def extras(self, contents: Contents) -> Extras:
        """The files that the tool needs beside the runs'."""
        return Extras()

    def instructions(self, contents: Contents) -> list[str]:
        """Paragraphs of Markdown: how to apply the bundle."""
        raise NotImplementedError

    def source_path(self, *below: str) -> str:
        """Where a GitOps tool finds a folder of the bundle, from the root of its source."""
        parts = (part for part in (*self.output.source_path.split("/"), *below) if part not in ("", "."))
        return "/".join([".", *parts])


def kustomization(resources: Sequence[str], keep_order: bool = False) -> str:
    """The text of a kustomization.yaml."""
    header: Json = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(resources),
    }
    # By default kustomize puts a TrainJob before its TrainingRuntime.
    return dump(header | ({"sortOptions": {"order": "fifo"}} if keep_order else {}))
