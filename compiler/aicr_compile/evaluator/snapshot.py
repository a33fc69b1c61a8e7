"""Readings from an aicr Snapshot, by its paths: `Type.subtype.key`."""

import re
from collections.abc import Mapping
from pathlib import Path

from aicr_compile.core import limits
from aicr_compile.core.constraints import Constraint, ConstraintResult, not_checked, satisfied, violated
from aicr_compile.core.errors import Problems, abbreviate
from aicr_compile.core.expression import ExpressionError
from aicr_compile.core.files import read_text
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document
from aicr_compile.core.yamlread import parse_document

_MARKS_GPU_NODES = "cloud.google.com/gke-accelerator"  # part of what aicr means by that path


class Snapshot:
    """One file's measurements. Making one raises InputError for any other file."""

    def __init__(self, path: Path) -> None:
        self.document = parse_document(read_text(path, limits.MANIFEST_BYTES), str(path))
        check_document("snapshot", self.document, Problems())

    def read(self, path: str) -> Mapping[str, str]:
        """What it holds at a constraint's path."""
        kind, _, rest = path.partition(".")
        if selected := re.fullmatch(r"([^.\[]+)\[([^\]]+)\]\.(.+)", rest):
            item = self._item(self._subtype(kind, selected[1]), selected[2])
            value = item and _field(item, selected[3])
        else:
            # A systemd unit's own name holds dots.
            name, _, key = rest.rpartition(".") if kind == "SystemD" else rest.partition(".")
            subtype = self._subtype(kind, name)
            value = subtype and subtype.get("data", key)
        return {"": value.text} if value and not (value.is_map or value.is_list) else {}

    def check_gpu_node_label(self, constraint: Constraint) -> ConstraintResult:
        """This path has a grammar of its own: `key=value` on every GPU node, or `!key` on none."""
        text = constraint.value.strip()
        key, equals, value = text.removeprefix("!").partition("=")
        try:
            gpu_nodes = set().union(*self._labelled(_MARKS_GPU_NODES).values())
            if not gpu_nodes or bool(equals) == text.startswith("!"):
                raise ExpressionError(
                    "write key=value or !key" if gpu_nodes else "the snapshot shows no GPU node"
                )
            labelled = self._labelled(key)
        except ExpressionError as error:
            return not_checked(constraint, str(error))
        wrong = (
            gpu_nodes - labelled.get(value, set()) if equals else gpu_nodes & set().union(*labelled.values())
        )
        if wrong:
            return violated(constraint, f"not so on {abbreviate(sorted(wrong))}")
        return satisfied(constraint, f"so on all {len(gpu_nodes)} GPU nodes")

    def _labelled(self, key: str) -> dict[str, set[str]]:
        """Nodes by the label's value. A label with several values is stored once for each, as `key.value`."""
        subtype = self._subtype("NodeTopology", "label")
        found = {}
        for stored, text in (subtype.strings("data") if subtype else {}).items():
            value, _, nodes = text.partition("|")
            if stored in (key, f"{key}.{value}"):
                if "(+" in nodes:
                    raise ExpressionError(f"the snapshot's node list for {key} is cut short")
                found[value] = set(filter(None, nodes.split(",")))
        return found

    def _subtype(self, kind: str, name: str) -> Located | None:
        measurement = next(
            (item for item in self.document.list("measurements") if item.string("type") == kind), None
        )
        return (
            next((item for item in measurement.list("subtypes") if item.string("subtype") == name), None)
            if measurement
            else None
        )

    def _item(self, subtype: Located | None, selector: str) -> Located | None:
        if not subtype:
            return None
        if re.fullmatch("[0-9]{1,9}", selector):
            return subtype.get("items", int(selector))
        key, _, value = selector.partition("=")
        matches = [
            item for item in subtype.list("items") if (field := _field(item, key)) and field.text == value
        ]
        if len(matches) > 1:
            raise ExpressionError(f"[{selector}] selects {len(matches)} items")
        return matches[0] if matches else None


def _field(item: Located, key: str) -> Located | None:
    return item.get("data", key) or item.get("context", key)
