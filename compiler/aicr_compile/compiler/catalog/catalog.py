"""The catalogs of all data folders as one. A later folder's entry replaces the one of its name."""

from collections.abc import Sequence

from aicr_compile.compiler.catalog.checks import Check, read_check
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.catalog.soundness import check_entries
from aicr_compile.compiler.sources import Layer
from aicr_compile.core.errors import Problems, input_error
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document, schema


class Catalog:
    """Each section's entries, by name. Making one checks them all."""

    def __init__(self, layers: Sequence[Layer], problems: Problems) -> None:
        fields = schema("catalog").definition["properties"]
        self._sections: dict[str, dict[str, Located]] = {
            name: {} for name in fields if "items" in fields[name]
        }
        for layer in layers:
            seen: dict[tuple[str, str], Located] = {}
            for document in layer.catalog:
                with problems.gathering():
                    check_document("catalog", document, problems)
                    self._add(document, seen, problems)
        problems.stop_on_errors()
        self.checks: dict[str, Check] = {name: read_check(entry) for name, entry in self["checks"].items()}
        check_entries(self._sections, self.checks, problems)
        problems.stop_on_errors()

    def __getitem__(self, section: str) -> dict[str, Located]:
        return self._sections[section]

    def floor_of(self, check: str, accelerator: str) -> Located | None:
        """The latest entry that gives this check's floors on this GPU."""
        floors = reversed(self["floors"].values())
        wanted = (check, accelerator)
        return next(
            (item for item in floors if (item.string("check"), item.string("accelerator")) == wanted), None
        )

    def compose(self, *parts: Located) -> Located:
        """The parts merged in order, each after the pieces that it uses. A piece counts once."""
        merged = Located({}, parts[0].at)
        used = set()

        def add(part: Located, path: tuple[str, ...]) -> None:
            nonlocal merged
            for name in part.list("use"):
                if name.text in path:
                    raise input_error(name.at, f"`use` makes a cycle: {' -> '.join((*path, name.text))}")
                if name.text not in used:
                    used.add(name.text)
                    add(self["pieces"][name.text], (*path, name.text))
            merged = merge(
                merged, part.holding({key: item for key, item in part.value.items() if key != "use"})
            )

        for part in parts:
            add(part, ())
        return merged

    def _add(self, document: Located, seen: dict[tuple[str, str], Located], problems: Problems) -> None:
        for section, entries in self._sections.items():
            for entry in document.list(section):
                name = entry.string("name")
                if other := seen.get((section, name)):
                    problems.error(
                        entry.at, f"two {section} are named {name!r}", f"the other is at {other.at}"
                    )
                seen[section, name] = entry
                entries[name] = entry.over(entries.get(name))
