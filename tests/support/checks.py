"""A user's own check, as docs/adding-a-check.md has it."""

import json

from tests.support.inputs import FAKE_DIGEST, recipe, write

DISK_LOG = "starting\nread: 2400.5 MB/s\np99: 80 us\nread: 2100 MB/s\np99: 95 us\n"
JSON_LOG = (
    "starting\n" + json.dumps({"jobs": [{"read": 2400.5}, {"read": 2100}], "p99.9": 95}, indent=1) + "\n"
)
AS_JSON = {
    "parser": "json",
    "metrics": [
        {"name": "read", "unit": "MB/s", "path": "jobs[*].read"},
        {"name": "latency", "unit": "us", "operator": "<=", "path": '["p99.9"]'},
    ],
}
FLOORS = {"disk-read": ">= 2000", "disk-read.latency": "<= 100 us"}


def disk_read(image=f"registry.example/bench:3@{FAKE_DIGEST}", command=("bench",), container=None, **changes):
    main = {"name": "main", "image": image, "command": list(command), **(container or {})}
    return {
        "name": "disk-read",
        "shortName": "disk",
        "workload": "job",
        "scope": "node",
        "timeout": "5m",
        "pod": {"containers": [main]},
        "parser": "regex",
        "metrics": [
            {"name": "read", "unit": "MB/s", "pattern": "read: ([0-9.]+) MB/s"},
            {"name": "latency", "unit": "us", "operator": "<=", "pattern": "p99: ([0-9.]+) us"},
        ],
    } | changes


def catalog(**sections):
    """Flags for a data folder with just these."""
    write("own/catalog/own.yaml", {"kind": "Catalog", "formatVersion": 1, **sections})
    return ["--data", "own"]


def with_disk_read(thresholds=FLOORS, **changes):
    """Flags that build it."""
    return [*catalog(checks=[disk_read(**changes)]), *recipe(thresholds)]
