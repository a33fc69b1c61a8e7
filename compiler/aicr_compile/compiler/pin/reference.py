"""Image references, parsed by docker-image-py."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from aicr_compile.core.errors import Position, input_error

_WORD = "[a-z0-9]+(?:-[a-z0-9]+)*"
_ORDINARY = re.compile(
    rf"(?P<name>(?P<registry>{_WORD}(?:\.{_WORD})+/)?(?:{_WORD}/)*{_WORD})"
    r":(?P<tag>[A-Za-z0-9][A-Za-z0-9._-]{0,127})(?:@(?P<digest>sha256:[0-9a-f]{64}))?"
)
_SPECIAL_REGISTRIES = ("docker.io/", "index.docker.io/", "localhost/")


class Image(NamedTuple):
    """A reference to an image, in its parts."""

    name: str  # as it was written
    repository: str  # with its registry, and Docker Hub's defaults filled in
    tag: str
    digest: str

    def __str__(self) -> str:
        return self.name + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")

    @property
    def key(self) -> str:
        """What a lock knows it by."""
        return f"{self.repository}:{self.tag or 'latest'}"

    def in_full(self) -> "Image":
        """With its registry spelt out. CRI-O refuses a short name such as `busybox`."""
        return self._replace(name=self.repository)

    def moved(self, name: str, at: Position | str) -> "Image":
        """In another repository, with its tag and digest."""
        return parse_image(str(self._replace(name=name)), at)


class Mirrors:
    """`--registry-mirror FROM=TO`, where FROM is a registry, or a repository or a folder in one."""

    def __init__(self, mirrors: Mapping[str, str]) -> None:
        self._targets = {source.strip("/"): target.strip("/") for source, target in mirrors.items()}
        self.unused = set(self._targets)

    def redirect(self, image: Image) -> Image:
        """To the mirror whose source matches the most of its name, if any does."""
        for source in sorted(self._targets, key=lambda source: (-len(source), source)):
            for name in (image.repository, image.name):
                if f"{name}/".startswith(f"{source}/"):
                    self.unused.discard(source)
                    return image.moved(self._targets[source] + name[len(source) :], "--registry-mirror")
        return image


def parse_image(text: str, at: Position | str) -> Image:
    """Raises InputError for text that is no reference to an image."""
    try:
        if len(text) > 512 or text != "".join(text.split()):
            raise ValueError("it holds white space" if len(text) <= 512 else "it is too long")
        return parse_ordinary(text) or parse_in_full(text)
    except ValueError as error:
        message = f"{text[:200]!r} is not an image reference: {error}"
        raise input_error(at, message, "write REGISTRY/NAME:TAG, or add @sha256:...") from None


def parse_ordinary(text: str) -> Image | None:
    """The common forms. The library takes a tenth of a cold build to load; a test holds that both agree."""
    match = _ORDINARY.fullmatch(text)
    if not match or len(match["name"]) > 200 or text.startswith(_SPECIAL_REGISTRIES):
        return None
    repository = match["name"]
    if not match["registry"]:
        repository = f"docker.io/{repository}" if "/" in repository else f"docker.io/library/{repository}"
    return Image(match["name"], repository, match["tag"], match["digest"] or "")


def parse_in_full(text: str) -> Image:
    """By Docker's whole grammar. Raises ValueError."""
    from docker_image import digest, reference

    try:
        parsed = reference.Reference.parse_normalized_named(text)
    except (reference.InvalidReference, digest.InvalidDigest) as error:
        raise ValueError(error) from None
    tag = parsed["tag"] or ""
    pinned = parsed["digest"] or ""
    if pinned and not pinned.startswith("sha256:"):
        raise ValueError("only sha256 digests are supported")
    return Image(text.partition("@")[0].removesuffix(f":{tag}"), parsed["name"], tag, pinned)
