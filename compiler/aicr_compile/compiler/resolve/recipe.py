"""Resolves a RecipeResult by aicr's current rules."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.options import CRITERIA, RecipeOptions
from aicr_compile.compiler.resolve.documents import read_document
from aicr_compile.compiler.resolve.draft import Draft
from aicr_compile.compiler.resolve.hidden import remark_on_hidden_checks
from aicr_compile.compiler.resolve.matching import ANY, Matcher, Query
from aicr_compile.compiler.resolve.merge import merge_phase
from aicr_compile.compiler.resolve.store import Store, build_store
from aicr_compile.compiler.sources import Layer
from aicr_compile.core.errors import Position, Problems, input_error, suggest
from aicr_compile.core.located import Json, Located

RESOLVED = Position("(resolved)")
_OLD_APIS = ("eidos.nvidia.com/", "aicr.nvidia.com/")


def resolve(
    options: RecipeOptions,
    layers: Sequence[Layer],
    given: Located | None,
    known: Mapping[str, Located],
    detected: Query,
    problems: Problems,
) -> Located:
    """`given` is the --recipe file, `known` the catalog's criteria, and `detected` the inventory's."""
    flags = {key: Located.of(value, Position(f"--{key}")) for key, value in options.criteria.items()}
    if given and given.string("kind") == "BuildConfig":
        raise input_error(
            "--recipe", f"{given.at.file} is a BuildConfig, not a recipe", "pass it as --config"
        )
    if given and flags:
        raise input_error(
            "--recipe", "a recipe file and criteria exclude each other", f"drop --{next(iter(flags))}"
        )
    if given and (
        given.string("kind") in ("RecipeResult", "Recipe") or given.get("validation") or given.get("criteria")
    ):
        return _given_result(given, options, known, problems)

    overlay = read_document("overlay", given, problems) if given else None
    if overlay and not overlay.get("spec", "criteria"):
        raise input_error(
            overlay.at, "this overlay has no criteria", "add `spec.criteria`, which say what to compile for"
        )
    store = build_store(layers, overlay, problems)
    matcher = Matcher(store, known)
    last = overlay.string("metadata", "name") if overlay else None
    query = matcher.concrete(overlay.map("spec", "criteria") if overlay else flags)
    if not overlay:
        unstated = {key: value for key, value in detected.items() if key not in flags}
        query = _with_detected(query, unstated, matcher, options.needs_overlay, problems)
    if not query and not overlay and not flags and options.needs_criteria:
        raise input_error(
            "INPUTS",
            "no criteria and no recipe",
            "give --service, --accelerator and --intent, or --recipe FILE",
        )
    matcher.check_values(query, problems)
    matcher.warn_of_near_misses(query, problems)
    problems.stop_on_errors()
    applied = matcher.applied(query, last)
    if options.needs_overlay:
        matcher.check_coverage(query, applied, {} if overlay else detected, problems)
    problems.stop_on_errors()
    recipe = _merge(store, applied, query, options.profile, problems)
    remark_on_hidden_checks(recipe, store, layers, query, known, problems)
    return recipe


def _given_result(
    document: Located, options: RecipeOptions, known: Mapping[str, Located], problems: Problems
) -> Located:
    if options.profile:
        raise input_error("--profile", "a RecipeResult has its profile applied already", "drop --profile")
    recipe = read_document("recipe", document, problems)
    problems.stop_on_errors()
    query = Matcher(Store({}, {}, {}), known).concrete(recipe.map("criteria"))
    return recipe.holding(recipe.value | {"criteria": recipe.nearest(["criteria"]).holding(_criteria(query))})


def _criteria(query: Query) -> dict[str, Located]:
    return {key: query.get(key) or Located.of(ANY, RESOLVED) for key in CRITERIA}


def _with_detected(
    query: Query, detected: Query, matcher: Matcher, needs_overlay: bool, problems: Problems
) -> Query:
    """What the user did not state must not become a coverage error."""
    unused = matcher.uncovered(query | detected, matcher.applied(query | detected)) if needs_overlay else ()
    taken = {key: located for key, located in detected.items() if key not in unused}
    for key, located in detected.items():
        verdict = (
            "taken from the inventory"
            if key in taken
            else "not taken from the inventory: no overlay covers it"
        )
        problems.note(located.at, f"{key} {located.text} is {verdict}")
    return query | taken


def _merge(store: Store, applied: list[str], query: Query, choice: str, problems: Problems) -> Located:
    overlays = [store.overlays[name] for name in applied]
    draft = Draft(store.components, problems)
    for overlay in overlays:
        draft.add_overlay(overlay)
    for name in dict.fromkeys(mixin.text for overlay in overlays for mixin in overlay.list("spec", "mixins")):
        draft.add_mixin(store.mixins[name])
    metadata: Json = {"appliedOverlays": [Located.of(name, store.overlays[name].at) for name in applied]}
    if selected := _apply_profile(draft, overlays, choice):
        metadata["selectedProfile"] = selected
    _warn_of_lost_values(store, draft.phases.get("performance"), problems)
    _warn_of_old_rule(overlays, draft.phases.get("performance"), problems)
    header = {"kind": "RecipeResult", "apiVersion": "aicr.run/v1beta2" if selected else "aicr.run/v1"}
    recipe = header | {"metadata": metadata, "criteria": _criteria(query)} | draft.finish()
    problems.stop_on_errors()
    return Located.of(recipe, RESOLVED)


def _apply_profile(draft: Draft, overlays: Sequence[Located], choice: str) -> Json | None:
    declared = [profile for overlay in overlays if (profile := overlay.get("spec", "profile"))]
    if len(declared) > 1:
        raise input_error(
            declared[1].at, "a recipe can have one profile only", f"another is declared at {declared[0].at}"
        )
    if not declared:
        if choice:
            raise input_error("--profile", "no overlay of this recipe declares a profile", "drop --profile")
        return None
    profile = declared[0]
    values = declared[0].map("values")
    name, _, wanted = (part.strip() for part in choice.partition("="))
    if choice and name != profile.string("name"):
        raise input_error(
            "--profile", f"unknown profile {name!r}", f"write --profile {profile.string('name')}=VALUE"
        )
    wanted = wanted if choice else profile.string("default")
    if wanted not in values:
        at = Position("--profile") if choice else profile.nearest(["default"]).at
        raise input_error(
            at, f"the profile {profile.string('name')!r} has no value {wanted!r}", suggest(wanted, values)
        )
    draft.add_profile(profile.string("name"), values[wanted])
    advertiser = values[wanted].get("advertiser")
    return {"name": profile["name"], "value": wanted} | ({"advertiser": advertiser} if advertiser else {})


def _warn_of_lost_values(store: Store, phase: Located | None, problems: Problems) -> None:
    """By aicr's order, one of our overlays can be merged after a user's."""
    if not phase:
        return
    for constraint in phase.list("constraints"):
        name = constraint.string("name")
        value = constraint["value"]
        if value.at.file not in store.shipped:
            continue
        for lost in value.overrode:
            if lost.at.file not in store.shipped and lost.text != value.text:
                message = f"this {name} {lost.text} loses to a shipped overlay's {value.text}"
                problems.warn(lost.at, message, f"name the overlay at {value.at} as your `base`")


def _warn_of_old_rule(overlays: Sequence[Located], merged: Located | None, problems: Problems) -> None:
    """aicr once replaced a phase whole, and changed that without changing the apiVersion."""
    old = culprit = None
    for overlay in overlays:
        if phase := overlay.get("spec", "validation", "performance"):
            result = merge_phase(old, phase)
            if overlay.string("apiVersion").startswith(_OLD_APIS) and _meaning(result) != _meaning(phase):
                result, culprit = phase, phase
            old = result
    if culprit and _meaning(old) != _meaning(merged):
        problems.warn(
            culprit.key_at,
            "this performance phase is merged with the inherited one; "
            "aicr once replaced it, with another result",
            "clear with `checks: []` and `constraints: []`, "
            "or confirm the merge with apiVersion aicr.run/v1beta1",
        )


def _meaning(phase: Located | None) -> Json:
    fields = {key: item.plain() for key, item in phase.value.items() if item.value} if phase else {}
    fields["checks"] = sorted(fields.get("checks", []))
    fields["constraints"] = {item["name"]: item["value"] for item in fields.get("constraints", [])}
    return fields
