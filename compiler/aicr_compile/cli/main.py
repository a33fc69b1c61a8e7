"""The commands. Only the one that was asked for is imported."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from aicr_compile.cli.output import BAD_INPUT, INTERNAL, REMOTE, say
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.version import __version__

# Each command's module, in the order that help lists them. The function has the command's name.
COMMANDS = {
    "list": "inspecting",
    "resolve": "inspecting",
    "build": "building",
    "explain": "inspecting",
    "verify": "reviewing",
    "diff": "reviewing",
    "lock": "supply",
    "images": "supply",
    "push": "supply",
    "inventory": "cluster",
    "run": "running",
    "collect": "running",
    "cleanup": "cluster",
    "gc": "cluster",
    "rbac": "cluster",
    "evaluate": "evaluating",
}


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
    Example:
      aicr-compile build --service eks --accelerator h100 --intent training -o out
      aicr-compile run out --evidence evidence

    \b
    Exit codes: 0 done or passed; 1 failed or different; 2 bad input;
    3 inconclusive; 4 the cluster or registry refused, or teardown is unconfirmed.
    """


def make_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="aicr-compile",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=only is None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in [only] if only else COMMANDS:
        app.command(name)(getattr(import_module(f"aicr_compile.cli.{COMMANDS[name]}"), f"{name}_command"))
    return app


def main() -> None:
    asked = sys.argv[1] if sys.argv[1:] and sys.argv[1] in COMMANDS else None
    try:
        make_app(asked)(prog_name="aicr-compile")
    except InputError as error:
        say(str(error))
        sys.exit(BAD_INPUT)
    except RemoteError as error:
        say(f"error: {error}")
        sys.exit(REMOTE)
    except Exception as error:
        # Python's own exit code, 1, would read as a failed verdict.
        if os.environ.get("AICR_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        say(
            f"internal error: {type(error).__name__}: {error}\n  hint: "
            "please report it, with what AICR_DEBUG=1 prints"
        )
        sys.exit(INTERNAL)
