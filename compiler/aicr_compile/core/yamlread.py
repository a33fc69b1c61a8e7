"""YAML text in, located values or plain data out.

libyaml parses. The tree is built here from its events, because PyYAML's own loader forgets
positions and source text, allows duplicate keys, and has no bound on depth or aliases.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import yaml

from aicr_compile.core import limits
from aicr_compile.core.errors import InputError, Position, input_error
from aicr_compile.core.jsonread import NotJson, parse_json
from aicr_compile.core.located import Located

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_position = partial(tuple.__new__, Position)  # twice as quick as Position(), and there is one for each value
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<octal>0o?[0-7]{1,20})|(?P<int>[-+]?[0-9]{1,19})"
    r"|[-+]?(?:[0-9]{1,30}\.[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
)


def parse_documents(text: str, file: str, skip: Collection[str] = ()) -> list[Located]:
    """Every document that is not empty. The values of keys in `skip` are passed over."""
    try:
        return _Builder(text, file, skip).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except (yaml.YAMLError, ValueError) as error:
        raise input_error(
            file, f"not valid YAML: {str(error).splitlines()[0]}", "is this a text file?"
        ) from None


def parse_document(text: str, file: str) -> Located:
    """Raises InputError unless there is just one."""
    documents = parse_documents(text, file)
    if not documents:
        raise input_error(Position(file, 1, 1), "the file is empty")
    if len(documents) > 1:
        raise input_error(documents[1].at, "expected one document, found a second", "give each its own file")
    return documents[0]


def parse_data(text: str, file: str, skip: Collection[str] = ()) -> list[Any]:
    """Documents as plain data, for large files that programs wrote. JSON takes a faster way."""
    if re.match(r'\s*(\[\s*)*\{\s*"', text):
        with suppress(NotJson):  # YAML also covers JSON with comments, and says where a syntax error is.
            return [parse_json(text, file, skip)]
    return [document.plain() for document in parse_documents(text, file, skip)]


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    mark = error.problem_mark or error.context_mark
    at = Position(file, mark.line + 1, mark.column + 1) if mark else Position(file)
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a higher limit of its own
        return limits.too_deep(at)
    line = "".join(text.split("\n", at.line)[at.line - 1 : at.line])
    if "\xa0" in "".join(text.split("\n", at.line)[max(0, at.line - 2) : at.line]):
        return input_error(
            at, "this line or the one above has a no-break space", "retype it as an ordinary space"
        )
    if re.match(r"[ -]*\t", line):
        return input_error(at, "a tab is used as indentation", "YAML indents with spaces only")
    hint = (
        'quote a value that starts with an operator: ">= 300"' if re.search(r":\s+[>!]=?\s*\S", line) else ""
    )
    return input_error(at, f"not valid YAML: {error.problem} {error.context or ''}".rstrip(), hint)


@lru_cache(maxsize=4096)
def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or not (number := _NUMBER.fullmatch(text)):
        return text
    if number.lastgroup == "octal":
        return int(text, 8)  # as Kubernetes reads a file mode
    return int(text) if number.lastgroup == "int" else float(text)


class _Builder:
    def __init__(self, text: str, file: str, skip: Collection[str]) -> None:
        self.next = _Loader(text).get_event
        self.file = file
        self.skip = skip
        self.anchors: dict[str, Located] = {}
        self.alias_values = self.alias_bytes = 0

    def documents(self) -> list[Located]:
        found = []
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors = {}
                found.append(self.located(self.next(), 1))
        return [document for document in found if document.value is not None]

    def located(self, event: Any, depth: int) -> Located:
        mark = event.start_mark
        at = _position((self.file, mark.line + 1, mark.column + 1))
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event.anchor, at, depth)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise input_error(
                at, f"the tag {event.tag!r} is not supported", "quote a value that starts with '!'"
            )
        if kind is yaml.ScalarEvent:
            text = event.value
            if event.tag.endswith(":str") if event.tag else event.style:
                located = Located(text, at, text, quoted=True)
            else:
                located = Located(_typed(text), at, text)
        elif depth > limits.NESTING:
            raise limits.too_deep(at)
        elif kind is yaml.MappingStartEvent:
            located = Located(self.mapping(depth), at)
        else:
            located = Located([], at)
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                located.value.append(self.located(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = located
        return located

    def mapping(self, depth: int) -> dict[str, Located]:
        found: dict[str, Located] = {}
        inherited: dict[str, Located] = {}
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key = self.located(event, depth + 1)
            if isinstance(key.value, (dict, list)):
                raise input_error(key.at, "a key must be text", 'quote a value that starts with "{{"')
            name = key.text
            if name in found:
                raise input_error(
                    key.at, f"duplicate key {name!r}", f"it is also set at {found[name].key_at}; keep one"
                )
            value = self.located(self.next(), depth + 1)
            value.own_key_at = key.at
            if name == "<<" and not key.quoted:
                for source in value.value if value.is_list else [value]:
                    if not source.is_map:
                        raise input_error(source.at, "'<<' merges mappings only")
                    inherited = source.value | inherited
            elif name not in self.skip:
                found[name] = value
        return inherited | found if inherited else found

    def alias(self, name: str, at: Position, depth: int) -> Located:
        if name not in self.anchors:
            raise input_error(at, f"the alias *{name} has no finished anchor before it")
        located = self.anchors[name]
        level = [located]
        while level:  # Count what a reader of the tree will meet, though the nodes are shared.
            self.alias_values += len(level)
            self.alias_bytes += sum(len(item.text) for item in level)
            if self.alias_values > limits.ALIAS_VALUES or self.alias_bytes > limits.ALIAS_BYTES:
                size = f"{limits.ALIAS_VALUES:,} values or {limits.ALIAS_BYTES // limits.MIB} MiB"
                raise limits.exceeded(at, "alias expansion", size)
            if depth > limits.NESTING + 1:
                raise limits.too_deep(at)
            depth += 1
            level = [child for item in level for child in item.children()]
        return located.holding(located.value)
