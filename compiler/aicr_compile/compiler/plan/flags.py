"""Checks what was typed on the command line, before anything is planned with it."""

import re
from collections.abc import Sequence

from aicr_compile.api.inputs import FORMATS, Inputs
from aicr_compile.core import names
from aicr_compile.core.errors import Problems, input_error, suggest
from aicr_compile.core.located import Json

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def check_flags(inputs: Inputs, problems: Problems) -> None:
    _check_names(inputs, problems)
    for flag, number, least in (
        ("--nodes", inputs.nodes, 2),
        ("--rounds", inputs.rounds, 1),
        ("--max-parallel", inputs.max_parallel, 1),
    ):
        if number is not None and number < least:
            problems.error(flag, f"must be at least {least}, not {number}")
    if inputs.sweep or inputs.retest:
        if inputs.nodes not in (None, 2):
            problems.error("--nodes", "a sweep runs on pairs", "drop --nodes")
        if not inputs.inventory and not inputs.node_names:
            problems.error("--sweep", "a sweep needs to know its nodes", "pass --inventory FILE")
    elif inputs.rounds is not None:
        problems.error("--rounds", "only a sweep has rounds", "add --sweep")
    if inputs.tolerance is not None and not 0 <= inputs.tolerance < 1:
        problems.error("--tolerance", f"{inputs.tolerance} is not a fraction from 0 up to 1")
    if inputs.format not in FORMATS:
        problems.error("--format", f"unknown format {inputs.format!r}", suggest(inputs.format, FORMATS))
    if (inputs.gang_queue or inputs.gang_queue_label) and not inputs.gang_scheduler:
        problems.error("--gang-queue", "a queue needs its scheduler", "add --gang-scheduler NAME")
    if not inputs.run_id.isprintable() or len(inputs.run_id) > 253:
        problems.error("--run-id", "a run id is one line of at most 253 printable characters")
    _check_source(inputs, problems)
    with problems.gathering():
        parse_tolerations(inputs.tolerations)


def _check_names(inputs: Inputs, problems: Problems) -> None:
    scheduler = [inputs.gang_scheduler] if inputs.gang_scheduler else []
    for flag, given in (
        ("--node", inputs.node_names),
        ("--image-pull-secret", inputs.image_pull_secrets),
        ("--gang-scheduler", scheduler),
    ):
        for name in given:
            if not names.is_object_name(name):
                problems.error(
                    flag, f"{name!r} is not a Kubernetes name", "use lower-case letters, digits, '-' and '.'"
                )
        if len(set(given)) < len(given):
            problems.error(flag, f"{next(name for name in given if given.count(name) > 1)!r} is given twice")
    queue = {inputs.gang_queue_label or "queue": inputs.gang_queue}
    for flag, labels in (
        ("--node-selector", inputs.node_selector),
        ("--namespace-label", inputs.namespace_labels),
        ("--gang-queue", queue),
    ):
        for key, value in labels.items():
            if not names.is_label_key(key) or not names.is_label_value(value):
                problems.error(
                    flag,
                    f"{key}={value} is not a valid label",
                    "use at most 63 letters, digits, '-', '_' and '.'",
                )
    for key in inputs.namespace_labels:
        if key.startswith(names.PREFIX):
            problems.error(
                "--namespace-label",
                f"labels under {names.PREFIX} are reserved",
                "they decide what may be deleted",
            )


def _check_source(inputs: Inputs, problems: Problems) -> None:
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?", inputs.gitops_name):
        problems.error(
            "--name",
            f"{inputs.gitops_name!r} cannot name a release",
            "use up to 40 lower-case letters, digits and '-'",
        )
    if ".." in inputs.source_path.split("/") or inputs.source_path.startswith("/"):
        problems.error(
            "--source-path", "the path must lie inside the repository", "give it from the repository's root"
        )
    if re.match(r"https?://[^/]*@", inputs.source_url):
        problems.error("--source-url", "the URL holds credentials, and no bundle may")
    if inputs.source_url.startswith("oci://") and re.search("[:@]", inputs.source_url.rpartition("/")[2]):
        problems.error(
            "--source-url",
            "give the artifact's repository alone",
            "pass its tag or digest as --source-revision",
        )
    if inputs.format not in ("flux", "argocd") and (
        inputs.source_url or inputs.source_path or inputs.source_revision or inputs.source_name
    ):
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
