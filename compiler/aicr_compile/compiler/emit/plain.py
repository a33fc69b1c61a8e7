"""The plain format: kubectl commands that apply the runs in order."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.emit.layout import Extras, Format
from aicr_compile.core.located import Json
from aicr_compile.core.markup import fenced
from aicr_compile.formats.bundle import JOB_KINDS, generated_claim_template, waves

RETRY = """\
# Trainer's webhook may not have seen a new runtime yet.
retry() { for _ in 1 2 3 4 5 6; do "$@" && return; sleep 10; done; return 1; }"""
FINISHED = """\
finished() { # namespace, object, seconds
  left=$3
  until kubectl -n "$1" get "$2" -o 'jsonpath={.status.conditions[?(@.status=="True")].type}' |
    grep -qwE 'Complete|Succeeded|Failed'; do
    [ "$((left -= 5))" -gt 0 ] || { echo "$1 did not finish, and may hold GPUs" >&2; return 1; }
    sleep 5
  done
}"""
JUDGE = "aicr-compile collect . --evidence ../evidence --wait\naicr-compile evaluate . --evidence ../evidence"


def script(lines: Sequence[str]) -> str:
    """In a subshell, so that a failure does not close the terminal that it was pasted into."""
    return fenced("\n".join(["(", "set -e", RETRY, FINISHED, *lines, ")"]), "sh")


def wait_for(run: Json) -> str:
    kind = JOB_KINDS[run["kind"]]
    return (
        f"finished {run['namespace']} {kind.plural}.{kind.group}/{run['jobName']} "
        f"{run['deadlineSeconds'] + 60}"
    )


class Plain(Format):
    def extras(self, runs: list[Json], objects: Mapping[str, Sequence[Json]]) -> Extras:
        lines = []
        for wave in waves(runs):
            lines.append(f"# Wave {wave[0]['wave']}")
            for run in wave:
                lines.append(f"kubectl apply --server-side -k runs/{run['name']}/setup")
                for template in filter(None, map(generated_claim_template, objects[run["name"]])):
                    lines.append(
                        f"kubectl -n {run['namespace']} wait --for=create --timeout=2m "
                        f"resourceclaimtemplate/{template}"
                    )
                lines.append(f"retry kubectl apply --server-side -k runs/{run['name']}/job")
            lines += map(wait_for, wave)
        paragraphs = [
            "From this folder, this applies, waits, saves the evidence, tears down and judges:",
            fenced("aicr-compile run . --evidence ../evidence", "sh"),
            "Or with kubectl. The root `kustomization.yaml` is for review only: "
            "it would start every wave at once.",
            script(lines),
            "Then judge the runs, and only then delete their namespaces, which hold the logs:",
            fenced(
                "\n".join([JUDGE, *(f"kubectl delete namespace {run['namespace']}" for run in runs)]), "sh"
            ),
        ]
        return Extras(instructions="\n\n".join(paragraphs))
