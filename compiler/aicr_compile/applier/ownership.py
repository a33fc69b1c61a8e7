"""Whose a namespace is, and how a process comes to own one.

Ours means created by the applier: the marks go in with the call that creates it, and the server
records who wrote them. A bundle never holds these marks, so what a GitOps tool applied lacks them.
"""

from typing import NamedTuple

from aicr_compile.applier.kube import MANAGER
from aicr_compile.applier.lease import Lease, holder_of, seconds_left
from aicr_compile.applier.pod_state import is_live
from aicr_compile.applier.resources import LEASES, NAMESPACES, PODS, is_terminating, name_of
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.session import Session, seconds_of
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.names import CHECK_LABEL, PREFIX

OWNER_LABEL = PREFIX + "owner"
CREATOR = PREFIX + "created-by"
ATTEMPT = PREFIX + "attempt"
LEASE = "aicr-run-lock"
OTHER_RUN_ID = "to run beside it, build with another --run-id"


class Conflict(RemoteError):
    """Someone else has this run."""


class Claim(NamedTuple):
    """A namespace, with the Lease that makes it ours."""

    namespace: Json
    lease: Lease


class Tenancy(NamedTuple):
    """Who is in a namespace of ours."""

    lease: Json | None
    holder: str
    seconds_left: float

    @property
    def held(self) -> bool:
        """Whether its holder's time has yet to run out."""
        return self.seconds_left > 0


def marked(manifest: Json, creator: str, attempt: str = "") -> Json:
    """With the marks that make it ours. `attempt` lets `run --resume` know its own."""
    metadata = manifest["metadata"]
    marks = {
        "labels": dig_map(metadata, "labels") | {OWNER_LABEL: "applier"},
        "annotations": dig_map(metadata, "annotations")
        | {CREATOR: creator}
        | ({ATTEMPT: attempt} if attempt else {}),
    }
    return manifest | {"metadata": metadata | marks}


def creator_of(live: Json) -> str:
    """Empty unless the applier created it. Marks that someone copied have another manager."""
    wrote = any(entry.get("manager") == MANAGER for entry in dig_list(live, "metadata", "managedFields"))
    labelled = dig(live, "metadata", "labels", OWNER_LABEL) == "applier"
    return str(dig(live, "metadata", "annotations", CREATOR, default="")) if wrote and labelled else ""


def run_namespaces(session: Session) -> list[Json]:
    """Those of ours that hold a run, whoever owns it now."""
    labelled = session.kube.list(NAMESPACES, labelSelector=f"{OWNER_LABEL}=applier,{CHECK_LABEL}")
    return [namespace for namespace in labelled if creator_of(namespace)]


def tenancy(session: Session, namespace: Json) -> Tenancy:
    """Who holds a namespace now, and for how long."""
    lease = session.kube.get(LEASES, name_of(namespace), LEASE)
    now = session.kube.now()
    if lease:
        return Tenancy(lease, holder_of(lease), seconds_left(lease, now))
    # Its creator is about to make the Lease, or died first.
    return Tenancy(
        None,
        creator_of(namespace),
        seconds_of(namespace["metadata"]["creationTimestamp"]) + session.lease_seconds - now,
    )


def await_stale(session: Session, namespace: Json) -> Tenancy:
    """Waits until its Lease has run out, or until a renewal shows that its holder is alive."""
    tenant = first = tenancy(session, namespace)

    def settled() -> bool:
        nonlocal tenant
        tenant = tenancy(session, namespace)
        return not tenant.held or tenant.lease != first.lease

    if first.held and not is_terminating(namespace):
        session.say(
            f"{name_of(namespace)}: waiting up to {first.seconds_left:.0f}s "
            f"to see whether {first.holder} is alive"
        )
        session.wait_until(settled, first.seconds_left + 2)
    return tenant


def attempt_of(namespace: Json) -> str:
    """The id of the attempt that made it. Empty unless it is ours."""
    return (
        str(dig(namespace, "metadata", "annotations", ATTEMPT, default="")) if creator_of(namespace) else ""
    )


def inherit(session: Session, namespace: Json) -> Claim:
    """Takes a namespace of ours as it is, pods and all, unless its holder is alive."""
    if (tenant := await_stale(session, namespace)).held:
        raise Conflict(f"{name_of(namespace)} is in use by {tenant.holder}, which is alive")
    return take_over(session, namespace, tenant)


def live_pods(session: Session, namespace: str) -> list[str]:
    """The names of those that may still hold GPUs."""
    return [name_of(pod) for pod in session.kube.list(PODS, namespace) if is_live(pod)]


def require_reclaimable(session: Session, namespace: Json) -> Tenancy:
    """Raises Conflict for a namespace that we did not make, or that is in use."""
    name = name_of(namespace)
    if not creator_of(namespace):
        raise Conflict(
            f"the namespace {name} exists, and the applier did not create it, so it is left alone. Use "
            f"`collect` on it, or {OTHER_RUN_ID}"
        )
    if (tenant := tenancy(session, namespace)).held:
        raise Conflict(
            f"{name} is held by {tenant.holder}, "
            f"whose Lease lasts another {tenant.seconds_left:.0f}s unless renewed; {OTHER_RUN_ID}"
        )
    if pods := live_pods(session, name):
        raise Conflict(
            f"{name} was left by {tenant.holder or creator_of(namespace)}, and {abbreviate(pods)} still "
            f"run in it. Go on with `run --resume`, remove it with `cleanup`, or {OTHER_RUN_ID}"
        )
    return tenant


def take_over(session: Session, namespace: Json, tenant: Tenancy) -> Claim:
    """Raises Conflict if another applier takes its Lease first."""
    if lease := Lease.acquire(session, name_of(namespace), LEASE, tenant.lease):
        return Claim(namespace, lease)
    raise Conflict(
        f"{name_of(namespace)} is held by {tenancy(session, namespace).holder}, "
        f"which took it first; {OTHER_RUN_ID}"
    )


def create_owned(session: Session, manifest: Json, attempt: str = "") -> Claim | Json | None:
    """A claim on the new namespace; or the one that is in its way; or None if that has just gone."""
    name = name_of(manifest)
    try:
        live: Json | None = session.kube.create(NAMESPACES, marked(manifest, session.holder, attempt))
    except ApiError as error:
        if error.status != 409:
            raise
        live = session.kube.get(NAMESPACES, None, name)
        # It may be from our own first try, whose answer was lost.
        if (
            not live
            or is_terminating(live)
            or creator_of(live) != session.holder
            or tenancy(session, live).lease
        ):
            return live
    assert live
    try:
        return take_over(session, live, Tenancy(None, "", 0))
    except ApiError:
        session.kube.delete(NAMESPACES, live)  # Empty, and too young for anyone else to take.
        raise


def await_gone(session: Session, namespace: Json, seconds: float, interruptible: bool = True) -> bool:
    """Whether this very namespace went within that time."""

    def gone() -> bool:
        return bool(
            dig(session.kube.get(NAMESPACES, None, name_of(namespace)), "metadata", "uid")
            != namespace["metadata"]["uid"]
        )

    return session.wait_until(gone, seconds, interruptible)


def claim(session: Session, manifest: Json, attempt: str = "") -> Claim:
    """Owns a new, empty namespace, or raises."""
    name = name_of(manifest)
    for _ in range(5):
        found = create_owned(session, manifest, attempt)
        if isinstance(found, Claim):
            return found
        if found is None:
            continue
        if not is_terminating(found):
            old = take_over(session, found, require_reclaimable(session, found))
            old.lease.stop_renewing()
            session.say(f"{name}: reclaiming what an earlier run left")
            session.kube.delete(NAMESPACES, found)
        session.say(f"{name}: waiting for the namespace to finish terminating")
        if not await_gone(session, found, session.teardown_timeout):
            raise RemoteError(f"the namespace {name} is still terminating; {OTHER_RUN_ID}")
    raise Conflict(f"others keep taking the namespace {name}; {OTHER_RUN_ID}")
