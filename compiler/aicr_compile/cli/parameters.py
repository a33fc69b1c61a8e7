"""How a command declares its flags and arguments: as annotations of its parameters."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

Command = Callable[..., None]


class Option:
    """A flag. With no `names`, it has its parameter's, with dashes. `--on/--off` is a switch's pair."""

    def __init__(self, *names: str, metavar: str | None = None, help: str) -> None:
        self.names = names
        self.metavar = metavar
        self.help = help


class Argument(NamedTuple):
    """A word that is known by its place."""

    metavar: str
    help: str


class Parameter(NamedTuple):
    """One parameter of a command, taken apart."""

    name: str
    type: Any
    declared: Option | Argument
    default: Any  # REQUIRED, if it has none


REQUIRED = inspect.Parameter.empty


def parameters_of(command: Command) -> list[Parameter]:
    """Each is annotated as `Annotated[TYPE, Option(...)]`, or with an `Argument`."""
    parameters = []
    for item in inspect.signature(command).parameters.values():
        its_type, declared = get_args(item.annotation)
        parameters.append(Parameter(item.name, its_type, declared, item.default))
    return parameters


def with_flags(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Each keyword names a parameter of the command, and a function whose own parameters are flags.

    The command gets those flags, and receives what the function makes of them.
    """

    def decorate(command: Command) -> Command:
        flags_of = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [
            item for item in inspect.signature(command).parameters.values() if item.name not in groups
        ]
        for flags in flags_of.values():
            parameters += flags.values()

        @functools.wraps(command)
        def with_groups(**given: Any) -> None:
            for name, flags in flags_of.items():
                given[name] = groups[name](**{flag: given.pop(flag) for flag in flags})
            command(**given)

        return with_signature(with_groups, parameters)

    return decorate


def with_signature(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """The same function, which now says that it takes these, by their names."""
    by_name = [item.replace(kind=item.KEYWORD_ONLY) for item in parameters]
    command.__annotations__ = {item.name: item.annotation for item in parameters}
    setattr(command, "__signature__", inspect.Signature(by_name))  # noqa: B010 - mypy knows no such attribute
    return command
