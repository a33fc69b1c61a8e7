"""`collect`: the evidence of a bundle that something else applied. It only reads."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from aicr_compile.applier import resources as r
from aicr_compile.applier.observer import Observer, Origin, fresh_folder
from aicr_compile.applier.session import Session
from aicr_compile.core.errors import RemoteError
from aicr_compile.core.located import Json, dig, dotted
from aicr_compile.core.quantity import same_amount
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import RunObjects, RunSpec, waves
from aicr_compile.formats.stored import StoredBundle

_QUANTITIES = frozenset(("resources", "sizeLimit", "overhead"))  # the fields that hold some


class Collected(NamedTuple):
    problem: str = ""
    unfinished: str = ""


def collect_bundle(
    session: Session, bundle: StoredBundle, evidence: Path, attempt: Attempt, wait: bool
) -> list[Collected]:
    results: list[Collected] = []
    for wave in waves(bundle.index.runs).values():
        with ThreadPoolExecutor(len(wave) if wait else 16) as pool:
            results += pool.map(partial(_collect, session, bundle, evidence, attempt, wait), wave)
    return results


def _collect(
    session: Session, bundle: StoredBundle, evidence: Path, attempt: Attempt, wait: bool, run: RunSpec
) -> Collected:
    seconds = session.timeout or run.deadline_seconds
    check = bundle.index.checks[run.check]
    find = partial(session.kube.get, r.job_resource(check.job), run.namespace, run.job_name)
    try:
        if not find():
            absent = f"{run.name}: the cluster has no {run.kind} {run.namespace}/{run.job_name}"
            if not wait:
                return Collected(unfinished=absent)
            session.say(f"{absent} yet")
            if not session.wait_until(find, seconds):
                return Collected(absent)
        drift = _drift(session, bundle.objects(run))
        # The evaluator refuses evidence of another workload.
        origin = Origin("collect", attempt, "changed on cluster" if drift else run.workload_digest)
        observer = Observer(session, run, check, fresh_folder(evidence, run.namespace), origin)
        observer.start()
        outcome, detail = observer.wait(seconds if wait else None)
        observer.save((outcome, detail))
    except RemoteError as error:
        return Collected(f"{run.name}: {error}")
    session.say(f"{run.name}: {outcome}; evidence is in {evidence / run.namespace}")
    if drift:
        return Collected(f"{run.name}: what ran is not what the bundle holds: {drift}")
    if outcome == "running":
        return Collected(unfinished=f"{run.name} has not finished; --wait waits for it")
    return Collected("" if outcome in ("complete", "failed") else f"{run.name}: {outcome}: {detail}")


def _drift(session: Session, objects: RunObjects[Json]) -> str:
    """A namespace's name proves little: someone may have patched the objects on their way in."""
    for manifest in (*(item for item in objects.setup if item["kind"] == "TrainingRuntime"), objects.job):
        live = session.kube.get(
            r.resource_of(manifest), manifest["metadata"]["namespace"], r.name_of(manifest)
        )
        if (path := _first_difference(manifest["spec"], dig(live, "spec"), ("spec",))) is not None:
            return f"the {manifest['kind']} differs at {dotted(path)}"
        overrides = ("image", "command", "args", "env", "resourcesPerNode")
        for path in (("runtimePatches",), ("initializer",), *(("trainer", key) for key in overrides)):
            if dig(live, "spec", *path):
                return f"the {manifest['kind']} has gained spec.{dotted(path)}"
    return ""


def _first_difference(wanted: Any, live: Any, path: tuple[str | int, ...]) -> tuple[str | int, ...] | None:
    """The cluster may add defaults, drop zero values and respell quantities."""
    if isinstance(wanted, list) and len(wanted) != len(live or ()):
        return path
    if isinstance(wanted, dict | list):
        steps = wanted.items() if isinstance(wanted, dict) else enumerate(wanted)
        return next(
            filter(None, (_first_difference(item, dig(live, step), (*path, step)) for step, item in steps)),
            None,
        )
    respelt = not _QUANTITIES.isdisjoint(path) and same_amount(wanted, live)
    return None if wanted == live or (live is None and not wanted) or respelt else path
