"""Checks aicr's documents, and gives their string fields back their source text."""

from collections.abc import Iterable

from aicr_compile.core.errors import Problems
from aicr_compile.core.node import Node
from aicr_compile.core.schema import check_document

PHASES = ("readiness", "deployment", "performance", "conformance")
_TYPED = frozenset(
    ("overrides", "configuration", "nodes", "maxNodes", "cleanup", "healthCheckSkip", "optional")
)


def read_document(schema: str, document: Node, problems: Problems) -> Node:
    # aicr ignores unknown fields, except in mixins and beside a profile.
    check_document(
        schema, document, problems, lenient=schema != "mixin" and not document.get("spec", "profile")
    )
    document = _as_text(document)
    spec = document.get("spec") or document
    for holder in (spec, *(spec.get("validation", phase) for phase in PHASES)):
        for key in ("constraints", "componentRefs", "checks") if holder else ():
            assert holder
            _refuse_repeats((item.get("name") or item for item in holder.list(key)), key, problems)
    for component in spec.list("componentRefs"):
        if component.list("patches"):
            problems.error(component["patches"].key_at, "`patches` is not supported", "use `overrides`")
    return document


def _as_text(node: Node) -> Node:
    if node.is_map:
        return node.holding(
            {key: item if key in _TYPED else _as_text(item) for key, item in node.value.items()}
        )
    if node.is_list:
        return node.holding([_as_text(item) for item in node.value])
    return node if node.value is None or isinstance(node.value, str) else node.holding(node.text)


def _refuse_repeats(names: Iterable[Node], key: str, problems: Problems) -> None:
    seen: dict[str, Node] = {}
    for name in names:
        if name.text in seen:
            problems.error(
                name.at, f"{name.text!r} is in `{key}` twice", f"it is also at {seen[name.text].at}"
            )
        seen[name.text] = name
