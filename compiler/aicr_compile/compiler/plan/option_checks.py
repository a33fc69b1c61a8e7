"""Checks what was typed on the command line, before anything is planned with it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from aicr_compile.compiler.options import FORMATS, NodeOptions, Options, OutputOptions, RenderOptions
from aicr_compile.compiler.sources import Sources
from aicr_compile.core import names
from aicr_compile.core.errors import Problems, input_error, require_format, suggest
from aicr_compile.core.located import Json

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def check_options(options: Options, sources: Sources, problems: Problems) -> None:
    """Each by itself, and those that need or exclude each other."""
    _check_nodes(options.nodes, sources, problems)
    _check_render(options.render, problems)
    _check_output(options.output, problems)
    if (tolerance := options.checks.tolerance) is not None and not 0 <= tolerance < 1:
        problems.error("--tolerance", f"{tolerance} is not a fraction from 0 up to 1")
    if sources.trainer_manifests and options.output.format != "kustomize":
        message = (
            f"a {options.output.format} bundle cannot carry Trainer: "
            "pruning it would delete everyone's TrainJobs"
        )
        problems.error(
            "--trainer-manifests", message, "install Trainer on its own, or use --format kustomize and `run`"
        )


def _check_nodes(nodes: NodeOptions, sources: Sources, problems: Problems) -> None:
    _check_names("--node", nodes.names, problems)
    _check_labels("--node-selector", nodes.selector, problems)
    for flag, number in (
        ("--nodes", nodes.per_run),
        ("--rounds", nodes.rounds),
        ("--max-parallel", nodes.max_parallel),
    ):
        if number is not None and number < 1:
            problems.error(flag, f"must be at least 1, not {number}")
    _check_campaign(nodes, sources, problems)
    if nodes.sweep or nodes.campaign or sources.previous_report:
        if nodes.per_run not in (None, 2):
            problems.error(
                "--nodes", "a sweep runs on pairs, or on single nodes, as each check says", "drop --nodes"
            )
        if not sources.inventory and not nodes.names:
            kind = "campaign" if nodes.campaign else "sweep"
            problems.error(f"--{kind}", f"a {kind} needs to know its nodes", "pass --inventory FILE")
    elif nodes.rounds is not None:
        problems.error("--rounds", "only a sweep has rounds", "add --sweep")
    with problems.gathering():
        parse_tolerations(nodes.tolerations)


def _check_campaign(nodes: NodeOptions, sources: Sources, problems: Problems) -> None:
    for label, times in Counter(nodes.topology).items():
        if not names.is_label_key(label):
            problems.error("--topology", f"{label!r} is not a label's key", "give each level its own flag")
        elif times > 1:
            problems.error("--topology", f"{label!r} is given twice")
    if nodes.repaired and not (nodes.campaign or nodes.sweep or sources.previous_report):
        problems.error("--repaired", "this goes with --campaign, --sweep or --retest")
    if nodes.max_gpu_hours is not None and not nodes.campaign:
        problems.error("--max-gpu-hours", "this goes with --campaign")
    elif nodes.max_gpu_hours is not None and not nodes.max_gpu_hours >= 0:
        problems.error("--max-gpu-hours", f"{nodes.max_gpu_hours:g} is not a number of hours")


def _check_render(render: RenderOptions, problems: Problems) -> None:
    _check_names("--image-pull-secret", render.image_pull_secrets, problems)
    _check_names("--queue", [render.queue] if render.queue else [], problems)
    _check_names("--gang-scheduler", [render.gang_scheduler] if render.gang_scheduler else [], problems)
    _check_labels("--namespace-label", render.namespace_labels, problems)
    _check_labels("--gang-queue", {render.gang_queue_label or "queue": render.gang_queue}, problems)
    if any(key.startswith(names.PREFIX) for key in render.namespace_labels):
        problems.error(
            "--namespace-label",
            f"labels under {names.PREFIX} are reserved",
            "they decide what may be deleted",
        )
    if (render.gang_queue or render.gang_queue_label) and not render.gang_scheduler:
        problems.error("--gang-queue", "a queue needs its scheduler", "add --gang-scheduler NAME")
    if not render.run_id.isprintable() or len(render.run_id) > 253:
        problems.error("--run-id", "a run id is one line of at most 253 printable characters")


def _check_names(flag: str, given: Sequence[str], problems: Problems) -> None:
    for name, times in Counter(given).items():
        if not names.is_object_name(name):
            problems.error(
                flag, f"{name!r} is not a Kubernetes name", "use lower-case letters, digits, '-' and '.'"
            )
        if times > 1:
            problems.error(flag, f"{name!r} is given twice")


def _check_labels(flag: str, labels: Mapping[str, str], problems: Problems) -> None:
    for key, value in labels.items():
        if not names.is_label_key(key) or not names.is_label_value(value):
            problems.error(
                flag,
                f"{key}={value} is not a valid label",
                "use at most 63 letters, digits, '-', '_' and '.'",
            )


def _check_output(output: OutputOptions, problems: Problems) -> None:
    with problems.gathering():
        require_format(output.format, FORMATS)
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", output.name):
        problems.error(
            "--name",
            f"{output.name!r} cannot name a release",
            "use up to 40 lower-case letters, digits and '-'",
        )
    if ".." in output.source_path.split("/") or output.source_path.startswith("/"):
        problems.error(
            "--source-path", "the path must lie inside the repository", "give it from the repository's root"
        )
    if "\\" in output.source_path:
        problems.error("--source-path", "a path in a repository has no backslash", "write / instead")
    if re.match(r"https?://[^/]*@", output.source_url):
        problems.error("--source-url", "the URL holds credentials, and no bundle may")
    if output.source_url.startswith("oci://") and re.search("[:@]", output.source_url.rpartition("/")[2]):
        problems.error(
            "--source-url",
            "give the artifact's repository alone",
            "pass its tag or digest as --source-revision",
        )
    has_source = output.source_url or output.source_path or output.source_revision or output.source_name
    if has_source and output.format not in ("flux", "argocd"):
        problems.warn("--format", "the --source flags apply to the flux and argocd formats only")


def parse_tolerations(texts: Sequence[str]) -> list[Json]:
    """`key=value:Effect`, as kubectl writes a taint. Only the key is needed; `*` is everything."""
    found: list[Json] = []
    for text in texts:
        match = re.fullmatch(r"([^=:]+)(?:=([^:]*))?(?::(.*))?", text.strip())
        if not match or not (
            match[0] == "*" or (names.is_label_key(match[1]) and names.is_label_value(match[2] or ""))
        ):
            raise input_error(
                "--toleration", f"{text!r} is not a toleration", "write KEY[=VALUE][:EFFECT], or '*'"
            )
        key, value, effect = match.groups()
        if effect and effect not in _EFFECTS:
            raise input_error("--toleration", f"unknown effect {effect!r}", suggest(effect, _EFFECTS))
        fields = {
            "key": "" if key == "*" else key,
            "operator": "Equal" if value else "Exists",
            "value": value,
            "effect": effect,
        }
        found.append({name: item for name, item in fields.items() if item})
    return found
