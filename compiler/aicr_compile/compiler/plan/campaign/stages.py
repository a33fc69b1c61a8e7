"""A campaign of the catalog, as stages whose checks are named."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.sources import ParserFacts
from aicr_compile.core.errors import Position, Problems, abbreviate, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.formats.bundle import SkippedCheck
from aicr_compile.formats.campaign import DOUBT, ScopeName, Stage


class Stages(NamedTuple):
    """Those that have a check."""

    stages: list[Stage]
    skipped: list[SkippedCheck]

    @property
    def checks(self) -> list[str]:
        """Each once."""
        return list(dict.fromkeys(check for stage in self.stages for check in stage.checks))


def read_stages(
    name: str,
    catalog: Catalog,
    parsers: Mapping[str, ParserFacts],
    listed: Sequence[str],
    only: Sequence[str],
    problems: Problems,
) -> Stages:
    """`listed` are the recipe's checks. Those of --only take their place, and leave out all others."""
    if name not in catalog["campaigns"]:
        raise input_error("--campaign", f"unknown campaign {name!r}", suggest(name, catalog["campaigns"]))
    for asked in only or listed:
        if asked not in catalog.checks:
            hint = suggest(asked, catalog.checks)
            problems.error("--only" if only else "recipe", f"unknown check {asked!r}", hint)
    entries = list(_entries(catalog, name, ()))
    own = [check for check in catalog.checks.values() if check.name in (only or listed)]
    named = {entry.string("check") for entry in entries}
    from_recipe = {
        "nccl": [check for check in own if _is_nccl_between_nodes(check, parsers)],
        "single-node": [check for check in own if check.is_on_one_node and check.name not in named],
    }
    found = Stages([], [])
    for entry in entries:
        if source := entry.string("fromRecipe"):
            checks = from_recipe[source]
        else:
            its_check = catalog.checks[entry.string("check")]
            checks = [its_check] if its_check in own or not only else []
        if checks:
            found.stages.append(_stage(entry, checks, found.stages))
        elif source == "nccl" and not only and not found.skipped:
            found.skipped.append(SkippedCheck("nccl", "the recipe lists no NCCL check between nodes"))
            problems.warn(entry.at, f"{found.skipped[0].reason}, so the fabric is not tested")
    if others := [check.name for check in own if check.name not in found.checks]:
        problems.warn("--campaign", f"{name} has no stage for {abbreviate(others)}", "build that by itself")
    return found


def _is_nccl_between_nodes(check: Check, parsers: Mapping[str, ParserFacts]) -> bool:
    parser = parsers.get(check.parser)
    return (
        bool(parser and parser.runs_collective(check.metrics))
        and check.scope in ("", "pair")
        and (not check.is_on_one_node)
    )


def _entries(catalog: Catalog, name: str, within: tuple[str, ...]) -> Iterator[Located]:
    """With the stages of the campaigns that it takes in."""
    for entry in catalog["campaigns"][name].list("stages"):
        if not (other := entry.get("campaign")):
            yield entry
        elif other.text in (*within, name):
            raise input_error(other.at, f"campaigns make a cycle: {' -> '.join((*within, name, other.text))}")
        else:
            yield from _entries(catalog, other.text, (*within, name))


def _stage(entry: Located, checks: Sequence[Check], before: Sequence[Stage]) -> Stage:
    scope = entry.string("scope") or checks[0].scope or ("node" if checks[0].is_on_one_node else "pair")
    at: Position = entry.nearest(["scope"]).at
    for check in checks:
        if check.is_on_one_node != (scope == "node"):
            runs_on = "one node" if check.is_on_one_node else "several nodes"
            raise input_error(
                at, f"{check.name} runs on {runs_on}, so its stage cannot have the scope {scope!r}"
            )
    across = entry.string("pairs") == "across"
    if scope != "pair" and (entry.get("pairs") or entry.get("rounds")):
        raise input_error(at, "`pairs` and `rounds` need the scope `pair`")
    stem = entry.string("name") or "-".join(
        (entry.string("check") or entry.string("fromRecipe"), *([] if scope == "node" else [scope]))
    )
    taken = {DOUBT, *(stage.name for stage in before)}
    name = next(
        name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if name not in taken
    )
    names = [check.name for check in checks]
    most = entry.data("maxNodes")
    rounds = entry.data("rounds", default=1)
    return Stage(
        name, names, cast(ScopeName, scope), across, rounds, dict.fromkeys(names, most) if most else {}
    )
