"""`fabric` on simulated fleets: what it names, at what cost, and its memory at 10,000 nodes."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from tests.standins.fleet import Fleet, random_fleet
from tests.support.campaigns import FLOORS, TWO_NODE_FLOOR, Campaign, play, simulate
from tests.support.inputs import manifest
from tests.support.places import PROGRAM
from tests.support.scoring import Score, score
from tools.bench.timing import show, side_by_side

FLEETS = 100


def _one(seed: int, floors: dict[str, str], how: dict[str, object]) -> Score:
    fleet = random_fleet(seed, **how)
    with TemporaryDirectory() as scratch, chdir(scratch):
        return score(fleet, play(fleet, floors))


def _scores(floors: dict[str, str] = FLOORS, **how: object) -> list[Score]:
    with ProcessPoolExecutor() as pool:
        return list(pool.map(_one, range(FLEETS), [floors] * FLEETS, [how] * FLEETS))


def _share(scores: list[Score], whole: str, lacking: str) -> tuple[float, str]:
    total, less = sum(getattr(s, whole) for s in scores), sum(len(getattr(s, lacking)) for s in scores)
    return 100 * (total - less) / total, f"{total - less:,} of {total:,}"


def _blamed(scores: list[Score]) -> int:
    return sum(len(item.blamed) for item in scores)


def diagnosing() -> None:
    scores = _scores()
    show("Sound nodes or groups called faulty", _blamed(scores), 0, f"in {FLEETS} fleets")
    for what, whole, lacking, target in (
        ("Lasting faults named, %", "lasting", "missed", 100),
        ("Intermittent nodes that failed and were named, %", "fired", "unnamed", 95),
        ("Sound nodes in good groups that end healthy, %", "sound", "doubted", 99.5),
    ):
        share, detail = _share(scores, whole, lacking)
        show(what, share, target, detail, at_least=True)
    show("Intermittent nodes that failed and end healthy", sum(len(s.cleared) for s in scores), 0, "")
    show(
        "Steps, at most", max(s.steps for s in scores), 14, f"{mean(s.steps for s in scores):.1f} in the mean"
    )
    runs = [item.runs_for_each_node for item in scores]
    show(
        "Mean runs for each node",
        mean(runs),
        8,
        f"{sum(n > 8 for n in runs)} fleets had more, up to {max(runs):.1f}",
    )
    for what, others in (
        ("With no labels: called faulty outside the bad groups", _scores(labelled=False)),
        ("With only the two-node floor: called faulty", _scores(TWO_NODE_FLOOR)),
        ("With the bad path between two nodes: called faulty", _scores(path_between="nodes")),
    ):
        detail = (
            f"{_share(others, 'lasting', 'missed')[1]} lasting faults named; "
            f"{_share(others, 'sound', 'doubted')[0]:.1f}% end healthy; "
            f"{mean(item.runs_for_each_node for item in others):.1f} runs for each node"
        )
        show(what, _blamed(others), 0, detail)


def at_scale() -> None:
    """Through the commands, with logs."""
    fleet = Fleet.of(10_000, 16, slow={f"gpu-{n}" for n in range(100, 10_000, 100)}, slow_uplinks={"leaf-7"})
    campaign, planning, judging = Campaign(fleet), [], []
    while not judging or '"done": true' not in Path(f"step-{len(judging)}.json").read_text():
        step = f"step-{len(judging) + 1}"
        planning += side_by_side([[PROGRAM, "build", *campaign.inputs(), "-o", step]], 1)
        simulate(manifest(step), fleet, f"{step}-evidence")
        command = [PROGRAM, "evaluate", step, "--evidence", f"{step}-evidence", *campaign.previous]
        judging += side_by_side([[*command, "--format", "json", "-o", f"{step}.json"]], 1, exit_code=1)
        campaign.bundles.append(step)
    for what, costs in (("Planning", planning), ("Judging", judging)):
        detail = f"the worst of {len(costs)} steps; at most {max(cost.seconds for cost in costs):.0f} s"
        show(f"{what} a step of 10,000 nodes, peak MB", max(cost.megabytes for cost in costs), 1000, detail)


PARTS = {"diagnosis": diagnosing, "campaign": at_scale}
