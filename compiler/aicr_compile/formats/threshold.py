"""Thresholds on measurements. They compare as numbers, never as versions."""

import math
import re
from typing import cast

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.model import Model
from aicr_compile.formats.demand import Limit, Metric, Operator

_THRESHOLD = re.compile(
    r"(>=|<=|==|!=|>|<|=|)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(.*)"
)


class Threshold(Model):
    """A bound on one metric. `effective` is `value` with the tolerance applied."""

    metric: str
    operator: Operator
    value: float
    unit: str
    tolerance: float
    effective: float
    built_tolerance: float | UnsetType = UNSET  # the bundle's, where it was judged with another

    @property
    def limit(self) -> Limit:
        """What a measurement is held against."""
        return {"metric": self.metric, "operator": self.operator, "bound": self.effective}

    @property
    def is_floor(self) -> bool:
        """Whether more is better."""
        return self.operator in (">=", ">")

    def with_tolerance(self, tolerance: float) -> "Threshold":
        """A tolerance lowers a floor and raises a ceiling. Equality has none."""
        direction = {">=": -1, ">": -1, "<=": 1, "<": 1}.get(self.operator, 0)
        effective = float(f"{self.value * (1 + direction * tolerance):.12g}")
        return replace(self, tolerance=float(tolerance) if direction else 0.0, effective=effective)

    def judged_with(self, tolerance: float | None) -> "Threshold":
        """With the tolerance of one evaluation, which leaves no mark on the next. None is the bundle's."""
        built = self.tolerance if self.built_tolerance is UNSET else self.built_tolerance
        judged = self.with_tolerance(built if tolerance is None else tolerance)
        return replace(judged, built_tolerance=UNSET if judged.tolerance == built else built)

    def describe(self) -> str:
        """Both bounds, in words."""
        unit = f" {self.unit}".rstrip()
        stated = f"{self.operator} {self.value:.12g}{unit}"
        effective = f"{self.operator} {self.effective:.12g}{unit}"
        return f"{stated} (tolerance {self.tolerance * 100:.4g}%, effective {effective})"


def parse_threshold(text: str, at: Position | str, metric: Metric) -> Threshold:
    """From text such as `>= 300 GB/s`, with no tolerance yet."""
    unit = metric.get("unit", "")
    default_operator = metric.get("operator", ">=")
    example = (
        f"write it like '{default_operator} 300 {unit}'"
        if unit
        else f"write it like '{default_operator} 0.5'"
    )
    if re.search(r"\d,\d", text):
        message = f"the comma in the threshold {text!r} could be a decimal or a thousands mark"
        raise input_error(at, message, "write 1.5 or 1500")
    if operator := re.match(r"\s*(=>|=<|<>)", text):
        raise input_error(at, f"{operator[1]!r} in the threshold is not an operator", example)
    match = _THRESHOLD.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    if not match or not math.isfinite(value := float(match[2])):
        raise input_error(at, f"the threshold {text!r} is not a finite number", example)
    if value < 0:
        raise input_error(at, f"the threshold {text!r} is negative", example)
    # Gb/s and GB/s differ eightfold, and aicr reads both as GB/s, so no unit is converted.
    if match[3] and match[3] not in (unit, unit.replace("/s", "ps"), unit.upper()):
        wanted = f"in {unit}" if unit else "a plain number"
        raise input_error(
            at, f"the threshold {text!r} ends in {match[3]!r}, but this measurement is {wanted}", example
        )
    symbol = {"": default_operator, "=": "=="}.get(match[1], match[1])
    return Threshold(metric["name"], cast(Operator, symbol), value, unit, 0.0, value)


def parse_tolerance(text: str, at: Position | str = "--tolerance") -> float:
    """A fraction (0.1) or a percentage (10%)."""
    try:
        value = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1:
        raise input_error(at, f"{text!r} is not a fraction from 0 up to 1", "write 0, 0.1 or 10%")
    return value


def doubt_about(threshold: Threshold, metric: Metric) -> str | None:
    """Why a threshold lets a bad result pass, if it plainly does. More bandwidth is always better."""
    better = metric.get("operator") or (">=" if re.search("[Bb](/s|ps)$", threshold.unit) else "")
    stated = f"the threshold {threshold.operator} {threshold.value:.12g} on {threshold.metric}"
    if threshold.is_floor and threshold.effective == 0 and (better or threshold.operator == ">="):
        return f"{stated} passes any figure"
    if better[:1] in ("<", ">") and threshold.operator[0] not in (better[0], "="):
        return f"{stated} passes the worst figures, since {'more' if better[0] == '>' else 'less'} is better"
    return None
