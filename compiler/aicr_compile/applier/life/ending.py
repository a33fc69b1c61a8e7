"""Tells when a live run is over, and how it ended."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from aicr_compile.applier.life.stuck import SILENT_GRACES, Trouble, troubles
from aicr_compile.applier.life.view import Duty, Terms, View
from aicr_compile.applier.pod_state import container_state, is_live
from aicr_compile.applier.roles import is_judged, role_of
from aicr_compile.core.duration import format_duration
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig
from aicr_compile.core.names import LAUNCHER, WORKER
from aicr_compile.formats.record import Outcome, Shortened

LEASE_LOST = "its Lease was taken over or deleted"
FINAL_MEASUREMENT_SECONDS = 300


class Ending(NamedTuple):
    """What run.json says of a run's end."""

    outcome: Outcome
    detail: str = ""
    shortened: Shortened | None = None
    unless_pulling: str = ""  # It is no end after all, if this pod's image is being pulled again.
    needs_events: bool = False  # Only they can say why.

    @property
    def is_finished(self) -> bool:
        """Whether its job came to an end by itself."""
        return self.outcome in ("complete", "failed")


class Clocks(NamedTuple):
    """When each thing was first seen."""

    created_at: float
    admitted_at: float | None = None
    was_queued: bool = False
    began_at: float | None = None  # its judged container
    ended_at: float | None = None  # its job
    troubled_since: Mapping[str, float] = {}


def watch(clocks: Clocks, view: View, terms: Terms) -> tuple[Clocks, Ending | None]:
    """The clocks after this view, and the run's ending if it has come."""
    found: dict[str, Trouble] = {}
    if view.job and clocks.admitted_at is None:
        queued = _is_queued(view, terms)
        clocks = clocks._replace(was_queued=True) if queued else clocks._replace(admitted_at=view.now)
    if clocks.admitted_at is not None and not view.blind:
        found = troubles(view.pods, terms.check.saving)
    if clocks.began_at is None and _has_begun(view, terms):
        clocks = clocks._replace(began_at=view.now)
    if not _final_condition(view, terms):
        clocks = clocks._replace(ended_at=None)  # CRE may reopen a failed Certification.
    elif clocks.ended_at is None:
        clocks = clocks._replace(ended_at=view.now)
    clocks = clocks._replace(troubled_since={key: clocks.troubled_since.get(key, view.now) for key in found})
    return clocks, _ending(clocks, found, view, terms)


def progress(view: View, terms: Terms) -> str:
    """Its pods, in a few words."""
    roles = {WORKER: "worker", LAUNCHER: "launcher"}
    phases = Counter(
        f"{roles.get(role_of(pod, terms.check.saving), 'pod')} {dig(pod, 'status', 'phase')}"
        for pod in view.pods
    )
    without = "queued" if dig(view.job, "spec", "suspend") else "no pods"
    return ", ".join(f"{number} {phase}" for phase, number in sorted(phases.items())) or without


def _is_queued(view: View, terms: Terms) -> bool:
    """Suspension counts whatever the bundle says, since a site's default queue may capture any job."""
    if dig(view.job, "spec", "suspend"):
        return True
    placed = any(dig(pod, "spec", "nodeName") for pod in view.pods)
    waits_unplaced = bool(terms.run.queueing and terms.run.queueing.unplaced)
    return waits_unplaced and not placed and not _final_condition(view, terms)


def _has_begun(view: View, terms: Terms) -> bool:
    saving = terms.check.saving
    states = (container_state(pod, saving.container) for pod in view.pods if is_judged(pod, saving))
    return any("running" in state or "terminated" in state for state in states)


def _final_condition(view: View, terms: Terms) -> Json | None:
    holds = true_conditions(view.job)
    return holds.get(terms.check.job.failed) or holds.get(terms.check.job.succeeded)


def _ending(clocks: Clocks, found: Mapping[str, Trouble], view: View, terms: Terms) -> Ending | None:
    condition = _final_condition(view, terms)
    if view.lease_is_lost:
        return Ending("error", LEASE_LOST)
    if condition and not _is_settling(condition, clocks, view, terms):
        return _by_condition(condition, terms)
    if not condition and view.job_is_deleted:
        return Ending("error", f"someone deleted the {terms.run.kind}")
    if terms.duty is Duty.LOOK:
        return Ending("running", progress(view, terms))
    if view.stop:
        return Ending("interrupted", progress(view, terms))
    if view.blind:  # It may have ended well meanwhile, so no clock counts until the view is back.
        return Ending("error", f"it cannot be watched: {view.blind}") if view.blind_too_long else None
    if clocks.admitted_at is None:
        return _not_admitted(view.now - clocks.created_at, view, terms)
    if view.now - clocks.admitted_at >= terms.limit:
        return Ending(
            "timeout", f"not finished after {format_duration(terms.limit)} ({progress(view, terms)})"
        )
    if condition:
        return None
    if dig(view.job, "spec", "suspend"):  # A second set of pods would be mixed up with the first.
        return Ending("error", "its queue took it back after it had started", needs_events=True)
    return _stuck(clocks, found, view, terms) or _out_of_patience(clocks, view, terms)


def _is_settling(condition: Json, clocks: Clocks, view: View, terms: Terms) -> bool:
    """Whether something that belongs to a job's end is still to come."""
    if terms.duty is Duty.LOOK or view.stop or clocks.ended_at is None:
        return False
    waited = view.now - clocks.ended_at
    succeeded = condition["type"] == terms.check.job.succeeded
    # The watch of the pods may be a moment behind that of their job.
    if waited < 2 and any(is_judged(pod, terms.check.saving) and is_live(pod) for pod in view.pods):
        return True
    return not view.measured and waited < (FINAL_MEASUREMENT_SECONDS if succeeded else 5)


def _by_condition(condition: Json, terms: Terms) -> Ending:
    detail = f"{condition.get('reason', '')}: {condition.get('message', '')}".strip(": ")
    if condition.get("reason") == "DeadlineExceeded":
        return Ending("timeout", detail)
    return Ending("complete" if condition["type"] == terms.check.job.succeeded else "failed", detail)


def _not_admitted(waited: float, view: View, terms: Terms) -> Ending | None:
    if not view.job and waited > max(SILENT_GRACES * terms.grace, 60):
        return Ending("error", f"its {terms.run.kind} was never seen on the cluster")
    if view.job and waited >= terms.queue_limit:
        return Ending("stuck", f"still queued after {format_duration(terms.queue_limit)}", needs_events=True)
    return None


def _stuck(clocks: Clocks, found: Mapping[str, Trouble], view: View, terms: Terms) -> Ending | None:
    for key, trouble in found.items():
        if view.now - clocks.troubled_since[key] > trouble.graces * terms.grace:
            pulling = key if trouble.may_be_pulling else ""
            return Ending(trouble.outcome, trouble.text, None, pulling, needs_events=trouble.graces > 1)
    return None


def _out_of_patience(clocks: Clocks, view: View, terms: Terms) -> Ending | None:
    haste = view.haste
    why = f"It had a shorter limit, since it shares a node with {haste.after}"
    if clocks.began_at is not None and view.now - clocks.began_at > haste.to_end:
        detail = f"its benchmark had not ended after {format_duration(haste.to_end)}. {why}"
        return Ending("timeout", detail, Shortened(round(haste.to_end, 1), haste.like_runs))
    if clocks.began_at is None and clocks.admitted_at is not None:
        waited = view.now - clocks.admitted_at
        if waited > haste.to_begin:
            detail = f"not begun after {format_duration(haste.to_begin)} ({progress(view, terms)}). {why}"
            return Ending("stuck", detail, needs_events=True)
    return None
