"""How one piece merges onto another."""

from aicr_compile.core.located import Located


def merge(earlier: Located | None, later: Located) -> Located:
    """Maps merge, and null removes a key. Lists of maps merge by `name`, or else append.

    Anything else replaces: a scalar, a list that holds one, or a directive such as `$json`.
    """
    if earlier and _is_plain_map(earlier) and _is_plain_map(later):
        fields = dict(earlier.value)
        for key, item in later.value.items():
            if item.value is None:
                fields.pop(key, None)
            else:
                fields[key] = merge(fields.get(key), item)
        return earlier.holding(fields)
    if (
        earlier
        and earlier.is_list
        and later.value
        and later.is_list
        and all(item.is_map for item in later.value)
    ):
        items = list(earlier.value)
        index = {item.string("name"): place for place, item in enumerate(items) if item.get("name")}
        for item in later.value:
            if (place := index.get(item.string("name"))) is None:
                items.append(item)
            else:
                items[place] = merge(items[place], item.holding(item.value | {"name": items[place]["name"]}))
        return earlier.holding(items)
    return later.over(earlier)


def _is_plain_map(located: Located) -> bool:
    return located.is_map and not any(key.startswith("$") for key in located.value)
