import json
import os
from pathlib import Path

import pytest
import yaml

from tests.supply.conftest import PASSWORD, USER, front_of, log_in, push_image
from tests.support.commands import cli, tool
from tests.support.controlplane import free_port
from tests.support.inputs import GB200, H100, build, write

LOCK = Path("site/catalog/images.lock.yaml")


def lock(*flags):
    return cli("lock", "--data", "site", *flags)


def entries():
    return yaml.safe_load(LOCK.read_text())["images"]


def test_lock_agrees_with_crane_prefers_the_index_and_records_architectures(registry):
    single, multi = f"{registry}/nccl:amd64", f"{registry}/nccl:multi"
    digest = push_image(single)
    push_image(f"{registry}/nccl:arm64", "arm64")
    tool("crane", "index", "append", "-m", single, "-m", f"{registry}/nccl:arm64", "-t", multi).ok()
    for image in (single, multi):
        assert "is not locked" in cli("build", *H100, "--runtime-image", image).err
        lock(*H100, "--runtime-image", image).ok()
    assert entries() == {
        single: {"digest": digest, "status": "resolved", "architectures": ["amd64"]},
        multi: {
            "digest": tool("crane", "digest", multi).out.strip(),
            "status": "resolved",
            "architectures": ["amd64", "arm64"],
        },
    }
    assert build(*H100, "--runtime-image", single, "--data", "site")["images"] == [f"{single}@{digest}"]
    for reference in (single, f"{single}@{digest}"):
        assert (
            "built for amd64, and the nodes are arm64"
            in cli("build", *GB200, "--runtime-image", reference, "--data", "site").err
        )
    build(*GB200, "--runtime-image", multi, "--data", "site")


def test_check_catches_a_moved_tag_and_update_follows_it_keeping_comments(registry):
    image = f"{registry}/nccl:1"
    old = push_image(image)
    write(
        LOCK, f"# Reviewed weekly.\nimages:\n  # Our build.\n  {image}:\n    digest: {old}  # do not edit\n"
    )
    lock("--check").ok()
    new, before = push_image(image, content="two"), LOCK.read_text()
    done = lock("--check")
    assert done.code == 1 and f"moved from {old} to {new}" in done.out and "is gone" not in done.out
    assert lock("--image", image).ok() and LOCK.read_text() == before
    lock("--update").ok()
    assert entries()[image]["digest"] == new and all(
        text in LOCK.read_text() for text in ("# Reviewed weekly.", "# Our build.", "# do not edit")
    )

    write(LOCK, {"images": {f"{registry}/nccl:gone": {"digest": "sha256:" + "0" * 64}}})
    assert "the tag has vanished" in (out := lock("--check").out) and "is gone" in out


def test_all_takes_the_images_that_another_lock_pins_for_the_recipe(registry):
    image = f"{registry}/nccl:1"
    old = push_image(image)
    write("theirs/catalog/images.lock.yaml", {"images": {image: {"digest": old}}})
    inputs = [*H100, "--runtime-image", image, "--data", "theirs", "--data", "site"]
    new = push_image(image, content="two")
    cli("lock", "--check", *inputs).ok()
    assert f"moved from {old} to {new}" in cli("lock", "--check", "--all", *inputs).out
    assert cli("lock", "--update", "--all", *inputs).ok() and entries()[image]["digest"] == new
    assert "no recipe is given" in lock("--check", "--all").ok().err


@pytest.mark.parametrize("flags", [["--check"], ["--check", "--all"], ["--update", "--all"]])
def test_no_lock_and_no_image_is_no_success(flags):
    done = lock(*flags)
    assert done.code == 2 and f"there is no {LOCK}" in done.err and not Path("site").exists()


def test_a_registry_that_is_down_is_told_plainly():
    done = lock("--image", f"127.0.0.1:{free_port()}/nccl:1")
    assert done.code == 4 and done.err.endswith(": Connection refused\n")


def test_a_failure_changes_nothing(registry):
    push_image(f"{registry}/nccl:1")
    done = lock("--image", f"{registry}/nccl:1", "--image", f"{registry}/nccl:absent")
    assert done.code == 4 and "no such tag" in done.err and not Path("site").exists()
    log_in()
    done = lock("--image", f"{registry}/nccl:1")
    assert done.code == 4 and "docker login" in done.err and not Path("site").exists()


def test_a_credential_helper(registry, monkeypatch):
    digest = push_image(f"{registry}/nccl:1")
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    write(
        "bin/docker-credential-test", f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get {registry}' ] && echo '{answer}'\n"
    ).chmod(0o755)
    write(".docker/config.json", json.dumps({"credHelpers": {registry: "test"}}))
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    assert digest in lock("--image", f"{registry}/nccl:1").ok().out


@pytest.mark.parametrize("corrupt", [False, True])
def test_bearer_tokens_backoff_and_the_digest_of_the_bytes(registry, corrupt):
    digest = push_image(f"{registry}/nccl:1")
    with front_of(registry, bearer=True) as front:
        front.throttle, front.corrupt = 2, corrupt
        log_in(front.host)
        done = lock("--image", f"{front.host}/nccl:1")
    assert front.throttle == 0
    assert (done.code, "hashes to" in done.err, digest in done.out) == (
        (4, True, False) if corrupt else (0, False, True)
    )
