"""list, resolve and explain."""

from dataclasses import replace
from typing import Annotated, Any

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.inputs import Inputs
from aicr_compile.cli.flags import DataFolders, NoBuiltin, OutputFile
from aicr_compile.cli.guard import refuse_overwriting
from aicr_compile.cli.input_flags import Given, format_flags, input_flags
from aicr_compile.cli.output import emit, remark, say
from aicr_compile.cli.parameters import Argument, with_flags
from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.emit.explain import explain
from aicr_compile.compiler.pipeline import compile_sources, resolve_recipe
from aicr_compile.compiler.plan.matrix import HEADER, support_matrix
from aicr_compile.compiler.resolve.store import build_store
from aicr_compile.core.errors import InputError, Problems
from aicr_compile.core.markup import printable, text_table
from aicr_compile.core.yamlwrite import dump


def list_command(data: DataFolders = None, no_builtin_overlays: NoBuiltin = False) -> None:
    """Show the checks, the campaigns, the qualified combinations, and the parameters.

    \b
    Example:
      aicr-compile list
    """
    sources = sources_of(Inputs(data=data or (), builtin_overlays=not no_builtin_overlays))
    problems = Problems(sources.remarks)
    catalog = Catalog(sources.layers, problems)
    matrix = support_matrix(catalog, build_store(sources.layers, None, problems))
    checks = [
        (name, check.string("skipReason") or check.string("description"))
        for name, check in catalog["checks"].items()
    ]
    parameters = [(name, item.string("description")) for name, item in catalog["parameters"].items()]
    tables = (
        (("Check", "What it measures"), checks),
        (
            ("Campaign", "What it runs"),
            [(name, item.string("description")) for name, item in catalog["campaigns"].items()],
        ),
        (HEADER, matrix),
        (("--set", "What it changes"), parameters),
    )
    remark(problems)
    emit(
        "\n\n".join(
            text_table([name if "-" in name else name.upper() for name in header], rows)
            for header, rows in tables
        )
        + "\n"
    )


@with_flags(given=input_flags)
def resolve_command(given: Given, output: OutputFile = None) -> None:
    """Print the recipe that criteria and overlays give, as aicr's RecipeResult.

    \b
    Example:
      aicr-compile resolve --service eks --accelerator h100 --intent training
    """
    inputs = given.inputs
    read = (
        given.config,
        inputs.recipe,
        inputs.inventory,
        inputs.retest,
        inputs.previous,
        inputs.trainer_manifests,
        *inputs.crds,
    )
    refuse_overwriting(output, read, inputs.data)
    resolved = resolve_recipe(options_of(inputs), sources_of(inputs))
    resolved.problems.stop_on_errors(inputs.strict)
    remark(resolved.problems)
    emit(dump(resolved.recipe.plain()), output)


@with_flags(given=input_flags, form=format_flags)
def explain_command(
    given: Given,
    form: dict[str, Any],
    word: Annotated[
        str, Argument(metavar="[WORD]", help="Show only fields whose path or value holds it.")
    ] = "",
) -> None:
    """Show each field's value, the file and line that set it, and what it overrode.

    \b
    Example:
      aicr-compile explain --service eks --accelerator h100 --intent training FI_PROVIDER
    """
    inputs = replace(given.inputs, **form)
    options = options_of(inputs)
    sources = sources_of(inputs)
    try:
        compiled = compile_sources(options, sources)
        recipe = compiled.recipe
        runs = compiled.runs
    except InputError as error:
        # A recipe that does not compile is the one most in need of explaining.
        recipe = resolve_recipe(options, sources).recipe
        runs = []
        say(f"{error}\nnote: so only the recipe is explained")
    if fields := explain(recipe, runs, word):
        emit(printable("\n".join(fields)) + "\n")
    else:
        say(f"no field matches {word!r}")
