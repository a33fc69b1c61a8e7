"""An Argo CD Application, sync waves, and the health checks that make a wave wait."""

from aicr_compile.compiler.emit.argocd_verdict import verdict_objects
from aicr_compile.compiler.emit.layout import Contents, Extras, Format, kustomization
from aicr_compile.compiler.emit.shell import JUDGE
from aicr_compile.core.located import Json, replaced
from aicr_compile.core.markup import code, fenced
from aicr_compile.core.names import PREFIX
from aicr_compile.formats.bundle import ARGOCD_APPLICATION, JobKind, RunSpec

WAVE = "argocd.argoproj.io/sync-wave"
ON_FAILURE = PREFIX + "on-failure"
NO_SOURCE = "https://git.example.com/replace-me.git"


def health_check(kind: JobKind) -> str:
    """Lua for a kind that Argo CD does not know."""
    failed = " or ".join(f"holds.{name}" for name in kind.failures)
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
if failed and (holds.{kind.failed} or holds.{kind.succeeded}) then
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


def _setup_wave(wave: int) -> int:
    return 2 * wave - 1


def _needing_health_checks(contents: Contents) -> list[RunSpec]:
    """A check for batch Jobs would replace Argo CD's own, for every Job of the cluster."""
    return [run for run in contents.runs if not contents.job_kinds[run.kind].is_built_in]


class ArgoCD(Format):
    """Two sync waves for each of the bundle's: the setup, then the jobs."""

    def setup_marks(self, manifest: Json, wave: int) -> dict[str, str]:
        marks = {WAVE: str(_setup_wave(wave))}
        if manifest["kind"] == "ServiceAccount":  # The cluster makes this one too.
            marks["argocd.argoproj.io/sync-options"] = "ServerSideApply=true"
        return marks

    def job_marks(self, kind: JobKind, wave: int) -> dict[str, str]:
        marks = {WAVE: str(_setup_wave(wave) + 1)}
        if self.sweep and not kind.is_built_in:
            marks[ON_FAILURE] = "continue"
        return marks

    def extras(self, contents: Contents) -> Extras:
        runs = _needing_health_checks(contents)
        control = {ARGOCD_APPLICATION: [self._application()]}
        if not runs:
            return Extras(objects=control)
        checks = {
            f"resource.customizations.health.{kind.group}_{kind.kind}": health_check(kind)
            for kind in contents.kinds_of(runs)
        }
        metadata = {"name": "argocd-cm", "namespace": "argocd"}
        control["argocd/argocd-cm.yaml"] = [
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": checks}
        ]
        if not self.sweep:
            return Extras(objects=control)
        last = str(_setup_wave(max(run.wave for run in contents.runs) + 1))
        control["argocd/verdict/verdict.yaml"] = [
            replaced(item, ("metadata", "annotations", WAVE), last)
            for item in verdict_objects(runs, contents.job_kinds, self.render)
        ]
        return Extras(
            {"argocd/verdict/kustomization.yaml": kustomization(["verdict.yaml"])},
            control,
            ["argocd/verdict"],
        )

    def instructions(self, contents: Contents) -> list[str]:
        intro = (
            f"Argo CD expects this folder at {code(self.source_path())} in "
            f"{code(self.output.source_url or NO_SOURCE)}, so push it there first."
        )
        commands = [
            f"kubectl apply -f {ARGOCD_APPLICATION}",
            f"argocd app sync {self.output.name} --prune --async",
            JUDGE,
        ]
        if _needing_health_checks(contents):
            intro += (
                " Add the health checks too: without them the waves overlap, and a failed run stays green."
            )
            commands.insert(
                0,
                "kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd/argocd-cm.yaml",
            )
        if self.sweep and any(kind.is_built_in for kind in contents.job_kinds.values()):
            intro += (
                " Argo CD judges a batch Job by itself: one that fails is Degraded, and no later wave starts."
            )
        return [
            intro,
            fenced("\n".join(commands), "sh"),
            "Collect before you sync the next bundle: pruning a run deletes its log.",
        ]

    def _application(self) -> Json:
        output = self.output
        if not output.source_url:
            self.problems.warn(
                "--source-url",
                "the Application has a placeholder for its repository",
                "pass --source-url and --source-path",
            )
        revision = output.source_revision or ("latest" if output.source_url.startswith("oci://") else "HEAD")
        return {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": output.name, "namespace": "argocd"},
            "spec": {
                "project": "default",
                "source": {
                    "repoURL": output.source_url or NO_SOURCE,
                    "targetRevision": revision,
                    "path": self.source_path().removeprefix("./"),
                },
                "destination": {"server": "https://kubernetes.default.svc"},
                # Trainer's webhook may not have seen a new runtime yet.
                "syncPolicy": {"retry": {"limit": 3}},
            },
        }
