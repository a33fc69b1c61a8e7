"""The overlays and mixins of all data folders, by name."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.resolve.documents import read_document
from aicr_compile.compiler.sources import Layer
from aicr_compile.core.errors import Position, Problems, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document

ROOT = "base"


class Store(NamedTuple):
    """Each by its name."""

    overlays: dict[str, Located]
    mixins: dict[str, Located]
    components: dict[str, Located]  # entries of the users' registry.yaml
    shipped: frozenset[str] = frozenset()  # the files of our own overlays

    def chain(self, name: str) -> list[str]:
        """From the root to `name`."""
        names = [name]
        while names[-1] != ROOT:
            names.append(self.overlays[names[-1]].string("spec", "base") or ROOT)
        return names[::-1]


def build_store(layers: Sequence[Layer], extra: Located | None, problems: Problems) -> Store:
    """Raises InputError, with every document that is malformed or names what is not there."""
    overlays = _by_name("overlay", [layer.overlays for layer in layers], problems)
    mixins = _by_name("mixin", [layer.mixins for layer in layers], problems)
    if extra:
        overlays[extra.string("metadata", "name")] = extra
    overlays.setdefault(ROOT, Located({}, Position("base")))
    components: dict[str, Located] = {}
    for layer in layers:
        for document in layer.registry:
            with problems.gathering():
                check_document("registry", document, problems)
                components |= {entry.string("name"): entry for entry in document.list("components")}
    problems.stop_on_errors()
    _check_references(overlays, mixins, problems)
    problems.stop_on_errors()
    shipped = frozenset(
        document.at.file for documents in layers[0].overlays.values() for document in documents
    )
    # Ours with no criteria are there to be bases, and so is a user's copy of one.
    bases = {ROOT, *(overlay.string("spec", "base") for overlay in overlays.values())}
    bases.update(found.string("metadata", "name") for file in layers[0].overlays.values() for found in file)
    for name, overlay in overlays.items():
        if name not in bases and not overlay.get("spec", "criteria"):
            message = f"the overlay {name!r} can never apply: it has no criteria, and is no overlay's base"
            problems.warn(overlay.at, message, "criteria are not inherited; give it its own")
    return Store(overlays, mixins, components, shipped)


def _by_name(
    kind: str, layers: Sequence[Mapping[str, Sequence[Located]]], problems: Problems
) -> dict[str, Located]:
    # A later folder's file replaces the one at the same path, whole.
    files = {
        path: (depth, documents) for depth, layer in enumerate(layers) for path, documents in layer.items()
    }
    found: dict[str, tuple[int, Located]] = {}
    for path, (depth, documents) in sorted(files.items(), key=lambda item: (item[1][0], item[0])):
        for document in documents:
            with problems.gathering():
                document = read_document(kind, document, problems)
                written = document["metadata"]["name"]
                name = ROOT if path == f"overlays/{ROOT}" and document.at == documents[0].at else written.text
                if name in found:
                    earlier = found[name][1].nearest(("metadata", "name")).at
                    if found[name][0] == depth:
                        problems.error(
                            written.at, f"two {kind}s are named {name!r}", f"the other is at {earlier}"
                        )
                    else:
                        hint = f"the other is at {earlier}; use its file name to say that this is meant"
                        problems.warn(written.at, f"this {kind} replaces another named {name!r}", hint)
                found[name] = depth, document
    return {name: document for name, (_, document) in found.items()}


def _check_references(overlays: dict[str, Located], mixins: dict[str, Located], problems: Problems) -> None:
    settled = {ROOT}
    for name, overlay in overlays.items():
        if (nodes := overlay.get("spec", "criteria", "nodes")) and nodes.value:
            problems.error(nodes.at, "an overlay cannot match on `nodes`", "remove it, and pass --nodes")
        for mixin in overlay.list("spec", "mixins"):
            if mixin.text not in mixins:
                problems.error(mixin.at, f"unknown mixin {mixin.text!r}", suggest(mixin.text, mixins))
        path: dict[str, None] = {}
        while name not in settled and (base := overlays[name].get("spec", "base")) and base.text:
            path[name] = None
            if base.text in path:
                cycle = " -> ".join([*list(path)[list(path).index(base.text) :], base.text])
                problems.error(base.at, f"`base` makes a cycle: {cycle}", "point one of them at another base")
                break
            if base.text not in overlays:
                problems.error(base.at, f"unknown base {base.text!r}", suggest(base.text, overlays))
                break
            name = base.text
        settled.update(path)
