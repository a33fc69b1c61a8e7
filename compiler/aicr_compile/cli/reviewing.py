"""verify and diff."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from aicr_compile.cli.flags import BundleFolder
from aicr_compile.cli.output import FAILED, OK, emit
from aicr_compile.core.errors import input_error, suggest
from aicr_compile.core.markup import printable
from aicr_compile.formats.stored import StoredBundle, verify
from aicr_compile.reports import bundle_diff, bundle_diff_view


def verify_command(folder: BundleFolder) -> None:
    """Check that a bundle is whole and unchanged.

    \b
    Example:
      aicr-compile verify out
    """
    found = verify(folder)
    emit(printable("\n".join(found or [f"{folder} is intact"])) + "\n")
    raise Exit(FAILED if found else OK)


def diff_command(
    old: Annotated[Path, Argument(metavar="OLD", help="A bundle.")],
    new: Annotated[Path, Argument(metavar="NEW", help="Another.")],
    form: Annotated[str, Option("--format", metavar="NAME", help="text or markdown.")] = "text",
) -> None:
    """Show what changed in meaning, and which runs would restart.

    \b
    Example:
      aicr-compile diff old new --format markdown
    """
    renderers = {"text": bundle_diff_view.as_text, "markdown": bundle_diff_view.as_markdown}
    if form not in renderers:
        raise input_error("--format", f"unknown format {form!r}", suggest(form, renderers))
    for folder in (old, new):
        if found := verify(folder):
            raise input_error(
                str(folder), f"this bundle is not intact: {found[0]}", "`verify` lists the rest"
            )
    difference = bundle_diff.compare(StoredBundle(old), StoredBundle(new))
    emit(renderers[form](difference))
    raise Exit(OK if difference.is_empty else FAILED)
