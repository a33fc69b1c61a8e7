"""Simulated evidence, without a cluster."""

import json

from tests.standins import nccl
from tests.support.commands import cli
from tests.support.inputs import uuid, write


def worker(host, node):
    gpus = [
        {"index": n, "uuid": uuid(node, n), "busId": f"00000000:{nccl.bus(n).upper()}:00.0"} for n in range(8)
    ]
    return {"name": f"{host}-abcde", "role": "node", "node": node, "hostname": host, "gpus": gpus}


def save(run, log=None, folder="evidence", marked=True, **record):
    if log is not False:
        text = nccl.log() if log is None else log
        mark = nccl.MARK.format(run["namespace"]) if marked else ""
        write(f"{folder}/{run['namespace']}/launcher.log", text + mark)
    pods = [worker(f"w-{number}", node) for number, node in enumerate(run["nodes"] or ["gpu-00", "gpu-01"])]
    usual = {"formatVersion": 1, "run": run["name"], "outcome": "complete", "pods": pods}
    write(
        f"{folder}/{run['namespace']}/run.json",
        json.dumps(usual | {key: run[key] for key in ("namespace", "workloadDigest")} | record),
    )


def evaluate(*flags, bundle="out", evidence="evidence"):
    return cli("evaluate", bundle, "--evidence", evidence, "--format", "json", *flags)


def reasons(done):
    return " | ".join(reason for run in done.json["runs"] for reason in run["reasons"])


def codes(done):
    """Of every finding of every run."""
    return [finding["code"] for run in done.json["runs"] for finding in run["findings"]]
