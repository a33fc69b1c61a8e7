"""What changed between two reports. Pairs change from night to night, so figures are compared by node."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import UNSET

from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.model import Model
from aicr_compile.formats.report import STATUSES, Report, ReportedMetric, ReportedRun
from aicr_compile.formats.topology import group_name
from aicr_compile.reports.common import when, where
from aicr_compile.reports.figures import Figures

Kind = Literal["verdict", "status", "came", "went", "driver", "vbios", "image", "check"]
_BEST_FIRST = ("pass", "inconclusive", "skipped", "fail", *reversed(STATUSES))


class Change(Model):
    """Of a node, a group, a check or a run. What is absent on one side is empty there."""

    kind: Kind
    name: str
    old: str
    new: str
    worse: bool = False


class Regression(Model):
    """A node's best figure among like runs that passed, in each report."""

    name: str
    check: str
    metric: str
    unit: str
    size: int  # of those runs, in nodes
    old: float
    new: float
    change: float  # as a fraction of the old


class Side(Model):
    """One of the two reports."""

    verdict: str
    date: str
    cluster: str
    simulated: bool


class ReportDiff(Model):
    """What `diff --format json` prints for two reports."""

    format_version: Literal[1]
    worse: bool
    old: Side
    new: Side
    changes: list[Change]
    regressions: list[Regression]
    compared: int  # figures that had a like run on both sides


class _Like(NamedTuple):
    """Runs are alike if they agree on all this. None is unknown, and agrees with anything."""

    level: str | None  # the label of the narrowest group that holds the run
    transport: str | None
    gpus_per_node: int | None
    max_bytes: int | None

    def fits(self, other: "_Like") -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in zip(self, other, strict=True))


def compare_reports(old: Report, new: Report, regression: float) -> ReportDiff:
    """Raises InputError if they have no check in common."""
    checks = [{run.check for run in report.runs if run.verdict != "skipped"} for report in (old, new)]
    if not checks[0] & checks[1]:
        listed = " against ".join(abbreviate(sorted(names)) or "none" for names in checks)
        raise input_error("diff", f"the reports have no check in common: {listed}")
    changes = [
        *_changed("verdict", {"overall": old.verdict}, {"overall": new.verdict}),
        *_status_changes(old, new),
        *(Change("check", name, "ran", "") for name in sorted(checks[0] - checks[1])),
        *(Change("check", name, "", "ran") for name in sorted(checks[1] - checks[0])),
        *_changed("driver", _versions(old, "driver"), _versions(new, "driver")),
        *_changed("vbios", _versions(old, "vbios"), _versions(new, "vbios")),
        *_changed("image", _images(old), _images(new)),
    ]
    pairs = list(_like_figures(old, new))
    fallen = [item for item, sign in pairs if -sign * item.change > regression]
    sides = (Side(item.verdict, when(item), where(item), bool(item.simulated)) for item in (old, new))
    worse = bool(fallen) or any(change.worse for change in changes)
    return ReportDiff(1, worse, next(sides), next(sides), changes, fallen, len(pairs))


def _changed(kind: Kind, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    for name in new:
        if name not in old or old[name] == new[name]:
            continue
        ranked = kind in ("verdict", "status")
        worse = ranked and _BEST_FIRST.index(new[name]) > _BEST_FIRST.index(old[name])
        yield Change(kind, name, old[name], new[name], worse)


def _status_changes(old: Report, new: Report) -> Iterator[Change]:
    """A node that comes is worse news only if it is not healthy. With no fleet, runs stand for nodes."""
    if old.nodes is UNSET or new.nodes is UNSET:
        yield from _changed("status", *({run.name: run.verdict for run in item.runs} for item in (old, new)))
        return
    before, after = (
        {node.name: node.status for node in item.nodes or () if not node.gone} for item in (old, new)
    )
    yield from _changed(
        "status", *({group_name(g.id): g.status for g in item.groups or ()} for item in (old, new))
    )
    yield from _changed("status", before, after)
    yield from (
        Change("came", name, "", now, now != "healthy") for name, now in after.items() if name not in before
    )
    yield from (Change("went", name, then, "") for name, then in before.items() if name not in after)


def _versions(report: Report, field: Literal["driver", "vbios"]) -> dict[str, str]:
    gpus = [(node.name, gpu) for node in report.nodes or () for gpu in node.gpus or ()]
    gpus += [(gpu.node or run.name, gpu) for run in report.runs for gpu in run.gpus or ()]
    return _joined([(name, version) for name, gpu in gpus if (version := getattr(gpu, field))])


def _images(report: Report) -> dict[str, str]:
    return _joined(
        [(run.check, image) for run in report.runs if not run.is_superseded for image in run.images or ()]
    )


def _joined(items: Sequence[tuple[str, str]]) -> dict[str, str]:
    found = defaultdict(set)
    for name, value in items:
        found[name].add(value)
    return {name: ", ".join(sorted(values)) for name, values in found.items()}


_Subject = tuple[str, str, str, str, int]  # the first fields of a Regression


def _like_figures(old: Report, new: Report) -> Iterator[tuple[Regression, int]]:
    """Each with 1 if more is better, and else -1. The best counts, so that a slow partner costs nothing."""
    before = _figures(old)
    after = _figures(new)
    for subject, (sign, now) in after.items():
        found = []
        for like, figures in now.items():
            then = [
                value
                for other, values in before.get(subject, (0, {}))[1].items()
                if like.fits(other)
                for value in values
            ]
            if then and (was := sign * max(sign * value for value in then)):
                best = sign * max(sign * value for value in figures)
                found.append(Regression(*subject, was, best, round((best - was) / abs(was), 6)))
        if found:
            yield max(found, key=lambda item: sign * item.change), sign


def _figures(report: Report) -> dict[_Subject, tuple[int, dict[_Like, list[float]]]]:
    found: dict[_Subject, tuple[int, dict[_Like, list[float]]]] = {}
    own = Figures(report)
    chains = defaultdict(list)
    for group in sorted(report.groups or (), key=lambda group: -len(group.path)):
        members = frozenset(group.nodes)
        for name in members:
            chains[name].append((group.label, members))
    for run in report.runs:
        if run.verdict != "pass":
            continue
        holding = (
            label for label, members in chains[min(run.nodes, default="")] if members.issuperset(run.nodes)
        )
        like = _like(run, next(holding, "") if report.groups and len(run.nodes) > 1 else None)
        names = [name for name in run.nodes if own.is_its_own(run, name)] if report.nodes else [run.name]
        for metric in _metrics(run):
            if (value := run.metrics.get(metric.name)) is not None:
                for name in names:
                    subject = (name, run.check, metric.name, metric.unit, len(run.nodes))
                    blank = (1 if metric.more_is_better else -1, dict[_Like, list[float]]())
                    found.setdefault(subject, blank)[1].setdefault(like, []).append(value)
    return found


def _like(run: ReportedRun, level: str | None) -> _Like:
    """An older report shows its GPUs and its largest size only by its ranks and its curve."""
    by_ranks = len(run.ranks) // len({rank.host for rank in run.ranks}) if run.ranks else None
    by_curve = 1 << (run.curve[-1].bytes - 1).bit_length() if run.curve and run.curve[-1].bytes > 0 else None
    largest = 1 << (run.max_bytes - 1).bit_length() if run.max_bytes else by_curve
    return _Like(level, run.transport or None, run.gpus_per_node or by_ranks, largest)


def _metrics(run: ReportedRun) -> list[ReportedMetric]:
    directed = (item for item in run.thresholds if item.operator[0] in "<>")
    return [
        *(ReportedMetric(item.metric, item.unit, item.is_floor) for item in directed),
        *(run.no_floor or ()),
    ]
