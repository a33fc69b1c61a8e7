"""The bundle's README: what will run, where, on how many GPUs and against which floor."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aicr_compile.core.duration import format_duration
from aicr_compile.core.markup import code, count, markdown, markdown_table
from aicr_compile.formats.bundle import Bundle, RunSpec, Sweep, TrainerSpec, waves


class Remarks(NamedTuple):
    """What the README says beyond bundle.json. The texts are Markdown."""

    green: Sequence[str]  # what it means that a job succeeded
    instructions: Sequence[str]
    has_recorded_digests: bool
    preconditions: Sequence[tuple[str, str]]  # a check, and in plain text what its nodes must have


def readme(bundle: Bundle, remarks: Remarks) -> str:
    """A section with nothing to say is left out."""
    sections = {
        "# Acceptance bundle": [_summary(bundle)],
        "## Checks": [_checks(bundle), " ".join(remarks.green)],
        "## What the nodes must have": _bullets(
            f"{code(check)}: {markdown(text)}" for check, text in remarks.preconditions
        ),
        "## Runs": [
            markdown_table(("Wave", "Run", "Namespace", "Nodes", "GPUs"), map(_run_row, bundle.runs))
        ],
        "## Skipped": _bullets(f"{code(item.check)}: {markdown(item.reason)}" for item in bundle.skipped),
        "## Nodes left out": _bullets(
            f"{code(item.name)}: {markdown(item.reason)}" for item in bundle.excluded_nodes
        ),
        "## Warnings": _bullets(map(markdown, bundle.warnings)),
        "## Images": _images(bundle, remarks.has_recorded_digests),
        "## Not pinned by a digest": _bullets(
            f"{code(item.what)}: {markdown(item.why)}" for item in bundle.unpinned
        ),
        "## Trainer": _trainer(bundle.trainer),
        "## Apply it": list(remarks.instructions),
    }
    return "\n\n".join(part for title, body in sections.items() if body for part in (title, *body)) + "\n"


def _bullets(items: Iterable[str]) -> list[str]:
    text = "\n".join(f"- {item}" for item in items)
    return [text] if text else []


def _gpus(run: RunSpec) -> int:
    return run.node_count * run.gpus_per_node


def _summary(bundle: Bundle) -> str:
    runs = bundle.runs
    grouped = waves(bundle.runs).values()
    criteria = ", ".join(f"{key} {code(value)}" for key, value in bundle.criteria.items() if value != "any")
    most_gpus = max(sum(map(_gpus, wave)) for wave in grouped)
    hours = sum(run.worst_gpu_hours for run in runs)
    duration = format_duration(sum(max(run.longest_seconds for run in wave) for wave in grouped))
    lines = [
        f"Compiled by aicr-compile for {criteria or 'any platform'}. Do not edit it: "
        "change the inputs and rebuild.",
        "",
        f"- {count(len(runs), 'run')} in {count(len(grouped), 'wave')}, on up to {most_gpus:,} GPUs at once",
        f"- Worst case, with every run at its deadline: {hours:,.1f} GPU-hours over {duration}",
    ]
    if bundle.sweep and bundle.sweep.campaign:
        stages = Counter(run.stage or "" for run in runs)
        held = ", ".join(f"{count(number, 'run')} of {code(stage)}" for stage, number in stages.items())
        lines.append(
            f"- Step {bundle.sweep.campaign.step} of the campaign {code(bundle.sweep.campaign.name)}: {held}"
        )
    elif bundle.sweep:
        lines += _coverage(bundle, bundle.sweep)
    if bundle.run_id:
        lines.append(f"- Run id: {code(bundle.run_id)}")
    return "\n".join([*lines, f"- Digest: `{bundle.digest}`"])


def _coverage(bundle: Bundle, sweep: Sweep) -> list[str]:
    """One figure for the sweep where every check has the same nodes, and else one for each check."""
    tested: dict[str, set[str]] = {
        check: set() for check in (*sweep.checks, *(item.check for item in bundle.skipped))
    }
    for run in bundle.runs:
        tested[run.check].update(run.nodes)
    title = "A retest" if sweep.retest else "A sweep"
    total = count(len(sweep.nodes), "node")
    in_pairs = any(run.node_count > 1 for run in bundle.runs)
    rounds = f", in {count(sweep.rounds, 'round')}" if in_pairs else ""
    if len(distinct := {frozenset(names) for names in tested.values()}) == 1:
        return [f"- {title} of {len(distinct.pop()):,} of {total}{rounds}"]
    return [
        f"- {title}{rounds}:",
        *(f"  - {code(check)} on {len(names):,} of {total}" for check, names in tested.items()),
    ]


def _checks(bundle: Bundle) -> str:
    kinds = {(run.check, run.node_count): run for run in bundle.runs}
    in_several_sizes = len(kinds) > len(bundle.checks)
    rows = (
        (
            code(run.check) + (f" on {count(run.node_count, 'node')}" if in_several_sizes else ""),
            code(run.runtime),
            code(run.transport) if run.transport else "not judged",
            "; ".join(
                f"{markdown(threshold.metric)} {code(threshold.describe())}" for threshold in run.thresholds
            )
            or ("like runs: it has no floor" if bundle.checks[run.check].metrics else "its own rules"),
            f"{format_duration(run.timeout_seconds)} ({format_duration(run.deadline_seconds)} with start-up)",
        )
        for run in kinds.values()
    )
    return markdown_table(("Check", "Runtime", "Transport", "Must reach", "Time limit"), rows)


def _run_row(run: RunSpec) -> list[str]:
    if run.nodes:
        nodes = ", ".join(map(code, run.nodes))
    else:
        selector = ", ".join(code(f"{key}={value}") for key, value in sorted(run.node_selector.items()))
        nodes = f"any {run.node_count}" + (f" with {selector}" if selector else "")
    return [
        str(run.wave),
        code(run.name),
        code(run.namespace),
        nodes,
        f"{run.node_count} x {run.gpus_per_node}",
    ]


def _images(bundle: Bundle, has_recorded_digests: bool) -> list[str]:
    parts = _bullets(map(code, bundle.images))
    parts += (f"The {role} image was replaced with {code(image)}." for role, image in bundle.replacements)
    if has_recorded_digests:
        parts.append(
            "Some digests come from public records and were not checked against a registry; "
            "`aicr-compile lock --update --all --data DIR`, with this bundle's inputs, checks them."
        )
    return parts


def _trainer(trainer: TrainerSpec) -> list[str]:
    if not trainer.file:
        return []
    if trainer.declared:
        return [f"The recipe declares `kubeflow-trainer`, so `run` never installs `{trainer.file}`."]
    return [
        f"Where the cluster has no Trainer, `run` installs `{trainer.file}` and removes it afterwards. "
        f"To install it yourself: `kubectl apply --server-side -f {trainer.file}`."
    ]
