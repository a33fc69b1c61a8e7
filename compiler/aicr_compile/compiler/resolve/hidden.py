"""Tells which of a user's files keeps a shipped check out of the recipe."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.resolve.matching import Matcher, Query
from aicr_compile.compiler.resolve.store import Store, build_store
from aicr_compile.compiler.sources import Layer
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located

_CHECKS = ("validation", "performance", "checks")


def remark_on_hidden_checks(
    recipe: Located,
    store: Store,
    layers: Sequence[Layer],
    query: Query,
    known: Mapping[str, Located],
    problems: Problems,
) -> None:
    """A note, since that may be meant. Where no check is left, a warning, which the error then shows."""
    if not any(layer.overlays for layer in layers[1:]):
        return
    ours = build_store(layers[:1], None, Problems())
    applied = [store.overlays[name.text] for name in recipe.list("metadata", "appliedOverlays")]
    kept = {check.text for check in recipe.list(*_CHECKS)}
    report = problems.note if kept else problems.warn
    for name, checks in _shipped_checks(ours, Matcher(ours, known).applied(query)).items():
        if not (hidden := ", ".join(check for check in checks if check not in kept)):
            continue
        path = next(
            path
            for path, found in layers[0].overlays.items()
            if found[0].at.file == ours.overlays[name].at.file
        )
        at_its_path = [found[0] for layer in layers[1:] if (found := layer.overlays.get(path))]
        replacing = at_its_path[-1] if at_its_path else store.overlays.get(name)
        if replacing and (at_its_path or replacing.at.file not in store.shipped):
            report(
                replacing.at, f"this file replaces the shipped overlay {name!r}, and so hides its {hidden}"
            )
        elif clearing := [
            listed for overlay in applied if (listed := overlay.get("spec", *_CHECKS)) and listed.value == []
        ]:
            report(clearing[-1].at, f"this hides {hidden}, which the shipped overlay {name!r} lists")


def _shipped_checks(ours: Store, applied: Sequence[str]) -> dict[str, list[str]]:
    """By the overlay that lists them."""
    listed: dict[str, list[str]] = {}
    for name in applied:
        if (checks := ours.overlays[name].get("spec", *_CHECKS)) and checks.value == []:
            listed = {}
        elif checks:
            listed[name] = [check.text for check in checks.list()]
    return listed
