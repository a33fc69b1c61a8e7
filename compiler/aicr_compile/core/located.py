"""A parsed value that remembers where it was written, and what it replaced."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from aicr_compile.core.errors import Position

Json = dict[str, Any]
KeyPath = tuple[str | int, ...]


class Located(Struct, eq=False):
    """`value` is a scalar, or a list or dict of located values. They are shared, so never changed."""

    value: Any
    at: Position
    text: str = ""  # a scalar as its author wrote it: 1.30 stays "1.30"
    quoted: bool = False
    own_key_at: Position | None = None
    overrode: "tuple[Located, ...]" = ()
    uses: "tuple[tuple[str, Located], ...]" = ()  # the parameters put into a string

    @classmethod
    def of(cls, data: Any, at: Position) -> "Located":
        """Wrap plain data, which may hold located values already."""
        if isinstance(data, Located):
            return data
        if isinstance(data, dict):
            return cls({key: cls.of(item, at) for key, item in data.items()}, at)
        if isinstance(data, list | tuple):
            return cls([cls.of(item, at) for item in data], at)
        if isinstance(data, bool):
            return cls(data, at, str(data).lower())
        return cls(data, at, "" if data is None else str(data))

    def holding(self, value: Any) -> "Located":
        """Another value from the same place."""
        text = value if isinstance(value, str) else self.text
        return Located(value, self.at, text, self.quoted, self.own_key_at, self.overrode, self.uses)

    def over(self, earlier: "Located | None") -> "Located":
        """This value, remembering that it replaced `earlier`, field by field."""
        if earlier is None or earlier is self:
            return self
        if self.is_map and earlier.is_map:
            return self.holding({key: item.over(earlier.value.get(key)) for key, item in self.value.items()})
        located = self.holding(self.value)
        located.overrode = (*self.overrode, earlier, *earlier.overrode)
        return located

    @property
    def key_at(self) -> Position:
        """Where its key was written, or else the value itself."""
        return self.own_key_at or self.at

    @property
    def is_map(self) -> bool:
        """Whether it holds a dict."""
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        """Whether it holds a list."""
        return isinstance(self.value, list)

    def get(self, *path: str | int) -> "Located | None":
        """The value at a path; None where it is absent or null."""
        located = self
        for step in path:
            value = located.value
            if isinstance(value, dict) and step in value:  # noqa: SIM114
                located = value[step]
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                located = value[step]
            else:
                return None
        return None if located.value is None else located

    def __getitem__(self, key: str) -> "Located":
        located: Located = self.value[key]
        return located

    def nearest(self, path: Sequence[str | int]) -> "Located":
        """The deepest value on a path."""
        located = self
        for step in path:
            located = located.get(step) or located
        return located

    def string(self, *path: str) -> str:
        """The scalar at a path, as it was written. Empty where there is none."""
        located = self.get(*path)
        return located.text if located else ""

    def data(self, *path: str | int, default: Any = None) -> Any:
        """What is at a path, as plain data."""
        located = self.get(*path)
        return located.plain() if located else default

    def list(self, *path: str) -> "Sequence[Located]":
        """The items at a path. Empty where there is no list."""
        located = self.get(*path)
        return located.value if located and located.is_list else ()

    def map(self, *path: str) -> "dict[str, Located]":
        """The fields at a path. Empty where there is no map."""
        located = self.get(*path)
        return located.value if located and located.is_map else {}

    def strings(self, *path: str) -> dict[str, str]:
        """The same, with each value as it was written."""
        return {key: item.text for key, item in self.map(*path).items()}

    def children(self) -> "Iterable[Located]":
        """The values of a map, or the items of a list."""
        if isinstance(self.value, dict):
            return self.value.values()
        return self.value if isinstance(self.value, list) else ()

    def plain(self) -> Any:
        """The data alone, with no positions."""
        value = self.value
        if isinstance(value, dict):
            return {key: item.plain() for key, item in value.items()}
        if isinstance(value, list):
            return [item.plain() for item in value]
        return value

    def leaves(self, path: KeyPath = ()) -> "Iterator[tuple[KeyPath, Located]]":
        """Each scalar, and each empty map or list, with its path."""
        if self.value and (self.is_map or self.is_list):
            for step, item in self.value.items() if self.is_map else enumerate(self.value):
                yield from item.leaves((*path, step))
        else:
            yield path, self

    def setting(self, path: Sequence[str | int], item: "Located", remember: bool = True) -> "Located":
        """A copy with `item` at `path`. Missing maps on the way are made."""
        copy = self.value.copy()
        old = self.get(path[0])
        if path[1:]:
            fits = old and (old.is_map or (old.is_list and isinstance(path[1], int)))
            item = (old if old and fits else Located({}, item.at)).setting(path[1:], item, remember)
        copy[path[0]] = item.over(old) if remember and not path[1:] else item
        return self.holding(copy)


def dig(data: Any, *path: str | int, default: Any = None) -> Any:
    """Look into plain data, where any step may be missing or of another type."""
    for step in path:
        try:
            data = data[step] if isinstance(data, (dict, list)) else None  # type: ignore[index]
        except (LookupError, TypeError):
            return default
    return default if data is None else data


def dig_list(data: Any, *path: str | int) -> list[Any]:
    """As `dig`. Empty where there is no list."""
    found = dig(data, *path)
    return found if isinstance(found, list) else []


def dig_map(data: Any, *path: str | int) -> Json:
    """As `dig`. Empty where there is no map."""
    found = dig(data, *path)
    return found if isinstance(found, dict) else {}


def replaced(data: Any, path: Sequence[str | int], value: Any) -> Any:
    """Plain data with `value` at `path`. Everything off that path is shared, not copied."""
    if not path:
        return value
    top = copy = data.copy() if data else {}
    for step in path[:-1]:
        below = copy.get(step) if isinstance(copy, dict) else copy[step]
        copy[step] = below.copy() if below else {}
        copy = copy[step]
    copy[path[-1]] = value
    return top


def strings_in(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each string value of plain data, with its path."""
    if isinstance(data, dict | list):
        for step, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from strings_in(item, (*path, step))
    elif isinstance(data, str):
        yield path, data


def dotted(path: Sequence[str | int]) -> str:
    """A path as messages show it, such as spec.checks[0]."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
