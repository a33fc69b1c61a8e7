"""Asks registries about the images of a lock."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.core.errors import RemoteError
from aicr_compile.registry.client import Repository, Resolved


class Wanted(NamedTuple):
    """An image to resolve."""

    reference: str  # as the lock file has it, or will
    repository: str
    tag: str
    locked: str  # its digest so far, if it has one


def resolve_all(images: Sequence[Wanted]) -> dict[str, Resolved]:
    """All of them, or an error that names each failure."""
    found, failures = {}, []
    for image in images:
        try:
            if not (resolved := Repository(image.repository).resolve(image.tag)):
                raise RemoteError("the registry has no such tag")
            found[image.reference] = resolved
        except RemoteError as error:
            failures.append(f"  - {image.reference}: {error}")
    if failures:
        raise RemoteError("\n".join(["the lock file is unchanged:", *failures]))
    return found


def drift(image: Wanted) -> list[str]:
    """How the registry differs from the lock."""
    repository = Repository(image.repository)
    now = repository.resolve(image.tag)
    if now and now.digest == image.locked:
        return []
    found = [
        f"{image.reference}: the tag moved from {image.locked} to {now.digest}"
        if now
        else f"{image.reference}: the tag has vanished"
    ]
    return found + (
        []
        if repository.resolve(image.locked)
        else [f"{image.reference}: the locked digest {image.locked} is gone"]
    )
