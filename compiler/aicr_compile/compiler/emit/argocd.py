"""An Argo CD Application, sync waves, and the health checks that make a wave wait."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.emit.argocd_verdict import verdict_objects
from aicr_compile.compiler.emit.layout import Extras, Format, kustomization, source_path
from aicr_compile.compiler.emit.plain import JUDGE
from aicr_compile.core.located import Json, replaced
from aicr_compile.core.markup import code, fenced
from aicr_compile.core.names import PREFIX
from aicr_compile.formats.bundle import JOB_KINDS, JobKind

WAVE = "argocd.argoproj.io/sync-wave"
ON_FAILURE = PREFIX + "on-failure"
NO_SOURCE = "https://git.example.com/replace-me.git"


def health_check(kind: JobKind) -> str:
    failed = " or ".join(f"holds.{name}" for name in kind.failed)
    return f"""\
local holds = {{}}
if obj.status ~= nil and obj.status.conditions ~= nil then
  for _, condition in ipairs(obj.status.conditions) do
    if condition.status == "True" then
      holds[condition.type] = condition.message or condition.reason or condition.type
    end
  end
end
local failed = {failed}
local annotations = obj.metadata ~= nil and obj.metadata.annotations or {{}}
if failed and annotations["{ON_FAILURE}"] ~= "continue" then
  return {{status = "Degraded", message = failed}}
end
if failed and (holds.{kind.failed[0]} or holds.{kind.succeeded}) then
  -- Degraded would stop the later waves of a sweep. Its verdict Job turns the Application red.
  return {{status = "Healthy", message = "FAILED, and the sweep goes on: " .. failed}}
end
if holds.{kind.succeeded} then
  return {{status = "Healthy", message = holds.{kind.succeeded}}}
end
if holds.Suspended then
  return {{status = "Suspended", message = holds.Suspended}}
end
return {{status = "Progressing", message = "Waiting for the run to finish"}}
"""


class ArgoCD(Format):
    def marks(self, manifest: Json, wave: int, is_job: bool) -> dict[str, str]:
        marks = {WAVE: str(2 * wave - (not is_job))}
        if manifest["kind"] == "ServiceAccount":  # The cluster makes this one too.
            marks["argocd.argoproj.io/sync-options"] = "ServerSideApply=true"
        if is_job and self.sweep:
            marks[ON_FAILURE] = "continue"
        return marks

    def extras(self, runs: list[Json], objects: Mapping[str, Sequence[Json]]) -> Extras:
        checks = {
            f"resource.customizations.health.{kind.group}_{name}": health_check(kind)
            for name, kind in JOB_KINDS.items()
        }
        settings = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "argocd-cm", "namespace": "argocd"},
            "data": checks,
        }
        control = {"argocd/application.yaml": [self._application()], "argocd/argocd-cm.yaml": [settings]}
        texts, folders = {}, []
        if self.sweep:
            last = str(2 * runs[-1]["wave"] + 1)
            verdict = verdict_objects(runs, self.inputs)
            control["argocd/verdict/verdict.yaml"] = [
                replaced(item, ("metadata", "annotations", WAVE), last) for item in verdict
            ]
            texts["argocd/verdict/kustomization.yaml"] = kustomization(["verdict.yaml"])
            folders.append("argocd/verdict")
        commands = [
            "kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd/argocd-cm.yaml",
            "kubectl apply -f argocd/application.yaml",
            f"argocd app sync {self.inputs.gitops_name} --prune --async",
            JUDGE,
        ]
        paragraphs = [
            f"Argo CD expects this folder at {code(source_path(self.inputs))} in "
            f"{code(self.inputs.source_url or NO_SOURCE)}. "
            "Add the health checks first: without them the waves overlap, and a failed run stays green.",
            fenced("\n".join(commands), "sh"),
            "Collect before you sync the next bundle: pruning a run deletes its log.",
        ]
        return Extras(texts, control, folders, "\n\n".join(paragraphs))

    def _application(self) -> Json:
        inputs = self.inputs
        if not inputs.source_url:
            self.problems.warn(
                "--source-url",
                "the Application has a placeholder for its repository",
                "pass --source-url and --source-path",
            )
        revision = inputs.source_revision or ("latest" if inputs.source_url.startswith("oci://") else "HEAD")
        return {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": inputs.gitops_name, "namespace": "argocd"},
            "spec": {
                "project": "default",
                "source": {
                    "repoURL": inputs.source_url or NO_SOURCE,
                    "targetRevision": revision,
                    "path": source_path(inputs).removeprefix("./"),
                },
                "destination": {"server": "https://kubernetes.default.svc"},
                "syncPolicy": {
                    "retry": {"limit": 3}
                },  # Trainer's webhook may not have seen a new runtime yet.
            },
        }
