"""Inputs for the benchmark, written into the working folder."""

import json
from pathlib import Path

from tests.standins import nccl
from tests.support.commands import cli, load_all, tool
from tests.support.inputs import inventory, manifest, named, node, overlay, write


def nodes(count: int, as_kubectl_prints: bool = False) -> list[object]:
    """Trimmed, as `aicr-compile inventory` prints them, or with the labels and images of real nodes."""
    items = [node(f"ip-10-0-{number // 250}-{number % 250}.ec2.internal") for number in range(count)]
    for item in items if as_kubectl_prints else ():
        item["metadata"]["labels"] |= {
            f"feature.node.kubernetes.io/cpu-cpuid.F{n}": "true" for n in range(80)
        }
        item["status"]["images"] = [
            {"names": [f"example.test/image-{n}@sha256:{n:064}", f"example.test/image-{n}:1"], "sizeBytes": n}
            for n in range(30)
        ]
    if as_kubectl_prints:
        return [
            "--inventory",
            write(f"full-{count}.json", json.dumps({"kind": "List", "items": items}, indent=4)),
        ]
    return inventory(items, f"nodes-{count}.json")


def overlays(count: int) -> list[object]:
    """All of them match, and so all are merged."""
    for number in range(count):
        spec = {"criteria": {"service": "eks"}, "constraints": named({f"Site.setting.n{number}": ">= 1"})}
        write(f"overlays-{count}/overlays/site-{number}.yaml", overlay(f"site-{number}", **spec))
    return ["--data", f"overlays-{count}"]


def long_log(megabytes: int) -> Path:
    """A passing run, with a flood of debug lines in its table. A third are channel lines."""
    head, marker, tail = nccl.log().partition("        1024  ")
    with (path := Path(f"{megabytes}.log")).open("w") as file:
        file.write(head)
        number = 0
        while file.tell() < megabytes * 1e6:
            for n in range(number, number := number + 1000):
                speaker = f"w-{n % 16 // 8}:{100 + n % 16}:{200 + n % 16} [{n % 8}] NCCL INFO"
                file.write(
                    f"{speaker} Channel {n % 32:02}/0 : {n % 16}[{n % 8}] -> {(n + 8) % 16}[{n % 8}] "
                    f"[send] via NET/Libfabric/{n % 4}/GDRDMA\n"
                    f"{speaker} AllReduce: opCount {n:x} sendbuff 0x7f{n:010x} "
                    "count 268435456 datatype 7 op 0 root 0 comm 0x55\n"
                    f"{speaker} NET/OFI Registered memory region {n} of 4194304 bytes\n"
                )
        file.write(marker + tail)
    return path


def peers(flags: list[object], name: str) -> None:
    """A bundle for kustomize, and a chart that loops over the runs, as one would write it by hand."""
    cli("build", *flags, "-o", name).ok()
    runs = manifest(name)["runs"]
    text = "".join("---\n" + Path(name, path).read_text() for path in runs[0]["files"])
    text = text.replace(runs[0]["namespace"], "{{ .namespace }}")
    for index, node_name in enumerate(runs[0]["nodes"]):
        text = text.replace(f"- {node_name}\n", f"- {{{{ index .nodes {index} }}}}\n")
    write(f"{name}-chart/Chart.yaml", {"apiVersion": "v2", "name": "peer", "version": "1.0.0"})
    write(
        f"{name}-chart/values.yaml",
        {"runs": [{key: run[key] for key in ("namespace", "nodes")} for run in runs]},
    )
    write(f"{name}-chart/templates/runs.yaml", f"{{{{- range .Values.runs }}}}\n{text}{{{{- end }}}}\n")
    outputs = (
        cli("build", *flags),
        tool("helm", "template", f"{name}-chart"),
        tool("kustomize", "build", name),
    )
    rendered = [
        sorted(json.dumps(item, sort_keys=True) for item in load_all(done.ok().out)) for done in outputs
    ]
    if not rendered[0] == rendered[1] == rendered[2]:
        raise SystemExit("the three tools do not give the same objects")
