"""A run's life, as a state machine.

In a phase of work, the driver has a worker do it, and passes the result to `after_work`. In any other
phase it passes each new view to `after_view`. Every path from a claim leads through teardown.
"""

from enum import Enum
from typing import NamedTuple

from aicr_compile.applier.life.ending import Clocks, Ending, watch
from aicr_compile.applier.life.view import Duty, Terms, View
from aicr_compile.applier.resources import is_terminating
from aicr_compile.core.located import dig
from aicr_compile.formats.record import ENOUGH_LIKE_RUNS

# With no pod left, an empty namespace goes in about six seconds. More than this is a finalizer.
SLOW_NAMESPACE = 40.0
_PULL_CHECK_SECONDS = 15


class Phase(Enum):
    """Each value says what is being done, or awaited."""

    CLAIM = "claiming its namespace"
    CREATE = "starting"
    AWAIT_JOB = "waiting for its job to be applied"
    COMPARE = "comparing its objects with the bundle's"
    LIVE = "live"
    CHECK_PULL = "looking whether an image is being pulled"
    SAVE = "saving its evidence"
    DISMISS = "deleting its Certification"
    AWAIT_DISMISSAL = "waiting for CRE to clear up"
    DELETE = "tearing down"
    AWAIT_DELETION = "waiting for its namespace to go"
    INSPECT = "looking at what remains"
    STOP_PODS = "stopping its pods"
    AWAIT_STOP = "waiting for its pods to stop"
    RELEASE = "letting go of its namespace"
    DONE = "done"


class Result(NamedTuple):
    """How a piece of work went."""

    error: str = ""
    warning: str = ""
    problem: str = ""  # It was done, and found this.
    foreign: bool = False  # The run is someone else's.
    running_for: float | None = None  # It was taken over as it was, this long after it started.
    pulling: bool = False
    log_remains: bool = False  # on the cluster, though it could not be saved


class Life(NamedTuple):
    """Where one run stands."""

    phase: Phase
    since: float
    clocks: Clocks
    ending: Ending | None = None
    owned: bool = False
    foreign: bool = False
    saved: bool = False
    delete_was_tried: bool = False
    problems: tuple[str, ...] = ()
    mishap: str = ""  # the one of them that only says why the run came to no result
    warnings: tuple[str, ...] = ()
    unfinished: str = ""  # for `collect`, which may be early

    def entering(self, phase: Phase, view: View) -> "Life":
        """The same, in its next phase."""
        return self._replace(phase=phase, since=view.now)

    def with_problem(self, problem: str) -> "Life":
        """The same, with something more for the exit code, unless that is empty."""
        return self._replace(problems=(*self.problems, problem)) if problem else self

    def with_warning(self, warning: str) -> "Life":
        """The same, with something more to say, unless that is empty."""
        return self._replace(warnings=(*self.warnings, warning)) if warning else self


def begin(terms: Terms, view: View, obstacle: str = "") -> Life:
    """A run with an obstacle is never started, and its evidence says why."""
    life = Life(
        Phase.CLAIM if terms.duty in (Duty.RUN, Duty.REMOVE) else Phase.AWAIT_JOB, view.now, Clocks(view.now)
    )
    if obstacle:
        return life._replace(phase=Phase.SAVE, ending=Ending("stuck", obstacle))
    return life


def after_work(life: Life, result: Result, view: View, terms: Terms) -> Life:
    """The life of a run, once the work of its phase is done."""
    life = life.with_warning(result.warning).with_problem(result.problem)
    match life.phase:
        case Phase.CLAIM:
            return _claimed(life, result, view, terms)
        case Phase.CREATE | Phase.COMPARE if not result.error:
            return life._replace(clocks=Clocks(view.now)).entering(Phase.LIVE, view)
        case Phase.CREATE:
            return _ended(
                life, Ending("interrupted") if view.stop else Ending("error", result.error), view, terms
            )
        case Phase.COMPARE:
            return life.with_problem(f"{terms.run.name}: {result.error}").entering(Phase.DONE, view)
        case Phase.CHECK_PULL:
            return _pull_checked(life, result, view, terms)
        case Phase.SAVE:
            return _saved(life, result, view, terms)
        case Phase.DISMISS:
            after = Phase.DELETE if result.error else Phase.AWAIT_DISMISSAL
            return life.with_problem("" if result.foreign else result.error).entering(after, view)
        case Phase.DELETE:
            return _deleted(life._replace(delete_was_tried=True).with_problem(result.error), result, view)
        case Phase.STOP_PODS:
            return life.with_warning(result.error).entering(Phase.AWAIT_STOP, view)
        case _:
            return life.with_problem(result.error).entering(Phase.DONE, view)


def after_view(life: Life, view: View, terms: Terms) -> Life:
    """The life of a run, after a change or some time. While it is being worked on, that is the same."""
    match life.phase:
        case Phase.AWAIT_JOB:
            return _awaiting_job(life, view, terms)
        case Phase.LIVE:
            clocks, ending = watch(life.clocks, view, terms)
            life = life._replace(clocks=clocks)
            if ending and ending.unless_pulling:
                return life._replace(ending=ending).entering(Phase.CHECK_PULL, view)
            return _ended(life, ending, view, terms) if ending else life
        case Phase.AWAIT_DISMISSAL:
            cleared = view.job_is_deleted or not view.job
            if (cleared and not view.live_pods) or view.now - life.since > terms.teardown_limit / 3:
                return life.entering(Phase.DELETE, view)
        case Phase.AWAIT_DELETION:
            return _awaiting_deletion(life, view, terms)
        case Phase.AWAIT_STOP:
            return _awaiting_stop(life, view, terms)
    return life


def nodes_held(life: Life, view: View) -> set[str] | None:
    """Which nodes the run still keeps from the next ones. None is all of its own."""
    if life.foreign or life.phase not in (Phase.AWAIT_DELETION, Phase.INSPECT, Phase.DONE):
        return None
    if view.namespace_is_gone or not life.owned:
        return set()
    kept_live = not life.delete_was_tried and life.ending and not life.ending.is_finished and not view.pods
    nodes = {dig(pod, "spec", "nodeName", default="") for pod in view.live_pods}
    # A pod with no node yet may be given any of them, and a job that is kept may still make pods.
    return None if "" in nodes or kept_live or (view.blind and life.phase is not Phase.DONE) else nodes


def _claimed(life: Life, result: Result, view: View, terms: Terms) -> Life:
    if result.foreign or (result.error and (view.stop or terms.duty is Duty.REMOVE)):
        return life._replace(foreign=result.foreign).with_problem(result.error).entering(Phase.DONE, view)
    if result.error:
        return _ended(life, Ending("error", result.error), view, terms)
    life = life._replace(owned=True)
    if terms.duty is Duty.REMOVE:
        return _tearing_down(life, view, terms)
    if result.running_for is None:
        return life.entering(Phase.CREATE, view)
    # Pods show that it was admitted. Its time since then is used up.
    started_at = view.now - result.running_for
    admitted = any(dig(pod, "spec", "nodeName") for pod in view.pods)
    clocks = Clocks(view.now, admitted_at=started_at if admitted else None)
    return life._replace(clocks=clocks).entering(Phase.LIVE, view)


def _pull_checked(life: Life, result: Result, view: View, terms: Terms) -> Life:
    assert life.ending
    if not result.pulling:
        return _ended(life, life.ending, view, terms)
    again = {life.ending.unless_pulling: view.now - terms.grace + _PULL_CHECK_SECONDS}
    clocks = life.clocks._replace(troubled_since={**life.clocks.troubled_since, **again})
    return life._replace(clocks=clocks, ending=None).entering(Phase.LIVE, view)


def _ended(life: Life, ending: Ending, view: View, terms: Terms) -> Life:
    name = terms.run.name
    life = life._replace(ending=ending).entering(Phase.SAVE, view)
    if ending.outcome == "running":
        return life._replace(unfinished=f"{name} has not finished; --wait waits for it")
    if ending.is_finished or (ending.shortened and ending.shortened.like_runs >= ENOUGH_LIKE_RUNS):
        return life
    mishap = ": ".join(filter(None, (name, ending.outcome, ending.detail)))
    return life._replace(mishap=mishap).with_problem(mishap)


def _saved(life: Life, result: Result, view: View, terms: Terms) -> Life:
    life = life._replace(saved=not result.error).with_problem(result.error)
    if not life.owned:
        return life.entering(Phase.DONE, view)
    if result.log_remains:
        return life.entering(Phase.STOP_PODS, view)
    if not terms.keep:
        return _tearing_down(life, view, terms)
    life = life.with_warning(f"--keep: the namespace {terms.run.namespace} stays until `cleanup` or `gc`")
    return life.entering(Phase.AWAIT_STOP if life.ending and life.ending.is_finished else Phase.RELEASE, view)


def _tearing_down(life: Life, view: View, terms: Terms) -> Life:
    return life.entering(Phase.DISMISS if terms.is_cre else Phase.DELETE, view)


def _deleted(life: Life, result: Result, view: View) -> Life:
    if result.foreign:
        return life._replace(foreign=True).entering(Phase.DONE, view)
    return life.entering(Phase.STOP_PODS if result.error else Phase.AWAIT_DELETION, view)


def _awaiting_job(life: Life, view: View, terms: Terms) -> Life:
    run = terms.run
    if view.job and not view.job_is_deleted:
        return life.entering(Phase.COMPARE, view)
    absent = f"{run.name}: the cluster has no {run.kind} {run.namespace}/{run.job_name}"
    if terms.duty is Duty.LOOK:
        return life._replace(unfinished=absent).entering(Phase.DONE, view)
    # Its wave is applied only once the earlier ones have ended.
    waited = view.now - max(life.since, view.other_run_ended_at)
    if view.stop or view.blind_too_long or (waited > terms.limit and not view.blind):
        return life.with_problem(absent).entering(Phase.DONE, view)
    return life


def _awaiting_deletion(life: Life, view: View, terms: Terms) -> Life:
    if view.namespace_is_gone:
        return life.entering(Phase.DONE, view)
    live = view.live_pods
    # Kubernetes deletes a few namespaces at a time. While others go, this one's turn may be to come.
    had_its_turn = live and all(map(is_terminating, live))
    since = life.since if had_its_turn else max(life.since, view.other_namespace_went_at)
    limit = terms.teardown_limit if live else min(SLOW_NAMESPACE, terms.teardown_limit)
    if view.now - since > limit and (not view.blind or view.blind_too_long):
        return life.entering(Phase.INSPECT, view)
    return life


def _awaiting_stop(life: Life, view: View, terms: Terms) -> Life:
    if not view.live_pods:
        return life.entering(Phase.RELEASE, view)
    if view.now - life.since <= terms.teardown_limit / 3:
        return life
    if life.delete_was_tried or terms.keep:
        return life.entering(Phase.RELEASE, view)
    message = (
        f"{terms.run.name}: its pods would not stop, so they are deleted with their logs, to free the GPUs"
    )
    return _tearing_down(life.with_problem(message), view, terms)
