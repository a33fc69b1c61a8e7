"""A Helm chart that emits the bundle's own files, so that nothing in them is read as a template."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.emit.layout import Extras, Format
from aicr_compile.compiler.emit.plain import JUDGE, script, wait_for
from aicr_compile.core.located import Json
from aicr_compile.core.markup import fenced
from aicr_compile.core.yamlwrite import dump
from aicr_compile.formats.bundle import waves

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
{{- range initial $run.files }}
---
{{ $.Files.Get . }}
{{- end }}
{{- /* The job is a hook, so it comes after its runtime. Helm would recreate a hook, and so rerun it. */}}
{{- $job := $.Files.Get (last $run.files) }}
{{- if not (lookup (fromYaml $job).apiVersion $run.kind $run.namespace $run.jobName) }}
---
{{ $job }}
{{- end }}
{{- end }}
{{- end }}
"""
_VALUES = "# The wave to install. 0 means all, which only a bundle with one wave allows.\nwave: 0\n"


class Helm(Format):
    def marks(self, manifest: Json, wave: int, is_job: bool) -> dict[str, str]:
        return {"helm.sh/hook": "post-install,post-upgrade"} if is_job else {}

    def extras(self, runs: list[Json], objects: Mapping[str, Sequence[Json]]) -> Extras:
        name = self.inputs.gitops_name
        chart = {
            "apiVersion": "v2",
            "name": name,
            "version": "1.0.0",
            "description": "GPU cluster acceptance runs, compiled by aicr-compile",
        }
        texts = {
            "Chart.yaml": dump(chart),
            "values.yaml": _VALUES,
            "templates/runs.yaml": _TEMPLATE,
            ".helmignore": "README.md\nchecksums.txt\nkustomization.yaml\nrecipe.yaml\n",
        }
        installs, removals = [], []
        for wave in waves(runs):
            release = f"{name}-wave-{wave[0]['wave']}"
            installs += [
                f"retry helm upgrade --install {release} . --namespace default --set wave={wave[0]['wave']}",
                *map(wait_for, wave),
            ]
            removals.append(f"helm uninstall {release} --namespace default")
        paragraphs = [
            "Helm cannot wait for a run, so each wave is a release of its own. "
            "From this folder, with Helm 4:",
            script(installs),
            "Then judge the runs, and only then uninstall, which deletes their logs:",
            fenced("\n".join([JUDGE, *removals]), "sh"),
        ]
        return Extras(texts, instructions="\n\n".join(paragraphs))
