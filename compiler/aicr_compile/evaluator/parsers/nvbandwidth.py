"""The JSON of `nvbandwidth -j`. Each metric is one of its tests, by name, and each cell is a figure."""

import re

from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand, Metric


def read(output: Output, demand: Demand) -> Reading:
    """Of v0.5 or later."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.node.copies import read_copies

    return read_copies(output, demand)


def _refuse(metric: Metric) -> str | None:
    if not re.fullmatch(r"(host_to_device|device_to_host|device_to_device)_\w*memcpy\w*", metric["name"]):
        return (
            "it reads nvbandwidth's copies between a host and a device, or two devices, by their tests' names"
        )
    if metric.get("unit", "GB/s") != "GB/s" or "pattern" in metric or "path" in metric:
        return "it gives GB/s, and takes no `pattern` or `path`"
    return None


PARSER = Parser(read, _refuse)
