"""Gives each image its digest from the lock, and keeps account of what no digest covers."""

from collections.abc import Mapping, Sequence

from aicr_compile.compiler.options import PinOptions
from aicr_compile.compiler.pin.reference import Image, Mirrors, parse_image
from aicr_compile.core.errors import Position, Problems
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document
from aicr_compile.formats.bundle import Unpinned


def read_locks(documents: Sequence[Located], problems: Problems) -> dict[str, Located]:
    """By `Image.key`. A later lock's entry replaces an earlier one's."""
    entries: dict[str, Located] = {}
    for document in documents:
        with problems.gathering():
            check_document("lock", document, problems)
            seen = set()
            for text, entry in document.map("images").items():
                image = parse_image(text, entry.key_at)
                if image.digest or image.key in seen:
                    problems.error(
                        entry.key_at,
                        f"{text!r} {'holds a digest' if image.digest else 'is locked twice'}",
                        "give one NAME:TAG for each entry",
                    )
                seen.add(image.key)
                entries[image.key] = entry.over(entries.get(image.key))
    return entries


class Pinner:
    """Gives images their digests, and keeps account of what has none."""

    def __init__(
        self,
        lock: Mapping[str, Located],
        rewrites: Mapping[str, Located],
        options: PinOptions,
        problems: Problems,
    ) -> None:
        self.lock = lock
        self.rewrites = rewrites
        self.options = options
        self.problems = problems
        self.mirrors = Mirrors(options.registry_mirrors)
        self.used_recorded = False  # a digest that no registry has confirmed
        self.images: set[str] = set()
        self.looked_up: set[str] = set()  # each NAME:TAG that needed the lock
        self._unpinned: dict[str, str] = {}

    @property
    def unpinned(self) -> list[Unpinned]:
        """What the bundle uses that no digest covers."""
        return [Unpinned(what, why) for what, why in sorted(self._unpinned.items())]

    def pin(self, written: Located, arch: str = "") -> Located:
        """The reference to emit. `arch` is that of the nodes which will pull it."""
        image = parse_image(written.text, written.at)
        if rewrite := self.rewrites.get(image.repository):
            image = image.moved(rewrite.string("to"), rewrite.at)
        image, entry = self._locked(image, written.at, arch)
        pinned = written.holding(str(self.mirrors.redirect(image).in_full()))
        pinned.uses = (("digest", entry["digest"]),) if entry else ()
        self.images.add(pinned.text)
        if not image.digest:
            self._unpinned[pinned.text] = "it has no digest in the lock, and --allow-unpinned was given"
        return pinned

    def pulled_by_tag(self, reference: str, why: str, at: Position) -> None:
        """An image that something else names, so that it can be neither pinned nor redirected."""
        image, _ = self._locked(parse_image(reference, at), at, "")
        self.images.add(str(image.in_full()))
        self.fetched(reference, why, at)

    def warn_of_unused_mirrors(self) -> None:
        """A mirror that redirects nothing is most likely misspelt."""
        for source in sorted(self.mirrors.unused):
            self.problems.warn(
                "--registry-mirror", f"no image comes from {source!r}", "`aicr-compile images DIR` lists them"
            )

    def fetched(self, what: str, why: str, at: Position) -> None:
        """Records something that a run downloads. With --air-gapped, that is an error."""
        self._unpinned[what] = why
        if self.options.air_gapped:
            self.problems.error(
                at, f"--air-gapped: {what} is {why}", "see 'Air-gapped sites' in docs/images.md"
            )

    def _locked(self, image: Image, at: Position, arch: str) -> tuple[Image, Located | None]:
        entry = None
        if image.digest:
            known = next(
                (
                    e
                    for e in self.lock.values()
                    if e.string("digest") == image.digest and e.get("architectures")
                ),
                None,
            )
        else:
            image = image._replace(tag=image.tag or "latest")
            known = entry = self.lock.get(image.key)
            self.looked_up.add(str(image))
            if entry:
                image = image._replace(digest=entry.string("digest"))
                self.used_recorded |= entry.string("status") == "recorded"
            elif not self.options.allow_unpinned:
                hint = (
                    "run `aicr-compile lock` with the same inputs and a --data folder, "
                    "or pass --allow-unpinned"
                )
                self.problems.error(at, f"the image {str(image)!r} is not locked", hint)
        if arch and known and (offered := known.data("architectures")) and arch not in offered:
            message = (
                f"the image {image.name}:{image.tag} is built for {', '.join(offered)}, "
                f"and the nodes are {arch}"
            )
            self.problems.error(at, message, f"the lock says so at {known.at}; use an image that has {arch}")
        return image, entry
