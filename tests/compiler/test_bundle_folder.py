"""Writing, verifying and comparing bundles."""

import json
import signal
import sys
from pathlib import Path

import pytest

from aicr_compile.formats import writing
from aicr_compile.formats.bundle import bundle_digest, with_checksums
from tests.support.commands import cli, tool
from tests.support.inputs import (
    BW,
    FAKE_DIGEST,
    GB200,
    H100,
    PAIR,
    build,
    fleet,
    inventory,
    manifest,
    recipe,
    tree,
    write,
)

JOB = f"runs/{BW}/job/trainjob.yaml"


def reseal():
    files = {name: content for name, content in tree("out").items() if name != "checksums.txt"}
    Path("out/checksums.txt").write_bytes(dict(with_checksums(files.items()))["checksums.txt"])


@pytest.mark.parametrize("atomic_exchange", [True, False])
def test_a_rebuild_removes_stale_files_and_loses_none_of_the_users(monkeypatch, atomic_exchange):
    if not atomic_exchange:
        monkeypatch.setattr(writing, "_exchange", lambda *_: False)
    build(*GB200, "--format", "flux")
    write("out/notes.txt", "mine")
    assert "out.stray-1" in cli("build", *H100, "-o", "out").ok().err
    build(*H100, out="fresh")
    assert tree("out") == tree("fresh") and tree("out.stray-1") == {"notes.txt": b"mine"}
    assert sorted(path.name for path in Path().iterdir()) == ["fresh", "out", "out.stray-1"]


@pytest.mark.parametrize("files", [["thesis.txt"], ["bundle.json", "checksums.txt"], [".git/HEAD"]])
def test_a_folder_that_is_no_bundle_is_left_alone(files):
    for name in files:
        write(f"out/{name}", "{}")
    before = tree("out")
    assert cli("build", *H100, "-o", "out").code == 2 and tree("out") == before


def test_a_bundle_that_holds_another_folder_is_left_alone():
    build(*H100)
    write("out/evidence/launcher.log", "precious")
    assert "also holds evidence" in cli("build", *H100, "-o", "out").err


def test_a_full_disk_leaves_the_old_bundle_whole(monkeypatch):
    build(*H100)
    before = tree(".")

    def fill_up(path, mode):
        return Path("/dev/full" if path.endswith("README.md") else path).open(mode)

    monkeypatch.setattr(writing, "open", fill_up, raising=False)
    done = cli("build", *GB200, "-o", "out")
    assert done.code == 2 and "No space left" in done.err and tree(".") == before


@pytest.mark.parametrize(
    ("event", "where", "whole"), [("open", "out.aicr-.*README", "old"), ("shutil.rmtree", "out.aicr-", "new")]
)
def test_a_kill_leaves_one_whole_bundle(event, where, whole):
    digests = {"new": build(*GB200, out="new")["digest"], "old": build(*H100)["digest"]}
    program = f"""
import os, re, sys
from aicr_compile.cli.main import main
def die(event, arguments):
    if event == {event!r} and re.search({where!r}, str(arguments[0])):
        os.kill(os.getpid(), 9)
sys.addaudithook(die)
main()"""
    assert tool(sys.executable, "-c", program, "build", *GB200, "-o", "out").code == -signal.SIGKILL
    cli("verify", "out").ok()
    assert manifest()["digest"] == digests[whole]
    build(*H100)
    assert not list(Path().glob(".out*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: write(f"out/{JOB}", "x"), "does not match its checksum"),
        (lambda: Path(f"out/{JOB}").unlink(), "is missing"),
        (lambda: write("out/runs/extra.yaml", "x"), "is not in checksums.txt"),
        (lambda: Path("out/checksums.txt").unlink(), "checksums.txt is missing"),
        (
            lambda: write(
                "out/checksums.txt", Path("out/checksums.txt").read_text() + "0" * 64 + "  ../outside\n"
            ),
            "../outside is missing",
        ),
        (lambda: Path("out/link").symlink_to(".."), "symbolic links"),
        (
            lambda: (write(f"out/{JOB}", Path(f"out/{JOB}").read_text().replace(": 2\n", ": 9\n")), reseal()),
            "not the ones that bundle.json describes",
        ),
        (
            lambda: (
                write("out/bundle.json", Path("out/bundle.json").read_text().replace("270.0", "2.0")),
                reseal(),
            ),
            "does not match its digest",
        ),
    ],
)
def test_verify_finds(change, message):
    build(*H100)
    change()
    done = cli("verify", "out")
    assert done.code == 1 and message in done.out


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("files", ["../outside.yaml", JOB], "does not stay inside"), ("namespace", "kube-system", "namespace")],
)
def test_a_resealed_bundle_cannot_point_outside(field, value, message):
    document = build(*H100)
    document["runs"][0][field] = value
    write("out/bundle.json", json.dumps(document | {"digest": bundle_digest(document)}))
    reseal()
    assert message in cli("verify", "out").out


@pytest.mark.parametrize("file", ["setup/trainingruntime.yaml", "job/trainjob.yaml"])
def test_a_resealed_edit_is_found_in_any_run_of_a_sweep(file):
    """Only the first of like runs is parsed, so each must be shown to count."""
    for run in build(*H100, "--sweep", *inventory(fleet(4)))["runs"]:
        path = Path("out/runs", run["name"], file)
        before = path.read_text()
        for edited, code in (
            (before.replace("  labels:\n", "  labels:\n    a: b\n"), 1),
            (f"# a\n{before}", 0),
        ):
            path.write_text(edited)
            reseal()
            assert cli("verify", "out").code == code
        path.write_text(before)


def test_a_newer_format_asks_for_an_upgrade():
    write("out/bundle.json", json.dumps(build(*H100) | {"formatVersion": 3}))
    reseal()
    assert "upgrade aicr-compile" in cli("verify", "out").err


@pytest.mark.parametrize("protected", [True, False])
def test_git_with_autocrlf(protected):
    build(*H100, out="repo/out")
    if not protected:
        Path("repo/out/.gitattributes").rename("repo/out/attributes")
    git = ["-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "core.autocrlf=true"]
    for step in (
        ["init", "repo"],
        ["-C", "repo", "add", "."],
        ["-C", "repo", "commit", "-m", "x"],
        ["clone", "repo", "clone"],
    ):
        tool("git", *git, *step).ok()
    done = cli("verify", "clone/out")
    assert (done.code, "CRLF" in done.out) == (int(not protected), not protected)


def test_check_writes_nothing():
    build(*H100)
    before = tree(".")
    cli("build", *H100, "--check", "-o", "out").ok()
    stale = cli("build", *H100, "--nodes", "3", "--check", "-o", "out")
    assert stale.code == 1 and f"changed: {JOB}" in stale.out
    assert cli("build", *H100, "--check", "-o", "absent").code == 1 and tree(".") == before


@pytest.mark.parametrize(
    ("flags", "shown", "restarts"),
    [
        (["--tolerance", "0"], ["Thresholds:", "effective >= 270", "effective >= 300"], False),
        (["--runtime-image", f"example.test/x@{FAKE_DIGEST}"], ["Images:", "+ example.test/x@"], True),
        (
            ["--set", "socketInterface=ens5"],
            ["Environment:", "-x NCCL_SOCKET_IFNAME", "- eth0", "+ ens5"],
            True,
        ),
        (["--set", "fabricDevices=4"], ["Resources:", "limits.vpc.amazonaws.com/efa", "- 32", "+ 4"], True),
        (["--node", "gpu-02"], ["Nodes:", "+ gpu-00, gpu-01, gpu-02"], True),
        (["--run-id", "again"], ["runId"], True),
    ],
)
def test_diff_tells_the_meaning_and_not_the_renames(flags, shown, restarts):
    build(*H100, *PAIR, out="old")
    build(*H100, *PAIR, *flags, out="new")
    done = cli("diff", "old", "new")
    assert done.code == 1 and all(text in done.out for text in shown) and "aicr-nccl-bw-" not in done.out
    assert ("1 run would restart" in done.out) == restarts
    assert "| Topic | Where |" in cli("diff", "old", "new", "--format", "markdown").out


GIT = ["--source-url", "https://git.example.com/infra.git"]
OTHER_GIT = "https://git.example.com/other.git"


@pytest.mark.parametrize(
    ("form", "flags", "shown"),
    [
        ("argocd", ["--source-url", OTHER_GIT], f"+ {OTHER_GIT}"),
        ("argocd", ["--source-revision", "dev"], "+ dev"),
        ("argocd", ["--source-path", "gpu"], "+ gpu"),
        ("argocd", ["--name", "other"], "+ other"),
        ("flux", ["--source-url", OTHER_GIT], f"+ {OTHER_GIT}"),
        ("flux", ["--source-revision", "dev"], "+ dev"),
        ("flux", ["--source-path", "gpu"], "+ ./gpu/flux"),
        ("flux", ["--source-name", "other"], "+ other"),
        ("helm", ["--name", "other"], "+ other"),
    ],
)
def test_diff_tells_where_a_gitops_tool_would_look(form, flags, shown):
    build(*H100, "--format", form, *GIT, out="old")
    build(*H100, "--format", form, *GIT, *flags, out="new")
    done = cli("diff", "old", "new")
    assert done.code == 1 and done.out.startswith("Source:") and shown in done.out


def test_diff_does_not_quote_the_gates_source():
    build(*H100, out="old")
    build(*H100, "--gate", out="new")
    shown = cli("diff", "old", "new").out
    assert "the gate's source" in shown and "import " not in shown


def test_diff_of_equal_meaning_and_of_other_runs():
    build(*H100, out="old")
    build(*H100, out="same")
    assert cli("diff", "old", "same").ok().out == "No change in meaning.\n"
    build(*recipe({f"{BW}-nvls": ">= 1"}, accelerator="gb200"), out="new")
    assert (
        f"1 run would start:\n  {BW}-nvls\n1 run would be removed:\n  {BW}" in cli("diff", "old", "new").out
    )
