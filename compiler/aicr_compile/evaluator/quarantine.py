"""Patches that take faulty nodes, or their one faulty GPU, out of service. Nothing is applied."""

import shlex

from aicr_compile.core.located import Json, dig
from aicr_compile.core.markup import code, fenced, markdown, markdown_table
from aicr_compile.core.names import HAMI_CORDON, QUARANTINED, split_list
from aicr_compile.core.yamlwrite import dump
from aicr_compile.evaluator.evaluate import Evaluation

TITLE = "# Quarantine patches"


def quarantine_files(evaluation: Evaluation, manifest: Json) -> dict[str, str]:
    report, files, rows, commands = evaluation.report, {}, [], []
    failures: dict[str, list[Json]] = {}
    for run in report["runs"]:
        for name in run["nodes"] if run["verdict"] == "fail" else ():
            failures.setdefault(name, []).append(run)
    for node in (node for node in report["nodes"] if node["status"] == "faulty"):
        name, hami = node["name"], manifest["hami"].get(node["name"])
        runs = [run for run in failures[name] if node["checks"].get(run["check"]) == "faulty"]
        patch: Json = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {QUARANTINED: "true"}},
        }
        uuid = _one_gpu(name, runs)
        one_card = hami and uuid in hami["cards"]
        if one_card and hami.get("honoursCordon"):
            seen = dig(evaluation.node_facts, name, "annotations", HAMI_CORDON, default="")
            kept = [entry for entry in dict.fromkeys([*hami["cordoned"], *split_list(seen)]) if entry != uuid]
            patch["metadata"]["annotations"] = {HAMI_CORDON: ",".join([*kept, uuid])}
            action = f"cordon the GPU {code(uuid)}" + (
                f", keeping {', '.join(map(code, kept))}" if kept else ""
            )
        else:
            patch["spec"], action = {"unschedulable": True}, "cordon the node"
            if one_card:
                action += f", since its HAMi is not known to honour a cordon of the GPU {code(uuid)}"
        files[f"{name}.yaml"] = dump(patch)
        rows.append((code(name), action, markdown(node["reason"])))
        commands.append(
            shlex.join(["kubectl", "patch", "node", name, "--type", "merge", "--patch-file", f"{name}.yaml"])
        )
    body = [
        markdown_table(("Node", "Patch", "Why"), rows),
        "Review them, then from this folder:",
        fenced("\n".join(commands), "sh"),
        f"A GPU patch sets the whole of `{HAMI_CORDON}`. "
        "If someone has added to it since the run, add that here first.",
        f"Each patch also sets the label `{QUARANTINED}`, which keeps away runs that name no node. "
        f"After a repair, undo the cordon and run `kubectl label node NAME {QUARANTINED}-`.",
    ]
    return files | {"README.md": "\n\n".join([TITLE, *(body if rows else ["No node is faulty."])]) + "\n"}


def _one_gpu(node: str, runs: list[Json]) -> str:
    """Only if every failed run blames the same card: else the fault may stay in service."""
    blamed = {
        next((gpu["uuid"] for gpu in run.get("faultyGpus", ()) if gpu["node"] == node), "") for run in runs
    }
    return blamed.pop() if len(blamed) == 1 else ""
