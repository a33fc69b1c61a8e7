"""Turns --source-revision into the `ref` of a Flux source, which has a field for each kind of revision."""

import re

from aicr_compile.core.errors import Problems

_FLAG = "--source-revision"
_COMMIT = re.compile(r"(?:.+@)?(?:sha1:)?(?P<commit>[0-9a-f]{40})")
_RELEASE = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?")


def git_reference(revision: str, problems: Problems) -> dict[str, str]:
    """A bare name is a branch, unless it is a whole commit id or a three-part version."""
    if match := _COMMIT.fullmatch(revision):  # also as Flux prints one: main@sha1:...
        return {"commit": match["commit"]}
    for prefix, field in (("refs/heads/", "branch"), ("refs/tags/", "tag")):
        if revision.startswith(prefix):
            return {field: revision.removeprefix(prefix)}
    if revision.startswith("refs/"):
        return {"name": revision}
    if _RELEASE.fullmatch(revision):
        problems.note(_FLAG, f"{revision} is taken as a tag; write refs/heads/{revision} for a branch")
        return {"tag": revision}
    if re.fullmatch("[0-9a-f]{7,39}", revision):
        problems.warn(
            _FLAG,
            f"{revision} looks like a short commit id, which Flux cannot read, so it is taken as a branch",
            f"give all 40 digits, or write refs/heads/{revision}",
        )
    elif re.match(r"v?\d", revision):
        problems.note(_FLAG, f"{revision} is taken as a branch; write refs/tags/{revision} for a tag")
    return {"branch": revision or "main"}


def artifact_reference(revision: str) -> dict[str, str]:
    """A digest, also after a tag or a repository as `push` prints it; or else a tag."""
    last = revision.rpartition("@")[2]
    return {"digest": last} if last.startswith("sha256:") else {"tag": revision or "latest"}
