"""Thresholds on measurements. They compare as numbers, never as versions."""

import math
import re

from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json

_THRESHOLD = re.compile(
    r"(>=|<=|==|!=|>|<|=|)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(.*)"
)


def parse_threshold(text: str, at: Position | str, unit: str, default_operator: str = ">=") -> Json:
    """`>= 300 GB/s` as bundle.json holds it, with no tolerance yet."""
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
    return {"operator": symbol, "value": value, "unit": unit, "tolerance": 0.0, "effective": value}


def with_tolerance(threshold: Json, tolerance: float) -> Json:
    """A tolerance lowers a floor and raises a ceiling. Equality has none."""
    direction = {">": -1, "<": 1}.get(threshold["operator"][0], 0)
    effective = float(f"{threshold['value'] * (1 + direction * tolerance):.12g}")
    return threshold | {"tolerance": float(tolerance) if direction else 0.0, "effective": effective}


def parse_tolerance(text: str) -> float:
    """A fraction (0.1) or a percentage (10%)."""
    try:
        value = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1:
        raise input_error("--tolerance", f"{text!r} is not a fraction from 0 up to 1", "write 0, 0.1 or 10%")
    return value


def describe(threshold: Json) -> str:
    """Both floors, in words."""
    unit = f" {threshold['unit']}".rstrip()
    stated = f"{threshold['operator']} {threshold['value']:.12g}{unit}"
    tolerance = f"tolerance {threshold['tolerance'] * 100:.4g}%"
    return f"{stated} ({tolerance}, effective {threshold['operator']} {threshold['effective']:.12g}{unit})"
