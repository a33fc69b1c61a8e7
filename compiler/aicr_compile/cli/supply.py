"""lock, images and push."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, NoReturn

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.inputs import Inputs
from aicr_compile.cli.flags import BundleFolder, MirrorFlags, pairs
from aicr_compile.cli.guard import refuse_inside_bundle
from aicr_compile.cli.input_flags import Given, input_flags
from aicr_compile.cli.output import FAILED, OK, emit, emit_lines, say, warn
from aicr_compile.cli.parameters import Argument, Option, with_flags
from aicr_compile.compiler.load.datafolder import LOCK, SUFFIXES
from aicr_compile.compiler.options import CRITERIA
from aicr_compile.compiler.pin.pinner import read_locks
from aicr_compile.compiler.pin.reference import Mirrors, parse_image
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.core.errors import Problems, input_error
from aicr_compile.core.files import inside
from aicr_compile.core.markup import count
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.registry.artifact import push_bundle
from aicr_compile.registry.lockfile import record_digests
from aicr_compile.registry.locking import Wanted, drift, resolve_all


@with_flags(given=input_flags)
def lock_command(
    given: Given,
    image: Annotated[
        list[str] | None, Option(metavar="NAME:TAG", help="Lock this image too. Repeatable.")
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Also resolve again the tags already in your lock.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit 1 if a tag moved or vanished, or a digest is gone.")
    ] = False,
    everything: Annotated[
        bool, Option("--all", help="With --update or --check: also the inputs' images that other locks pin.")
    ] = False,
) -> None:
    """Add the digests that these inputs lack to the lock in the last --data folder.

    \b
    Examples:
      aicr-compile lock --recipe recipe.yaml --runtime-image registry.example/nccl:2 --data site
      aicr-compile lock --check --data site
      aicr-compile lock --update --all --service eks --accelerator h100 --intent training --data site
    """
    inputs = given.inputs
    if not inputs.data:
        raise input_error(
            "--data", "lock needs a folder for its lock file", f"pass --data DIR; the file is DIR/{LOCK}"
        )
    if (update and check) or (everything and not update and not check):
        raise input_error("lock", "pass one of --update and --check")
    folder = Path(inputs.data[-1])
    if not check:
        refuse_inside_bundle("--data", folder)
    paths = [inside(folder, Path(LOCK).with_suffix(suffix).as_posix()) for suffix in SUFFIXES[:2]]
    path = next((path for path in paths if path.exists()), paths[0])
    # The folder is made only when there is something to write.
    if not folder.exists():
        inputs = replace(inputs, data=inputs.data[:-1])
    wanted = _images(inputs, path, image or [], everything)
    if not _names_a_recipe(inputs):
        hint = "add the inputs of your build, such as --service, --accelerator and --intent"
        if not wanted and not path.exists() and (check or update):
            raise input_error(
                "lock", f"there is no {path}, and the inputs name no image", f"mend --data, or {hint}"
            )
        if everything:
            warn("--all", "no recipe is given, so its images are left out", hint)
    known = [item for item in wanted if item.locked]
    missing = [item for item in wanted if not item.locked]
    if check:
        _check_lock(known, missing)
    resolved = resolve_all([*missing, *(known if update else ())])
    if resolved:
        record_digests(path, resolved)
    emit("".join(f"{reference}@{found.digest}\n" for reference, found in resolved.items()))
    say(f"locked {count(len(resolved), 'image')} in {path}" if resolved else "nothing to lock")


def _check_lock(known: list[Wanted], missing: list[Wanted]) -> NoReturn:
    found = [f"{item.reference} is not locked" for item in missing]
    for item in known:
        found += drift(item)
    agrees = f"{count(len(known), 'image')} checked: the lock agrees with the registries"
    emit_lines(found or [agrees])
    raise SystemExit(FAILED if found else OK)


def _names_a_recipe(inputs: Inputs) -> bool:
    return bool(inputs.recipe or inputs.inventory or inputs.only) or any(
        getattr(inputs, key) for key in CRITERIA
    )


def _images(inputs: Inputs, path: Path, extra: list[str], everything: bool) -> list[Wanted]:
    """Those to revisit, and those that no lock has."""
    sources = sources_of(inputs)
    problems = Problems()
    lock = read_locks([document for layer in sources.layers for document in layer.locks], problems)
    problems.stop_on_errors()
    own = [
        text
        for document in sources.layers[-1].locks
        if document.at.file == str(path)
        for text in document.map("images")
    ]
    needed = [*extra, *filter(None, [inputs.runtime_image, inputs.server_image, inputs.client_image])]
    if _names_a_recipe(inputs):
        lenient = replace(inputs, allow_unpinned=True, air_gapped=False, strict=False)
        # Old architectures must not keep an image from being resolved again.
        layers = [layer._replace(locks=()) for layer in sources.layers]
        needed += sorted(
            compile_sources(options_of(lenient), sources._replace(layers=layers)).pinner.looked_up
        )
    wanted: dict[str, Wanted] = {}
    for text in (*own, *needed):
        found = parse_image(text, "--image")
        entry = lock.get(found.key)
        if not found.digest and (text in own or not entry or everything):
            wanted.setdefault(
                found.key,
                Wanted(
                    text, found.repository, found.tag or "latest", entry.string("digest") if entry else ""
                ),
            )
    return list(wanted.values())


def images_command(
    folder: BundleFolder,
    no_tags: Annotated[bool, Option("--no-tags", help="Print NAME@DIGEST, as skopeo wants it.")] = False,
    registry_mirror: MirrorFlags = None,
) -> None:
    """List every image that a bundle pulls; with --registry-mirror, as `SOURCE DESTINATION`.

    \b
    Example:
      aicr-compile images out --registry-mirror nvcr.io=registry.example | xargs -L1 crane copy
    """
    index = StoredBundle(folder).index
    mirrors = Mirrors(pairs("--registry-mirror", registry_mirror))
    lines = []
    for text in index.images:
        image = parse_image(text, str(folder))
        source = image._replace(tag="") if image.digest and (no_tags or registry_mirror) else image
        if not registry_mirror:
            lines.append(f"{source}\n")
        elif (target := mirrors.redirect(image)) == image:
            say(f"warning: no mirror covers {image}")
        else:
            lines.append(f"{source} {target._replace(digest='') if target.tag else target}\n")
    for item in index.unpinned:
        say(f"note: {item.what}: {item.why}")
    emit(lines)


def push_command(
    folder: BundleFolder,
    target: Annotated[str, Argument(metavar="oci://REPOSITORY:TAG", help="Where to publish it.")],
    source: Annotated[str, Option(metavar="URL", help="Recorded as the artifact's source.")] = "aicr-compile",
) -> None:
    """Publish a bundle as a reproducible OCI artifact, and print its digest reference.

    \b
    Example:
      aicr-compile push out oci://registry.example/acceptance/h100:v1
    """
    image = parse_image(target.removeprefix("oci://"), "push")
    if not target.startswith("oci://") or image.digest or image.name != image.repository:
        raise input_error("push", f"{target!r} is not oci://REGISTRY/REPOSITORY:TAG")
    digest = push_bundle(StoredBundle(folder), image.repository, image.tag or "latest", source)
    emit(f"{image.repository}@{digest}\n")
