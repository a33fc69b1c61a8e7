"""The commands. Only the one that was asked for is imported."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from aicr_compile.cli.help import GroupedCommand, RootCommand
from aicr_compile.cli.output import BAD_INPUT, INTERNAL, REMOTE, say
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.core.files import os_error
from aicr_compile.version import __version__

Commands = dict[str, Callable[..., None]]
# In the order that help lists them.
COMMANDS = (
    *("list", "resolve", "build", "generate", "explain", "verify", "diff", "lock", "images", "push"),
    *("inventory", "accept", "run", "collect", "cleanup", "gc", "rbac", "evaluate"),
)


def _command(name: str) -> Callable[..., None]:
    """Imports just the module that has it."""
    if name == "build":
        from aicr_compile.cli.building import build_command

        return build_command
    if name == "generate":
        from aicr_compile.cli.generating import generate_command

        return generate_command
    if name == "accept":
        from aicr_compile.cli.accepting import accept_command

        return accept_command
    if name == "evaluate":
        from aicr_compile.cli.evaluating import evaluate_command

        return evaluate_command
    if name in ("list", "resolve", "explain"):
        from aicr_compile.cli.inspecting import explain_command, list_command, resolve_command

        inspecting: Commands = {"list": list_command, "resolve": resolve_command, "explain": explain_command}
        return inspecting[name]
    if name in ("verify", "diff"):
        from aicr_compile.cli.reviewing import diff_command, verify_command

        return verify_command if name == "verify" else diff_command
    if name in ("lock", "images", "push"):
        from aicr_compile.cli.supply import images_command, lock_command, push_command

        supply: Commands = {"lock": lock_command, "images": images_command, "push": push_command}
        return supply[name]
    if name in ("run", "collect"):
        from aicr_compile.cli.running import collect_command, run_command

        return run_command if name == "run" else collect_command
    from aicr_compile.cli.cluster import cleanup_command, gc_command, inventory_command, rbac_command

    cluster: Commands = {
        "inventory": inventory_command,
        "cleanup": cleanup_command,
        "gc": gc_command,
        "rbac": rbac_command,
    }
    return cluster[name]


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
        app.command(name, cls=GroupedCommand)(_command(name))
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
        if isinstance(error, OSError) and error.filename:  # such as a loop of links, or a name too long
            say(str(os_error(os.fsdecode(error.filename), "use it", error)))
            sys.exit(BAD_INPUT)
        # Python's own exit code, 1, would read as a failed verdict.
        if os.environ.get("AICR_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        say(
            f"internal error: {type(error).__name__}: {error}\n  hint: "
            "please report it, with what AICR_DEBUG=1 prints"
        )
        sys.exit(INTERNAL)
