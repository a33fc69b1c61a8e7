"""build. What only a folder needs is loaded late, so that printing a bundle starts sooner."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.steps import describe_step
from aicr_compile.cli.input_flags import Given, format_flags, input_flags
from aicr_compile.cli.output import FAILED, emit, emit_lines, remark, say
from aicr_compile.cli.parameters import Option, with_flags
from aicr_compile.compiler.emit.assemble import Compiled
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.markup import count


@with_flags(given=input_flags, form=format_flags)
def build_command(
    given: Given,
    form: dict[str, Any],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="The bundle's folder. Without it, print the objects."),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit 1 unless DIR is what the inputs give.")
    ] = False,
) -> None:
    """Compile a bundle, offline.

    \b
    Examples:
      aicr-compile build --service eks --accelerator h100 --intent training -o out
      aicr-compile build --inventory nodes.yaml --intent training --sweep -o fleet
      aicr-compile build --config aicr.yaml --check
      aicr-compile build --recipe recipe.yaml --format flux --source-path gpu -o gpu
    """
    output = output or given.output
    if check and not output:
        raise input_error("--check", "it needs a bundle to compare with", "add -o DIR")
    inputs = replace(given.inputs, **form)
    compiled = compile_sources(options_of(inputs), sources_of(inputs))
    remark(compiled.problems)
    if step := describe_step(compiled.plan):
        say(step)
    if not output or str(output) == "-":
        emit(compiled.stream())
    elif check:
        _compare(compiled, output)
    else:
        _write(compiled, output)


def _compare(compiled: Compiled, folder: Path) -> None:
    from aicr_compile.formats.writing import differences

    if found := differences(compiled.files(), folder):
        emit_lines([*found, f"{folder} is not what its inputs give; build it again"])
        raise SystemExit(FAILED)
    say(f"{folder} is up to date")


def _write(compiled: Compiled, folder: Path) -> None:
    from aicr_compile.cli.guard import refuse_inside_bundle
    from aicr_compile.formats.writing import write_bundle

    refuse_inside_bundle("-o", folder, itself_too=False)
    if kept := write_bundle(compiled.files(), folder):
        say(
            "warning: the old bundle had added or edited files; "
            f"a copy of {abbreviate(kept.names)} is in {kept.folder}"
        )
    waves = compiled.runs[-1].planned.wave
    say(f"wrote {count(len(compiled.runs), 'run')} in {count(waves, 'wave')} to {folder}")
    emit(compiled.index.digest + "\n")
