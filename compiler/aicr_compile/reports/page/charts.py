"""The geometry of the page's charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from aicr_compile.core.duration import format_duration
from aicr_compile.core.sizes import size_in_words
from aicr_compile.formats.report import CURVE_METRIC, CurvePoint, ReportedIteration, ReportedMetric
from aicr_compile.formats.threshold import Threshold

LEFT, RIGHT, TOP, BOTTOM = 52, 600, 22, 206  # of the plot, in a picture of 640 by 240
BINS = 40


@dataclass
class Chart:
    """Its vertical axis goes from zero to `top`."""

    label: str
    top: float
    unit: str
    paths: list[tuple[str, str]] = field(default_factory=list)  # a class, and the path
    texts: list[tuple[int, int, str, str]] = field(default_factory=list)  # x, y, the anchor and the text
    bars: list[tuple[float, float, float, float, str]] = field(default_factory=list)  # a box, and its tip
    line: str = ""

    def __post_init__(self) -> None:
        self.write(LEFT - 6, 10, self.unit, "end")
        for quarter in range(5):
            value = self.top * quarter / 4
            self.paths.append(("grid", f"M{LEFT} {self.y(value):.0f}H{RIGHT}"))
            self.write(LEFT - 6, self.y(value) + 4, f"{value:.6g}", "end")

    def y(self, value: float) -> float:
        """How far down the picture this value is."""
        return BOTTOM - (BOTTOM - TOP) * value / self.top

    def write(self, x: float, y: float, text: str, anchor: str = "middle") -> None:
        """Adds a label."""
        self.texts.append((round(x), round(y), anchor, text))

    def level(self, kind: str, value: float, text: str, above: bool) -> None:
        """Adds a labelled line across the plot, at this value."""
        self.paths.append((kind, f"M{LEFT} {self.y(value):.1f}H{RIGHT}"))
        self.write(LEFT + 6, self.y(value) + (-5 if above else 13), text, "start")


def _x(share: float) -> float:
    return LEFT + (RIGHT - LEFT) * share


def _round_up(value: float) -> float:
    """A top for an axis, whose quarters are round numbers."""
    if value < 1e-6:
        return 1
    scale = 10.0 ** math.floor(math.log10(value / 4))
    return 4 * scale * next((step for step in (1, 1.5, 2, 2.5, 5) if 4 * step * scale >= value), 10)


def curve(points: Sequence[CurvePoint], threshold: Threshold | None) -> Chart | None:
    """Bus bandwidth by message size, on a logarithmic axis, against the floor."""
    if not (points := [point for point in points if point.bytes > 0]):
        return None
    floors = {}
    if threshold and threshold.metric == CURVE_METRIC:
        floors = {threshold.value: "stated", threshold.effective: "effective"}
    top = _round_up(1.05 * max([*(point.busbw for point in points), *floors]))
    chart = Chart("Bus bandwidth by message size", top, "GB/s")
    low, high = (math.log2(points[index].bytes) for index in (0, -1))

    def x(size: int) -> float:
        return _x((math.log2(size) - low) / (high - low) if high > low else 0.5)

    for point in points[:: -math.ceil(len(points) / 7)]:
        chart.write(x(point.bytes), BOTTOM + 18, size_in_words(point.bytes))
    for value, kind in floors.items():
        chart.level(kind, value, f"{kind} floor {value:.6g}", above=kind == "stated" or len(floors) == 1)
    chart.line = " ".join(f"{x(point.bytes):.0f},{chart.y(point.busbw):.1f}" for point in points)
    chart.write(x(points[-1].bytes), chart.y(points[-1].busbw) - 9, f"{points[-1].busbw:.2f}", "end")
    return chart


def over_time(iterations: Sequence[ReportedIteration], threshold: Threshold | None) -> Chart | None:
    """A burn-in's figure against its floor. Of the iterations that share a pixel, the lowest is drawn."""
    points = [(item.seconds, item.figure) for item in iterations if item.figure is not None]
    if not points or not threshold:
        return None
    top = _round_up(1.05 * max(threshold.effective, *(figure for _, figure in points)))
    chart = Chart("The figure over time", top, threshold.unit)
    end = max(1, *(seconds for seconds, _ in points))
    lowest = dict[int, float]()
    for seconds, figure in points:
        x = round(_x(seconds / end))
        lowest[x] = min(figure, lowest.get(x, figure))
    for quarter in range(5):
        chart.write(_x(quarter / 4), BOTTOM + 18, format_duration(end * quarter / 4))
    chart.level("effective", threshold.effective, f"floor {threshold.effective:.6g}", above=False)
    chart.line = " ".join(f"{x},{chart.y(figure):.1f}" for x, figure in lowest.items())
    return chart


def histogram(figures: Sequence[float], measure: ReportedMetric, threshold: Threshold | None) -> Chart:
    """A low bar has its count on it, so that one slow run shows beside a thousand good ones."""
    widest = _round_up(1.02 * max(*figures, threshold.effective if threshold else 0))
    counts = [0] * BINS
    for figure in figures:
        counts[max(0, min(BINS - 1, int(figure / widest * BINS)))] += 1
    chart = Chart(f"Runs by {measure.name}", 4 * math.ceil(_round_up(1.08 * max(counts)) / 4), "runs")
    for quarter in range(5):
        chart.write(_x(quarter / 4), BOTTOM + 18, f"{widest * quarter / 4:.6g} {measure.unit}")
    for index, number in enumerate(counts):
        if not number:
            continue
        height = round(max(3.0, BOTTOM - chart.y(number)), 1)
        start = widest * index / BINS
        tip = f"{number} at {start:.4g} to {start + widest / BINS:.4g} {measure.unit}"
        width = round((RIGHT - LEFT) / BINS - 2, 1)
        chart.bars.append((round(_x(index / BINS) + 1, 1), round(BOTTOM - height, 1), width, height, tip))
        if number < min(100, chart.top / 10):
            chart.write(_x((index + 0.5) / BINS), BOTTOM - height - 4, str(number))
    if threshold:
        x = _x(threshold.effective / widest)
        chart.paths.append(("effective", f"M{x:.1f} {TOP}V{BOTTOM}"))
        chart.write(x, TOP - 6, f"{'floor' if threshold.is_floor else 'limit'} {threshold.effective:.6g}")
    return chart
