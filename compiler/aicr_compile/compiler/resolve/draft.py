"""A recipe while its overlays, mixins and profile are merged into it."""

import heapq
from collections.abc import Mapping, Sequence

from aicr_compile.compiler.resolve.documents import PHASES
from aicr_compile.compiler.resolve.merge import by_name, merge_component, merge_phase
from aicr_compile.core.errors import Problems, abbreviate, suggest
from aicr_compile.core.located import Json, Located, dotted

_MIXIN_MAY_SET = ("name", "namespace", "manifestFiles", "preManifestFiles", "dependencyRefs", "overrides")
_HELM_DEFAULTS = {
    "source": "defaultRepository",
    "chart": "defaultChart",
    "version": "defaultVersion",
    "namespace": "defaultNamespace",
}


class Draft:
    """A recipe that is being put together."""

    def __init__(self, registry: Mapping[str, Located], problems: Problems) -> None:
        self.registry = registry
        self.problems = problems
        self.constraints: dict[str, Located] = {}
        self.components: dict[str, Located] = {}
        self.phases: dict[str, Located] = {}

    def add_overlay(self, overlay: Located) -> None:
        """What it sets replaces what earlier ones set."""
        for constraint in overlay.list("spec", "constraints"):
            name = constraint.string("name")
            self.constraints[name] = constraint.over(self.constraints.get(name))
        for component in overlay.list("spec", "componentRefs"):
            self._add_component(component)
        for name in PHASES:
            if phase := overlay.get("spec", "validation", name):
                self.phases[name] = merge_phase(self.phases.get(name), phase)

    def add_mixin(self, mixin: Located) -> None:
        """It may add; of a component that is there, it may change only what is marked as safe."""
        what = f"mixin {mixin.string('metadata', 'name')!r}"
        self._add_new_constraints(mixin.list("spec", "constraints"), what)
        for component in mixin.list("spec", "componentRefs"):
            if existing := self.components.get(component.string("name")):
                self._check_mixin_component(component, existing, what)
            self._add_component(component)

    def add_profile(self, name: str, value: Located) -> None:
        """`value` is the profile's chosen value."""
        self._add_new_constraints(value.list("constraints"), f"profile {name!r}")
        if readiness := value.list("readinessConstraints"):
            phase = self.phases.get("readiness") or Located({}, value.at)
            merged = Located(by_name(phase.list("constraints"), readiness), value.at)
            self.phases["readiness"] = phase.holding(phase.value | {"constraints": merged})
        for component in value.list("componentRefs"):
            target = component["name"]
            if target.text in self.components:
                self._add_component(
                    component.holding({k: v for k, v in component.value.items() if k != "optional"})
                )
            elif not component.data("optional"):
                message = f"the profile changes {target.text!r}, which is not in the recipe"
                self.problems.warn(target.at, message, suggest(target.text, self.components))

    def finish(self) -> Json:
        """The recipe's fields, with the order in which to deploy its components."""
        components = [self._with_defaults(self.components[name]) for name in sorted(self.components)]
        fields = {
            "constraints": [self.constraints[name] for name in sorted(self.constraints)],
            "componentRefs": components,
            "deploymentOrder": self._deployment_order(),
            "validation": self.phases,
        }
        return {key: value for key, value in fields.items() if value}

    def _add_component(self, component: Located) -> None:
        name = component.string("name")
        self.components[name] = merge_component(self.components.get(name), component)

    def _add_new_constraints(self, constraints: Sequence[Located], what: str) -> None:
        for constraint in constraints:
            name = constraint.string("name")
            if earlier := self.constraints.get(name):
                message = f"{what} sets the constraint {name!r}, which is already set"
                self.problems.error(
                    constraint.at, message, f"remove one of them; the other is at {earlier.at}"
                )
            self.constraints[name] = constraint

    def _check_mixin_component(self, component: Located, existing: Located, what: str) -> None:
        name = component.string("name")
        refused = [
            (key, item) for key, item in component.value.items() if item.value and key not in _MIXIN_MAY_SET
        ]
        safe = self.registry[name].data("mixinSafeOverridePaths", default=[]) if name in self.registry else []
        if component.map("overrides"):
            for path, leaf in component["overrides"].leaves():
                listed = any(f"{dotted(path)}.".startswith((f"{entry}.", f"{entry}[")) for entry in safe)
                if not listed or existing.get("overrides", *path):
                    refused.append((f"overrides.{dotted(path)}", leaf))
        for key, item in refused:
            message = f"{what} cannot set `{key}` of the existing component {name!r}"
            self.problems.error(item.at, message, "set it in an overlay")

    def _with_defaults(self, component: Located) -> Located:
        entry = self.registry.get(component.string("name"))
        defaults = {key: entry.get("helm", source) for key, source in _HELM_DEFAULTS.items()} if entry else {}
        return component.holding(
            {key: item.holding(item.text) for key, item in defaults.items() if item} | component.value
        )

    def _deployment_order(self) -> list[str]:
        """Dependencies first; of those that are ready, the smallest name."""
        enabled = {name for name, item in self.components.items() if _is_enabled(item)}
        waiting: dict[str, set[str]] = {name: set() for name in enabled}
        dependents: dict[str, list[str]] = {}
        for name, component in self.components.items():
            for need in component.list("dependencyRefs"):
                if need.text not in self.components:
                    message = f"{name!r} depends on {need.text!r}, which is not in the recipe"
                    self.problems.note(need.at, f"{message}; no component is deployed from here")
                elif name in enabled and need.text in enabled and need.text not in waiting[name]:
                    waiting[name].add(need.text)
                    dependents.setdefault(need.text, []).append(name)
        ready = sorted(name for name, needs in waiting.items() if not needs)
        order = []
        while ready:
            order.append(done := heapq.heappop(ready))
            for name in dependents.get(done, ()):
                waiting[name].discard(done)
                if not waiting[name]:
                    heapq.heappush(ready, name)
        if stuck := sorted(enabled - set(order)):
            at = self.components[stuck[0]].at
            self.problems.error(
                at, f"`dependencyRefs` make a cycle among {abbreviate(stuck)}", "remove one of them"
            )
        return order


def enabled_components(recipe: Located) -> set[str]:
    """The names of those that a resolved recipe lists, and does not switch off."""
    return {item.string("name") for item in recipe.list("componentRefs") if _is_enabled(item)}


def _is_enabled(component: Located) -> bool:
    return component.data("overrides", "enabled") is not False
