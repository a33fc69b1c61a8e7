"""Patches that take faulty nodes, or their one faulty GPU, out of service. Nothing is applied."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from aicr_compile.core.located import Json
from aicr_compile.core.markup import code, fenced, markdown, markdown_table
from aicr_compile.core.names import HAMI_CORDON, QUARANTINED, split_list
from aicr_compile.core.yamlwrite import dump
from aicr_compile.evaluator.evaluate import Evaluation
from aicr_compile.formats.bundle import Bundle, HamiNode
from aicr_compile.formats.record import NodeFacts
from aicr_compile.formats.report import ReportedRun

TITLE = "# Quarantine patches"
_AFTERWARDS = (
    f"A GPU patch sets the whole of `{HAMI_CORDON}`. "
    "If someone has added to it since the run, add that here first.",
    f"Each patch also sets the label `{QUARANTINED}`, which keeps away runs that name no node. "
    "After a repair, test the node again with `--repaired NAME`. Once it is healthy, "
    f"undo the cordon and run `kubectl label node NAME {QUARANTINED}-`.",
)


def quarantine_files(evaluation: Evaluation, bundle: Bundle) -> dict[str, str]:
    """A patch for each faulty node, and a README, by their file names."""
    failures: dict[str, list[ReportedRun]] = defaultdict(list)
    for run in evaluation.report.runs:
        if run.verdict != "fail" or run.is_superseded:
            continue
        for name in run.nodes:
            failures[name].append(run)
    files = {}
    rows = []
    commands = []
    for node in evaluation.report.nodes or ():
        if node.status != "faulty":
            continue
        runs = [run for run in failures[node.name] if node.checks.get(run.check) == "faulty"]
        facts = evaluation.node_facts.get(node.name, NodeFacts())
        patch, action = _patch(node.name, _one_gpu(node.name, runs), bundle.hami.get(node.name), facts)
        file = f"{node.name}.yaml"
        files[file] = dump(patch)
        rows.append((code(node.name), action, markdown(node.reason)))
        commands.append(
            shlex.join(["kubectl", "patch", "node", node.name, "--type", "merge", "--patch-file", file])
        )
    body = [
        markdown_table(("Node", "Patch", "Why"), rows),
        "Review them, then from this folder:",
        fenced("\n".join(commands), "sh"),
        *_AFTERWARDS,
    ]
    return files | {"README.md": "\n\n".join([TITLE, *(body if rows else ["No node is faulty."])]) + "\n"}


def _patch(name: str, uuid: str, hami: HamiNode | None, facts: NodeFacts) -> tuple[Json, str]:
    """The patch, and what it does in Markdown."""
    patch: Json = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {QUARANTINED: "true"}},
    }
    whole_node = patch | {"spec": {"unschedulable": True}}
    if not hami or uuid not in hami.cards:
        return whole_node, "cordon the node"
    if not hami.honours_cordon:
        return (
            whole_node,
            f"cordon the node, since its HAMi is not known to honour a cordon of the GPU {code(uuid)}",
        )
    cordoned = dict.fromkeys([*hami.cordoned, *split_list(facts.annotations.get(HAMI_CORDON, ""))])
    kept = [entry for entry in cordoned if entry != uuid]
    patch["metadata"]["annotations"] = {HAMI_CORDON: ",".join([*kept, uuid])}
    return patch, f"cordon the GPU {code(uuid)}" + (f", keeping {', '.join(map(code, kept))}" if kept else "")


def _one_gpu(node: str, runs: Sequence[ReportedRun]) -> str:
    """Only if every failed run blames the same card: else the fault may stay in service."""
    blamed = {tuple(gpu.uuid or "" for gpu in run.faulty_gpus or () if gpu.node == node) for run in runs}
    uuids = blamed.pop() if len(blamed) == 1 else ()
    return uuids[0] if len(uuids) == 1 else ""
