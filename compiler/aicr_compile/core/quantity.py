"""Kubernetes quantities."""

import re

_SCALE: dict[str, float] = {"m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_SCALE |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_QUANTITY = re.compile(r"([0-9]{1,18}(?:\.[0-9]{1,9})?)([KMGT]i|[mkMGT]|)")


def amount(quantity: object) -> float | None:
    match = _QUANTITY.fullmatch(str(quantity).strip())
    return float(match[1]) * _SCALE[match[2]] if match else None


def device_count(quantity: object) -> int | None:
    """A whole number of devices, which Kubernetes may print as `1k`. None if it is not one."""
    number = amount(quantity)
    return int(number) if number is not None and number.is_integer() else None
