"""The work of each phase of a run's life. A worker thread does one piece, and says how it went."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aicr_compile.applier import ownership, saving, teardown
from aicr_compile.applier import resources as r
from aicr_compile.applier.drift import drift
from aicr_compile.applier.life.cycle import Result
from aicr_compile.applier.life.ending import LEASE_LOST, Ending
from aicr_compile.applier.life.view import Duty, Terms
from aicr_compile.applier.ownership import Claim
from aicr_compile.applier.podlogs import PodLogs
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.roles import is_judged
from aicr_compile.applier.room import check_disk
from aicr_compile.applier.session import Interrupted, Session, seconds_of
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.core.kubernetes import generated_claim_template
from aicr_compile.core.located import Json, dig, replaced
from aicr_compile.formats.bundle import RunObjects
from aicr_compile.formats.record import LAUNCHER_LOG, RECORD
from aicr_compile.formats.stored import StoredBundle

_CLAIM_TEMPLATE_SECONDS = 120
_JUST_RENEWED_SECONDS = 5


class Setting(NamedTuple):
    """What the work on all of a bundle's runs shares."""

    session: Session
    bundle: StoredBundle
    evidence: Path
    origin: saving.Origin
    secrets: Sequence[Json] = ()  # to copy in


class Work:
    """One run's hold on the cluster and the disk. Its pieces never overlap."""

    def __init__(self, setting: Setting, terms: Terms, leftover: Json | None) -> None:
        """`leftover` is the run's namespace, where an earlier process of this attempt left it."""
        self._setting = setting
        self._session = setting.session
        self._terms = terms
        self._run = terms.run
        self._leftover = leftover
        self._objects: RunObjects[Json] | None = None  # from the claim until they are created
        self._drift = ""
        self.claim: Claim | None = None
        self.logs: PodLogs | None = None

    def take_namespace(self) -> Result:
        """A new one; or the leftover, with its job if that is there."""
        if self._leftover and self._terms.duty is Duty.REMOVE:
            self.claim = ownership.inherit(self._session, self._leftover)
            return Result()
        check_disk(self._setting.evidence, [self._run])
        self._objects = self._setting.bundle.objects(self._run)
        if self._leftover and (running_for := self._take_over(self._leftover)) is not None:
            return Result(running_for=running_for)
        self.claim = ownership.claim(self._session, self._objects.namespace, self._setting.origin.attempt.id)
        return Result()

    def _take_over(self, namespace: Json) -> float | None:
        """For how long its pods have run. None if it had no job, and so has been deleted."""
        kube = self._session.kube
        run = self._run
        claim = ownership.inherit(self._session, namespace)
        if not kube.get(r.job_resource(self._terms.check.job), run.namespace, run.job_name):
            teardown.delete_namespace(self._session, claim)
            return None
        stamps = [pod["metadata"]["creationTimestamp"] for pod in kube.list(r.PODS, run.namespace)]
        # What the earlier process had read of a log may since have been rotated away.
        folder = self._setting.evidence / run.namespace
        self._open_folder(fresh=not folder.is_dir() or (folder / RECORD).exists())
        self.claim = claim
        return max(0, kube.now() - seconds_of(min(stamps))) if stamps and not run.queueing else 0

    def _open_folder(self, fresh: bool = True) -> PodLogs:
        if not self.logs:
            if fresh:
                saving.fresh_folder(self._setting.evidence, self._run.namespace)
            self.logs = PodLogs(self._session.kube, self._folder, self._terms.check.saving)
        return self.logs

    @property
    def _folder(self) -> Path:
        return self._setting.evidence / self._run.namespace

    def create_objects(self) -> Result:
        """Its setup, and then its job."""
        assert self._objects
        session = self._session
        namespace = self._run.namespace
        objects = self._objects
        self._objects = None
        self._open_folder()
        for secret in self._setting.secrets:
            self._create(replaced(secret, ("metadata", "namespace"), namespace))
        for manifest in objects.setup:
            self._create(manifest)
        for template in filter(None, map(generated_claim_template, objects.setup)):
            seconds = min(_CLAIM_TEMPLATE_SECONDS, session.timeout or _CLAIM_TEMPLATE_SECONDS)
            if not session.wait_until(
                partial(session.kube.get, r.CLAIM_TEMPLATES, namespace, template), seconds
            ):
                raise RemoteError(
                    f"the ComputeDomain's claim template {template} did not appear. "
                    "Is NVIDIA's DRA driver running?"
                )
        job = self._create(objects.job)
        if job and self._run.queueing and self._run.queueing.suspended and not dig(job, "spec", "suspend"):
            raise RemoteError(
                f"Kueue did not take the {self._run.kind}. Is its integration for that kind on?"
            )
        return Result()

    def _create(self, manifest: Json) -> Json | None:
        assert self.claim
        kube = self._session.kube
        stop = self._session.stop
        lease = self.claim.lease
        if stop.is_set():
            raise Interrupted
        # The namespace may be someone else's by now.
        if not lease.confirm(unless_within=_JUST_RENEWED_SECONDS):
            raise RemoteError(LEASE_LOST)
        try:
            if manifest["kind"] == "ServiceAccount":  # Its controller makes `default` too.
                return kube.apply(r.SERVICE_ACCOUNTS, manifest)
            return kube.create(
                r.resource_of(manifest), manifest, go_on=lambda: not (stop.is_set() or lease.lost)
            )
        except ApiError as error:
            if error.status == 409:  # In a new namespace, that is our own first try, or a replicated Secret.
                return None
            raise RemoteError(f"the {manifest['kind']} {r.name_of(manifest)} was refused: {error}") from None

    def compare_objects(self) -> Result:
        """For `collect`: whether the cluster holds what the bundle does."""
        self._drift = drift(self._session, self._setting.bundle.objects(self._run))
        self._open_folder()
        return Result()

    def check_pull(self, pod: str) -> Result:
        """By the pod's latest event."""
        events = saving.read_events(self._session, self._run.namespace)
        return Result(
            pulling=[event.reason for event in events if event.object == f"Pod/{pod}"][-1:] == ["Pulling"]
        )

    def save(self, seen: saving.Seen) -> Result:
        """Its logs and run.json."""
        name = self._run.name
        try:
            if seen.ending.outcome != "complete" and self.claim and not self.claim.lease.confirm():
                # Pods that someone else deleted say nothing of their nodes.
                seen = seen._replace(ending=Ending("error", LEASE_LOST))
        except ApiError:
            pass
        record = saving.new_record(self._session, self._terms, self._setting.origin, seen)
        if self._drift:  # The evaluator refuses evidence of another workload.
            record.workload_digest = "changed on cluster"
        try:
            saving.save(self._session, self._terms, seen, record, self._open_folder(), self._folder)
        except (ApiError, InputError, OSError) as error:
            return self._unsaved(
                seen, error.diagnostics[0].message if isinstance(error, InputError) else str(error)
            )
        finally:
            if self.logs:
                self.logs.close()
        return Result(
            problem=f"{name}: what ran is not what the bundle holds: {self._drift}" if self._drift else "",
            warning=f"{name}: some evidence could not be read: {record.incomplete}"
            if record.incomplete
            else "",
        )

    def _unsaved(self, seen: saving.Seen, why: str) -> Result:
        run = self._run
        wanted = self._terms.check.saving
        error = f"{run.name}: its evidence could not be saved: {why}"
        holders = [
            pod for pod in seen.pods if is_judged(pod, wanted) and dig(pod, "status", "phase") != "Pending"
        ]
        if not self.claim or self.claim.lease.lost or not holders:
            return Result(error)
        fetch = f"kubectl logs -n {run.namespace} {r.name_of(holders[-1])} -c {wanted.container}"
        advice = (
            f"Its GPUs are freed, and its log stays on the cluster. "
            "`run --resume` collects it and tears down; "
            f"or save `{fetch}` as {self._folder / LAUNCHER_LOG}, and then use `cleanup`"
        )
        return Result(f"{error}. {advice}", log_remains=True)

    def dismiss(self) -> Result:
        """Deletes its Certification."""
        assert self.claim
        teardown.delete_certifications(self._session, self.claim)
        return Result()

    def delete(self) -> Result:
        """Deletes its namespace."""
        assert self.claim
        teardown.delete_namespace(self._session, self.claim)
        return Result()

    def stop_pods(self, live: Sequence[Json]) -> Result:
        """The judged one first: were a worker to fail before it, JobSet would delete it with its log."""
        assert self.claim
        session = self._session
        claim = self.claim
        if self._run.has_server:
            teardown.delete_servers(session, claim)
        judged = [pod for pod in live if is_judged(pod, self._terms.check.saving)]
        teardown.stop_pods(session, claim, judged)
        names = set(map(r.name_of, judged))
        if names and len(live) > len(judged):
            session.wait_until(
                lambda: names.isdisjoint(ownership.live_pods(session, self._run.namespace)),
                self._terms.teardown_limit / 3,
                interruptible=False,
            )
        teardown.stop_pods(session, claim, [pod for pod in live if r.name_of(pod) not in names])
        return Result()

    def inspect(self) -> Result:
        """Says what keeps its namespace from going."""
        assert self.claim
        return Result(*teardown.inspect(self._session, self.claim.namespace, self._terms.is_cre))

    def release(self) -> Result:
        """Leaves its namespace to `run --resume`, `cleanup` or `gc`."""
        assert self.claim
        self.claim.lease.release()
        return Result()
