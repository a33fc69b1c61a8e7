"""Mirrors, air gaps, pushing and signing."""

import re
from pathlib import Path

import pytest

from tests.supply.conftest import push_image
from tests.support.cases import CASES
from tests.support.commands import cli, tool
from tests.support.inputs import H100, build, tree
from tests.support.places import PROGRAM, ROOT


def test_a_mirror_moves_repositories_and_keeps_digests():
    before = build(*CASES["h100-gke"])["images"]
    mirrors = [
        "docker.io=m.test/hub",
        "nvcr.io/nvidia=m.test/nv",
        "nvcr.io=m.test/less-specific",
        "us-docker.pkg.d=m.test/not-a-boundary",
    ]
    after = build(
        *CASES["h100-gke"], *(word for mirror in mirrors for word in ("--registry-mirror", mirror))
    )["images"]
    assert after == [
        before[0].replace("docker.io", "m.test/hub"),
        before[1].replace("nvcr.io/nvidia", "m.test/nv"),
        before[2],
    ]
    assert cli("images", "out").ok().out.split() == after
    assert sorted(set(re.findall(r"image: (\S+)", tool("kustomize", "build", "out").out))) == after


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        (H100, ""),
        (CASES["h100-gke"], "openssh-server"),
        ([*CASES["h100-gke"], "--set", "installSshd=false"], ""),
        (CASES["h100-eks-cre"], "pulled by tag"),
    ],
)
def test_air_gapped(flags, refusal):
    done = cli("build", *flags, "--air-gapped")
    assert done.code == (2 if refusal else 0) and refusal in done.err and "apt-get" not in done.out


def test_images_feeds_crane(registry):
    digest = push_image(f"{registry}/upstream/nccl:1")
    build(*H100, "--runtime-image", f"{registry}/upstream/nccl:1@{digest}")
    tool(
        "crane",
        "copy",
        *cli("images", "out", "--registry-mirror", f"{registry}/upstream={registry}/mirror").ok().out.split(),
    ).ok()
    assert tool("crane", "digest", f"{registry}/mirror/nccl:1").out.strip() == digest
    assert cli("images", "out", "--no-tags").out == f"{registry}/upstream/nccl@{digest}\n"


@pytest.mark.parametrize(
    ("form", "layer"),
    [("flux", "vnd.cncf.flux.content.v1.tar+gzip"), ("argocd", "vnd.oci.image.layer.v1.tar+gzip")],
)
def test_push_is_reproducible_and_flux_pulls_the_bundle_whole(registry, form, layer):
    pushed = set()
    for folder in ("out", "again"):
        build(*H100, "--format", form, out=folder)
        pushed.add(cli("push", folder, f"oci://{registry}/bundle:{folder}").ok().out.strip())
    assert pushed == {f"{registry}/bundle@{tool('crane', 'digest', f'{registry}/bundle:out').out.strip()}"}
    assert [
        item["mediaType"] for item in tool("crane", "manifest", f"{registry}/bundle:out").json["layers"]
    ] == [f"application/{layer}"]
    Path("pulled").mkdir()
    tool("flux", "pull", "artifact", f"oci://{registry}/bundle:out", "--output", "pulled").ok()
    assert tree("pulled") == tree("out")
    cli("verify", "pulled").ok()


def test_the_documented_signing_commands(registry, monkeypatch):
    monkeypatch.setenv("COSIGN_PASSWORD", "")
    monkeypatch.setenv("TUF_ROOT", str(Path("tuf").resolve()))
    build(*H100, "--format", "flux")
    section = (ROOT / "docs/images.md").read_text().partition("## Sign")[2]
    script = (
        "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
        .replace("registry.example", registry)
        .replace("aicr-compile ", f"{PROGRAM} ")
    )
    assert "Verified OK" in tool("sh", "-ec", script).ok().err
    build(*H100, "--run-id", "tampered")
    assert tool("sh", "-ec", next(line for line in script.splitlines() if "verify-blob" in line)).code == 1
