"""Judges a log that no bundle describes: the catalog and the caller supply the rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.parameters import check_settings, typed
from aicr_compile.compiler.load.catalog import load_catalog
from aicr_compile.core.errors import Position, Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.sizes import parse_size
from aicr_compile.evaluator.evaluate import BareCheck, evaluate_bare_logs
from aicr_compile.evaluator.parsers import PARSERS, nccl_tests
from aicr_compile.evaluator.parsers.interface import Parser
from aicr_compile.formats.demand import Demand, Metric, Transport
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


def _any_all_reduce(rules: LogRules) -> _Kind:
    given = {"--transport": rules.transport, "--nodes": rules.nodes, "--threshold": rules.thresholds or None}
    if missing := [flag for flag, value in given.items() if value is None]:
        raise input_error("--log", f"it also needs {' and '.join(missing)}", "or name a check with --as")
    metrics: list[Metric] = [{"name": CURVE_METRIC, "unit": "GB/s"}]
    return _Kind("log", nccl_tests.PARSER, metrics, "all_reduce", "any", 0, on_one_node=False)


def _named_check(catalog: Catalog, name: str) -> _Kind:
    if name not in catalog.checks:
        raise input_error("--as", f"unknown check {name!r}", suggest(name, catalog.checks))
    check = catalog.checks[name]
    parser = _parser_of(check)
    runs_collective = parser.runs_collective(check.metrics)
    return _Kind(
        name=name,
        parser=parser,
        metrics=check.metrics,
        collective=(check.entry.string("collective") or "all_reduce") if runs_collective else None,
        transport=check.entry.string("transport") or "any",
        tolerance=check.entry.data("tolerance", default=0),
        on_one_node=check.scope == "node" or check.workload == "job" or not runs_collective,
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
    for metric, written in zip(check.metrics, check.entry.list("metrics"), strict=True):
        if why := parser.refuse(metric):
            raise input_error(
                written.at, f"the {check.parser} parser cannot give the metric {metric['name']!r}: {why}"
            )
    return parser


def _with_rules(kind: _Kind, catalog: Catalog, rules: LogRules) -> BareCheck:
    if kind.on_one_node:
        if rules.transport or rules.nodes not in (None, 1):
            raise input_error(
                "--transport" if rules.transport else "--nodes", f"{kind.name} runs on one node"
            )
        hosts, transport = 1, None
    elif rules.nodes is None:
        raise input_error("--log", "it also needs --nodes")
    elif rules.nodes < 2:
        raise input_error("--nodes", f"a fabric joins at least 2 nodes, not {rules.nodes}")
    else:
        hosts, transport = rules.nodes, _transport(catalog, rules.transport or kind.transport)
    tolerance = kind.tolerance if rules.tolerance is None else rules.tolerance
    thresholds = [
        threshold.with_tolerance(tolerance) for threshold in _thresholds(rules.thresholds, kind.metrics)
    ]
    limits = [threshold.limit for threshold in thresholds]
    gpus, max_bytes = _shape(catalog, rules)
    demand = Demand(kind.metrics, limits, hosts, gpus and gpus * hosts, transport, kind.collective, max_bytes)
    return BareCheck(kind.name, kind.parser, demand, thresholds)


def _shape(catalog: Catalog, rules: LogRules) -> tuple[int | None, int | None]:
    """The GPUs of a node, and the largest message. What the caller does not give is not demanded."""
    problems, declared = Problems(), catalog["parameters"]
    check_settings(rules.parameters, declared, problems)
    for name in rules.parameters.keys() & declared.keys() - {"gpusPerNode", "maxBytes"}:
        problems.error(f"--set {name}", "this has no bearing on a log", "gpusPerNode and maxBytes have")
    problems.stop_on_errors()
    given = {
        name: typed(name, declared[name], Located.of(text, Position(f"--set {name}"))).value
        for name, text in rules.parameters.items()
    }
    gpus = None
    if wanted := rules.accelerator.strip().lower():
        if wanted not in catalog["accelerators"]:
            raise input_error(
                "--accelerator", f"unknown accelerator {wanted!r}", suggest(wanted, catalog["accelerators"])
            )
        gpus = catalog["accelerators"][wanted].data("gpus")
    return given.get("gpusPerNode", gpus), parse_size(given["maxBytes"]) if "maxBytes" in given else None


def _transport(catalog: Catalog, name: str) -> Transport:
    transports, wanted = catalog["transports"], name.strip().lower()
    if wanted not in transports:
        raise input_error("--transport", f"unknown transport {name!r}", suggest(wanted, transports))
    return cast(Transport, transports[wanted].plain())


def _thresholds(texts: Sequence[str], metrics: Sequence[Metric]) -> list[Threshold]:
    if not texts:
        raise input_error("--log", "it also needs --threshold")
    thresholds = []
    longest_first = sorted(metrics, key=lambda metric: -len(metric["name"]))
    for text in (text.strip() for text in texts):
        metric = next((metric for metric in longest_first if text.startswith(metric["name"])), metrics[0])
        thresholds.append(parse_threshold(text.removeprefix(metric["name"]).strip(), "--threshold", metric))
    return thresholds
