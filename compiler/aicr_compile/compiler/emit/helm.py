"""A Helm chart that emits the bundle's own files, so that nothing in them is read as a template."""

from aicr_compile.compiler.emit.layout import Contents, Extras, Format
from aicr_compile.compiler.emit.shell import JUDGE, script, wait_for
from aicr_compile.core.markup import fenced
from aicr_compile.core.yamlwrite import dump
from aicr_compile.formats.bundle import HELM_CHART, JobKind, waves

_TEMPLATE = """\
{{- $runs := (.Files.Get "bundle.json" | fromJson).runs }}
{{- $wave := int .Values.wave }}
{{- $waves := int (last $runs).wave }}
{{- if or (lt $wave 0) (gt $wave $waves) }}
{{- fail (printf "this bundle has waves 1 to %d" $waves) }}
{{- end }}
{{- /* lookup finds nothing under `helm template`, which may show every wave. */}}
{{- if and (eq $wave 0) (gt $waves 1) (lookup "v1" "Namespace" "" "kube-system") }}
{{- fail "these waves must not overlap: install each with --set wave=N, as the README shows" }}
{{- end }}
{{- range $run := $runs }}
{{- if or (eq $wave 0) (eq $wave (int $run.wave)) }}
{{- range $path := $run.files }}
{{- $text := $.Files.Get $path }}
{{- $object := fromYaml $text }}
{{- /* A job that must come after its runtime is a hook. Helm would recreate a hook, and so rerun it. */}}
{{- $hook := dig "metadata" "annotations" "helm.sh/hook" "" $object }}
{{- if not (and $hook (lookup $object.apiVersion $object.kind $run.namespace $object.metadata.name)) }}
---
{{ $text }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
"""
_VALUES = "# The wave to install. 0 means all, which only a bundle with one wave allows.\nwave: 0\n"


class Helm(Format):
    """A release for each wave."""

    def job_marks(self, kind: JobKind, wave: int) -> dict[str, str]:
        # Helm puts a batch Job after its setup by itself. As a hook, it would wait for each in turn.
        return {} if kind.is_built_in else {"helm.sh/hook": "post-install,post-upgrade"}

    def extras(self, contents: Contents) -> Extras:
        chart = {
            "apiVersion": "v2",
            "name": self.output.name,
            "version": "1.0.0",
            "description": "GPU cluster acceptance runs, compiled by aicr-compile",
        }
        texts = {
            HELM_CHART: dump(chart),
            "values.yaml": _VALUES,
            "templates/runs.yaml": _TEMPLATE,
            ".helmignore": "README.md\nchecksums.txt\nkustomization.yaml\nrecipe.yaml\n",
        }
        return Extras(texts)

    def instructions(self, contents: Contents) -> list[str]:
        installs, removals = [], []
        for number, wave in waves(contents.runs).items():
            release = f"{self.output.name}-wave-{number}"
            installs.append(
                f"retry helm upgrade --install {release} . --namespace default --set wave={number}"
            )
            installs += (wait_for(run, contents) for run in wave)
            removals.append(f"helm uninstall {release} --namespace default")
        return [
            "Helm cannot wait for a run, so each wave is a release of its own. From this folder, "
            "with Helm 4:",
            script(installs),
            "Then judge the runs, and only then uninstall, which deletes their logs:",
            fenced("\n".join([JUDGE, *removals]), "sh"),
        ]
