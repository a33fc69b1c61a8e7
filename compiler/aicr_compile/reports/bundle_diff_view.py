"""A difference between two bundles, as text or Markdown."""

from aicr_compile.core.markup import code, count, markdown, markdown_table, printable
from aicr_compile.reports.bundle_diff import Difference


def _around_difference(old: str, new: str) -> tuple[str, str]:
    """Long values, cut down to where they part."""
    if max(len(old), len(new)) <= 240:
        return old, new
    start = max(
        0,
        next(
            (i for i, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]),
            min(len(old), len(new)),
        )
        - 40,
    )
    one, other = (
        ("..." if start else "") + text[start : start + 200] + ("..." if len(text) > start + 200 else "")
        for text in (old, new)
    )
    return one, other


def _where(runs: list[str]) -> str:
    return ", ".join(runs) or "bundle" if len(runs) < 3 else count(len(runs), "run")


def _run_lists(difference: Difference) -> dict[str, list[str]]:
    lists = {
        "would restart": difference.restarted,
        "would start": difference.added,
        "would be removed": difference.removed,
    }
    return {f"{count(len(names), 'run')} {verb}": names for verb, names in lists.items() if names} or {
        "No run would restart": []
    }


def as_text(difference: Difference) -> str:
    """For a terminal."""
    if difference.is_empty:
        return "No change in meaning.\n"
    lines, topic = [], ""
    for change, runs in difference.changes.items():
        if change.topic != topic:
            lines.append(f"{(topic := change.topic).capitalize()}:")
        old, new = (text.replace("\n", "\\n") for text in _around_difference(change.old, change.new))
        lines += [f"  {_where(runs)}: {change.field}", f"    - {old}", f"    + {new}"]
    for title, names in _run_lists(difference).items():
        lines += [title + (":" if names else "."), *(f"  {name}" for name in names)]
    return printable("\n".join(lines)) + "\n"


def as_markdown(difference: Difference) -> str:
    """For a pull request."""
    if difference.is_empty:
        return as_text(difference)
    rows = [
        (
            change.topic,
            markdown(_where(runs)),
            code(change.field),
            *map(code, _around_difference(change.old, change.new)),
        )
        for change, runs in difference.changes.items()
    ]
    parts = [
        "## Bundle changes",
        *([markdown_table(("Topic", "Where", "Field", "Old", "New"), rows)] if rows else []),
    ]
    for title, names in _run_lists(difference).items():
        parts.append(f"**{title}**" + (": " + ", ".join(map(code, names)) if names else "."))
    return "\n\n".join(parts) + "\n"
