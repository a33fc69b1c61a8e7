"""Installs Trainer where there is none, and removes exactly that again.

A namespace of its own holds the record of the install, written before the first object, so that a
retry or `gc` can undo a crash. Its Lease is held while installing or removing. Each process that
relies on the install holds another Lease there, so the last one out removes it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aicr_compile.applier import ownership
from aicr_compile.applier import resources as r
from aicr_compile.applier.lease import Lease, holder_of, seconds_left
from aicr_compile.applier.life.cycle import SLOW_NAMESPACE
from aicr_compile.applier.ownership import Claim, Conflict, creator_of, marked
from aicr_compile.applier.readiness import trainer_problems
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.session import Session
from aicr_compile.applier.trainer_removal import foreign_users, remove_objects
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.hashing import sha256
from aicr_compile.core.kubernetes import TRAINJOB_CRD
from aicr_compile.core.located import Json, dig

HOME = "aicr-trainer-install"
_RECORD = "installed"
_READY_SECONDS = 300
# Webhooks fail closed, so they come last but for the objects that they must admit.
_RANKS = {
    "Namespace": 0,
    "CustomResourceDefinition": 1,
    "Deployment": 3,
    "MutatingWebhookConfiguration": 4,
    "ValidatingWebhookConfiguration": 4,
}
_NEEDS_TRAINER = 5


def _rank(manifest: Json) -> int:
    return (
        _NEEDS_TRAINER
        if r.resource_of(manifest).group == r.TRAINJOBS.group
        else _RANKS.get(manifest["kind"], 2)
    )


class TrainerInstall:
    """The one install of Trainer that appliers on a cluster share."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._kube = session.kube
        self._user: Lease | None = None
        self._user_name = f"user-{sha256(session.holder.encode())[:10]}"

    def is_ours(self) -> bool:
        """Whether an applier made it."""
        home = self._kube.get(r.NAMESPACES, None, HOME)
        return bool(home and creator_of(home))

    def is_needed(self) -> bool:
        """Whether a run must install Trainer, or join an install that another run made."""
        # In this order, since the record is made before the CRD and removed after it.
        return self.is_ours() or not self._kube.get(r.CRDS, None, TRAINJOB_CRD) or self.is_ours()

    def join(self, objects: Sequence[Json]) -> None:
        """Become one of its users, and install these objects first if it is not there."""
        with self._locked(interruptible=True) as claim:
            record = self._kube.get(r.CONFIG_MAPS, HOME, _RECORD)
            if record and record["data"]["state"] != "ready":
                self._session.say("rolling back an install of Trainer that was left half done")
                self._undo(record)
                record = None
            if not record and self._kube.get(r.CRDS, None, TRAINJOB_CRD):  # Someone else's came meanwhile.
                self._kube.delete(r.NAMESPACES, claim.namespace)
                return
            if not record:
                self._install(claim, objects)
            self._user = Lease.acquire(self._session, HOME, self._user_name)

    def leave(self) -> str:
        """Removes the install unless something needs it. Returns why it stays, if it does."""
        if self._user:
            self._user.release()
        if not self.is_ours():
            return ""
        with self._locked(interruptible=False) as claim:
            if reason := self._in_use():
                return reason
            if record := self._kube.get(r.CONFIG_MAPS, HOME, _RECORD):
                self._session.say("removing the Trainer that was installed for these runs")
                self._undo(record)
            self._remove_home(claim)
        return ""

    def _in_use(self) -> str:
        leases = self._kube.list(r.LEASES, HOME)
        now = self._kube.now()
        if users := sorted(
            {holder_of(lease) for lease in leases if seconds_left(lease, now) > 0} - {self._session.holder}
        ):
            return f"{abbreviate(users)} still uses it"
        record = self._kube.get(r.CONFIG_MAPS, HOME, _RECORD)
        creator = dig(record, "data", "creator", default="")
        if runs := [r.name_of(item) for item in ownership.run_namespaces(self._session)]:
            return f"the run in {abbreviate(runs)} still needs it"
        if record and (others := foreign_users(self._kube, json.loads(record["data"]["objects"]), creator)):
            return f"deleting its CRDs would delete {abbreviate(others)}"
        return ""

    @contextmanager
    def _locked(self, interruptible: bool) -> Iterator[Claim]:
        held: list[Claim] = []

        def take() -> bool:
            found = ownership.create_owned(
                self._session, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}}
            )
            if isinstance(found, Claim):
                held.append(found)
            elif found and not r.is_terminating(found):
                if not creator_of(found):
                    raise RemoteError(f"the namespace {HOME} exists, and the applier did not create it")
                if not (tenant := ownership.tenancy(self._session, found)).held:
                    held.append(ownership.take_over(self._session, found, tenant))
            return bool(held)

        def try_to_take() -> bool:
            try:
                return take()
            except Conflict:
                return False

        if not self._session.wait_until(try_to_take, _READY_SECONDS + 120, interruptible):
            raise RemoteError(
                f"another process is still installing or removing Trainer (see the Lease in {HOME})"
            )
        try:
            yield held[0]
        finally:
            held[0].lease.release()

    def _install(self, claim: Claim, objects: Sequence[Json]) -> None:
        session = self._session
        kube = self._kube
        # Two JobSet controllers would fight.
        if kube.get(r.CRDS, None, r.JOBSETS.crd_name):
            objects = [item for item in objects if "jobset" not in r.name_of(item)]
        objects = sorted(objects, key=_rank)
        listed = [
            {
                "apiVersion": o["apiVersion"],
                "kind": o["kind"],
                "name": r.name_of(o),
                "namespace": o["metadata"].get("namespace"),
            }
            for o in objects
        ]
        data = {"state": "installing", "creator": session.holder, "objects": json.dumps(listed)}
        session.say(f"installing Trainer: {len(objects)} objects")
        record = None
        try:
            record = kube.create(
                r.CONFIG_MAPS,
                {
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "metadata": {"name": _RECORD, "namespace": HOME},
                    "data": data,
                },
            )
            self._create([item for item in objects if _rank(item) < _NEEDS_TRAINER], claim)
            session.say("waiting for Trainer and JobSet to be ready")
            if not session.wait_until(
                lambda: not trainer_problems(kube), min(_READY_SECONDS, session.timeout or _READY_SECONDS)
            ):
                raise RemoteError(f"Trainer did not become ready: {abbreviate(trainer_problems(kube))}")
            self._create([item for item in objects if _rank(item) == _NEEDS_TRAINER], claim)
            kube.update(r.CONFIG_MAPS, record | {"data": data | {"state": "ready"}})
        except RemoteError as error:
            if not claim.lease.confirm():
                raise
            session.say(f"rolling back the install of Trainer: {error}")
            if record:
                self._undo(record)
            self._remove_home(claim)
            raise

    def _create(self, objects: Sequence[Json], claim: Claim) -> None:
        for manifest in objects:
            if self._session.stop.is_set() or claim.lease.lost:
                raise RemoteError("the install of Trainer was interrupted")
            try:
                self._kube.create(r.resource_of(manifest), marked(manifest, self._session.holder))
            except ApiError as error:
                if error.status != 409:
                    raise RemoteError(
                        f"cannot create the {manifest['kind']} {r.name_of(manifest)}: {error}"
                    ) from None
                self._session.say(
                    f"the {manifest['kind']} {r.name_of(manifest)} is there already, and stays as it is"
                )

    def _undo(self, record: Json) -> None:
        listed = json.loads(record["data"]["objects"])
        creator = record["data"]["creator"]
        if others := foreign_users(self._kube, listed, creator):
            raise RemoteError(
                f"Trainer cannot be removed: deleting its CRDs would delete {abbreviate(others)}"
            )
        record = self._kube.update(r.CONFIG_MAPS, record | {"data": record["data"] | {"state": "removing"}})
        remove_objects(self._session, listed, creator)
        self._kube.delete(r.CONFIG_MAPS, record)

    def _remove_home(self, claim: Claim) -> None:
        claim.lease.stop_renewing()
        self._kube.delete(r.NAMESPACES, claim.namespace)
        seconds = min(SLOW_NAMESPACE, self._session.teardown_timeout)
        ownership.await_gone(self._session, claim.namespace, seconds, interruptible=False)
