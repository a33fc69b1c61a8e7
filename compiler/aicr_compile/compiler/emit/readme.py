"""The bundle's README: what will run, where, on how many GPUs and against which floor."""

from collections.abc import Iterable

from aicr_compile.core.duration import format_duration
from aicr_compile.core.located import Json
from aicr_compile.core.markup import code, count, markdown, markdown_table
from aicr_compile.core.threshold import describe
from aicr_compile.formats.bundle import waves


def readme(manifest: Json, instructions: str, recorded_digests: bool) -> str:
    sections = {
        "": [_summary(manifest)],
        "Checks": _checks(manifest),
        "Runs": [
            markdown_table(("Wave", "Run", "Namespace", "Nodes", "GPUs"), map(_run_row, manifest["runs"]))
        ],
        "Skipped": _bullets(
            f"{code(item['check'])}: {markdown(item['reason'])}" for item in manifest["skipped"]
        ),
        "Nodes left out": _bullets(
            f"{code(item['name'])}: {markdown(item['reason'])}" for item in manifest["excludedNodes"]
        ),
        "Warnings": _bullets(map(markdown, manifest["warnings"])),
        "Images": _images(manifest, recorded_digests),
        "Not pinned by a digest": _bullets(
            f"{code(item['what'])}: {markdown(item['why'])}" for item in manifest["unpinned"]
        ),
        "Trainer": _trainer(manifest["trainer"]),
        "Apply it": [instructions],
    }
    parts = [
        part
        for title, body in sections.items()
        if body
        for part in (f"## {title}" if title else "# Acceptance bundle", *body)
    ]
    return "\n\n".join(parts) + "\n"


def _bullets(items: Iterable[str]) -> list[str]:
    text = "\n".join(f"- {item}" for item in items)
    return [text] if text else []


def _gpus(run: Json) -> int:
    return int(run["nodeCount"] * run["gpusPerNode"])


def _summary(manifest: Json) -> str:
    runs, grouped = manifest["runs"], waves(manifest["runs"])
    criteria = ", ".join(
        f"{key} {code(value)}" for key, value in manifest["criteria"].items() if value != "any"
    )
    hours = sum(_gpus(run) * run["deadlineSeconds"] for run in runs) / 3600
    duration = format_duration(sum(max(run["deadlineSeconds"] for run in wave) for wave in grouped))
    lines = [
        f"Compiled by aicr-compile for {criteria or 'any platform'}. "
        "Do not edit it: change the inputs and rebuild.",
        "",
        f"- {count(len(runs), 'run')} in {count(len(grouped), 'wave')}, on up to "
        f"{max(sum(map(_gpus, wave)) for wave in grouped):,} GPUs at once",
        f"- Worst case, with every run at its deadline: {hours:,.1f} GPU-hours over {duration}",
    ]
    if sweep := manifest["sweep"]:
        tested = len({name for run in runs for name in run["nodes"]})
        lines.append(
            f"- {'A retest' if sweep['retest'] else 'A sweep'} of {tested:,} of "
            f"{count(len(sweep['nodes']), 'node')}, in {count(sweep['rounds'], 'round')}"
        )
    if manifest["runId"]:
        lines.append(f"- Run id: {code(manifest['runId'])}")
    return "\n".join([*lines, f"- Digest: `{manifest['digest']}`"])


def _checks(manifest: Json) -> list[str]:
    checks = {run["check"]: run for run in manifest["runs"]}.values()
    rows = (
        (
            code(run["check"]),
            code(run["runtime"]),
            code(run["transport"]) if run["transport"] else "not judged",
            "; ".join(f"{markdown(item['metric'])} {code(describe(item))}" for item in run["thresholds"]),
            f"{format_duration(run['timeoutSeconds'])} "
            f"({format_duration(run['deadlineSeconds'])} with start-up)",
        )
        for run in checks
    )
    notes = []
    if trainjob := next((run for run in checks if run["kind"] == "TrainJob"), None):
        gated = "A TrainJob is `Complete` only if its log passed the judge."
        notes.append(
            gated
            if trainjob["gate"]
            else "A `Complete` TrainJob says nothing about bandwidth; only `evaluate` does."
        )
    if any(run["kind"] == "Certification" for run in checks):
        notes.append(
            "A `Succeeded` Certification proves neither its transport nor that every node took part; "
            "only `evaluate` does."
        )
    return [
        markdown_table(("Check", "Runtime", "Transport", "Must reach", "Time limit"), rows),
        " ".join(notes),
    ]


def _run_row(run: Json) -> list[str]:
    selector = ", ".join(code(f"{key}={value}") for key, value in sorted(run["nodeSelector"].items()))
    nodes = ", ".join(map(code, run["nodes"])) or f"any {run['nodeCount']}" + (
        f" with {selector}" if selector else ""
    )
    return [
        str(run["wave"]),
        code(run["name"]),
        code(run["namespace"]),
        nodes,
        f"{run['nodeCount']} x {run['gpusPerNode']}",
    ]


def _images(manifest: Json, recorded_digests: bool) -> list[str]:
    notes = []
    if manifest["runtimeImage"]:
        notes.append(f"The workload image was replaced with {code(manifest['runtimeImage'])}.")
    if recorded_digests:
        notes.append(
            "Some digests come from public records and were not checked against a registry; `aicr-compile "
            "lock --update --all` checks them."
        )
    return [*_bullets(map(code, manifest["images"])), *notes]


def _trainer(trainer: Json) -> list[str]:
    if "file" not in trainer:
        return []
    if trainer["declared"]:
        return [f"The recipe declares `kubeflow-trainer`, so `run` never installs `{trainer['file']}`."]
    return [
        f"Where the cluster has no Trainer, `run` installs `{trainer['file']}` and removes it afterwards. "
        f"To install it yourself: `kubectl apply --server-side -f {trainer['file']}`."
    ]
