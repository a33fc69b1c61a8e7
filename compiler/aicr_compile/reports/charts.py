"""Inline SVG for the HTML report."""

import html
import math
from collections.abc import Sequence

from aicr_compile.core.duration import format_duration
from aicr_compile.core.markup import printable
from aicr_compile.core.sizes import size_in_words
from aicr_compile.formats.report import CURVE_METRIC, CurvePoint, ReportedIteration
from aicr_compile.formats.threshold import Threshold

WIDTH, HEIGHT = 640, 240
LEFT, RIGHT, TOP, BOTTOM = 52, 612, 22, 206
BINS = 40


def _round_up(value: float) -> float:
    """A top for an axis, whose quarters are round numbers."""
    if value < 1e-6:
        return 1
    scale = 10.0 ** math.floor(math.log10(value / 4))
    return 4 * scale * next(step for step in (1, 1.5, 2, 2.5, 5, 10.001) if 4 * step * scale >= value)


def _frame(label: str, top: float, unit: str, body: Sequence[str]) -> str:
    grid = []
    for quarter in range(5):
        y = BOTTOM - (BOTTOM - TOP) * quarter / 4
        grid.append(
            f'<path class="grid" d="M{LEFT} {y:.0f}H{RIGHT}"/><text x="{LEFT - 6}" y="{y + 4:.0f}" '
            f'text-anchor="end">{top * quarter / 4:.4g}</text>'
        )
    axis = f'<text x="{LEFT - 6}" y="10" text-anchor="end">{unit}</text>'
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{label}">{axis}{"".join(grid)}{"".join(body)}</svg>'
    )


def _tick(x: float, text: str) -> str:
    return f'<text x="{x:.0f}" y="{BOTTOM + 18}" text-anchor="middle">{text}</text>'


def _bounds(threshold: Threshold) -> list[tuple[str, float]]:
    stated = [("stated", threshold.value)] if threshold.value != threshold.effective else []
    return [*stated, ("effective", threshold.effective)]


def curve(points: Sequence[CurvePoint], threshold: Threshold | None) -> str:
    """Bus bandwidth by message size, on a logarithmic axis, against the floor."""
    points = [point for point in points if point.bytes > 0]
    if not points:
        return ""
    floors = _bounds(threshold) if threshold and threshold.metric == CURVE_METRIC else []
    top = _round_up(1.05 * max([*(point.busbw for point in points), *(value for _, value in floors)]))
    low, high = (math.log2(points[index].bytes) for index in (0, -1))

    def x(size: int) -> float:
        return LEFT + (RIGHT - LEFT) * ((math.log2(size) - low) / (high - low) if high > low else 0.5)

    def y(busbw: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * busbw / top

    body = [
        _tick(x(point.bytes), size_in_words(point.bytes)) for point in points[:: -math.ceil(len(points) / 7)]
    ]
    for name, value in floors:
        above = name == "stated" or len(floors) == 1
        body.append(
            f'<path class="{name}" d="M{LEFT} {y(value):.1f}H{RIGHT}"/><text x="{LEFT + 6}" '
            f'y="{y(value) + (-5 if above else 13):.0f}">{name} floor {value:.6g}</text>'
        )
    line = " ".join(f"{x(point.bytes):.0f},{y(point.busbw):.1f}" for point in points)
    last = points[-1]
    body.append(
        f'<polyline class="curve" points="{line}"/><circle class="mark" cx="{x(last.bytes):.0f}" '
        f'cy="{y(last.busbw):.1f}" r="4"/>'
    )
    body.append(
        f'<text class="value" x="{x(last.bytes):.0f}" y="{y(last.busbw) - 9:.0f}" '
        f'text-anchor="end">{last.busbw:.2f}</text>'
    )
    return _frame("Bus bandwidth by message size", top, "GB/s", body)


def over_time(iterations: Sequence[ReportedIteration], threshold: Threshold | None) -> str:
    """A burn-in's figure against its floor. Of the iterations that share a pixel, the lowest is drawn."""
    points = [(item.seconds, item.figure) for item in iterations if item.figure is not None]
    if not points or not threshold:
        return ""
    top = _round_up(1.05 * max(threshold.effective, *(figure for _, figure in points)))
    end, lowest = max(1, *(seconds for seconds, _ in points)), dict[int, float]()
    for seconds, figure in points:
        x = round(LEFT + (RIGHT - LEFT) * seconds / end)
        lowest[x] = min(figure, lowest.get(x, figure))

    def y(figure: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * figure / top

    line, floor = " ".join(f"{x},{y(figure):.1f}" for x, figure in lowest.items()), y(threshold.effective)
    body = [_tick(LEFT + (RIGHT - LEFT) * n / 4, format_duration(end * n / 4)) for n in range(5)]
    body.append(
        f'<path class="effective" d="M{LEFT} {floor:.1f}H{RIGHT}"/><text x="{LEFT + 6}" y="{floor + 13:.0f}">'
        f'floor {threshold.effective:.6g}</text><polyline class="curve" points="{line}"/>'
    )
    return _frame("The figure over time", top, html.escape(printable(threshold.unit)), body)


def histogram(figures: Sequence[float], threshold: Threshold) -> str:
    """A low bar has its count on it, so that one slow run shows beside a thousand good ones."""
    floors, word = _bounds(threshold)[-1:], "floor" if threshold.is_floor else "limit"
    metric, unit = (html.escape(printable(text)) for text in (threshold.metric, threshold.unit))
    widest = _round_up(1.02 * max([*figures, *(value for _, value in floors)]))
    counts = [0] * BINS
    for figure in figures:
        counts[max(0, min(BINS - 1, int(figure / widest * BINS)))] += 1
    top, step = max(4.0, _round_up(1.08 * max(counts))), (RIGHT - LEFT) / BINS
    body = [
        _tick(LEFT + (RIGHT - LEFT) * quarter / 4, f"{widest * quarter / 4:.4g} {unit}")
        for quarter in range(5)
    ]
    for index, number in enumerate(counts):
        if number:
            height, start = max(3.0, (BOTTOM - TOP) * number / top), widest * index / BINS
            tip = f"{number} at {start:.4g} to {start + widest / BINS:.4g} {unit}"
            body.append(
                f'<rect class="mark" x="{LEFT + index * step + 1:.1f}" y="{BOTTOM - height:.1f}" '
                f'width="{step - 2:.1f}" height="{height:.1f}"><title>{tip}</title></rect>'
            )
            if number < 100 and number < top / 10:
                body.append(
                    f'<text x="{LEFT + (index + 0.5) * step:.0f}" y="{BOTTOM - height - 4:.0f}" '
                    f'text-anchor="middle">{number}</text>'
                )
    for name, value in floors:
        x = LEFT + (RIGHT - LEFT) * value / widest
        body.append(
            f'<path class="{name}" d="M{x:.1f} {TOP}V{BOTTOM}"/><text x="{x:.0f}" y="{TOP - 6}" '
            f'text-anchor="middle">{name} {word} {value:.6g}</text>'
        )
    return _frame(f"Runs by {metric}", top, "runs", body)
