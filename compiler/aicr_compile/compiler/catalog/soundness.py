"""What a schema cannot check of a catalog: that each name leads somewhere, and each entry is complete."""

import re
from collections.abc import Mapping

from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.core.errors import Problems, suggest
from aicr_compile.core.located import Located

Sections = Mapping[str, Mapping[str, Located]]


def check_entries(sections: Sections, checks: Mapping[str, Check], problems: Problems) -> None:
    """Reports every mistake."""
    names = _Names(sections, problems)
    for section in ("pieces", "runtimes", "qualifications", "accelerators"):
        for entry in sections[section].values():
            names.of_template(entry)
    for check in checks.values():
        names.of_check(check.entry)
        _check_check(check, problems)
    for campaign in sections["campaigns"].values():
        for stage in campaign.list("stages"):
            names.expect(stage.get("check"), "checks")
            names.expect(stage.get("campaign"), "campaigns")
            _check_stage(stage, problems)
    for floor in sections["floors"].values():
        names.expect(floor["check"], "checks")
        _check_floor(floor, checks.get(floor.string("check")), problems)
    for row in sections["qualifications"].values():
        names.expect(row["check"], "checks")
        names.expect(row.get("runtime"), "runtimes")
        names.expect(row.get("cre", "entry"), "creEntries")
        its_check = sections["checks"].get(row.string("check"), row)
        if not (row.get("runtime") or row.get("cre") or its_check.get("pod")):
            problems.error(row.at, "this qualification needs `runtime`, or `cre`")
    for piece in (sections["pieces"]["bounded"], sections["pieces"]["gate"]):
        if not piece.list("wrapper"):
            problems.error(piece.at, "this piece needs a `wrapper`, which gives mpirun its deadline")
    for parameter in sections["parameters"].values():
        _check_pattern(parameter.get("pattern"), 0, problems)
        _check_pattern(parameter.get("warnUnless", "pattern"), 0, problems)
    for transport in sections["transports"].values():
        _check_transport(transport, problems)


class _Names:
    """Reports each name that its section lacks."""

    def __init__(self, sections: Sections, problems: Problems) -> None:
        self._sections = sections
        self._problems = problems

    def expect(self, name: Located | None, section: str) -> None:
        known = self._sections[section]
        if name and name.text not in known:
            message = f"{name.text!r} is not among the {section}"
            self._problems.error(name.at, message, suggest(name.text, known))

    def of_template(self, entry: Located) -> None:
        for piece in entry.list("use"):
            self.expect(piece, "pieces")
        self.expect(entry.get("transport") or entry.get("cre", "transport"), "transports")
        self._of_values(entry)
        for step in entry.list("startup"):
            self.expect(step.get("when"), "parameters")

    def of_check(self, entry: Located) -> None:
        self.expect(entry.get("transport"), "transports")
        self.expect(entry.get("timeoutBy", "parameter"), "parameters")
        for piece in entry.list("use"):
            self.expect(piece, "pieces")
        for model in entry.list("runsLike"):
            self.expect(model, "checks")
        for parameter in entry.map("inputs").values():
            self.expect(parameter, "parameters")
        for holder in (entry, *entry.list("runtimes")):
            self._of_values(holder)

    def _of_values(self, holder: Located) -> None:
        for name, value in holder.map("parameters").items():
            self.expect(Located.of(name, value.key_at), "parameters")


def _check_stage(stage: Located, problems: Problems) -> None:
    if sum(bool(stage.get(key)) for key in ("check", "fromRecipe", "campaign")) != 1:
        problems.error(stage.at, "a stage needs just one of `check`, `fromRecipe` and `campaign`")
    elif stage.get("campaign") and len(stage.map()) > 1:
        problems.error(stage.at, "a stage that names a `campaign` takes its stages as they are")


def _check_floor(floor: Located, check: Check | None, problems: Problems) -> None:
    if not check or not check.metrics:
        return
    known = {metric["name"] for metric in check.metrics}
    for name, value in floor.map("values").items():
        if name not in known:
            problems.error(value.key_at, f"{check.name} has no metric {name!r}")


def _check_check(check: Check, problems: Problems) -> None:
    entry = check.entry
    if entry.get("workload") and entry.get("engine"):
        problems.error(entry["engine"].key_at, "`engine` is the older spelling of `workload`", "keep one")
    elif not (entry.get("workload") or entry.get("engine") or entry.get("skipReason")):
        problems.error(entry.at, "a check needs a `workload`")
    elif check.workload and not entry.get("timeout"):
        problems.error(entry.at, "a check needs a `timeout`")
    if len({metric["name"] for metric in check.metrics}) < len(check.metrics):
        problems.error(entry["metrics"].at, "two metrics have one name")


def _check_transport(transport: Located, problems: Problems) -> None:
    if not (*transport.list("networks"), *transport.list("otherNetworks")) and not transport.get("nvlink"):
        problems.error(transport.at, "a transport needs `networks` or `nvlink`")
    for holder in (transport, *transport.list("details")):
        for pattern in (*holder.list("networks"), holder.get("accept")):
            _check_pattern(pattern, 0, problems)
        _check_pattern(holder.get("line"), 1, problems)
        _check_pattern(holder.get("devices"), 2, problems)


def _check_pattern(pattern: Located | None, groups: int, problems: Problems) -> None:
    if not pattern:
        return
    try:
        if re.compile(pattern.text).groups < groups:
            problems.error(pattern.at, f"this pattern needs {groups} capturing group(s)")
    except re.error as error:
        problems.error(pattern.at, f"not a regular expression: {error}")
