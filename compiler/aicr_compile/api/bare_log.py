"""Judges a log that no bundle describes: the catalog and the caller supply the rules."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.parameters import Parameters, check_settings
from aicr_compile.compiler.load.catalog import load_catalog
from aicr_compile.core.duration import whole_seconds
from aicr_compile.core.errors import Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.sizes import parse_size
from aicr_compile.evaluator.evaluate import BareCheck, evaluate_bare_logs
from aicr_compile.evaluator.parsers import PARSERS, nccl_tests
from aicr_compile.evaluator.parsers.interface import Parser
from aicr_compile.formats.demand import (
    BURN_IN_SECONDS,
    USUAL_COLLECTIVE,
    WITHIN_NODE,
    Demand,
    Metric,
    Settings,
    Transport,
)
from aicr_compile.formats.logfile import chunks_of
from aicr_compile.formats.report import CURVE_METRIC, Report
from aicr_compile.formats.stored import list_files
from aicr_compile.formats.threshold import Threshold, parse_threshold

Log = str | Path | BinaryIO  # a path may be a folder's


class LogRules(NamedTuple):
    """What the caller says of a log."""

    check: str | None
    thresholds: Sequence[str]  # each `EXPR`, for the check's first metric, or `METRIC EXPR`
    transport: str | None
    nodes: int | None
    tolerance: float | None
    accelerator: str = ""
    parameters: Mapping[str, str] = {}


def judge_bare_logs(logs: Sequence[Log], rules: LogRules, data: Sequence[str | Path]) -> Report:
    """Raises InputError for rules that are incomplete, or do not fit the check."""
    catalog = load_catalog(data)
    check = _named_check(catalog, rules.check) if rules.check else _any_all_reduce(rules)
    sources = [
        found for log in logs for found in (log_files(Path(log)) if isinstance(log, str | Path) else [log])
    ]
    if not sources:
        raise input_error("--log", "there is no log to judge")
    names = Counter(source.name for source in sources if isinstance(source, Path))

    def name_of(source: Path | BinaryIO) -> str:
        if not isinstance(source, Path):
            return "standard input"
        return source.name if names[source.name] == 1 else source.as_posix()

    named = ((name_of(source), chunks_of(source)) for source in sources)
    return evaluate_bare_logs(named, _with_rules(check, catalog, rules))


def log_files(path: Path) -> list[Path]:
    """The file; or every file in and below the folder, whatever its name, but for hidden ones."""
    if not path.is_dir():
        return [path]
    names = sorted(name for name in list_files(path) if "/." not in f"/{name}")
    if not names:
        raise input_error(str(path), "this folder holds no file")
    return [path / name for name in names]


class _Kind(NamedTuple):
    """What a log is taken for."""

    name: str
    parser: Parser
    metrics: list[Metric]
    collective: str | None
    transport: str
    tolerance: float
    on_one_node: bool
    within_node: str = ""


def _any_all_reduce(rules: LogRules) -> _Kind:
    given = {"--transport": rules.transport, "--nodes": rules.nodes, "--threshold": rules.thresholds or None}
    if missing := [flag for flag, value in given.items() if value is None]:
        raise input_error("--log", f"it also needs {' and '.join(missing)}", "or name a check with --as")
    metrics: list[Metric] = [{"name": CURVE_METRIC, "unit": "GB/s"}]
    return _Kind("log", nccl_tests.PARSER, metrics, USUAL_COLLECTIVE, "any", 0, on_one_node=False)


def _named_check(catalog: Catalog, name: str) -> _Kind:
    if name not in catalog.checks:
        raise input_error(
            "--as",
            f"unknown check {name!r}: it is not shipped, and no --data has it",
            suggest(name, catalog.checks),
        )
    check = catalog.checks[name]
    parser = _parser_of(check)
    runs_collective = parser.runs_collective(check.metrics)
    return _Kind(
        name=name,
        parser=parser,
        metrics=check.metrics,
        collective=check.collective if runs_collective else None,
        transport=check.entry.string("transport") or "any",
        tolerance=check.entry.data("tolerance", default=0),
        on_one_node=check.is_on_one_node or not runs_collective,
        within_node=check.entry.string("withinNode"),
    )


def _parser_of(check: Check) -> Parser:
    parser = PARSERS.get(check.parser)
    if check.parser and not parser:
        raise input_error(
            check.at("parser").at, f"unknown parser {check.parser!r}", suggest(check.parser, PARSERS)
        )
    if not parser or parser.needs_objects:
        raise input_error(
            "--as", f"{check.name} is not judged by a log", "evaluate its bundle, with --evidence"
        )
    problems = Problems()
    check.refuse_metrics(parser.refuse, problems)
    problems.stop_on_errors()
    return parser


def _with_rules(kind: _Kind, catalog: Catalog, rules: LogRules) -> BareCheck:
    hosts = _hosts(kind, rules)
    accelerator = _accelerator(catalog, rules.accelerator)
    proves_transport = not kind.on_one_node or kind.within_node == "network"
    if rules.transport and not proves_transport:
        raise input_error("--transport", f"{kind.name} runs on one node")
    transport = _transport(catalog, rules.transport or kind.transport) if proves_transport else None
    floor = catalog.floor_of(kind.name, accelerator.string("name")) if accelerator else None
    shipped = [f"{name} {value}" for name, value in floor.strings("values").items()] if floor else []
    tolerance = kind.tolerance if rules.tolerance is None else rules.tolerance
    thresholds = [item.with_tolerance(tolerance) for item in _thresholds(rules.thresholds or shipped, kind)]
    values = _parameters(kind, catalog, accelerator, rules.parameters)
    settings: Settings = {name: values[name].value for name in kind.parser.settings if name in values}
    if kind.within_node:
        settings[WITHIN_NODE] = kind.within_node
    if duration := values.get("duration"):
        settings[BURN_IN_SECONDS] = whole_seconds(duration).value
    demand = Demand(
        metrics=kind.metrics,
        limits=[threshold.limit for threshold in thresholds],
        hosts=hosts,
        ranks=values["gpusPerNode"].value * hosts if "gpusPerNode" in values else None,
        transport=transport,
        collective=kind.collective,
        max_bytes=parse_size(values["maxBytes"].text) if "maxBytes" in rules.parameters else None,
        settings=settings,
        may_be_partial=True,
    )
    return BareCheck(kind.name, kind.parser, demand, thresholds)


def _hosts(kind: _Kind, rules: LogRules) -> int:
    if kind.on_one_node:
        if rules.nodes not in (None, 1):
            raise input_error("--nodes", f"{kind.name} runs on one node")
        return 1
    if rules.nodes is None:
        raise input_error("--log", "it also needs --nodes")
    if rules.nodes < 2:
        raise input_error("--nodes", f"a fabric joins at least 2 nodes, not {rules.nodes}")
    return rules.nodes


def _accelerator(catalog: Catalog, name: str) -> Located | None:
    wanted = name.strip().lower()
    known = catalog["accelerators"]
    if wanted and wanted not in known:
        raise input_error("--accelerator", f"unknown accelerator {wanted!r}", suggest(wanted, known))
    return known.get(wanted)


def _parameters(
    kind: _Kind, catalog: Catalog, accelerator: Located | None, given: Mapping[str, str]
) -> dict[str, Located]:
    """Those that bear on a log, and have a value. What nobody gives is not demanded."""
    problems = Problems()
    parameters = Parameters(catalog["parameters"], set())
    bearing = [
        "gpusPerNode",
        "maxBytes",
        *kind.parser.settings,
        *(["duration"] if kind.parser.repeats else []),
    ]
    check_settings(given, parameters.declared, problems)
    for name in given.keys() & parameters.declared.keys() - set(bearing):
        problems.error(f"--set {name}", "this has no bearing on a log", f"{', '.join(bearing)} have")
    problems.stop_on_errors()
    if accelerator:
        for name, value in ({"gpusPerNode": accelerator["gpus"]} | accelerator.map("parameters")).items():
            parameters.set(name, value)
    parameters.apply_settings(given)
    return {name: found for name in bearing if name in parameters.values and (found := parameters.get(name))}


def _transport(catalog: Catalog, name: str) -> Transport:
    transports = catalog["transports"]
    wanted = name.strip().lower()
    if wanted not in transports:
        raise input_error("--transport", f"unknown transport {name!r}", suggest(wanted, transports))
    return cast(Transport, transports[wanted].plain())


def _thresholds(texts: Sequence[str], kind: _Kind) -> list[Threshold]:
    metrics = kind.metrics
    if texts and not metrics:
        raise input_error("--threshold", f"{kind.name} measures nothing that a threshold could bound")
    if not texts and kind.parser.needs_metrics:
        raise input_error(
            "--log", "it also needs --threshold", "or an --accelerator that has a shipped floor"
        )
    return [_threshold(text, kind) for text in texts]


def _threshold(text: str, kind: _Kind) -> Threshold:
    """It may begin with a metric's name, alone or as a recipe has it. With none, it is of the first."""
    named = {kind.name: kind.metrics[0]}
    named |= {prefix + metric["name"]: metric for prefix in ("", f"{kind.name}.") for metric in kind.metrics}
    text = text.strip()
    before_operator = re.match(r"([A-Za-z][^<>=!≥≤]*?)\s*[<>=!≥≤]", text)
    if before_operator and before_operator[1] not in named:
        hint = suggest(before_operator[1], (metric["name"] for metric in kind.metrics))
        raise input_error("--threshold", f"{text!r} names no metric of {kind.name}", hint)
    name = max((name for name in named if text.startswith(name)), key=len, default="")
    return parse_threshold(text.removeprefix(name).strip(), "--threshold", named[name or kind.name])
