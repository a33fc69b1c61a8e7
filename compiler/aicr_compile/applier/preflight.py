"""Everything that can be known before anything is created."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.applier import resources as r
from aicr_compile.applier import rights
from aicr_compile.applier.facts import node_facts, node_trouble
from aicr_compile.applier.landing import landing_warnings
from aicr_compile.applier.ownership import attempt_of, marked, require_reclaimable
from aicr_compile.applier.readiness import crd_problems, cre_problems, trainer_problems
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.session import Session
from aicr_compile.core.constraints import check_constraint
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.located import Json, dig_map, replaced
from aicr_compile.core.markup import count
from aicr_compile.formats.bundle import Bundle, RunObjects, RunSpec
from aicr_compile.formats.record import ClusterFacts, NodeFacts, cluster_reader


def check_namespaces(session: Session, runs: Sequence[RunSpec], resumed: str) -> dict[str, Json]:
    """Returns those that the attempt `resumed` left. Claims are what decides; this only fails early."""
    wanted = {run.namespace for run in runs}
    leftovers = {}
    for page in session.kube.pages(r.NAMESPACES):
        for namespace in page["items"]:
            if r.name_of(namespace) not in wanted or r.is_terminating(namespace):
                continue
            if resumed and attempt_of(namespace) == resumed:
                leftovers[r.name_of(namespace)] = {"metadata": namespace["metadata"]}
            else:
                require_reclaimable(session, namespace)
    return leftovers


def check_rights(session: Session, kinds: set[str], extra: rights.Rights) -> None:
    """Raises RemoteError, with each right that these kinds need and the user lacks."""
    needed = [
        *rights.RUN,
        *rights.PREFLIGHT,
        *extra,
        *(right for kind in kinds for right in rights.BY_KIND.get(kind, ())),
    ]
    if missing := rights.missing_rights(session.kube, needed):
        raise RemoteError(
            f"preflight: this user may not {abbreviate(missing, 12)}. "
            "`aicr-compile rbac` prints the rules that it needs"
        )


def needs_trainer(bundle: Bundle) -> bool:
    """Every job that Kubernetes does not know by itself is a TrainJob, or makes one."""
    return any(not check.job.is_built_in for check in bundle.checks.values())


def check_cluster(
    session: Session,
    bundle: Bundle,
    samples: Sequence[RunObjects[Json]],
    installs_trainer: bool,
    resuming: bool,
) -> dict[str, str]:
    """`samples` holds the objects of one run of each check. Returns why some cannot start, by namespace."""
    kube = session.kube
    kinds = {item["kind"] for objects in samples for item in objects.in_order()}
    problems = trainer_problems(kube) if needs_trainer(bundle) and not installs_trainer else []
    if problems and not bundle.trainer.file and not kube.get(r.CRDS, None, r.TRAINJOBS.crd_name):
        problems = [
            f"Kubeflow Trainer is not installed ({problems[0]}). "
            "Install it, or build with --trainer-manifests"
        ]
    problems += cre_problems(kube) if "Certification" in kinds else []
    problems += crd_problems(kube, [r.COMPUTE_DOMAINS]) if "ComputeDomain" in kinds else []
    problems += crd_problems(kube, [r.DYNAMO_GRAPHS]) if "DynamoGraphDeployment" in kinds else []
    if "LocalQueue" in kinds and not kube.get(r.CRDS, None, r.LOCAL_QUEUES.crd_name):
        problems.append("Kueue is not installed, and the bundle was built with --queue")
    nodes, troubled = {}, {}
    for page in kube.pages(r.NODES):
        for node in page["items"]:
            nodes[r.name_of(node)] = _brief(node)
            if node_trouble(node):
                troubled[r.name_of(node)] = node
    for warning in landing_warnings(bundle.runs, samples, troubled):
        session.say(f"warning: {warning}")
    named = {name for run in bundle.runs for name in run.nodes}
    obstacles = {
        run.namespace: f"the cluster has no node named {abbreviate(gone)}"
        for run in bundle.runs
        if (gone := [name for name in run.nodes if name not in nodes])
    }
    absent = f"the cluster has no node named {abbreviate(sorted(named - nodes.keys()))}"
    if len(obstacles) == len(bundle.runs) and not resuming:
        problems.append(absent)
    elif obstacles:
        session.say(f"warning: {absent}, so {count(len(obstacles), 'run')} cannot start")
    problems += _constraint_problems(session, bundle, nodes, named)
    if problems:
        raise RemoteError("the preflight failed:\n" + "\n".join(f"  - {problem}" for problem in problems))
    return obstacles


class _Brief(NamedTuple):
    labels: dict[str, str]
    devices: set[str]  # the resources that it has some of
    facts: NodeFacts


def _brief(node: Json) -> _Brief:
    devices = {name for name, amount in dig_map(node, "status", "allocatable").items() if amount != "0"}
    return _Brief(dig_map(node, "metadata", "labels"), devices, node_facts(node))


def _constraint_problems(
    session: Session, bundle: Bundle, nodes: dict[str, _Brief], named: set[str]
) -> list[str]:
    roaming = [run for run in bundle.runs if not run.nodes]
    # A run with only a selector can land on any node that it matches.
    targets = {
        name: node.facts
        for name, node in nodes.items()
        if name in named
        or any(
            run.gpu_resource in node.devices and run.node_selector.items() <= node.labels.items()
            for run in roaming
        )
    }
    read = cluster_reader([ClusterFacts(session.kube.call("GET", "/version")["gitVersion"], targets)])
    problems = []
    for constraint in bundle.constraints:
        found = check_constraint(constraint, read)
        text = f"the constraint {found.name} {found.expected}: {found.detail}"
        if found.status == "fail":
            problems.append(text)
        elif found.status != "pass":
            session.say(f"{'warning' if found.status == 'warning' else 'not checked'}: {text}")
    return problems


def dry_run(session: Session, samples: Sequence[RunObjects[Json]]) -> None:
    """The server dry-runs an object only in a namespace that exists, so `default` stands in."""
    for objects in samples:
        trials = [
            marked(objects.namespace, session.holder),
            *(replaced(item, ("metadata", "namespace"), "default") for item in (*objects.setup, objects.job)),
        ]
        for manifest in trials:
            what = f"{manifest['kind']} {r.name_of(manifest)}"
            try:
                session.kube.create(r.resource_of(manifest), manifest, dry_run=True, go_on=lambda: False)
                session.say(f"dry run: {what} is accepted")
            except ApiError as error:
                # The TrainJob's runtime is not really there; Trainer may be yet to be installed.
                if error.status not in (404, 409) and not error.lacks_runtime:
                    raise RemoteError(f"dry run: {what} is refused: {error}") from None
                why = "a dry run does not create its runtime" if error.lacks_runtime else error
                session.say(f"dry run: {what} could not be tried to the end: {why}")
