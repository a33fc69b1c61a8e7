"""Says where the pods of a `job` workload may go, and who schedules them."""

from collections.abc import Mapping
from typing import NamedTuple

from aicr_compile.compiler.catalog.expand import Lookup, expand
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.podspecs import container_path
from aicr_compile.compiler.render import common, queues
from aicr_compile.compiler.render.interface import Context, Site
from aicr_compile.core.located import KeyPath, Located
from aicr_compile.core.names import ARCH


class Placer(NamedTuple):
    """For one check at one site."""

    context: Context
    check: PlannedCheck
    site: Site
    lookup: Lookup
    beside_server: bool

    def place(self, manifest: Located, pod: KeyPath) -> Located:
        """`pod` is the path of a pod's spec: the job's own, or a server's."""
        context = self.context
        pieces = self.context.catalog["pieces"]
        if gang := queues.gang_piece(context, self.check):
            manifest = _merged(manifest, pod, expand(gang[0]["pods"], gang[1]))
        if self.beside_server:
            manifest = _merged(manifest, pod, pieces["beside-server"]["pods"])
        if self.site.hami:
            manifest = self._under_hami(manifest, pod)
        for key, value in self._selector(manifest.nearest(pod).map("nodeSelector")).items():
            manifest = manifest.setting((*pod, "nodeSelector", key), value)
        manifest = common.with_more_tolerations(
            manifest, pod, common.tolerations(context, self.check, self.site)
        )
        return common.with_pull_secrets(manifest, pod, context.options)

    def _selector(self, own: Mapping[str, Located]) -> dict[str, Located]:
        """With a selector of its own, a pod needs no default one."""
        wanted = self.context.placement.selector.value or not own
        labels = common.worker_selector(self.context, self.check, self.site).map() if wanted else {}
        if ARCH not in {*own, *labels} and (arch := self.check.shape.parameters.get("cpuArch")):
            return labels | {ARCH: arch}
        return labels

    def _under_hami(self, manifest: Located, pod: KeyPath) -> Located:
        """What the piece gives the container `node`, it gives to each that takes GPUs."""
        template = expand(self.context.catalog["pieces"]["hami"]["worker"], self.lookup)
        whole_cards = template.nearest(container_path(template, ("spec",)) or ())
        for kind in ("initContainers", "containers"):
            for container in manifest.nearest(pod).list(kind):
                if container.get("resources", "limits", self.check.shape.gpu_resource):
                    common.refuse_cordon_bypass(self.context, self.check, manifest.get(*pod, "schedulerName"))
                    fields = {key: item for key, item in template.map("spec").items() if key != "containers"}
                    own = {kind: [whole_cards.value | {"name": container["name"]}]}
                    manifest = _merged(
                        manifest, pod, Located.of(template.value | {"spec": fields | own}, template.at)
                    )
        return manifest


def _merged(manifest: Located, pod: KeyPath, template: Located) -> Located:
    return manifest.setting(pod[:-1], merge(manifest.nearest(pod[:-1]), template), remember=False)
