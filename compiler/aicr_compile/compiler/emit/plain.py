"""The plain format: kubectl commands that apply the runs in order."""

from collections.abc import Sequence

from aicr_compile.compiler.emit.layout import Contents, Format
from aicr_compile.core.kubernetes import generated_claim_template
from aicr_compile.core.markup import fenced
from aicr_compile.formats.bundle import RunSpec, waves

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


def wait_for(run: RunSpec, contents: Contents) -> str:
    """The line of a script that waits for this run to end, well or badly."""
    kind = contents.job_kinds[run.kind]
    return f"finished {run.namespace} {kind.plural}.{kind.group}/{run.job_name} {run.longest_seconds + 60}"


class Plain(Format):
    """For `run`, or for kubectl."""

    def instructions(self, contents: Contents) -> list[str]:
        lines = []
        for number, wave in waves(contents.runs).items():
            lines.append(f"# Wave {number}")
            for run in wave:
                lines.append(f"kubectl apply --server-side -k runs/{run.name}/setup")
                for template in filter(None, map(generated_claim_template, contents.objects[run.name].setup)):
                    lines.append(
                        f"kubectl -n {run.namespace} wait --for=create --timeout=2m "
                        f"resourceclaimtemplate/{template}"
                    )
                lines.append(f"retry kubectl apply --server-side -k runs/{run.name}/job")
            lines += (wait_for(run, contents) for run in wave)
        return [
            "From this folder, this applies, waits, saves the evidence, tears down and judges:",
            fenced("aicr-compile run . --evidence ../evidence", "sh"),
            "Or with kubectl. The root `kustomization.yaml` is for review only: "
            "it would start every wave at once.",
            script(lines),
            "Then judge the runs, and only then delete their namespaces, which hold the logs:",
            fenced(
                "\n".join([JUDGE, *(f"kubectl delete namespace {run.namespace}" for run in contents.runs)]),
                "sh",
            ),
        ]
