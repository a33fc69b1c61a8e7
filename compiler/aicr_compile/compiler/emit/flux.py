"""Flux Kustomizations: setup before job, wave after wave.

There are two for each wave, not for each run. A health check holds one of the controller's few
workers for as long as it waits, so separate ones would make a wide wave run four at a time.
"""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.emit.flux_revision import artifact_reference, git_reference
from aicr_compile.compiler.emit.layout import Extras, Format, kustomization, source_path
from aicr_compile.compiler.emit.plain import JUDGE
from aicr_compile.core.duration import format_duration
from aicr_compile.core.located import Json
from aicr_compile.core.markup import code, fenced
from aicr_compile.formats.bundle import JOB_KINDS, waves

NAMESPACE = "flux-system"
# Health expressions came with Flux 2.5, and OCIRepository's v1 with 2.6.
_OLDEST_FLUX = {"GitRepository": "2.5", "OCIRepository": "2.6"}


def _any_true(*conditions: str) -> str:
    # `exists`, since `all` would hold for an empty list.
    types = " || ".join(f"c.type == '{name}'" for name in conditions)
    return f"has(status.conditions) && status.conditions.exists(c, ({types}) && c.status == 'True')"


def health_expressions(runs: Sequence[Json], finished_is_enough: bool) -> list[Json]:
    found = []
    for name in sorted({run["kind"] for run in runs}):
        kind = JOB_KINDS[name]
        if finished_is_enough:
            rules = {"current": _any_true(kind.succeeded, kind.failed[0])}
        else:
            rules = {"failed": _any_true(*kind.failed), "current": _any_true(kind.succeeded)}
        found.append({"apiVersion": kind.api_version, "kind": name} | rules)
    return found


class Flux(Format):
    def marks(self, manifest: Json, wave: int, is_job: bool) -> dict[str, str]:
        return {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}

    def extras(self, runs: list[Json], objects: Mapping[str, Sequence[Json]]) -> Extras:
        texts = {}
        chain: list[Json] = []
        for wave in waves(runs):
            seconds = max(run["deadlineSeconds"] for run in wave) + 300
            watch = {
                "timeout": format_duration(seconds),
                "healthCheckExprs": health_expressions(wave, self.sweep),
            }
            for stage, spec in (("setup", {"timeout": "5m"}), ("job", watch)):
                folder = f"flux/waves/{wave[0]['wave']}/{stage}"
                texts[f"{folder}/kustomization.yaml"] = kustomization(
                    [f"../../../../runs/{run['name']}/{stage}" for run in wave]
                )
                chain.append(
                    self._step(f"wave-{wave[0]['wave']}-{stage}", folder, chain, {"wait": True, **spec})
                )
        if self.sweep:
            # The waves advance on "finished". This last step applies nothing, and is red if any run failed.
            texts["flux/verdict/kustomization.yaml"] = kustomization([])
            jobs = [
                {
                    "apiVersion": JOB_KINDS[r["kind"]].api_version,
                    "kind": r["kind"],
                    "name": r["jobName"],
                    "namespace": r["namespace"],
                }
                for r in runs
            ]
            verdict = {
                "timeout": "5m",
                "healthChecks": jobs,
                "healthCheckExprs": health_expressions(runs, False),
            }
            chain.append(self._step("verdict", "flux/verdict", chain, verdict))
        control = ({"flux/source.yaml": [self._source()]} if self.inputs.source_url else {}) | {
            "flux/chain.yaml": chain
        }
        texts["flux/kustomization.yaml"] = kustomization([path.removeprefix("flux/") for path in control])
        source = self._source_ref()
        paragraphs = [
            f"Flux expects this folder at {code(source_path(self.inputs))} "
            f"in the {source['kind']} {code(source['name'])}. "
            "Point Flux at `flux/` and never at this folder, whose `kustomization.yaml` is for review. "
            f"It needs Flux {_OLDEST_FLUX[source['kind']]} or later.",
            fenced(f"kubectl apply -k flux\n{JUDGE}", "sh"),
            "Collect before you commit the next bundle: pruning a run deletes its log.",
        ]
        return Extras(texts, control, instructions="\n\n".join(paragraphs))

    def _source_ref(self) -> Json:
        url = self.inputs.source_url
        name = self.inputs.source_name or (self.inputs.gitops_name if url else NAMESPACE)
        return {"kind": "OCIRepository" if url.startswith("oci://") else "GitRepository", "name": name}

    def _source(self) -> Json:
        reference, revision = self._source_ref(), self.inputs.source_revision
        if reference["kind"] == "GitRepository":
            ref = git_reference(revision, self.problems)
        else:
            ref = artifact_reference(revision)
        return {
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": reference["kind"],
            "metadata": {"name": reference["name"], "namespace": NAMESPACE},
            "spec": {"interval": "10m", "url": self.inputs.source_url, "ref": ref},
        }

    def _step(self, name: str, folder: str, earlier: Sequence[Json], spec: Json) -> Json:
        common = {
            "interval": "1h",
            "retryInterval": "30s",
            "prune": True,
            "sourceRef": self._source_ref(),
            "path": source_path(self.inputs, folder),
        }
        return {
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": f"{self.inputs.gitops_name}-{name}", "namespace": NAMESPACE},
            "spec": common
            | spec
            | ({"dependsOn": [{"name": earlier[-1]["metadata"]["name"]}]} if earlier else {}),
        }
