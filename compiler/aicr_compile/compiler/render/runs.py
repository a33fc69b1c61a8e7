"""Renders each check once for each kind of site, and stamps out its runs from that."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from aicr_compile.compiler.plan.plan import PlannedRun
from aicr_compile.compiler.render.certification import NODE_NAMES, render_certification
from aicr_compile.compiler.render.common import PLACEHOLDER, Context, Rendered, Site, labelled
from aicr_compile.compiler.render.pods import on_nodes, pod_paths
from aicr_compile.compiler.render.trainjob import render_trainjob
from aicr_compile.core.errors import abbreviate
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json, KeyPath, dig, replaced
from aicr_compile.core.names import LAUNCHER, WORKER


class Template:
    """The runs made from one template share every subtree but those that name a node or the namespace."""

    def __init__(self, rendered: Rendered, run: PlannedRun, context: Context) -> None:
        self.rendered = rendered
        self.nodes = [labelled(manifest, run.check) for manifest in rendered.objects]
        self.objects: list[Json] = [node.plain() for node in self.nodes]
        self._workload = (
            None
            if rendered.workload == rendered.objects
            else [labelled(m, run.check).plain() for m in rendered.workload]
        )
        self._run_id, self._avoided = context.inputs.run_id, context.plan.avoided
        pods = next((pod_paths(node) for node in self.nodes if node.string("kind") == "TrainingRuntime"), {})
        self._pods = [pods[job] for job in (WORKER, LAUNCHER) if job in pods]
        self._mentions = list(_mentions(self.objects, ()))
        source = context.sources.gate_source
        self._gate = next(
            (index for index, item in enumerate(self.objects) if source and item.get("data") == source), None
        )

    def stamp(self, run: PlannedRun, taken: set[str]) -> "Run":
        objects = self._placed(self.objects, run.nodes)
        # A new release's judge must not restart a benchmark.
        identity = digest_of(
            [self._run_id, objects if self._gate is None else replaced(objects, (self._gate, "data"), None)]
        )
        prefix = f"aicr-{run.check.workload.demand.check.string('shortName')}-"
        # Eight digits collide in one of a hundred sweeps of 10,000 runs. The later run takes the next eight.
        namespace = next(
            name for at in range(7, 64, 8) if (name := prefix + identity[at : at + 8]) not in taken
        )
        taken.add(namespace)
        for path in self._mentions:
            objects = replaced(objects, path, dig(objects, *path).replace(PLACEHOLDER, namespace))
        return Run(run, self, namespace, objects, identity)

    def workload_digest(self, run: "Run") -> str:
        if self._workload is None:
            return run.identity
        return digest_of([self._run_id, self._placed(self._workload, run.planned.nodes)])

    def _placed(self, objects: list[Json], nodes: Sequence[str]) -> list[Json]:
        if self._pods:
            # The launcher goes with its workers, so that no node outside the run can spoil it.
            return [*objects[:-2], on_nodes(objects[-2], self._pods, nodes, self._avoided), objects[-1]]
        return [*objects[:-1], replaced(objects[-1], NODE_NAMES, list(nodes))]


class Run(NamedTuple):
    planned: PlannedRun
    template: Template
    namespace: str
    objects: list[Json]  # the Namespace first, the job last
    identity: str


def _mentions(data: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(data, dict | list):
        for step, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _mentions(item, (*path, step))
    elif isinstance(data, str) and PLACEHOLDER in data:
        yield path


def render_runs(context: Context) -> list[Run]:
    templates: dict[tuple[str, Site], Template | None] = {}
    runs = []
    taken: set[str] = set()
    for planned in context.plan.runs:
        workload = planned.check.workload
        key = workload.demand.name, _site(context, planned)
        if key not in templates:
            templates[key] = None
            with context.problems.gathering():
                render = render_certification if workload.is_cre else render_trainjob
                templates[key] = Template(render(context, planned.check, key[1]), planned, context)
        if template := templates[key]:
            runs.append(template.stamp(planned, taken))
    context.problems.stop_on_errors()
    return runs


def _site(context: Context, run: PlannedRun) -> Site:
    if not context.plan.machines:
        return Site(bool(run.nodes), False, None)
    machines = [context.plan.machines[name] for name in run.nodes]
    taints = {taint for machine in machines for taint in machine.taints}
    if not run.check.workload.is_cre:
        return Site(
            True, bool(machines[0].hami), tuple(sorted({(key, "", effect) for key, _, effect in taints}))
        )
    shared = {taint for taint in taints if all(taint in machine.taints for machine in machines)}
    if shared != taints:
        message = (
            "CRE can tolerate only taints that all of a run's nodes share, and so not "
            f"{abbreviate(sorted({t[0] for t in taints - shared}))}"
        )
        context.problems.warn("--inventory", message)
    return Site(True, bool(machines[0].hami), tuple(sorted(shared)))
