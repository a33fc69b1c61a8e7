"""The plain format: kubectl commands that apply the runs in order."""

from aicr_compile.compiler.emit.layout import Contents, Format
from aicr_compile.compiler.emit.shell import JUDGE, script, wait_for
from aicr_compile.core.kubernetes import generated_claim_template
from aicr_compile.core.markup import fenced
from aicr_compile.formats.bundle import waves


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
