"""aicr's constraint expressions, for versions and names. See docs/recipes.md."""

import operator
import re
from typing import NamedTuple

_VERSION = re.compile(r"v?([0-9]{1,18}(?:\.[0-9]{1,18}){0,2})([-+].*)?")
_ORDER = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class ExpressionError(ValueError):
    """Text that is no expression."""


class Term(NamedTuple):
    """One comparison, such as >= 1.32."""

    operator: str
    value: str


def parse_expression(text: str) -> list[list[Term]]:
    """Alternatives, each a list of terms that must all hold."""
    return [
        [_term(part) for part in re.split(r"(?<=\s)(?=[<>=!])", alternative.strip())]
        for alternative in text.split("||")
    ]


def holds(expression: str, actual: str) -> bool:
    """Whether this value meets the expression. Raises ExpressionError."""
    return any(all(_holds(term, actual.strip()) for term in terms) for terms in parse_expression(expression))


def _term(text: str) -> Term:
    symbol = next((s for s in (">=", "<=", "==", "!=", ">", "<", "=") if text.startswith(s)), "")
    value = text[len(symbol) :].strip()
    if not value:
        raise ExpressionError("a term has no value")
    if not symbol and value.startswith("!"):
        raise ExpressionError("'!' is not an operator; write '!='")
    if symbol in _ORDER and _version(value) is None:
        raise ExpressionError(f"{value!r} is not a version, so {symbol} cannot order it")
    if symbol in _ORDER and "-gke." in value and _build(value) is None:
        raise ExpressionError(f"the build number in {value!r} is malformed")
    return Term("==" if symbol == "=" else symbol, value)


def _version(text: str) -> tuple[int, ...] | None:
    match = _VERSION.fullmatch(text)
    return tuple(map(int, match[1].split("."))) if match else None


def _build(text: str) -> int | None:
    """The one version suffix that the grammar orders."""
    match = re.fullmatch(r"[^-+]+-gke\.([0-9]{1,18})", text)
    return int(match[1]) if match else None


def _holds(term: Term, actual: str) -> bool:
    if not term.operator:
        return actual == term.value
    have = _version(actual)
    want = _version(term.value)
    if term.operator not in _ORDER:
        if have and want and "." in term.value:
            return ((*have, 0, 0)[:3] == (*want, 0, 0)[:3]) == (term.operator == "==")
        return (actual == term.value) == (term.operator == "==")
    if have is None or want is None:
        raise ExpressionError(f"the reading {actual!r} is not a version")
    shared = min(len(have), len(want))
    have = have[:shared]
    want = want[:shared]
    if shared == 3 and have == want:
        have, want = (() if (build := _build(text)) is None else (build,) for text in (actual, term.value))
    return bool(_ORDER[term.operator](have, want))
