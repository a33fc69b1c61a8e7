"""Registry credentials from Docker's config file and its helpers."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from aicr_compile.core.errors import RemoteError, input_error
from aicr_compile.core.files import read_json
from aicr_compile.core.located import dig, dig_map

_HUB = "https://index.docker.io/v1/"
TOKEN_USER = "<token>"  # Docker's name for the holder of an identity token


class Credential(NamedTuple):
    """A login to a registry."""

    user: str
    secret: str


def find_credential(registry: str) -> Credential | None:
    """The one that Docker's config.json has for it, or names a helper for."""
    path = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    if not path.is_file():
        return None
    config = read_json(path)
    server = _HUB if registry == "docker.io" else registry
    helper = _for_host(dig_map(config, "credHelpers"), server) or dig(config, "credsStore")
    if helper and (found := _ask_helper(str(helper), server, path)):
        return found
    entry = _for_host(dig_map(config, "auths"), server)
    if token := dig(entry, "identitytoken"):
        return Credential(TOKEN_USER, str(token))
    if encoded := dig(entry, "auth"):
        try:
            user, _, secret = base64.b64decode(encoded).decode().partition(":")
        except (ValueError, TypeError):
            raise input_error(str(path), f"the `auth` of {registry} is not base64", "log in again") from None
        return Credential(user, secret)
    return (
        Credential(str(dig(entry, "username")), str(dig(entry, "password", default="")))
        if dig(entry, "username")
        else None
    )


def _for_host(entries: dict[str, object], server: str) -> object:
    def host(text: str) -> str:
        return re.sub("^https?://", "", text).partition("/")[0].removeprefix("index.")

    return next((value for key, value in entries.items() if host(key) == host(server)), None)


def _ask_helper(helper: str, server: str, config: Path) -> Credential | None:
    if not re.fullmatch(r"[\w.-]+", helper):
        raise input_error(str(config), f"{helper!r} is not the name of a credential helper")
    program = f"docker-credential-{helper}"
    try:
        answer = subprocess.run(
            [program, "get"], input=server, capture_output=True, text=True, timeout=60, check=False
        )
        if answer.returncode and "not found" in (answer.stdout + answer.stderr).lower():
            return None
        if answer.returncode:
            raise RemoteError(f"{program} failed: {(answer.stderr or answer.stdout).strip()[:300]}")
        found = json.loads(answer.stdout)
        return Credential(found["Username"], found["Secret"])
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError) as error:
        raise RemoteError(f"cannot get credentials from {program}: {type(error).__name__}") from None
