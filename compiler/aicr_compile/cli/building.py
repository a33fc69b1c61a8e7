"""build."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.steps import describe_step
from aicr_compile.cli.guard import refuse_inside_bundle
from aicr_compile.cli.input_flags import Given, format_flags, input_flags
from aicr_compile.cli.output import FAILED, emit, remark, say
from aicr_compile.cli.parameters import Option, with_flags
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.markup import count, printable
from aicr_compile.formats.writing import differences, write_bundle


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
        if found := differences(compiled.files(), output):
            emit(
                printable("\n".join([*found, f"{output} is not what its inputs give; build it again"])) + "\n"
            )
            raise SystemExit(FAILED)
        say(f"{output} is up to date")
    else:
        refuse_inside_bundle("-o", output, itself_too=False)
        if kept := write_bundle(compiled.files(), output):
            say(
                "warning: the old bundle had added or edited files; "
                f"a copy of {abbreviate(kept.names)} is in {kept.folder}"
            )
        say(
            f"wrote {count(len(compiled.runs), 'run')} in "
            f"{count(compiled.runs[-1].planned.wave, 'wave')} to {output}"
        )
        emit(compiled.index.digest + "\n")
