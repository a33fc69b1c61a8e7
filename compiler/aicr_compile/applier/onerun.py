"""One run, from its claim to its teardown."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aicr_compile.applier import resources as r
from aicr_compile.applier.kube import ApiError
from aicr_compile.applier.observer import LEASE_LOST, Ending, Observer, Origin, fresh_folder
from aicr_compile.applier.ownership import Claim
from aicr_compile.applier.session import Interrupted, Session
from aicr_compile.applier.teardown import Remains, tear_down
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.core.kubernetes import generated_claim_template
from aicr_compile.core.located import Json, replaced
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import CheckSpec, RunObjects, RunSpec

_CLAIM_TEMPLATE_SECONDS = 120


class Task(NamedTuple):
    run: RunSpec
    check: CheckSpec
    objects: RunObjects[Json]
    secrets: Sequence[Json]  # to copy in
    evidence: Path
    attempt: Attempt
    keep: bool


class Result(NamedTuple):
    saved: bool = False
    problems: tuple[str, ...] = ()
    must_stop: bool = False  # no later wave may start


def carry_out(session: Session, task: Task, claim: Claim) -> Result:
    """Whatever happens in here, the namespace is torn down."""
    run, problems, saved = task.run, [], False
    ending: Ending = "error", "the applier failed"
    try:
        folder = fresh_folder(task.evidence, run.namespace)
        observer = Observer(
            session, run, task.check, folder, Origin("run", task.attempt, run.workload_digest)
        )
        try:
            observer.start()
            _create(session, task, claim)
            ending = observer.wait(_time_limit(session, run, task.check), lambda: claim.lease.lost)
            if not claim.lease.confirm():  # Pods that someone else deleted say nothing of their nodes.
                ending = "error", LEASE_LOST
        except RemoteError as error:
            ending = (
                "interrupted" if session.stop.is_set() else "error",
                "" if isinstance(error, Interrupted) else str(error),
            )
        finally:
            observer.save(ending)
        saved = True
        session.say(f"{run.name}: {ending[0]}; evidence is in {folder}")
    except (InputError, OSError) as error:
        problems.append(f"{run.name}: its evidence could not be saved: {error}")
    finally:
        remains = _finish(session, task, claim)
    finished = ending[0] in ("complete", "failed")
    if not finished:
        problems.append(": ".join(filter(None, (run.name, *ending))))
    if remains.warning:
        session.say(f"warning: {remains.warning}")
    # A kept run that has not finished still holds the GPUs which the next wave needs.
    return Result(
        saved,
        (*problems, *filter(None, [remains.problem])),
        claim.lease.lost or not saved or (task.keep and not finished),
    )


def _time_limit(session: Session, run: RunSpec, check: CheckSpec) -> float:
    """By default just ahead of the job's own backstop, which deletes the logs."""
    usual = float(run.deadline_seconds - 30)
    if session.timeout and session.timeout > run.deadline_seconds and check.saving.own_pods:
        session.say(
            f"warning: {run.name}: the {run.kind}'s own deadline comes before --timeout; "
            "the recipe's `timeout` sets it"
        )
    return session.timeout or usual


def _create(session: Session, task: Task, claim: Claim) -> None:
    kube, namespace = session.kube, task.run.namespace
    setup, job = task.objects.setup, task.objects.job

    def go_on() -> bool:
        return not session.stop.is_set() and not claim.lease.lost

    def create(manifest: Json) -> None:
        if session.stop.is_set():
            raise Interrupted
        if not claim.lease.confirm():  # The namespace may be someone else's by now.
            raise RemoteError(LEASE_LOST)
        try:
            if manifest["kind"] == "ServiceAccount":  # Its controller makes `default` too.
                kube.apply(r.SERVICE_ACCOUNTS, manifest)
            else:
                kube.create(r.resource_of(manifest), manifest, go_on=go_on)
        except ApiError as error:
            # In a new namespace, what exists is our own first try, or a replicated Secret.
            if error.status != 409:
                raise RemoteError(
                    f"the {manifest['kind']} {r.name_of(manifest)} was refused: {error}"
                ) from None

    session.say(f"{task.run.name}: starting in {namespace}")
    for manifest in (
        *(replaced(secret, ("metadata", "namespace"), namespace) for secret in task.secrets),
        *setup,
    ):
        create(manifest)
    for template in filter(None, map(generated_claim_template, setup)):
        seconds = min(_CLAIM_TEMPLATE_SECONDS, session.timeout or _CLAIM_TEMPLATE_SECONDS)
        if not session.wait_until(partial(kube.get, r.CLAIM_TEMPLATES, namespace, template), seconds):
            raise RemoteError(
                f"the ComputeDomain's claim template {template} did not appear. "
                "Is NVIDIA's DRA driver running?"
            )
    create(job)


def _finish(session: Session, task: Task, claim: Claim) -> Remains:
    if task.keep:
        claim.lease.release()
        return Remains(warning=f"--keep: the namespace {task.run.namespace} stays until `cleanup` or `gc`")
    session.say(f"{task.run.name}: tearing down")
    return tear_down(session, claim, "cre" in task.check.saving.objects)
