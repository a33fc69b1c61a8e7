"""Flux Kustomizations: setup before job, wave after wave.

There are two for each wave, not for each run. A health check holds one of the controller's few
workers for as long as it waits, so separate ones would make a wide wave run four at a time.
"""

from collections.abc import Sequence

from aicr_compile.compiler.emit.flux_revision import artifact_reference, git_reference
from aicr_compile.compiler.emit.layout import Contents, Extras, Format, kustomization
from aicr_compile.compiler.emit.shell import JUDGE
from aicr_compile.core.duration import format_duration
from aicr_compile.core.located import Json
from aicr_compile.core.markup import code, fenced
from aicr_compile.formats.bundle import FLUX_CHAIN, FLUX_SOURCE, JobKind, waves

NAMESPACE = "flux-system"
_NO_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
# Health expressions came with Flux 2.5, and OCIRepository's v1 with 2.6.
_OLDEST_FLUX = {"GitRepository": "2.5", "OCIRepository": "2.6"}


def _any_true(*conditions: str) -> str:
    # `exists`, since `all` would hold for an empty list.
    types = " || ".join(f"c.type == '{name}'" for name in conditions)
    return f"has(status.conditions) && status.conditions.exists(c, ({types}) && c.status == 'True')"


def _health_expression(kind: JobKind, finished_is_enough: bool) -> Json:
    if finished_is_enough:
        rules = {"current": _any_true(kind.succeeded, kind.failed)}
    else:
        rules = {"failed": _any_true(*kind.failures), "current": _any_true(kind.succeeded)}
    return {"apiVersion": kind.api_version, "kind": kind.kind} | rules


class Flux(Format):
    """A chain of Kustomizations, each of which depends on the one before."""

    def setup_marks(self, manifest: Json, wave: int) -> dict[str, str]:
        return _NO_SUBSTITUTION

    def job_marks(self, kind: JobKind, wave: int) -> dict[str, str]:
        return _NO_SUBSTITUTION

    def extras(self, contents: Contents) -> Extras:
        texts = {}
        chain: list[Json] = []
        for number, wave in waves(contents.runs).items():
            watch = {
                "timeout": format_duration(max(run.longest_seconds for run in wave) + 300),
                "healthCheckExprs": [
                    _health_expression(kind, self.sweep) for kind in contents.kinds_of(wave)
                ],
            }
            # A server may be ready only once its job has fetched its model.
            setup = {"timeout": "5m", "wait": not any(run.has_server for run in wave)}
            for stage, spec in (("setup", setup), ("job", watch)):
                folder = f"flux/waves/{number}/{stage}"
                texts[f"{folder}/kustomization.yaml"] = kustomization(
                    [f"../../../../runs/{run.name}/{stage}" for run in wave]
                )
                chain.append(self._step(f"wave-{number}-{stage}", folder, chain, {"wait": True, **spec}))
        if self.sweep:
            # The waves advance on "finished". This last step applies nothing, and is red if any run failed.
            texts["flux/verdict/kustomization.yaml"] = kustomization([])
            chain.append(self._step("verdict", "flux/verdict", chain, self._verdict(contents)))
        control = {FLUX_SOURCE: [self._source()]} if self.output.source_url else {}
        control[FLUX_CHAIN] = chain
        texts["flux/kustomization.yaml"] = kustomization([path.removeprefix("flux/") for path in control])
        return Extras(texts, control)

    def instructions(self, contents: Contents) -> list[str]:
        source = self._source_ref()
        return [
            f"Flux expects this folder at {code(self.source_path())} in the {source['kind']} "
            f"{code(source['name'])}, so push it there first. "
            "Point Flux at `flux/` and never at this folder, whose `kustomization.yaml` is for review. "
            f"It needs Flux {_OLDEST_FLUX[source['kind']]} or later.",
            fenced(f"kubectl apply -k flux\n{JUDGE}", "sh"),
            "Collect before you commit the next bundle: pruning a run deletes its log.",
        ]

    @staticmethod
    def _verdict(contents: Contents) -> Json:
        jobs = [
            {
                "apiVersion": contents.job_kinds[run.kind].api_version,
                "kind": run.kind,
                "name": run.job_name,
                "namespace": run.namespace,
            }
            for run in contents.runs
        ]
        rules = [
            _health_expression(kind, finished_is_enough=False) for kind in contents.kinds_of(contents.runs)
        ]
        return {"timeout": "5m", "healthChecks": jobs, "healthCheckExprs": rules}

    def _source_ref(self) -> Json:
        url = self.output.source_url
        name = self.output.source_name or (self.output.name if url else NAMESPACE)
        return {"kind": "OCIRepository" if url.startswith("oci://") else "GitRepository", "name": name}

    def _source(self) -> Json:
        reference = self._source_ref()
        revision = self.output.source_revision
        if reference["kind"] == "GitRepository":
            ref = git_reference(revision, self.problems)
        else:
            ref = artifact_reference(revision)
        return {
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": reference["kind"],
            "metadata": {"name": reference["name"], "namespace": NAMESPACE},
            "spec": {"interval": "10m", "url": self.output.source_url, "ref": ref},
        }

    def _step(self, name: str, folder: str, earlier: Sequence[Json], spec: Json) -> Json:
        common = {
            "interval": "1h",
            "retryInterval": "30s",
            "prune": True,
            "sourceRef": self._source_ref(),
            "path": self.source_path(folder),
        }
        return {
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": f"{self.output.name}-{name}", "namespace": NAMESPACE},
            "spec": common
            | spec
            | ({"dependsOn": [{"name": earlier[-1]["metadata"]["name"]}]} if earlier else {}),
        }
