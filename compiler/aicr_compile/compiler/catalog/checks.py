"""A check of the catalog, as a typed value. It joins a workload, a parser and a scope, each by its name."""

from collections.abc import Callable, Collection
from typing import NamedTuple, cast

from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located
from aicr_compile.formats.demand import USUAL_COLLECTIVE, Metric

# Version 1 of the catalog had `engine`, which stood for all three.
_ENGINES = {"trainjob": "mpi", "cre": "certification", "none": ""}
_USUAL_PARSERS = {"mpi": "nccl-tests", "certification": "cre"}


class Check(NamedTuple):
    """`entry` has its other fields, and where each was written."""

    entry: Located
    name: str
    short_name: str
    workload: str  # empty for a check that is only ever skipped
    parser: str
    scope: str  # empty for the workload's usual one
    metrics: list[Metric]

    @property
    def constraint_names(self) -> dict[str, Metric]:
        """The name of each metric's threshold in a recipe. By default the first has the check's own."""
        return {
            written.string("constraint") or (f"{self.name}.{metric['name']}" if index else self.name): metric
            for index, (metric, written) in enumerate(
                zip(self.metrics, self.entry.list("metrics"), strict=True)
            )
        }

    def for_components(self, components: Collection[str]) -> "Check":
        """With the fields of the first of its `runtimes` that a recipe with these can have."""
        for runtime in self.entry.list("runtimes"):
            if runtime.string("component") in ("", *components):
                fields = {key: item for key, item in runtime.map().items() if key != "name"}
                return self._replace(
                    entry=self.entry.holding(self.entry.value | fields | {"runtime": runtime["name"]})
                )
        return self

    @property
    def is_on_one_node(self) -> bool:
        """Whether each of its runs has just one."""
        return self.scope == "node" or self.workload == "job"

    @property
    def collective(self) -> str:
        """The one that it runs, if its parser says that it runs any."""
        return self.entry.string("collective") or USUAL_COLLECTIVE

    def refuse_metrics(self, why_not: Callable[[Metric], str | None], problems: Problems) -> None:
        """Reports each metric that its parser, asked through `why_not`, cannot give."""
        for metric, written in zip(self.metrics, self.entry.list("metrics"), strict=True):
            if why := why_not(metric):
                message = f"the {self.parser} parser cannot give the metric {metric['name']!r}: {why}"
                problems.error(written.at, message)

    def at(self, field: str) -> Located:
        """That field, or else the entry, for its position."""
        return self.entry.nearest([field])


def read_check(entry: Located) -> Check:
    """`entry` fits the catalog's schema."""
    written = entry.string("workload") or entry.string("engine")
    workload = _ENGINES.get(written, written)
    return Check(
        entry=entry,
        name=entry.string("name"),
        short_name=entry.string("shortName"),
        workload=workload,
        parser=entry.string("parser") or _USUAL_PARSERS.get(workload, ""),
        scope=entry.string("scope"),
        metrics=[
            cast(Metric, {key: value for key, value in metric.items() if key != "constraint"})
            for metric in entry.data("metrics", default=[])
        ],
    )
