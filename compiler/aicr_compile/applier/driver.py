"""Drives the lives of a bundle's runs: one thread decides, a few watch, and a fixed number work."""

import math
import queue
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple, Protocol

from aicr_compile.applier import facts, saving
from aicr_compile.applier.life import cycle
from aicr_compile.applier.life.cycle import Life, Phase, Result
from aicr_compile.applier.life.ending import progress
from aicr_compile.applier.life.pace import Pace
from aicr_compile.applier.life.schedule import Schedule
from aicr_compile.applier.life.view import Duty, Terms, View
from aicr_compile.applier.lookout import Lookout
from aicr_compile.applier.outcome import Outcome
from aicr_compile.applier.ownership import Conflict
from aicr_compile.applier.podlogs import Reading
from aicr_compile.applier.resources import uid_of
from aicr_compile.applier.retrying import PATIENCE
from aicr_compile.applier.sighting import Sighting
from aicr_compile.applier.watch import Change
from aicr_compile.applier.work import Setting, Work
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import RunSpec

# Starting has workers of its own, so that it never keeps a finished run from being saved and torn down.
STARTERS = 8
FINISHERS = 12
FOLLOWERS = 24
LONGEST_OUTAGE = 15 * 60
_STARTING = (Phase.CLAIM, Phase.CREATE)
_STALL_SECONDS = 10


class Counts(NamedTuple):
    """How far an attempt is."""

    done: int
    running: int
    queued: int  # in the site's queue
    waiting: int  # for their nodes
    seconds_left: float | None


class Listener(Protocol):
    """Hears of the runs, from the driver's thread. It must not keep that waiting."""

    def changed(self, run: RunSpec, state: str) -> None:
        """Every change, in words."""

    def saved(self, run: RunSpec) -> None:
        """Its evidence is whole."""

    def counted(self, counts: Counts) -> None:
        """About once a second."""


class Agenda(NamedTuple):
    """What is to be done."""

    terms: Sequence[Terms]  # in order
    schedule: Schedule | None  # None where something else starts the runs
    leftovers: Mapping[str, Json] = {}
    obstacles: Mapping[str, str] = {}
    must_stop: Callable[[], bool] = lambda: False  # whether to start no more


@dataclass
class _Live:
    terms: Terms
    life: Life
    work: Work
    sighting: Sighting
    state: str = ""  # as last told


class Driver:
    """Use it once."""

    def __init__(self, setting: Setting, agenda: Agenda, listener: Listener) -> None:
        self._setting = setting
        self._session = setting.session
        self._agenda = agenda
        self._listener = listener
        self._terms = {terms.run.namespace: terms for terms in agenda.terms}  # of those that are not done
        self._sightings: dict[str, Sighting] = {}
        self._live: dict[str, _Live] = {}
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._changed: set[str] = set()
        self._starters, self._finishers, self._followers = map(
            ThreadPoolExecutor, (STARTERS, FINISHERS, FOLLOWERS)
        )
        self._starting: set[str] = set()
        self._following = 0
        self._pace = Pace(self._session.grace)
        self._outcome = Outcome()
        self._bug = list[Exception]()
        self._last_ended_at = self._stalled_at = -math.inf
        self._blindness = "", False
        self._lookout = Lookout(self._session.kube, setting.bundle.index, self._terms, self._deliver)

    def drive(self) -> Outcome:
        """Returns when every run that was started is over, and torn down."""
        self._session.kube.retrier.longest_outage = LONGEST_OUTAGE
        try:
            with self._lookout:
                self._loop()
        finally:
            self._let_go()
        if self._bug:
            raise self._bug[0]
        if self._terms:
            self._outcome.cut_short = True
            self._outcome.problems.append(f"interrupted, with {len(self._terms):,} run(s) not started")
        return self._outcome

    def _loop(self) -> None:
        looked_at = counted_at = -math.inf
        self._read_inbox(wait=0)
        self._start_what_may()
        while self._live:
            self._read_inbox(wait=0.25)
            now = time.monotonic()
            if now - looked_at > max(0.5, len(self._live) / 1000):  # Clocks run out with no event.
                looked_at = now
                self._changed.update(self._live)
            while self._changed:
                if live := self._live.get(self._changed.pop()):
                    self._look_at(live)
            self._start_what_may()
            if now - counted_at > 1:
                counted_at = now
                self._listener.counted(self._counts())

    def _read_inbox(self, wait: float) -> None:
        """Does what the other threads have asked for."""
        started = time.monotonic()
        with suppress(queue.Empty):
            self._inbox.get(timeout=wait)()
            for _ in range(self._inbox.qsize()):
                self._inbox.get_nowait()()
        now = time.monotonic()
        if now - started > _STALL_SECONDS:
            self._stalled_at = now
        stalled = now - self._stalled_at < 3  # The watches have yet to catch up.
        self._blindness = ("this process was suspended", False) if stalled else self._lookout.blindness()
        if self._session.stop.is_set():  # Whoever interrupts does not want to wait out an outage.
            self._session.kube.retrier.longest_outage = PATIENCE

    def _deliver(self, changes: Sequence[Change]) -> None:
        self._inbox.put(partial(self._take, changes))

    def _take(self, changes: Sequence[Change]) -> None:
        ordered = sorted(changes, key=lambda change: change.namespace)
        for namespace, its_own in groupby(ordered, key=lambda change: change.namespace):
            if namespace in self._terms:
                self._sighting(namespace).take(list(its_own))
                self._changed.add(namespace)

    def _sighting(self, namespace: str) -> Sighting:
        if namespace not in self._sightings:
            terms = self._terms[namespace]
            self._sightings[namespace] = Sighting(terms.run, terms.check)
        return self._sightings[namespace]

    def _start_what_may(self) -> None:
        schedule = self._agenda.schedule
        if not schedule:
            if not self._live:
                for terms in list(self._terms.values()):
                    self._start(terms, "")
            return
        halted = self._session.stop.is_set() or self._bug or self._agenda.must_stop()
        while not halted and len(self._starting) < STARTERS and (run := schedule.take()):
            if occupied := schedule.obstacle(run):
                self._outcome.cut_short = True
                mishap = f"{run.name} was not started: {occupied}"
                self._outcome.problems.append(mishap)
                self._outcome.mishaps.add(mishap)
            terms = self._terms[run.namespace]
            has_its_nodes = terms.duty is Duty.REMOVE or run.namespace in self._agenda.leftovers
            self._start(terms, "" if has_its_nodes else self._agenda.obstacles.get(run.namespace, occupied))

    def _start(self, terms: Terms, obstacle: str) -> None:
        namespace = terms.run.namespace
        work = Work(self._setting, terms, self._agenda.leftovers.get(namespace))
        life = cycle.begin(terms, View(time.monotonic()), obstacle)
        self._live[namespace] = live = _Live(terms, life, work, self._sighting(namespace))
        self._entered(live, self._view(live))

    def _view(self, live: _Live) -> View:
        sighting = live.sighting
        claim = live.work.claim
        deleted = live.life.phase is Phase.AWAIT_DELETION
        return View(
            now=time.monotonic(),
            job=sighting.job,
            job_is_deleted=sighting.job_is_deleted,
            pods=sighting.pods,
            measured=not live.terms.is_cre or sighting.chain.measurements_are_final,
            namespace_is_gone=bool(
                deleted and claim and not self._lookout.still_awaits(uid_of(claim.namespace))
            ),
            blind=self._blindness[0],
            blind_too_long=self._blindness[1],
            stop=self._session.stop.is_set(),
            lease_is_lost=bool(claim and claim.lease.lost),
            haste=self._pace.haste(live.terms.run, live.terms.check.burn_in_seconds),
            other_run_ended_at=self._last_ended_at,
            other_namespace_went_at=self._lookout.last_went_at,
        )

    def _look_at(self, live: _Live) -> None:
        view = self._view(live)
        if live.life.phase is Phase.LIVE:
            self._tell(live, progress(view, live.terms))
            if live.terms.duty is not Duty.LOOK:
                self._read_logs(live, view)
        self._move(live, cycle.after_view(live.life, view, live.terms), view)

    def _worked(self, live: _Live, result: Result) -> None:
        phase = live.life.phase
        claim = live.work.claim
        if phase is Phase.CLAIM and claim:
            live.sighting.forget_before(claim.namespace["metadata"]["creationTimestamp"])
        if phase is Phase.SAVE and not result.error:
            self._outcome.saved += 1
            self._listener.saved(live.terms.run)
        view = self._view(live)
        self._move(live, cycle.after_work(live.life, result, view, live.terms), view)

    def _move(self, live: _Live, life: Life, view: View) -> None:
        before = live.life
        live.life = life
        for warning in life.warnings[len(before.warnings) :]:
            self._session.say(f"warning: {warning}")
        if (schedule := self._agenda.schedule) and (held := cycle.nodes_held(life, view)) is not None:
            schedule.release(live.terms.run, held)
        if life.phase is not before.phase:
            self._entered(live, view)

    def _entered(self, live: _Live, view: View) -> None:
        """Sets going what the run's new phase calls for."""
        phase = live.life.phase
        namespace = live.terms.run.namespace
        self._changed.add(namespace)
        if phase in _STARTING:
            self._starting.add(namespace)
        else:
            self._starting.discard(namespace)
        if phase is not Phase.LIVE:
            self._tell(live, f"{phase.value} in {namespace}" if phase is Phase.CREATE else phase.value)
        if phase is Phase.AWAIT_DELETION and live.work.claim:
            self._lookout.await_namespace(uid_of(live.work.claim.namespace))
        if phase is Phase.DONE:
            self._retire(live)
        elif piece := self._piece_of_work(live, view):
            (self._starters if phase in _STARTING else self._finishers).submit(self._do, live, piece)

    def _piece_of_work(self, live: _Live, view: View) -> Callable[[], Result] | None:
        work, life = live.work, live.life
        if life.phase is Phase.SAVE:
            return partial(work.save, self._ended(live, view))
        pieces: dict[Phase, Callable[[], Result]] = {
            Phase.CLAIM: work.take_namespace,
            Phase.CREATE: work.create_objects,
            Phase.COMPARE: work.compare_objects,
            Phase.CHECK_PULL: partial(work.check_pull, life.ending.unless_pulling if life.ending else ""),
            Phase.DISMISS: work.dismiss,
            Phase.DELETE: work.delete,
            Phase.INSPECT: work.inspect,
            Phase.STOP_PODS: partial(work.stop_pods, view.live_pods),
            Phase.RELEASE: work.release,
        }
        return pieces.get(life.phase)

    def _ended(self, live: _Live, view: View) -> saving.Seen:
        life = live.life
        sighting = live.sighting
        self._last_ended_at = view.now
        assert life.ending
        if live.terms.duty is Duty.RUN and live.terms.run.namespace not in self._agenda.leftovers:
            ran = facts.judged_seconds(view.pods, live.terms.check.saving)
            self._pace.note(live.terms.run, life.ending, life.clocks, ran)
        return saving.Seen(
            ending=life.ending,
            clocks=life.clocks,
            now=view.now,
            job=view.job,
            pods=view.pods,
            deleted_pods=sighting.deleted_pods,
            ended_first=sighting.ended_first,
            cre=sighting.chain.record(),
        )

    def _do(self, live: _Live, piece: Callable[[], Result]) -> None:
        """On a worker's thread. Whatever goes wrong, the run's life goes on, to its teardown."""
        try:
            result = piece()
        except InputError as error:
            result = Result(error.diagnostics[0].message)
        except (RemoteError, OSError) as error:
            result = Result(str(error), foreign=isinstance(error, Conflict))
        except Exception as error:
            self._bug.append(error)
            result = Result("the applier failed")
        self._inbox.put(partial(self._worked, live, result))

    def _read_logs(self, live: _Live, view: View) -> None:
        assert live.work.logs
        for reading in live.work.logs.due(view.pods, view.now, FOLLOWERS - self._following):
            self._following += reading.follow
            pool = self._followers if reading.follow else self._finishers
            pool.submit(self._read_log, reading, reading.follow)

    def _read_log(self, reading: Reading, follow: bool) -> None:
        """On a worker's thread."""
        try:
            reading.log.take_more(follow)
        finally:
            self._inbox.put(partial(self._log_read, reading, follow))

    def _log_read(self, reading: Reading, followed: bool) -> None:
        reading.busy = False
        self._following -= followed

    def _retire(self, live: _Live) -> None:
        run = live.terms.run
        life = live.life
        outcome = self._outcome
        del self._live[run.namespace], self._terms[run.namespace], self._sightings[run.namespace]
        if live.work.claim:
            self._lookout.give_up_on(uid_of(live.work.claim.namespace))
        if self._agenda.schedule:
            self._agenda.schedule.abandon(run)
        outcome.problems += life.problems
        if life.mishap:
            outcome.mishaps.add(life.mishap)
        outcome.unfinished += filter(None, [life.unfinished])
        interrupted = life.ending and life.ending.outcome == "interrupted"
        outcome.cut_short |= bool(interrupted) or (live.terms.duty is Duty.RUN and not life.saved)

    def _tell(self, live: _Live, state: str) -> None:
        if state != live.state:
            live.state = state
            self._listener.changed(live.terms.run, state)

    def _counts(self) -> Counts:
        lives = [live.life for live in self._live.values() if not live.life.ending]
        absent = sum(life.phase is Phase.AWAIT_JOB for life in lives)
        queued = sum(life.clocks.was_queued and life.clocks.admitted_at is None for life in lives)
        waiting = len(self._terms) - len(self._live) + absent
        usual = self._pace.usual_seconds
        schedule = self._agenda.schedule
        left = usual * schedule.longest_way() if usual and schedule and (lives or waiting) else None
        running = len(lives) - absent - queued
        return Counts(len(self._agenda.terms) - running - queued - waiting, running, queued, waiting, left)

    def _let_go(self) -> None:
        """Ends the workers. Runs are left only after a fault in the driver itself, and must not keep GPUs."""
        for live in self._live.values():
            self._session.stop.set()
            if live.work.logs:
                live.work.logs.close()
        for pool in (self._starters, self._finishers):
            pool.shutdown(cancel_futures=True)
        self._followers.shutdown(wait=False)
        for live in self._live.values():
            if live.work.claim and not live.terms.keep:
                with suppress(RemoteError):
                    live.work.delete()
