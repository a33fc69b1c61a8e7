"""JSON text in, plain data out: with no key twice, and within the limits that YAML has."""

import json
import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from aicr_compile.core import limits
from aicr_compile.core.errors import Diagnostic, InputError, Position, input_error

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class NotJson(InputError):
    """The text has a syntax error."""


def parse_json(text: str, file: str, skip: Collection[str] = ()) -> Any:
    """The keys in `skip` are left out, at any depth."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) != len(pairs):
            keys = sorted(key for key, _ in pairs)
            twice = next(key for key, following in pairwise(keys) if key == following)
            raise input_error(file, f"duplicate key {twice!r}", "keep one of them")
        for key in skip:
            found.pop(key, None)
        return found

    try:
        data = json.loads(text, object_pairs_hook=mapping, parse_constant=str)
    except RecursionError:
        raise limits.too_deep(file) from None
    except json.JSONDecodeError as error:
        at = Position(file, error.lineno, error.colno)
        raise NotJson([Diagnostic(at, f"not valid JSON: {error.msg}")]) from None
    except ValueError:
        raise input_error(file, "a number has too many digits") from None
    if _SURROGATE.search(text):  # A lone one cannot be written as UTF-8, so it becomes "?".
        data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    if _is_too_deep(data):
        raise limits.too_deep(file)
    return data


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, (dict, list)) else []
    for _ in range(limits.NESTING):
        level = [
            item
            for parent in level
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(item, (dict, list))
        ]
        if not level:
            return False
    return True
