"""Deletes a run that we own, and confirms that its GPUs are free."""

from typing import NamedTuple

from aicr_compile.applier.kube import ApiError
from aicr_compile.applier.ownership import Claim, await_gone, live_pods
from aicr_compile.applier.resources import CERTIFICATIONS, NAMESPACES, TRAINJOBS, name_of
from aicr_compile.applier.session import Session
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.located import Json, dig_list

# With no pod left, an empty namespace goes in about six seconds. More than this is a finalizer.
SLOW_NAMESPACE = 40.0


class Remains(NamedTuple):
    problem: str = ""  # GPUs may still be held
    warning: str = ""


def tear_down(session: Session, claim: Claim, is_cre: bool) -> Remains:
    name = name_of(claim.namespace)
    try:
        if not claim.lease.confirm():
            return Remains(f"{name}: its Lease is no longer ours, so nothing was deleted")
        refused = _delete_certifications(session, name) if is_cre else ""
        if not claim.lease.confirm():
            return Remains(f"{name}: its Lease is no longer ours, so the namespace was not deleted")
        session.kube.delete(NAMESPACES, claim.namespace)
    except RemoteError as error:
        claim.lease.release()
        return Remains(f"the namespace {name} remains, and may hold GPUs: {error}. Remove it with `cleanup`")
    claim.lease.stop_renewing()
    remains = confirm_gone(session, claim.namespace, is_cre)
    return remains._replace(problem=remains.problem or refused)


def _workload(session: Session, namespace: str, is_cre: bool) -> list[str]:
    # CRE lets its Certification go without waiting, and a TrainJob that is left can start pods again.
    jobs = session.kube.list(TRAINJOBS, namespace) if is_cre else []
    return [
        *(f"pod {pod}" for pod in live_pods(session, namespace)),
        *(f"TrainJob {name_of(job)}" for job in jobs),
    ]


def _delete_certifications(session: Session, namespace: str) -> str:
    """First, and in the foreground, so that CRE's finalizers run in their own order."""
    try:
        for certification in session.kube.list(CERTIFICATIONS, namespace):
            session.kube.delete(CERTIFICATIONS, certification, foreground=True)
        session.wait_until(
            lambda: not _workload(session, namespace, True), session.teardown_timeout / 3, interruptible=False
        )
    except ApiError as error:
        return f"{namespace}: the Certification could not be deleted: {error}"
    return ""


def confirm_gone(session: Session, namespace: Json, is_cre: bool) -> Remains:
    name = name_of(namespace)

    def left() -> list[str]:
        return (
            [] if await_gone(session, namespace, 0, interruptible=False) else _workload(session, name, is_cre)
        )

    try:
        emptied = session.wait_until(lambda: not left(), session.teardown_timeout, interruptible=False)
        if emptied and await_gone(
            session, namespace, min(SLOW_NAMESPACE, session.teardown_timeout), interruptible=False
        ):
            return Remains()
        if alive := left():
            return Remains(
                f"teardown is unconfirmed: {abbreviate(alive)} still in the namespace {name}, "
                "and may hold GPUs"
            )
        conditions = dig_list(session.kube.get(NAMESPACES, None, name), "status", "conditions")
    except RemoteError as error:
        return Remains(f"teardown of {name} is unconfirmed: {error}")
    why = "; ".join(item.get("message", "") for item in conditions if item["status"] == "True")
    return Remains(
        warning=f"the namespace {name} has no pod left, and is slow to go" + (f": {why}" if why else "")
    )
