"""Finds what runs a check on this platform, or why nothing does."""

from collections.abc import Mapping
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.plan.demands import PROFILE, RUNTIME, Demand
from aicr_compile.core.errors import Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.names import PREFIX
from aicr_compile.core.yamlread import parse_document

TRANSPORT_ANNOTATION = PREFIX + "transport"


class Workload(NamedTuple):
    demand: Demand
    row: Located  # the qualification; empty for a user's own runtime
    runtime: Located  # the composed catalog runtime, or CRE's entry; empty for a user's own
    own_runtime: Located | None
    transport: Located | None

    @property
    def is_cre(self) -> bool:
        return self.demand.check.string("engine") == "cre"


class Skip(NamedTuple):
    check: str
    reason: str


class Qualifier(NamedTuple):
    catalog: Catalog
    criteria: Mapping[str, str]
    fabric: str
    setting: tuple[str, Located] | None
    own_runtimes: Mapping[str, Located]

    def qualify(self, demand: Demand) -> Workload | Skip:
        check, engine = demand.check, demand.check.string("engine")
        if engine == "none":
            return Skip(demand.name, check.string("skipReason") or "the catalog has no way to run it")
        criteria = self.criteria
        if self.setting and engine == "trainjob":
            if self.setting[0] != PROFILE:
                return self._own(demand, *self.setting)
            criteria = {**criteria, **self._borrowed(self.setting[1])}
        fabrics = check.data("fabrics", default=[""])
        fabric = self.fabric if self.fabric in fabrics else fabrics[0]
        rows = [
            row
            for row in self.catalog["qualifications"].values()
            if row.string("check") == demand.name
            and (row.string("fabric") or fabrics[0]) == fabric
            and all(value.strip().lower() == criteria[key] for key, value in row.strings("criteria").items())
        ]
        if not rows:
            over = f" over {fabric}" if fabric != fabrics[0] else ""
            over += f", which {PROFILE} names" if criteria is not self.criteria else ""
            return Skip(
                demand.name, f"not qualified for {criteria['accelerator']} on {criteria['service']}{over}"
            )
        row = max(
            reversed(rows), key=lambda row: len(row.map("criteria"))
        )  # the most specific, then the latest
        if engine == "cre":
            transport = self.catalog["transports"].get(row.string("cre", "transport"))
            if not transport and demand.thresholds[0]["metric"] == "busbw":
                transport = self._transport(check, "")
            return Workload(
                demand, row, self.catalog["creEntries"][row.string("cre", "entry")], None, transport
            )
        runtime = self.catalog.compose(self.catalog["runtimes"][row.string("runtime")])
        return Workload(demand, row, runtime, None, self._transport(check, runtime.string("transport")))

    def check_fabric(self, demands: list[Demand], problems: Problems) -> None:
        known = [
            name for check in self.catalog["checks"].values() for name in check.data("fabrics", default=())
        ]
        if self.fabric and self.fabric not in known:
            problems.error("--fabric", f"unknown fabric {self.fabric!r}", suggest(self.fabric, known))
        elif self.fabric not in ("", *known[:1]) and not any(
            self.fabric in d.check.data("fabrics", default=()) for d in demands
        ):
            problems.warn(
                "--fabric",
                f"no check of this recipe has a choice of fabric, so {self.fabric!r} has no effect",
            )

    def _transport(self, check: Located, named: str) -> Located:
        return self.catalog["transports"][named or check.string("transport") or "any"]

    def _borrowed(self, value: Located) -> dict[str, str]:
        rows = [
            row.strings("criteria") for row in self.catalog["qualifications"].values() if row.get("runtime")
        ]
        pairs = {
            f"{row['accelerator']}/{row['service']}"
            for row in rows
            if {"accelerator", "service"} <= row.keys()
        }
        wanted = "".join(value.text.lower().split())
        if wanted not in pairs:
            raise input_error(value.at, f"unknown benchmark profile {value.text!r}", suggest(wanted, pairs))
        return dict(zip(("accelerator", "service"), wanted.split("/"), strict=True))

    def _own(self, demand: Demand, kind: str, value: Located) -> Workload:
        if kind == RUNTIME:
            runtime = _inline(value)
        elif not (found := self.own_runtimes.get(value.text.strip())):
            hint = (
                "it names validators/performance/testdata/ACCELERATOR/SERVICE/runtime.yaml in --data; "
                f"{suggest(value.text, self.own_runtimes)}"
            )
            raise input_error(value.at, f"no runtime {value.text!r}", hint)
        else:
            runtime = found
        if runtime.string("kind") != "TrainingRuntime" or not runtime.map("spec"):
            raise input_error(runtime.nearest(["kind"]).at, "expected a TrainingRuntime with a `spec`")
        named = runtime.get("metadata", "annotations", TRANSPORT_ANNOTATION)
        if named and named.text not in self.catalog["transports"]:
            raise input_error(
                named.at, f"unknown transport {named.text!r}", suggest(named.text, self.catalog["transports"])
            )
        empty = Located({}, runtime.at)
        return Workload(
            demand, empty, empty, runtime, self._transport(demand.check, named.text if named else "")
        )


def _inline(value: Located) -> Located:
    # A block scalar starts on the next line, so the blank lines make positions true for the outer file.
    padded = "\n" * value.at.line + "".join(
        " " * (value.key_at.column + 1) + line for line in value.text.splitlines(True)
    )
    if value.text.lstrip().startswith("---") or "\n---" in value.text:
        padded = "\n" * value.at.line + value.text
    return parse_document(padded, value.at.file)
