"""A run's life cycle and the order of runs, with no cluster."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from aicr_compile.applier import retrying
from aicr_compile.applier.life.cycle import Phase, Result, after_view, after_work, begin, nodes_held
from aicr_compile.applier.life.schedule import Schedule
from aicr_compile.applier.life.view import Duty, Terms, View
from aicr_compile.applier.renewing import Renewer
from aicr_compile.core.names import ROLE_LABEL
from aicr_compile.formats.bundle import Queueing
from aicr_compile.formats.stored import StoredBundle
from tests.support.places import ROOT

BUNDLE = StoredBundle(Path(ROOT, "golden/h100-eks")).index
RUN = replace(BUNDLE.runs[0], nodes=["a", "b"])
TERMS = Terms(
    RUN, BUNDLE.checks[RUN.check], Duty.RUN, limit=1000, queue_limit=5000, grace=45, teardown_limit=180
)
WATCHING = (Phase.AWAIT_JOB, Phase.LIVE, Phase.AWAIT_DISMISSAL, Phase.AWAIT_DELETION, Phase.AWAIT_STOP)
JOB, SUSPENDED = {"spec": {}}, {"spec": {"suspend": True}}
COMPLETE = {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}


def pod(role, node, phase="Running", state=None):
    return {
        "metadata": {"name": f"{role}-{node}", "labels": {ROLE_LABEL: role}},
        "spec": {"nodeName": node, "schedulerName": "any"},
        "status": {
            "phase": phase,
            "containerStatuses": [{"name": "node", "state": state or {"running": {}}}],
        },
    }


PODS = [pod("node", "a"), pod("node", "b"), pod("launcher", "a")]
UNPLACED = [pod("node", "", "Pending", {"waiting": {}})]
NO_IMAGE = [pod("node", "a", "Pending", {"waiting": {"reason": "ImagePullBackOff"}})]


def live_through(*steps, terms=TERMS):
    """From the moment that its job is created. A step is a view, or the result of some work."""
    view = View(0)
    life = begin(terms, view)
    for step in (Result(), Result(), *steps):
        if isinstance(step, View):
            life = after_view(life, view := step, terms)
        else:
            life = after_work(life, step, view, terms)
    return life


@pytest.mark.parametrize(
    ("views", "outcome"),
    [
        pytest.param([View(1, JOB, pods=PODS), View(999, JOB, pods=PODS)], None, id="still-in-time"),
        pytest.param([View(1, JOB, pods=PODS), View(1001, JOB, pods=PODS)], "timeout", id="too-long"),
        pytest.param([View(1, JOB), View(2000, JOB, blind="503")], None, id="no-clock-counts-in-an-outage"),
        pytest.param(
            [View(1, JOB), View(2000, JOB, blind="503"), View(2001, COMPLETE)], "complete", id="ended-unseen"
        ),
        pytest.param([View(1, JOB, blind="503", blind_too_long=True)], "error", id="outage-without-end"),
        pytest.param(
            [View(1, SUSPENDED), View(4000, JOB, pods=PODS), View(4999, JOB, pods=PODS)], None, id="queued"
        ),
        pytest.param([View(1, SUSPENDED), View(5001, SUSPENDED)], "stuck", id="never-admitted"),
        pytest.param([View(1, JOB, pods=PODS), View(2, SUSPENDED)], "error", id="evicted-by-its-queue"),
        pytest.param([View(1, JOB), View(320, JOB)], "stuck", id="no-pod"),
        pytest.param([View(1, JOB, job_is_deleted=True)], "error", id="job-deleted"),
        pytest.param([View(1, COMPLETE, stop=True)], "complete", id="a-signal-does-not-spoil-a-result"),
        pytest.param([View(1, COMPLETE, pods=PODS)], None, id="pods-are-a-moment-behind"),
        pytest.param([View(400)], "error", id="job-never-seen"),
    ],
)
def test_when_a_run_ends(views, outcome):
    ending = live_through(*views).ending
    assert (ending and ending.outcome) == outcome


def test_pods_that_a_gang_scheduler_holds_are_queued_and_not_stuck():
    gang = TERMS._replace(run=replace(RUN, queueing=Queueing(5000, suspended=False, unplaced=True)))
    views = [View(1, JOB, pods=UNPLACED), View(4000, JOB, pods=UNPLACED)]
    assert live_through(*views).ending and not live_through(*views, terms=gang).ending


def test_a_pod_that_is_pulling_again_gets_more_time():
    stuck = [View(1, JOB, pods=NO_IMAGE), View(50, JOB, pods=NO_IMAGE)]
    assert live_through(*stuck, Result()).phase is Phase.SAVE
    assert live_through(*stuck, Result(pulling=True), View(55, JOB, pods=NO_IMAGE)).phase is Phase.LIVE
    assert live_through(*stuck, Result(pulling=True), View(70, JOB, pods=NO_IMAGE)).phase is Phase.CHECK_PULL


def test_a_node_is_free_once_its_own_pods_have_gone():
    ended = [View(1, COMPLETE), Result()]
    assert nodes_held(live_through(*ended), View(2)) is None
    deleted = live_through(*ended, Result())
    assert nodes_held(deleted, View(2, pods=PODS[1:2])) == {"b"}
    assert (
        nodes_held(deleted, View(2, pods=UNPLACED)) is None
        and nodes_held(deleted, View(2, blind="503")) is None
    )


def test_gpus_outrank_a_log_that_could_not_be_saved():
    kept = [View(1, JOB, pods=PODS, stop=True), Result("disk full", log_remains=True), Result()]
    assert live_through(*kept, View(5, JOB)).phase is Phase.RELEASE
    assert live_through(*kept, View(100, JOB, pods=PODS)).phase is Phase.DELETE


VIEWS = st.builds(
    View,
    now=st.sampled_from([0, 1, 50, 400, 6000]),
    job=st.sampled_from([{}, JOB, SUSPENDED, COMPLETE]),
    pods=st.sampled_from([[], PODS, UNPLACED, NO_IMAGE]),
    blind=st.sampled_from(["", "", "503"]),
    **dict.fromkeys(("job_is_deleted", "namespace_is_gone", "stop", "lease_is_lost"), st.booleans()),
)
RESULTS = st.sampled_from(
    [Result()] * 3 + [Result("no"), Result("no", foreign=True), Result("no", log_remains=True)]
)


@given(st.lists(st.tuples(VIEWS, RESULTS), max_size=12), st.sampled_from(list(Duty)), st.booleans())
def test_whatever_happens_a_life_ends_and_what_it_owns_is_torn_down_or_told_of(steps, duty, keep):
    terms, now = TERMS._replace(duty=duty, keep=keep), 0
    life, phases = begin(terms, View(0)), []
    for view, result in (*steps, *[(View(10_000, JOB, pods=PODS), Result())] * 14):
        view = view._replace(now=(now := now + view.now))
        phases.append(life.phase)
        if life.phase in WATCHING:
            life = after_view(life, view, terms)
        elif life.phase is not Phase.DONE:
            life = after_work(life, result, view, terms)
    assert life.phase is Phase.DONE and phases.count(Phase.SAVE) <= 1 and phases.count(Phase.DELETE) <= 1
    assert Phase.CREATE not in phases or Phase.SAVE in phases
    if life.owned:
        assert Phase.DELETE in phases or (Phase.RELEASE in phases and (life.problems or life.warnings))
    else:
        assert {Phase.CREATE, Phase.DELETE, Phase.STOP_PODS}.isdisjoint(phases)


@given(
    st.lists(st.lists(st.sampled_from("abcdef"), unique=True, max_size=3), max_size=15),
    st.integers(1, 4),
    st.randoms(),
)
def test_runs_that_share_a_node_go_in_order_and_no_free_run_waits(groups, width, random):
    runs = [replace(RUN, namespace=str(number), nodes=group) for number, group in enumerate(groups)]
    schedule, waiting, live = Schedule(runs, width), list(runs), []

    def is_free(run):
        earlier = [*live, *waiting[: waiting.index(run)]]
        return all(run.nodes and other.nodes and set(run.nodes).isdisjoint(other.nodes) for other in earlier)

    while waiting or live:
        while run := schedule.take():
            assert is_free(run) and len(live) < width
            waiting.remove(run)
            live.append(run)
        assert len(live) == width or not any(map(is_free, waiting))
        schedule.release(live.pop(random.randrange(len(live))))


def test_a_node_that_stays_occupied_stops_only_its_own_later_runs():
    first, second, third = (replace(RUN, namespace=n, nodes=list(n)) for n in ("ab", "ac", "bd"))
    schedule = Schedule([first, second, third], 3)
    schedule.release(schedule.take(), still_held={"a"})
    assert schedule.take() is third and not schedule.take()
    schedule.abandon(first)
    assert "may still hold the node a" in schedule.obstacle(schedule.take()) and not schedule.obstacle(third)


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(retrying, "time", Clock())
    return retrying.time


def test_the_rate_limit_allows_one_burst(clock):
    limit = retrying.RateLimit(10)
    for _ in range(111):
        limit.wait()
    assert clock.now == pytest.approx(1010)


@pytest.mark.parametrize(("others_succeed", "patience"), [(True, 60), (False, 900)])
def test_an_outage_is_waited_out_for_longer_than_one_failing_request(clock, others_succeed, patience):
    retrier = retrying.Retrier()
    retrier.longest_outage = 900
    retrier.note(None)

    def request():
        if others_succeed:
            retrier.note(None)
        retrier.note(error := retrying.ApiError(500, "no"))
        raise error

    with pytest.raises(retrying.ApiError):
        retrier.persist(request)
    assert 0 < clock.now - 1000 - patience < 7


def test_many_leases_last_longer_so_that_renewals_stay_within_their_share():
    renewer = Renewer()
    assert renewer.duration(60, qps=100) == 60
    for _ in range(1000):
        renewer.add(lambda: None, after=math.pow(10, 6))
    assert 19 < 1000 / renewer.interval(renewer.duration(60, qps=100)) <= 20
