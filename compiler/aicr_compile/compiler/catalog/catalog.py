"""The catalogs of all data folders as one. A later folder's entry replaces the one of its name."""

import re
from collections.abc import Sequence

from aicr_compile.compiler.catalog.checks import Check, read_check
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.sources import Layer
from aicr_compile.core.errors import Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document, schema


class Catalog:
    def __init__(self, layers: Sequence[Layer], problems: Problems) -> None:
        fields = schema("catalog").definition["properties"]
        self._sections: dict[str, dict[str, Located]] = {
            name: {} for name in fields if "items" in fields[name]
        }
        for layer in layers:
            seen: dict[tuple[str, str], Located] = {}
            for document in layer.catalog:
                with problems.gathering():
                    check_document("catalog", document, problems)
                    self._add(document, seen, problems)
        problems.stop_on_errors()
        self.checks: dict[str, Check] = {name: read_check(entry) for name, entry in self["checks"].items()}
        self._check_references(problems)
        problems.stop_on_errors()

    def __getitem__(self, section: str) -> dict[str, Located]:
        return self._sections[section]

    def floor_of(self, check: str, accelerator: str) -> Located | None:
        """The latest entry that gives this check's floors on this GPU."""
        floors = reversed(self["floors"].values())
        wanted = (check, accelerator)
        return next(
            (item for item in floors if (item.string("check"), item.string("accelerator")) == wanted), None
        )

    def compose(self, *parts: Located) -> Located:
        """The parts merged in order, each after the pieces that it uses. A piece counts once."""
        merged = Located({}, parts[0].at)
        used = set()

        def add(part: Located, path: tuple[str, ...]) -> None:
            nonlocal merged
            for name in part.list("use"):
                if name.text in path:
                    raise input_error(name.at, f"`use` makes a cycle: {' -> '.join((*path, name.text))}")
                if name.text not in used:
                    used.add(name.text)
                    add(self["pieces"][name.text], (*path, name.text))
            merged = merge(
                merged, part.holding({key: item for key, item in part.value.items() if key != "use"})
            )

        for part in parts:
            add(part, ())
        return merged

    def _add(self, document: Located, seen: dict[tuple[str, str], Located], problems: Problems) -> None:
        for section, entries in self._sections.items():
            for entry in document.list(section):
                name = entry.string("name")
                if other := seen.get((section, name)):
                    problems.error(
                        entry.at, f"two {section} are named {name!r}", f"the other is at {other.at}"
                    )
                seen[section, name] = entry
                entries[name] = entry.over(entries.get(name))

    def _check_references(self, problems: Problems) -> None:
        def expect(name: Located | None, section: str) -> None:
            if name and name.text not in self[section]:
                problems.error(
                    name.at, f"{name.text!r} is not among the {section}", suggest(name.text, self[section])
                )

        for entry in (
            *self["pieces"].values(),
            *self["runtimes"].values(),
            *self["qualifications"].values(),
            *self["accelerators"].values(),
        ):
            for piece in entry.list("use"):
                expect(piece, "pieces")
            expect(entry.get("transport") or entry.get("cre", "transport"), "transports")
            for name, value in entry.map("parameters").items():
                expect(Located.of(name, value.key_at), "parameters")
            for step in entry.list("startup"):
                expect(step.get("when"), "parameters")
        for check in self.checks.values():
            expect(check.entry.get("transport"), "transports")
            expect(check.entry.get("timeoutBy", "parameter"), "parameters")
            for piece in check.entry.list("use"):
                expect(piece, "pieces")
            for model in check.entry.list("runsLike"):
                expect(model, "checks")
            for parameter in check.entry.map("inputs").values():
                expect(parameter, "parameters")
            for holder in (check.entry, *check.entry.list("runtimes")):
                for key, value in holder.map("parameters").items():
                    expect(Located.of(key, value.key_at), "parameters")
            _check_check(check, problems)
        for campaign in self["campaigns"].values():
            for stage in campaign.list("stages"):
                expect(stage.get("check"), "checks")
                expect(stage.get("campaign"), "campaigns")
                if sum(bool(stage.get(key)) for key in ("check", "fromRecipe", "campaign")) != 1:
                    problems.error(stage.at, "a stage needs just one of `check`, `fromRecipe` and `campaign`")
                elif stage.get("campaign") and len(stage.map()) > 1:
                    problems.error(stage.at, "a stage that names a `campaign` takes its stages as they are")
        for floor in self["floors"].values():
            expect(floor["check"], "checks")
            known = self.checks[name].metrics if (name := floor.string("check")) in self.checks else []
            if known:
                for metric in floor.map("values").keys() - {metric["name"] for metric in known}:
                    problems.error(floor["values"][metric].key_at, f"{name} has no metric {metric!r}")
        for row in self["qualifications"].values():
            expect(row["check"], "checks")
            expect(row.get("runtime"), "runtimes")
            expect(row.get("cre", "entry"), "creEntries")
            if not (
                row.get("runtime")
                or row.get("cre")
                or self["checks"].get(row.string("check"), row).get("pod")
            ):
                problems.error(row.at, "this qualification needs `runtime`, or `cre`")
        for piece in (self["pieces"][name] for name in ("bounded", "gate")):
            if not piece.list("wrapper"):
                problems.error(piece.at, "this piece needs a `wrapper`, which gives mpirun its deadline")
        for parameter in self["parameters"].values():
            _check_pattern(parameter.get("pattern"), 0, problems)
            _check_pattern(parameter.get("warnUnless", "pattern"), 0, problems)
        for transport in self["transports"].values():
            _check_transport(transport, problems)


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
    try:
        if pattern and re.compile(pattern.text).groups < groups:
            problems.error(pattern.at, f"this pattern needs {groups} capturing group(s)")
    except re.error as error:
        assert pattern
        problems.error(pattern.at, f"not a regular expression: {error}")
