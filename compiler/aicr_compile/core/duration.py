"""Go-style durations, such as 30m or 1h30m."""

import math
import re

from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Located

_UNITS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_PART = r"([0-9]{1,9}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})(h|ms|m|s|us|µs|ns)"


def parse_duration(text: str, at: Position | str) -> float:
    """Seconds, above zero."""
    if not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise input_error(
            at, f"{text!r} is not a duration", "write a number and its unit, such as 90s, 30m or 1h30m"
        )
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if seconds <= 0:
        raise input_error(at, "a duration must be above zero")
    return seconds


def whole_seconds(written: Located) -> Located:
    """A duration in seconds, rounded up, with the place where it was written."""
    return Located.of(math.ceil(parse_duration(written.text, written.at)), written.at)


def format_duration(seconds: float) -> str:
    """Such as 1h30m, rounded up to a second."""
    minutes, rest = divmod(math.ceil(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
