"""The commands as a Typer application, which gives help and completion, and words a line's mistakes."""

import functools
import inspect
from typing import Annotated, Any

import typer

from aicr_compile.cli.commands import COMMANDS, load_command
from aicr_compile.cli.help import GroupedCommand, RootCommand
from aicr_compile.cli.parameters import Argument, Command, Parameter, parameters_of, with_signature
from aicr_compile.version import __version__


def _show_version(asked: bool) -> None:
    if asked:
        print(f"aicr-compile {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Compile GPU cluster acceptance tests into reviewable, pinned bundles; run them; judge the evidence.

    \b
    Examples:
      aicr-compile build --service eks --accelerator h100 --intent training -o out
      aicr-compile run out --evidence evidence
      aicr-compile accept --intent training --campaign acceptance --dir delivery
    """


def make_app(only: str | None = None) -> typer.Typer:
    """With every command, or with just one."""
    app = typer.Typer(
        name="aicr-compile",
        cls=RootCommand,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=only is None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in [only] if only else COMMANDS:
        app.command(name, cls=GroupedCommand)(_for_typer(load_command(name)))
    return app


def _for_typer(command: Command) -> Command:
    @functools.wraps(command)
    def called(**given: Any) -> None:
        command(**given)

    return with_signature(called, [_in_typers_terms(parameter) for parameter in parameters_of(command)])


def _in_typers_terms(parameter: Parameter) -> inspect.Parameter:
    declared = parameter.declared
    if isinstance(declared, Argument):
        theirs = typer.Argument(metavar=declared.metavar, help=declared.help)
    else:
        theirs = typer.Option(*declared.names, metavar=declared.metavar, help=declared.help)
    return inspect.Parameter(
        parameter.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=parameter.default,
        annotation=Annotated[parameter.type, theirs],
    )
