"""For each field of the recipe and of the rendered objects: its value, and who set it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from aicr_compile.compiler.emit.stamping import StampedRun
from aicr_compile.compiler.render.common import COMPILER
from aicr_compile.core.located import Json, KeyPath, Located


def explain(recipe: Located, runs: Sequence[StampedRun], word: str) -> list[str]:
    """The runs of a sweep differ in their nodes alone, so one of each kind is shown."""
    fields = list(_fields("recipe", recipe.plain(), recipe))
    for run in {run.stamp: run for run in reversed(runs)}.values():
        for manifest, source in run.with_sources():
            fields += _fields(f"{run.planned.name}/{manifest['kind']}", manifest, source)
    return [text for searched, text in fields if word.lower() in searched.lower()]


def _fields(title: str, data: Json, source: Located) -> Iterator[tuple[str, str]]:
    actual = Located.of(data, COMPILER)
    for path, leaf in actual.leaves():
        origin = source.get(*path) or leaf
        lines = [f"{title}: {_label(actual, path)} = {_short(leaf.value)}", f"  set at {origin.at}"]
        lines += [f"  with {name} = {_short(used.plain())} from {used.at}" for name, used in origin.uses]
        # A list that was replaced whole remembers that itself, not in its items.
        holders = (source.nearest(path[:depth]) for depth in range(len(path), 0, -1))
        overrode = next((holder.overrode for holder in holders if holder.overrode), ())
        lines += [f"  overrode {_short(old.plain())} from {old.at}" for old in overrode]
        yield (
            " ".join(
                [
                    lines[0],
                    str(leaf.value),
                    *(old.text for old in overrode),
                    *(name for name, _ in origin.uses),
                ]
            ),
            "\n".join(lines),
        )


def _label(root: Located, path: KeyPath) -> str:
    """A list item that has a name goes by it."""
    parts = []
    for depth, step in enumerate(path, 1):
        parts.append(
            f"[{root.nearest(path[:depth]).string('name') or step}]" if isinstance(step, int) else f".{step}"
        )
    return "".join(parts).removeprefix(".")


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else text[:197] + "..."
