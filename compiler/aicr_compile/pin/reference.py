"""Image references, parsed by docker-image-py."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from docker_image import digest, reference

from aicr_compile.core.errors import Position, bad


class Image(NamedTuple):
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

    def moved(self, name: str, at: Position | str) -> "Image":
        """In another repository, with its tag and digest."""
        return parse_image(str(self._replace(name=name)), at)


class Mirrors:
    """`--registry-mirror FROM=TO`, where FROM is a registry, or a repository or a folder in one."""

    def __init__(self, mirrors: Mapping[str, str]) -> None:
        self._targets = {source.strip("/"): target.strip("/") for source, target in mirrors.items()}
        self.unused = set(self._targets)

    def redirect(self, image: Image) -> Image:
        for source in sorted(self._targets, key=lambda source: (-len(source), source)):
            for name in (image.repository, image.name):
                if f"{name}/".startswith(f"{source}/"):
                    self.unused.discard(source)
                    return image.moved(self._targets[source] + name[len(source) :], "--registry-mirror")
        return image


def parse_image(text: str, at: Position | str) -> Image:
    try:
        if len(text) > 512 or text != "".join(text.split()):
            raise ValueError("it holds white space" if len(text) <= 512 else "it is too long")
        image = _parse(text)
        if image.digest and not image.digest.startswith("sha256:"):
            raise ValueError("only sha256 digests are supported")
    except (reference.InvalidReference, digest.InvalidDigest, ValueError) as error:
        raise bad(
            at,
            f"{text[:200]!r} is not an image reference: {error}",
            "write REGISTRY/NAME:TAG, or add @sha256:...",
        ) from None
    return image


@cache
def _parse(text: str) -> Image:
    parsed = reference.Reference.parse_normalized_named(text)
    tag = parsed["tag"] or ""
    name = text.partition("@")[0].removesuffix(f":{tag}")
    return Image(name, parsed["name"], tag, parsed["digest"] or "")
