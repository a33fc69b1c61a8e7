"""Reads the JSON that nccl-tests writes with -J. It holds no debug line, so it proves no transport."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

from aicr_compile.evaluator.findings import Quote, quote
from aicr_compile.evaluator.parsers.interface import Rank
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Footer, Header, Row

OPENING = re.compile(rb'\s*\{\s*"(?:version|args|env|config|start_time|nccl_version|results)"')
MOST_BYTES = 32 << 20


def read_results_file(chunks: Iterable[bytes]) -> Benchmark | None:
    """None for a file that is cut, too large, or of another shape."""
    raw = bytearray()
    for chunk in chunks:
        raw += chunk
        if len(raw) > MOST_BYTES:
            return None
    try:
        return _benchmark(json.loads(raw))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return None


def _said(part: Any) -> Quote:
    """The program writes the whole file as one line."""
    return quote(1, json.dumps(part))


def _benchmark(data: Any) -> Benchmark:
    benchmark = Benchmark()
    config = data["config"]
    benchmark.preamble.add("config")
    if (program := str(data["args"][0]).rpartition("/")[2]).count("_perf"):
        benchmark.program = program, _said(data["args"])
    if isinstance(version := data.get("nccl_version"), int):
        benchmark.version = f"{version // 10000}.{version // 100 % 100}.{version % 100}"
    benchmark.header = Header(
        min_bytes=int(config["minimum_bytes"]),
        max_bytes=int(config["maximum_bytes"]),
        step=int(config.get("step_bytes") or config.get("step_factor") or 2),
        multiplies=not config.get("step_bytes"),
        validates=bool(int(config["validation"])),
        quote=_said({key: value for key, value in config.items() if key != "devices"}),
    )
    benchmark.ranks = {rank.number: rank for rank in map(_rank, config["devices"])}
    benchmark.rows = [_row(result) for result in data["results"]]
    if footer := data.get("out_of_bounds"):
        benchmark.out_of_bounds = Footer(
            not int(footer["count"]) and footer["okay"] in (True, "true"), _said(footer)
        )
    if average := data.get("average_bus_bandwidth"):
        benchmark.average = _said(average)
    benchmark.signs.failures += [_said(error) for error in data.get("errors") or () if str(error).strip()]
    return benchmark


def _rank(device: Any) -> Rank:
    return Rank(
        number=int(device["rank"]),
        group=int(device.get("group", 0)),
        host=str(device["hostname"]).partition(".")[0],
        pid=int(device["pid"]),
        device=int(device["device"]),
        bus=str(device.get("device_hex", "")),
        gpu=str(device.get("device_info", "")),
        quote=_said(device),
    )


def _row(result: Any) -> Row:
    out_of_place = result.get("out_of_place") or {}
    in_place = result.get("in_place") or {}
    wrong = [half.get("nwrong") for half in (out_of_place, in_place)]
    return Row(
        size=int(result["size"]),
        busbw=float(out_of_place.get("bus_bw", math.nan)),
        algbw=float(out_of_place.get("alg_bw", math.nan)),
        corrupt=any(count is not None and float(count) != 0 for count in wrong),
        checked=wrong[0] is not None,
        checked_in_place=wrong[1] is not None,
        whole=bool(out_of_place and in_place),
        reduces=str(result["redop"]).strip() not in ("none", ""),
        rooted=str(result["root"]).strip() != "-1",
        lines=(_said(result),),
    )
