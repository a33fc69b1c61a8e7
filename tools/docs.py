"""`make docs`: writes the pages that come from the code and the catalog."""

from pathlib import Path
from typing import Any

import typer.main

from aicr_compile.cli.app import make_app
from aicr_compile.cli.help import by_purpose
from aicr_compile.cli.output import EXIT_CODES
from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.load.sources import InputFiles, load_sources
from aicr_compile.compiler.plan.matrix import HEADER, support_matrix
from aicr_compile.compiler.resolve.store import build_store
from aicr_compile.core.errors import Problems
from aicr_compile.core.markup import code, fenced, markdown_table

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- Written by `make docs`. -->"


def _flags(parameters: list[Any]) -> str:
    def spelling(item: Any) -> str:
        names = ", ".join([*item.opts, *item.secondary_opts]) if item.param_type_name == "option" else ""
        return code(f"{names} {item.metavar or ''}")

    def meaning(item: Any) -> str:
        return item.help + (
            f" Default: `{item.default}`." if isinstance(item.default, str) and item.default else ""
        )

    return "\n".join(f"- {spelling(item)}: {meaning(item)}" for item in parameters)


def _by_purpose(command: str, parameters: list[Any], shown: list[Any]) -> list[str]:
    parts = []
    for heading, items in by_purpose(command, parameters).items():
        if kept := [item for item in items if item in shown]:
            parts += [f"{heading}:", _flags(kept)]
    return parts


def commands() -> str:
    group: Any = typer.main.get_command(make_app())
    shared = [item for item in group.commands["resolve"].params if item.name != "output"]
    parts = [
        "# Commands",
        GENERATED,
        "`--version` prints the version, and `--install-completion` sets up your shell. "
        "Results go to stdout; progress and warnings go to stderr.",
        "## Exit codes",
        markdown_table(("Code", "Meaning"), ((str(number), text) for number, text in EXIT_CODES.items())),
        "## INPUTS",
        *_by_purpose("resolve", shared, shared),
    ]
    for name, command in group.commands.items():
        takes_inputs = any(item.name == "service" for item in command.params)
        own = [
            item
            for item in command.params
            if not takes_inputs or item.name not in {other.name for other in shared}
        ]
        summary, _, examples = command.help.partition("\b")
        lines = [line.strip() for line in examples.splitlines() if "aicr-compile" in line]
        parts += [
            f"## {name}",
            summary.strip() + (" Takes [INPUTS](#inputs)." if takes_inputs else ""),
            fenced("\n".join(lines)),
            *_by_purpose(name, command.params, own),
        ]
    return "\n\n".join(parts) + "\n"


def support() -> str:
    layers, problems = load_sources(InputFiles()).layers, Problems()
    catalog = Catalog(layers, problems)
    matrix = [
        (code(row[0]), *row[1:4], code(row[4]), *row[5:])
        for row in support_matrix(catalog, build_store(layers, None, problems))
    ]
    runtimes = []
    for name, entry in catalog["runtimes"].items():
        runtime = catalog.compose(entry)
        paths = [runtime.string("parameters", key) for key in ("mpirunPath", "benchmarkPath", "pluginPath")]
        image = runtime.string("image").rpartition("/")[2].partition("-efa")[0]
        runtimes.append(
            (
                code(name),
                entry.string("description"),
                runtime.string("transport") or "any",
                code(image),
                *(code(path) or "-" for path in paths),
            )
        )
    parameters = [
        (
            code(name),
            code(item.string("default")) or ("none" if item.get("default") else "varies"),
            item.string("description"),
        )
        for name, item in catalog["parameters"].items()
    ]
    parts = [
        "# Support matrix",
        GENERATED,
        "Floors are in GB/s, or for inference in tokens/s and ms. They are aicr's, "
        "but for [those of one node](node-checks.md#floors). "
        "`yours` means that no shipped overlay has one: "
        "set it in [your own](recipes.md). "
        "Service `any` matches only a recipe that states no service. Every other combination is skipped. "
        "aicr publishes no node count with its floors, so two is assumed, as is p5e for H200.",
        markdown_table(HEADER, matrix),
        "## Runtimes",
        markdown_table(
            ("Runtime", "What it is", "Proves", "Image", "`mpirunPath`", "`benchmarkPath`", "`pluginPath`"),
            runtimes,
        ),
        "## Parameters",
        markdown_table(("`--set`", "Default", "Meaning"), parameters),
    ]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[Path, str]:
    return {DOCS / "commands.md": commands(), DOCS / "support.md": support()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
