"""The pinning stage: every image of every object gets its digest, and what none can cover is listed."""

from collections.abc import Sequence

from aicr_compile.compiler.pin.pinner import Pinner
from aicr_compile.compiler.podspecs import container_images
from aicr_compile.compiler.render.workloads import Template
from aicr_compile.core.located import KeyPath, Located
from aicr_compile.formats.bundle import RunObjects


def pin_template(template: Template, pinner: Pinner) -> Template:
    """The same template, pinned."""
    for fetch in template.fetches:
        if fetch.is_image:
            pinner.pulled_by_tag(fetch.what, fetch.why, fetch.at)
        else:
            pinner.fetched(fetch.what, fetch.why, fetch.at)
    rendered = template.rendered
    arch = template.check.shape.parameters.get("cpuArch")

    def pin_all(objects: RunObjects[Located]) -> RunObjects[Located]:
        def pin(manifest: Located) -> Located:
            holds_main_image = manifest is (objects.runtime or objects.job)
            return pin_object(
                manifest, pinner, arch.text if arch else "", [rendered.image_path] if holds_main_image else []
            )

        return objects.each(pin)

    pinned = rendered._replace(
        objects=pin_all(rendered.objects), unjudged=rendered.unjudged and pin_all(rendered.unjudged)
    )
    return template._replace(rendered=pinned)


def pin_object(manifest: Located, pinner: Pinner, arch: str = "", more: Sequence[KeyPath] = ()) -> Located:
    """Pins each container's image, each image volume's, and those at the paths in `more`."""
    if manifest.string("kind") == "CustomResourceDefinition":  # It only describes such fields.
        return manifest
    volumes = (path for path, _ in manifest.leaves() if path[-2:] == ("image", "reference"))
    for path in dict.fromkeys([*(path for path, _ in container_images(manifest)), *volumes, *more]):
        if (image := manifest.get(*path)) and isinstance(image.value, str):
            with pinner.problems.gathering():
                manifest = manifest.setting(path, pinner.pin(image, arch), remember=False)
    return manifest
