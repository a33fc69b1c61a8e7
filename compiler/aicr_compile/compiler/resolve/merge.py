"""How a later overlay merges onto an earlier one."""

from collections.abc import Iterable, Sequence

from aicr_compile.core.located import Located

_UNIONS = ("dependencyRefs", "manifestFiles", "preManifestFiles")


def by_name(earlier: Iterable[Located], later: Iterable[Located]) -> list[Located]:
    """A later entry replaces the one of its name, whole and in place."""
    merged = {item.string("name"): item for item in earlier}
    for item in later:
        merged[item.string("name")] = item.over(merged.get(item.string("name")))
    return list(merged.values())


def union(earlier: Sequence[Located], later: Sequence[Located]) -> list[Located]:
    """In order, with each text once."""
    have = {item.text for item in earlier}
    return [*earlier, *(item for item in later if item.text not in have)]


def deep(earlier: Located | None, later: Located) -> Located:
    """Maps merge; anything else, null included, replaces."""
    if earlier and earlier.is_map and later.is_map:
        return later.holding(
            earlier.value | {key: deep(earlier.value.get(key), item) for key, item in later.value.items()}
        )
    return later.over(earlier)


def merge_component(earlier: Located | None, later: Located) -> Located:
    """The later one's fields over the earlier one's, by aicr's rules."""
    fields = dict(earlier.value) if earlier else {}
    for key, item in later.value.items():
        if not item.value:  # an empty value clears nothing, and `true` sticks
            continue
        if key in _UNIONS and key in fields:
            fields[key] = item.holding(union(fields[key].value, item.value))
        elif key != "name" or key not in fields:
            fields[key] = deep(fields.get(key), item)
    return later.holding(fields)


def merge_phase(earlier: Located | None, later: Located) -> Located:
    """The same, for a phase of validation. An empty list clears the inherited one."""
    fields = dict(earlier.value) if earlier else {}
    for key, item in later.value.items():
        if item.value is None or item.value == "":
            continue
        if key in ("checks", "constraints") and item.value and key in fields:
            fields[key] = item.holding((union if key == "checks" else by_name)(fields[key].value, item.value))
        else:  # also an empty list, which clears
            fields[key] = item.over(fields.get(key))
    return later.holding(fields)
