"""The table of workloads, and the two steps that render a plan with them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.plan.inventory import Node
from aicr_compile.compiler.plan.planned import PlannedCheck, PlannedRun
from aicr_compile.compiler.render import certification, job, mpi
from aicr_compile.compiler.render.common import labelled
from aicr_compile.compiler.render.interface import Context, Draft, Fetch, Rendered, Site, Workload
from aicr_compile.compiler.render.queues import queued
from aicr_compile.core.errors import Problems

# By the name that a check's `workload` gives.
WORKLOADS: dict[str, Workload] = {
    "mpi": mpi.WORKLOAD,
    "job": job.WORKLOAD,
    "certification": certification.WORKLOAD,
}


class Template(NamedTuple):
    """The runs of one check at one site, which differ only in their nodes' names."""

    check: PlannedCheck
    site: Site
    runs: list[PlannedRun]
    rendered: Rendered
    fetches: Sequence[Fetch]

    @property
    def workload(self) -> Workload:
        """The kind that rendered it."""
        return _workload_of(self.check)


def draft_checks(context: Context, runs: Sequence[PlannedRun]) -> dict[tuple[str, int], Draft]:
    """By the check's key."""
    drafts = {}
    for key, check in {run.check.key: run.check for run in runs}.items():
        with context.problems.gathering():
            drafts[key] = _workload_of(check).draft(context, check)
    context.problems.stop_on_errors()
    return drafts


def render_templates(
    context: Context,
    runs: Sequence[PlannedRun],
    nodes: Mapping[str, Node],
    drafts: Mapping[tuple[str, int], Draft],
) -> list[Template]:
    """Each check is rendered once for each size of run and kind of site."""
    grouped: dict[tuple[tuple[str, int], Site], list[PlannedRun]] = {}
    for run in runs:
        grouped.setdefault((run.check.key, _site(run, nodes, context.problems)), []).append(run)
    templates = []
    for (key, site), alike in grouped.items():
        check = alike[0].check
        draft = drafts[key]
        with context.problems.gathering():
            rendered = queued(context, check, _workload_of(check).finish(context, check, site, draft))
            rendered = rendered._replace(
                objects=labelled(rendered.objects, check.name),
                unjudged=rendered.unjudged and labelled(rendered.unjudged, check.name),
            )
            templates.append(Template(check, site, alike, rendered, draft.fetches))
    context.problems.stop_on_errors()
    return templates


def _workload_of(check: PlannedCheck) -> Workload:
    return WORKLOADS[check.request.check.workload]


def _site(run: PlannedRun, known: Mapping[str, Node], problems: Problems) -> Site:
    if not known:
        return Site(named=bool(run.node_names), hami=False, taints=None)
    nodes = [known[name] for name in run.node_names]
    hami = bool(run.check.shape.gpus) and any(node.hami for node in nodes)
    return Site(named=True, hami=hami, taints=_workload_of(run.check).taints(nodes, problems))


def warn_of_lasting_servers(templates: Sequence[Template], output_format: str, problems: Problems) -> None:
    """A plain bundle may be for `run`, so only its README says this."""
    for template in templates:
        if template.rendered.has_server and output_format != "kustomize":
            message = f"the server of {template.check.name} holds its GPUs until it is pruned"
            problems.warn("--format", message, "collect the evidence, and remove the bundle at once")
