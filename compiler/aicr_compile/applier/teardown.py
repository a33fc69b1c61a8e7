"""The steps that remove a run which we own, and confirm that its GPUs are free."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.applier.life.cycle import SLOW_NAMESPACE
from aicr_compile.applier.ownership import Claim, Conflict, await_gone, live_pods
from aicr_compile.applier.resources import (
    CERTIFICATIONS,
    DYNAMO_GRAPHS,
    NAMESPACES,
    PODS,
    TRAINJOBS,
    name_of,
    uid_of,
)
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.session import Session
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.located import Json, dig, dig_list


class Remains(NamedTuple):
    """What is to be said after a teardown. Both are empty if all is gone."""

    problem: str = ""  # GPUs may still be held
    warning: str = ""


def delete_certifications(session: Session, claim: Claim) -> None:
    """First, and in the foreground, so that CRE's finalizers run in their own order."""
    name = name_of(claim.namespace)
    try:
        _require_lease(claim)
        for certification in session.kube.list(CERTIFICATIONS, name):
            session.kube.delete(CERTIFICATIONS, certification, foreground=True)
    except ApiError as error:
        raise RemoteError(f"{name}: the Certification could not be deleted: {error}") from None


def delete_namespace(session: Session, claim: Claim) -> None:
    """Raises Conflict if it is no longer ours."""
    try:
        _require_lease(claim)
        session.kube.delete(NAMESPACES, claim.namespace)
    except ApiError as error:
        name = name_of(claim.namespace)
        raise RemoteError(
            f"the namespace {name} remains, and may hold GPUs: {error}. Remove it with `cleanup`"
        ) from None
    claim.lease.stop_renewing()


def delete_servers(session: Session, claim: Claim) -> None:
    """Their operator would start again any pod that was only stopped."""
    _require_lease(claim)
    for server in session.kube.list(DYNAMO_GRAPHS, name_of(claim.namespace)):
        session.kube.delete(DYNAMO_GRAPHS, server)


def stop_pods(session: Session, claim: Claim, pods: Sequence[Json]) -> None:
    """Frees their GPUs and keeps their logs: the kubelet kills a pod past its deadline, and leaves it."""
    _require_lease(claim)
    for pod in pods:
        if dig(pod, "spec", "nodeName"):
            session.kube.patch(PODS, pod, {"spec": {"activeDeadlineSeconds": 1}})


def inspect(session: Session, namespace: Json, is_cre: bool) -> Remains:
    """What is left of a namespace that was deleted a while ago."""
    name = name_of(namespace)
    try:
        live = session.kube.get(NAMESPACES, None, name)
        if not live or uid_of(live) != uid_of(namespace):
            return Remains()
        alive = _workload(session, name, is_cre)
    except RemoteError as error:
        return Remains(f"teardown of {name} is unconfirmed: {error}")
    if alive:
        return Remains(
            f"teardown is unconfirmed: {abbreviate(alive)} still in the namespace {name}, and may hold GPUs"
        )
    conditions = dig_list(live, "status", "conditions")
    why = "; ".join(item.get("message", "") for item in conditions if item["status"] == "True")
    return Remains(
        warning=f"the namespace {name} has no pod left, and is slow to go" + (f": {why}" if why else "")
    )


def tear_down(session: Session, claim: Claim, is_cre: bool) -> Remains:
    """Every step, waiting between them by polling. For a caller that has no watches."""
    name = name_of(claim.namespace)
    refused = ""
    try:
        if is_cre:
            delete_certifications(session, claim)
            seconds = session.teardown_timeout / 3
            session.wait_until(lambda: not _workload(session, name, is_cre), seconds, interruptible=False)
    except RemoteError as error:
        refused = str(error)
    try:
        delete_namespace(session, claim)
    except RemoteError as error:
        claim.lease.release()
        return Remains(str(error))
    remains = confirm_gone(session, claim.namespace, is_cre)
    return remains._replace(problem=remains.problem or refused)


def confirm_gone(session: Session, namespace: Json, is_cre: bool) -> Remains:
    """Waits for a deleted namespace's pods, and then a little for the namespace itself."""

    def is_empty() -> bool:
        gone = await_gone(session, namespace, 0, interruptible=False)
        return gone or not _workload(session, name_of(namespace), is_cre)

    try:
        if session.wait_until(is_empty, session.teardown_timeout, interruptible=False):
            await_gone(session, namespace, min(SLOW_NAMESPACE, session.teardown_timeout), interruptible=False)
    except RemoteError as error:
        return Remains(f"teardown of {name_of(namespace)} is unconfirmed: {error}")
    return inspect(session, namespace, is_cre)


def _require_lease(claim: Claim) -> None:
    if not claim.lease.confirm():
        raise Conflict(f"{name_of(claim.namespace)}: its Lease is no longer ours, so nothing was deleted")


def _workload(session: Session, namespace: str, is_cre: bool) -> list[str]:
    # CRE lets its Certification go without waiting, and a TrainJob that is left can start pods again.
    jobs = session.kube.list(TRAINJOBS, namespace) if is_cre else []
    return [
        *(f"pod {pod}" for pod in live_pods(session, namespace)),
        *(f"TrainJob {name_of(job)}" for job in jobs),
    ]
