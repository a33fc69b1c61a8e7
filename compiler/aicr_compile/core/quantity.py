"""Kubernetes quantities, exactly: `700m` and `0.7` are one amount."""

import re
from functools import lru_cache

NANO = 10**9
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_QUANTITY = re.compile(
    r"\+?(?=\.?[0-9])(?P<whole>[0-9]{0,30})(?:\.(?P<fraction>[0-9]{0,30}))?"
    r"(?:[eE](?P<exponent>[-+]?[0-9]{1,2})|(?P<suffix>[KMGTPE]i|[numkMGTPE]|))"
)


def billionths(quantity: object) -> int | None:
    """In Kubernetes' own smallest unit, rounded up as it does. None for what is no quantity, or negative."""
    return _billionths(str(quantity).strip())


@lru_cache(maxsize=256)  # A fleet's nodes repeat the same few.
def _billionths(text: str) -> int | None:
    match = _QUANTITY.fullmatch(text)
    if not match:
        return None
    fraction = match["fraction"] or ""
    suffix = match["suffix"] or ""
    digits = int(match["whole"] + fraction) << _BINARY.get(suffix, 0)
    power = 9 - len(fraction) + int(match["exponent"] or _DECIMAL.get(suffix, 0))
    return int(digits * 10**power if power >= 0 else -(-digits // 10**-power))


def same_amount(one: object, other: object) -> bool:
    """Whether both are quantities, and equal however they are spelt."""
    return billionths(one) is not None and billionths(one) == billionths(other)


def device_count(quantity: object) -> int | None:
    """A whole number of devices, which Kubernetes may print as `1k`. None if it is not one."""
    amount = billionths(quantity)
    return amount // NANO if amount is not None and amount % NANO == 0 else None
