"""Checks aicr's documents, and gives their string fields back their source text."""

from collections.abc import Iterable

from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document

PHASES = ("readiness", "deployment", "performance", "conformance")
_TYPED = frozenset(
    ("overrides", "configuration", "nodes", "maxNodes", "cleanup", "healthCheckSkip", "optional")
)


def read_document(schema: str, document: Located, problems: Problems) -> Located:
    """An overlay, a mixin or a recipe. Raises InputError unless it fits that schema."""
    # aicr ignores unknown fields, except in mixins and beside a profile.
    check_document(
        schema, document, problems, lenient=schema != "mixin" and not document.get("spec", "profile")
    )
    document = _as_text(document)
    spec = document.get("spec") or document
    for holder in (spec, *(spec.get("validation", phase) for phase in PHASES)):
        if holder:
            for key in ("constraints", "componentRefs", "checks"):
                _refuse_repeats((item.get("name") or item for item in holder.list(key)), key, problems)
    for component in spec.list("componentRefs"):
        if component.list("patches"):
            problems.error(component["patches"].key_at, "`patches` is not supported", "use `overrides`")
    return document


def _as_text(located: Located) -> Located:
    if located.is_map:
        return located.holding(
            {key: item if key in _TYPED else _as_text(item) for key, item in located.value.items()}
        )
    if located.is_list:
        return located.holding([_as_text(item) for item in located.value])
    return (
        located if located.value is None or isinstance(located.value, str) else located.holding(located.text)
    )


def _refuse_repeats(names: Iterable[Located], key: str, problems: Problems) -> None:
    seen: dict[str, Located] = {}
    for name in names:
        if name.text in seen:
            problems.error(
                name.at, f"{name.text!r} is in `{key}` twice", f"it is also at {seen[name.text].at}"
            )
        seen[name.text] = name
