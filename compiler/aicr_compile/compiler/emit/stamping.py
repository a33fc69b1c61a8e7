"""Stamps out the runs of each template: their nodes' names, and a namespace named by their hash."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aicr_compile.compiler.plan.planned import PlannedRun
from aicr_compile.compiler.render.common import PLACEHOLDER
from aicr_compile.compiler.render.workloads import Template
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json, KeyPath, Located, dig, replaced, strings_in
from aicr_compile.formats.bundle import RunObjects


class Stamp:
    """The runs made with one stamp share every subtree but those that name a node or the namespace."""

    def __init__(self, template: Template, run_id: str) -> None:
        self.template = template
        self._run_id = run_id
        rendered = template.rendered
        self.objects = rendered.objects.each(Located.plain)
        self._unjudged = None if rendered.unjudged is None else rendered.unjudged.each(Located.plain)
        self._mentions = self.objects.each(_mentions)

    def stamp(self, planned: PlannedRun, taken: set[str]) -> "StampedRun":
        """`taken` holds the namespaces so far, and gains this run's."""
        objects = self.template.rendered.place_on_nodes(self.objects, planned.node_names)
        # A new release's judge must not restart a benchmark.
        without_source = objects._replace(gate=[item | {"data": None} for item in objects.gate])
        identity = digest_of([self._run_id, without_source.in_order()])
        prefix = f"aicr-{planned.check.request.check.short_name}-"
        digits = identity.removeprefix("sha256:")
        # Eight digits collide in one of a hundred sweeps of 10,000 runs. The later run takes the next eight.
        namespace = next(
            name for at in range(0, 64, 8) if (name := prefix + digits[at : at + 8]) not in taken
        )
        taken.add(namespace)

        def in_namespace(manifest: Json, paths: list[KeyPath]) -> Json:
            for path in paths:
                manifest = replaced(manifest, path, dig(manifest, *path).replace(PLACEHOLDER, namespace))
            return manifest

        return StampedRun(planned, self, namespace, objects.each_with(self._mentions, in_namespace), identity)

    def workload_digest(self, run: "StampedRun") -> str:
        """What ties evidence to a run. No threshold is part of it."""
        if self._unjudged is None:
            return run.identity
        placed = self.template.rendered.place_on_nodes(self._unjudged, run.planned.node_names)
        return digest_of([self._run_id, placed.in_order()])


class StampedRun(NamedTuple):
    """A planned run, with its own objects."""

    planned: PlannedRun
    stamp: Stamp
    namespace: str
    objects: RunObjects[Json]
    identity: str

    @property
    def template(self) -> Template:
        """What it was stamped from."""
        return self.stamp.template

    def with_sources(self) -> Iterator[tuple[Json, Located]]:
        """Each object, beside the one that knows where its values were written."""
        return zip(self.objects.in_order(), self.template.rendered.objects.in_order(), strict=True)


def stamp_runs(templates: Sequence[Template], run_id: str) -> list[StampedRun]:
    """By wave and name."""
    stamps = [Stamp(template, run_id) for template in templates]
    pending = [(planned, stamp) for stamp in stamps for planned in stamp.template.runs]
    pending.sort(key=lambda pair: (pair[0].wave, pair[0].name))
    taken: set[str] = set()
    return [stamp.stamp(planned, taken) for planned, stamp in pending]


def _mentions(manifest: Json) -> list[KeyPath]:
    return [path for path, text in strings_in(manifest) if PLACEHOLDER in text]
