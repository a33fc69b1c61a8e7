"""Finds what runs a check on this platform, or why nothing does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.plan.parts import Parts
from aicr_compile.compiler.plan.requested import PROFILE, RUNTIME, RequestedCheck, RuntimeSetting
from aicr_compile.compiler.plan.scopes import SCOPES
from aicr_compile.core.errors import Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.names import PREFIX
from aicr_compile.core.yamlread import parse_document
from aicr_compile.formats.bundle import SkippedCheck

TRANSPORT_ANNOTATION = PREFIX + "transport"


class QualifiedCheck(NamedTuple):
    """A requested check, with what will run it here."""

    request: RequestedCheck
    parts: Parts
    row: Located  # the qualification; empty where the user brings the runtime or the pod
    definition: Located  # what the workload renders; empty for a user's own runtime
    own_runtime: Located | None
    transport: Located | None

    @property
    def name(self) -> str:
        """The check's."""
        return self.request.check.name

    @property
    def measured_on(self) -> Located | None:
        """The nodes that its floor holds for. Another check's qualification says nothing of that."""
        return self.row.get("measuredOn") if self.row.string("check") == self.name else None


class Qualifier(NamedTuple):
    """Qualifies the checks of one recipe."""

    catalog: Catalog
    criteria: Mapping[str, str]
    fabric: str
    runtime_setting: RuntimeSetting | None
    own_runtimes: Mapping[str, Located]

    def qualify(self, request: RequestedCheck, parts: Parts) -> QualifiedCheck | SkippedCheck:
        """Its own qualifications come first, then those of the checks that it `runsLike`."""
        check = request.check
        criteria = self.criteria
        setting = self.runtime_setting if parts.workload.takes_own_runtime and parts.collective else None
        if check.entry.get("use") and setting and setting.name != PROFILE:  # which would lack those pieces
            setting = None
        if setting and setting.name != PROFILE:
            return self._with_own_runtime(request, parts, setting)
        if setting:
            criteria = {**criteria, **self._borrowed(setting.value)}
        models = self._models(check)
        matches = ((model, row) for model in models if (row := self._best_row(model, criteria)))
        model, row = next(matches, (check, Located({}, check.entry.at)))
        definition = parts.workload.definition(self.catalog, check, row)
        if definition:
            named = row.string("cre", "transport") or definition.string("transport")
            return QualifiedCheck(
                request, parts, row, definition, None, self._transport(parts, named, check, model)
            )
        if row.value:
            raise input_error(row.at, f"this qualification gives a {check.workload} workload nothing to run")
        reason = f"not qualified for {criteria['accelerator']} on {criteria['service']}"
        if any(self.fabric in _fabrics(model)[1:] for model in models):
            reason += f" over {self.fabric}"
        if not self.fabric and (fabrics := self._fabrics_here(models)):
            reason += f" without --fabric {' or '.join(fabrics)}"
        return SkippedCheck(check.name, reason + (f", which {PROFILE} names" if setting else ""))

    def check_fabric(self, requests: Sequence[RequestedCheck], problems: Problems) -> None:
        """That --fabric is known, and has an effect."""
        known = [name for check in self.catalog.checks.values() for name in _fabrics(check)]
        offered = [
            name for request in requests for model in self._models(request.check) for name in _fabrics(model)
        ]
        known += filter(None, (row.string("fabric") for row in self.catalog["qualifications"].values()))
        offered += self._fabrics_here([request.check for request in requests])
        if self.fabric and self.fabric not in known:
            problems.error("--fabric", f"unknown fabric {self.fabric!r}", suggest(self.fabric, known))
        elif self.fabric not in ("", *known[:1], *offered):
            message = f"no check of this recipe has a choice of fabric, so {self.fabric!r} has no effect"
            problems.warn("--fabric", message)

    def _models(self, check: Check) -> list[Check]:
        """The checks whose qualifications count for this one. One that offers the chosen fabric wins."""
        others = [self.catalog.checks[name.text] for name in check.entry.list("runsLike")]
        return [check, *([other for other in others if self.fabric in _fabrics(other)[1:]] or others)]

    def _best_row(self, check: Check, criteria: Mapping[str, str]) -> Located | None:
        """The most specific, then the latest. A check with no `fabrics` takes the chosen one where it can."""
        usual = next(iter(_fabrics(check)), "")
        rows = self._rows(check, criteria)
        offered = _fabrics(check) or [row.string("fabric") for row in rows]
        fabric = self.fabric if self.fabric in offered else usual
        rows = [row for row in rows if (row.string("fabric") or usual) == fabric]
        return max(reversed(rows), key=lambda row: len(row.map("criteria")), default=None)

    def _rows(self, check: Check, criteria: Mapping[str, str]) -> list[Located]:
        return [
            row
            for row in self.catalog["qualifications"].values()
            if row.string("check") == check.name
            and all(value.strip().lower() == criteria[key] for key, value in row.strings("criteria").items())
        ]

    def _fabrics_here(self, models: Sequence[Check]) -> list[str]:
        """What --fabric can choose on this platform."""
        return sorted(
            {row.string("fabric") for model in models for row in self._rows(model, self.criteria)} - {""}
        )

    def _transport(self, parts: Parts, named: str, *checks: Check) -> Located | None:
        """What carries a collective between nodes, or through one node's NICs, must be proved."""
        loops_back = checks[0].entry.string("withinNode") == "network"
        if not parts.collective or (SCOPES[parts.scope].size == 1 and not loops_back):
            return None
        names = (named, *(check.entry.string("transport") for check in checks), "any")
        return self.catalog["transports"][next(filter(None, names))]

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

    def _with_own_runtime(
        self, request: RequestedCheck, parts: Parts, setting: RuntimeSetting
    ) -> QualifiedCheck:
        value = setting.value
        runtime = _inline(value) if setting.name == RUNTIME else self.own_runtimes.get(value.text.strip())
        if not runtime:
            hint = (
                "it names validators/performance/testdata/ACCELERATOR/SERVICE/runtime.yaml in --data; "
                f"{suggest(value.text, self.own_runtimes)}"
            )
            raise input_error(value.at, f"no runtime {value.text!r}", hint)
        if runtime.string("kind") != "TrainingRuntime" or not runtime.map("spec"):
            raise input_error(runtime.nearest(["kind"]).at, "expected a TrainingRuntime with a `spec`")
        named = runtime.get("metadata", "annotations", TRANSPORT_ANNOTATION)
        transports = self.catalog["transports"]
        if named and named.text not in transports:
            raise input_error(named.at, f"unknown transport {named.text!r}", suggest(named.text, transports))
        transport = self._transport(parts, named.text if named else "", request.check)
        empty = Located({}, runtime.at)
        return QualifiedCheck(request, parts, empty, empty, runtime, transport)


def _fabrics(check: Check) -> list[str]:
    """What --fabric can choose for it, the default first."""
    return [name.text for name in check.entry.list("fabrics")]


def _inline(value: Located) -> Located:
    # A block scalar starts on the next line, so the blank lines make positions true for the outer file.
    has_markers = value.text.lstrip().startswith("---") or "\n---" in value.text
    indent = "" if has_markers else " " * (value.key_at.column + 1)
    lines = (indent + line for line in value.text.splitlines(keepends=True))
    return parse_document("\n" * value.at.line + "".join(lines), value.at.file)
