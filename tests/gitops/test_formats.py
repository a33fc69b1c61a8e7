"""The real kustomize, helm and flux render each format to the bundle's own objects."""

from pathlib import Path

import pytest

from tests.support.cases import CASES
from tests.support.commands import cli, load_all, tool
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, FAKE_DIGEST, GB200, H100, build, fleet, inventory, of_kind, pod, write

MARKS = ("argocd.argoproj.io/", "helm.sh/", "kustomize.toolkit.fluxcd.io/")
WAVE = "argocd.argoproj.io/sync-wave"


def unmarked(objects):
    for item in objects:
        for key in ("annotations", "labels"):
            kept = {
                name: value
                for name, value in item["metadata"].pop(key, {}).items()
                if not name.startswith(MARKS)
            }
            item["metadata"] |= {key: kept} if kept else {}
    return sorted(
        objects,
        key=lambda item: (item["metadata"].get("namespace", ""), item["kind"], item["metadata"]["name"]),
    )


def chain():
    return of_kind(tool("kustomize", "build", "out/flux").documents, "Kustomization")


def flux_objects(**spec):
    objects = []
    for step in chain():
        file = write("step.yaml", step | {"spec": step["spec"] | spec})
        objects += tool(
            "flux",
            "build",
            "kustomization",
            step["metadata"]["name"],
            "--path",
            Path("out", step["spec"]["path"]),
            "--kustomization-file",
            file,
            "--dry-run",
        ).documents
    return objects


RENDERERS = {
    "argocd": lambda: tool("kustomize", "build", "out").documents,
    "helm": lambda: (
        tool("helm", "lint", "--strict", "out").ok() and tool("helm", "template", "out").documents
    ),
    "flux": flux_objects,
}


@pytest.mark.parametrize("form", RENDERERS)
@pytest.mark.parametrize("case", CASES)
def test_each_tool_renders_the_plain_builds_objects(case, form):
    gate = ["--gate"] if form != "helm" else []
    build(*CASES[case], "--format", form)
    cli("verify", "out").ok()
    assert unmarked(RENDERERS[form]()) == unmarked(cli("build", *CASES[case], *gate).documents)


def test_the_gate_changes_only_the_launcher_and_adds_its_source():
    plain, gated = (cli("build", *H100, flag) for flag in ("--no-gate", "--gate"))
    names = [done.documents[0]["metadata"]["name"] for done in (plain, gated)]
    objects = load_all(gated.out.replace(names[1], names[0]))
    assert objects.pop(1)["kind"] == "ConfigMap"
    launcher, expected = pod(objects, "launcher"), pod(plain.documents, "launcher")
    for holder, key in (
        (launcher, "volumes"),
        (launcher["containers"][0], "volumeMounts"),
        (launcher["containers"][0], "env"),
    ):
        holder[key].pop()
    launcher["containers"][0]["command"] = expected["containers"][0]["command"]
    assert objects == plain.documents


@pytest.mark.parametrize("form", RENDERERS)
def test_scripts_survive_and_evidence_is_judged(form):
    script = 'echo "{{ .Values.x }} ${HOME} ${UNSET:=x} <no value>"\n'
    write(
        "data/catalog/p.yaml",
        {"pieces": [{"name": "ignore-disabled-p2p", "startup": [{"name": "x", "script": script}]}]},
    )
    save(build(*H100, "--data", "data", "--format", form)["runs"][0])
    objects = (
        flux_objects(postBuild={"substitute": {"HOME": "replaced"}}) if form == "flux" else RENDERERS[form]()
    )
    assert script in pod(objects)["containers"][0]["command"][2]
    evaluate().ok()


def test_flux_chains_setup_before_job_and_wave_after_wave():
    bundle = build(*GB200, "--format", "flux", "--source-path", "clusters/gpu/", "--name", "accept")
    steps = sorted(
        chain(), key=lambda step: (step["spec"]["path"].split("/")[-2], step["spec"]["path"].endswith("job"))
    )
    assert [step["spec"]["path"] for step in steps] == [
        f"./clusters/gpu/flux/waves/{n}/{stage}" for n in (1, 2) for stage in ("setup", "job")
    ]
    assert [step["spec"].get("dependsOn") for step in steps] == [
        None,
        *([{"name": step["metadata"]["name"]}] for step in steps[:-1]),
    ]
    assert (steps[1]["spec"]["wait"], steps[1]["spec"]["timeout"], bundle["runs"][0]["deadlineSeconds"]) == (
        True,
        "50m",
        45 * 60,
    )
    assert steps[0]["spec"]["sourceRef"] == {"kind": "GitRepository", "name": "flux-system"}


def test_flux_can_read_an_oci_artifact():
    build(*H100, "--format", "flux", "--source-url", "oci://example.test/gpu", "--source-revision", "v1")
    (source,) = of_kind(tool("kustomize", "build", "out/flux").documents, "OCIRepository")
    assert source["spec"]["ref"] == {"tag": "v1"} and chain()[0]["spec"]["sourceRef"] == {
        "kind": "OCIRepository",
        "name": source["metadata"]["name"],
    }


COMMIT = "0123456789" * 4


@pytest.mark.parametrize(
    ("revision", "ref"),
    [
        ("", {"branch": "main"}),
        ("release/1.2", {"branch": "release/1.2"}),
        ("v1.2.3", {"tag": "v1.2.3"}),
        ("refs/heads/v1.2.3", {"branch": "v1.2.3"}),
        ("refs/tags/accepted", {"tag": "accepted"}),
        ("refs/pull/7/head", {"name": "refs/pull/7/head"}),
        (COMMIT, {"commit": COMMIT}),
        (f"main@sha1:{COMMIT}", {"commit": COMMIT}),
    ],
)
def test_each_kind_of_git_revision_has_its_own_field(revision, ref):
    source = ["--source-url", "https://example.test/r.git", "--source-revision", revision]
    build(*H100, "--format", "flux", *source, "--strict")
    assert load_all(Path("out/flux/source.yaml").read_text())[0]["spec"]["ref"] == ref


def test_a_short_commit_is_warned_of_and_an_artifact_needs_a_newer_flux():
    flux = [*H100, "--format", "flux", "--source-url"]
    assert (
        "short commit"
        in build(*flux, "https://example.test/r", "--source-revision", "110e90f")["warnings"][0]
    )
    assert "Flux 2.5 or later" in Path("out/README.md").read_text()
    build(*flux, "oci://example.test/r", "--source-revision", f"example.test/r@{FAKE_DIGEST}")
    assert load_all(Path("out/flux/source.yaml").read_text())[0]["spec"]["ref"] == {"digest": FAKE_DIGEST}
    assert "Flux 2.6 or later" in Path("out/README.md").read_text()


def test_a_flux_sweep_ends_with_a_step_that_watches_every_run():
    bundle = build(*H100, "--format", "flux", "--sweep", *inventory(fleet(4)))
    verdict = next(step for step in chain() if step["metadata"]["name"] == "aicr-verdict")["spec"]
    assert verdict["dependsOn"] == [{"name": "aicr-wave-2-job"}] and "wait" not in verdict
    assert [check["namespace"] for check in verdict["healthChecks"]] == [
        run["namespace"] for run in bundle["runs"]
    ]
    assert len(flux_objects()) == 4 * len(bundle["runs"])


def test_argocd_waves():
    build(*GB200, "--format", "argocd", "--source-url", "https://example.test/r.git", "--source-path", "gpu")
    waves = {
        (
            item["metadata"]["labels"]["aicr-compile/check"],
            item["kind"] == "TrainJob",
            item["metadata"]["annotations"][WAVE],
        )
        for item in RENDERERS["argocd"]()
    }
    assert waves == {
        (f"{BW}-net", False, "1"),
        (f"{BW}-net", True, "2"),
        (f"{BW}-nvls", False, "3"),
        (f"{BW}-nvls", True, "4"),
    }
    assert load_all(Path("out/argocd/application.yaml").read_text())[0]["spec"]["source"]["path"] == "gpu"


def test_helm_renders_one_wave_on_request():
    bundle = build(*GB200, "--format", "helm")
    assert [
        item["metadata"]["name"]
        for item in of_kind(tool("helm", "template", "out", "--set", "wave=2").documents, "Namespace")
    ] == [bundle["runs"][1]["namespace"]]
    assert "waves 1 to 2" in tool("helm", "template", "out", "--set", "wave=3").err
