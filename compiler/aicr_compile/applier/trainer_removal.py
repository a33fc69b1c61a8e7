"""Removes the objects of a recorded install, and nothing that anyone else has made."""

from collections.abc import Sequence

from aicr_compile.applier import resources as r
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.ownership import creator_of
from aicr_compile.applier.resources import Resource
from aicr_compile.applier.session import Session
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig

_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "default")


def _ours(kube: Kube, entry: Json, creator: str) -> Json | None:
    """The record lists what was to be created. The marks say which of those this install did create."""
    live = kube.get(r.resource_of(entry), entry["namespace"], entry["name"])
    return live if live and creator_of(live) == creator else None


def foreign_users(kube: Kube, listed: Sequence[Json], creator: str) -> list[str]:
    """Others' objects that would go with this install's CRDs."""
    crds = {
        entry["name"]: _ours(kube, entry, creator)
        for entry in listed
        if entry["kind"] == "CustomResourceDefinition"
    }
    return [
        "/".join(filter(None, (resource.plural, item["metadata"].get("namespace"), r.name_of(item))))
        for resource in (r.TRAINJOBS, r.RUNTIMES, r.CLUSTER_RUNTIMES, r.JOBSETS)
        if (crd := crds.get(resource.crd_name))
        for item in _all_of(kube, resource, crd)
        if creator_of(item) != creator
    ]


def _all_of(kube: Kube, resource: Resource, crd: Json) -> list[Json]:
    """A server that has just started may not know the kind yet. That must not read as "there are none"."""
    pages = list(kube.pages(resource))
    if not pages and "Established" in true_conditions(crd) and not r.is_terminating(crd):
        raise RemoteError(f"cannot tell whether anyone else has {resource.plural}, so Trainer stays")
    return [item for page in pages for item in page["items"]]


def remove_objects(session: Session, listed: Sequence[Json], creator: str) -> None:
    """In the reverse of the order that they were created in."""
    kube = session.kube
    deleted: list[Json] = []

    def await_deleted() -> None:
        def left() -> list[str]:
            return [f"{entry['kind']} {entry['name']}" for entry in deleted if _ours(kube, entry, creator)]

        if not session.wait_until(lambda: not left(), session.teardown_timeout, interruptible=False):
            raise RemoteError(
                f"Trainer is not fully removed: {abbreviate(left())} remains. `gc --yes` finishes that"
            )
        deleted.clear()

    for entry in reversed(listed):
        if entry["kind"] == "Namespace":
            await_deleted()
        if not (live := _ours(kube, entry, creator)):
            continue
        if entry["kind"] == "Namespace" and (tenants := _tenants(kube, entry["name"])):
            session.say(
                f"warning: the namespace {entry['name']} stays, "
                f"since it now holds others' {abbreviate(tenants)}"
            )
            continue
        if entry["kind"] == "CustomResourceDefinition" and (others := foreign_users(kube, [entry], creator)):
            raise RemoteError(f"the CRD {entry['name']} stays: someone has just made {abbreviate(others)}")
        kube.delete(r.resource_of(entry), live)
        deleted.append(entry)
        if r.resource_of(entry).group == r.TRAINJOBS.group:  # Its finalizer needs the controller.
            await_deleted()
    await_deleted()


def _tenants(kube: Kube, namespace: str) -> list[str]:
    return [
        f"{resource.plural}/{r.name_of(item)}"
        for resource in r.TENANT_KINDS
        for item in kube.list(resource, namespace)
        if r.name_of(item) not in _MADE_BY_KUBERNETES
        and not dig(item, "metadata", "ownerReferences")
        and not r.is_terminating(item)
    ]
