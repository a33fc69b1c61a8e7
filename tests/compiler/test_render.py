"""What the rendered objects promise, and the ways to change them."""

import json
import re
from pathlib import Path

import pytest
import yaml

from aicr_compile.compiler.validate.lint import lint
from aicr_compile.core.errors import Position, Problems
from aicr_compile.core.located import Located
from aicr_compile.formats.bundle import RunObjects
from tests.support.cases import CASES
from tests.support.commands import cli, tool
from tests.support.crds import minimal_crd
from tests.support.inputs import (
    BW,
    CRE_BW,
    EFA,
    FAKE_DIGEST,
    GB200,
    H100,
    PAIR,
    build,
    criteria,
    manifest,
    of_kind,
    overlay,
    performance,
    pod,
    recipe,
    write,
)
from tests.support.places import ROOT, SHARED, needs_shared

OWN = (Path(__file__).parent.parent / "support/recipes/runtime.yaml").read_text()
IMAGE = f"example.test/nccl:2@{FAKE_DIGEST}"


def own(text=OWN, check=BW):
    write("data/validators/performance/testdata/h100/mine/runtime.yaml", text)
    return [
        *recipe({check: ">= 1", "nccl-benchmark-runtime-ref": "h100/mine"}, service="mine"),
        "--data",
        "data",
    ]


def with_piece(**piece):
    row = {"name": "h100-eks", "check": BW, "criteria": {"service": "eks"}, "runtime": "mine"}
    write(
        "data/catalog/mine.yaml",
        {"runtimes": [{"name": "mine", "use": ["aws-image"]} | piece], "qualifications": [row]},
    )
    return [*H100, "--data", "data"]


@pytest.mark.parametrize("case", [case for case in CASES if "cre" not in case])
def test_every_run_is_bounded_final_spread_and_pinned(case):
    objects = cli("build", *CASES[case]).documents
    for index, job in enumerate(of_kind(objects, "TrainJob")):
        launcher, worker = pod(objects, "launcher", index), pod(objects, "node", index)
        command, arguments = launcher["containers"][0]["command"], launcher["containers"][0]["args"]
        assert "timeout" in command[2] and int(command[-1]) < job["spec"]["activeDeadlineSeconds"]
        assert {"NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,ENV"} <= set(arguments)
        assert launcher["restartPolicy"] == worker["restartPolicy"] == "Never"
        assert (
            launcher["nodeSelector"]["kubernetes.io/arch"]
            == worker["nodeSelector"]["kubernetes.io/arch"]
            == ("arm64" if "gb" in case else "amd64")
        )
        assert worker["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        for container in (
            c for spec in (launcher, worker) for c in (*spec["containers"], *spec.get("initContainers", ()))
        ):
            assert re.search(r":[\w.-]+@sha256:[0-9a-f]{64}$", container["image"])
            tool(container["command"][0], "-n", "-c", container["command"][2]).ok()
            # The kubelet would rewrite these.
            assert not re.search(r"\$\$|\$\(\w+\)", container["command"][2])


def test_every_shipped_overlay_with_a_floor_compiles():
    compiled = 0
    for path in (ROOT / "overlays").glob("*[0-9]-*.yaml"):
        if "slurm" not in path.name and not path.stem.endswith("-inference"):  # Those have no floor.
            flags = [
                word
                for key, value in yaml.safe_load(path.read_text())["spec"]["criteria"].items()
                for word in (f"--{key}", value)
            ]
            assert build(*flags, "--set", "gpuNetworks=a,b,c,d,e,f,g,h")["skipped"] == []
            compiled += 1
    assert compiled == 32


@pytest.mark.parametrize(
    ("params", "version", "message"),
    [
        ("GrdmaPciTopoCheckOverride: 1\n", "580.95.05", ""),
        ("GrdmaPciTopoCheckOverride: 0\n", "580.95.05", "loaded without"),
        ("GrdmaPciTopoCheckOverride: 1\n", "595.10", "driver R595"),
        (None, "580.95.05", "cannot be read"),
    ],
)
def test_the_driver_precondition_really_runs(params, version, message):
    check = next(
        c for c in pod(cli("build", *GB200).documents)["initContainers"] if c["name"] == "check-driver"
    )
    write(
        "proc/nvidia/version",
        f"NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  {version}  Release Build\nGCC version: "
        " gcc version 13.3.0\n",
    )
    if params:
        write("proc/nvidia/params", "Other: 1\n" + params)
    done = tool("sh", "-c", check["command"][2].replace("/host-drivers", "proc"))
    assert done.code == bool(message) and message in done.out


def test_a_new_cloud_comes_from_a_data_folder_alone():
    catalog = {
        "parameters": [{"name": "rail", "type": "integer", "default": 1}],
        "accelerators": [{"name": "z9", "gpus": 6, "cpuArch": "riscv64"}],
        "transports": [{"name": "warp", "networks": ["Warp"]}],
        "runtimes": [
            {
                "name": "warp",
                "use": ["aws-image", "fabric-device"],
                "transport": "warp",
                "image": "example.test/warp:1",
            }
            | {
                "parameters": {"fabricResource": "example.test/warp"},
                "mpirun": {"env": {"WARP_RAIL": "{{rail}}"}},
            }
        ],
        "qualifications": [
            {
                "name": "z9",
                "check": BW,
                "criteria": {"service": "nimbus"},
                "runtime": "warp",
                "nodeSelector": {"pool": "z"},
            }
        ],
    }
    write("data/catalog/nimbus.yaml", catalog)
    write("data/catalog/images.lock.yaml", {"images": {"example.test/warp:1": {"digest": FAKE_DIGEST}}})
    write(
        "data/overlays/n.yaml",
        overlay(
            "n", criteria={"service": "nimbus", "accelerator": "z9"}, validation=performance({BW: ">= 50"})
        ),
    )
    flags = ["--service", "nimbus", "--accelerator", "z9", "--data", "data", "--set", "rail=3", "--strict"]
    objects = cli("build", *flags).documents
    assert pod(objects)["containers"][0]["resources"]["limits"] == {
        "nvidia.com/gpu": 6,
        "example.test/warp": 1,
    }
    assert "WARP_RAIL=3" in pod(objects, "launcher")["containers"][0]["args"]
    assert build(*flags)["transports"] == {"warp": catalog["transports"][0]}
    assert "nimbus" in cli("list", "--data", "data").ok().out


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"containers": [{"name": "node", "resources": {"limit": {}}}]}, "unknown field 'limit'"),
        ({"volumes": [{"name": "v", "emptyDir": {"medum": "Memory"}}]}, "did you mean 'medium'"),
        (
            {"containers": [{"name": "node", "volumeMounts": [{"name": "dshn", "mountPath": "/x"}]}]},
            "the mount 'dshn' has no volume",
        ),
        ({"containers": [{"name": "Bad_Name", "image": IMAGE}]}, "valid, unique container name"),
        (
            {"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "t"}]},
            "nothing in this run makes the claim template",
        ),
        ({"hostname": "{{nope}}"}, "unknown parameter 'nope'"),
    ],
)
def test_a_mistake_in_a_piece_is_reported_at_its_line(spec, message):
    done = cli("build", *with_piece(worker={"spec": spec}))
    assert (
        done.code == 2
        and re.match(r"data/catalog/mine.yaml:\d+:\d+: error", done.err)
        and message in done.err
    )


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("metadata", "name"), "n" * 45, "44 characters"),
        (("spec", "runtimeRef", "kind"), "ClusterTrainingRuntime", "kind: TrainingRuntime"),
    ],
)
def test_lint_of_a_trainjob(path, value, message):
    namespace, runtime, job = (Located.of(item, Position("test")) for item in cli("build", *H100).documents)
    problems = Problems()
    job = job.setting(path, Located.of(value, Position("test")))
    lint(RunObjects(namespace, job, runtime=runtime), True, False, problems)
    with pytest.raises(Exception, match=message):
        problems.stop_on_errors()


def test_an_own_runtime_is_filled_in_bounded_and_pinned():
    objects = cli("build", *own(), "--nodes", "3").documents
    launcher, name = pod(objects, "launcher")["containers"][0], objects[0]["metadata"]["name"]
    assert (
        launcher["args"] == ["mpirun", "-np", "24", "all_reduce_perf", "-e", "16G"]
        and "timeout" in launcher["command"][2]
    )
    assert launcher["env"][0]["value"] == f"in {name} at $HOME" and "@sha256:" in launcher["image"]
    assert (
        objects[1]["spec"]["mlPolicy"]["mpi"]["numProcPerNode"] == 8
        and pod(objects)["nodeSelector"]["pool"] == "mine"
    )
    inline = recipe({BW: ">= 1", "nccl-benchmark-runtime": OWN}, service="mine", path="inline.yaml")
    assert cli("build", *inline, "--nodes", "3").documents == objects
    assert [
        build(*own(check=check))["runs"][0]["transport"] for check in (BW, f"{BW}-net", f"{BW}-nvls")
    ] == ["any", "any-network", "nvls"]


def test_an_own_runtime_gets_its_compute_domain_and_owns_up_to_downloads():
    claim = "resourceClaims: [{name: imex, resourceClaimTemplateName: nccl-all-reduce-imex}]"
    text = OWN.replace("nodeSelector: {pool: mine}", claim).replace(
        "  limits:", "  claims: [{name: imex}]\n" + " " * 24 + "limits:"
    )
    bundle = build(
        *own(text.replace("[/usr/sbin/sshd, -De]", "[sh, -c, 'apt-get install -y ssh; sshd -De']"))
    )
    assert any(path.endswith("computedomain.yaml") for path in bundle["runs"][0]["files"])
    assert [item["what"] for item in bundle["unpinned"]] == ["apt-get install -y ssh"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- name: node\n          template", "- name: worker\n          template", "no job named 'node'"),
        (
            "- name: node\n                      image",
            "- name: main\n                      image",
            "no container named 'node'",
        ),
        ("kind: TrainingRuntime", "kind: ClusterTrainingRuntime", "expected a TrainingRuntime"),
        ("command: [mpirun]", "workingDir: /", "cannot be given a deadline"),
        ("mpiImplementation: OpenMPI", "runLauncherAsNode: true", "one worker fewer"),
    ],
)
def test_an_own_runtime_that_trainer_would_mishandle(old, new, message):
    done = cli("build", *own(OWN.replace(old, new)))
    assert done.code == 2 and message in done.err and "mine/runtime.yaml:" in done.err


def test_a_profile_borrows_a_runtime_but_not_its_instance_type():
    bundle = build(
        *recipe({BW: ">= 1", f"{BW}-net": ">= 1", "nccl-benchmark-profile": "gb200/eks"}, "mine", "gb200")
    )
    assert [
        (run["runtime"], run["nodeSelector"].get("nvidia.com/gpu.product")) for run in bundle["runs"]
    ] == [("efa-arm64", "NVIDIA-GB200")]
    assert [item["check"] for item in bundle["skipped"]] == [BW]


def test_runtime_image_replaces_workload_containers_only(monkeypatch):
    monkeypatch.setenv("AICR_NCCL_RUNTIME_IMAGE", IMAGE)
    objects = cli("build", *CASES["h100-gke"]).documents
    containers = [
        c
        for job in ("node", "launcher")
        for key in ("containers", "initContainers")
        for c in pod(objects, job)[key]
    ]
    assert sorted(c["name"] for c in containers if c["image"] == IMAGE) == ["fix-ssh-perms", "node", "node"]
    assert build(*H100)["runtimeImage"] == IMAGE and manifest()["images"] == [IMAGE]
    assert build(*H100, "--runtime-image", f"example.test/flag@{FAKE_DIGEST}")["images"] == [
        f"example.test/flag@{FAKE_DIGEST}"
    ]
    for flags in (own(), [*recipe({CRE_BW: ">= 1"}, path="cre.yaml"), *PAIR]):
        done = cli("build", *flags).ok()
        assert "does not apply" in done.err and IMAGE not in done.out
    assert "unknown parameter" in cli("build", *H100, "--set", f"image={IMAGE}").err
    assert "finds no workload container" in cli("build", *with_piece(use=[])).err


@pytest.mark.parametrize(
    ("value", "code"),
    [("", 0), (" ", 2), ("UPPER/case", 2), ("a b", 2), ("a:1\n", 2), ("a@sha256:12", 2), ("unlocked:1", 2)],
)
def test_runtime_image_values(monkeypatch, value, code):
    monkeypatch.setenv("AICR_NCCL_RUNTIME_IMAGE", value)
    assert cli("build", *H100).code == code


@pytest.mark.parametrize(
    ("given", "rendered"),
    [
        ("nccl", "docker.io/library/nccl"),
        ("team/nccl", "docker.io/team/nccl"),
        ("localhost/a", "localhost/a"),
    ],
)
def test_every_image_names_its_registry(given, rendered):
    """CRI-O refuses a short name."""
    images = build(*GB200, "--runtime-image", f"{given}@{FAKE_DIGEST}")["images"]
    assert {image.split("@")[0] for image in images} == {"docker.io/library/busybox:1.38", rendered}


def test_the_launchers_memory_grows_with_the_run_unless_it_is_set():
    def limit(*flags):
        launcher = pod(cli("build", *H100, *flags).documents, "launcher")["containers"][0]
        return launcher["resources"]["limits"]["memory"]

    assert [limit(), limit("--nodes", 130), limit("--nodes", 130, "--set", "launcherMemory=1G")] == [
        "128Mi",
        "640Mi",
        "1G",
    ]


def test_an_own_runtimes_launcher_is_given_the_hostfile_and_keeps_its_own_placement():
    launcher = pod(cli("build", *own()).documents, "launcher")
    assert {"name": "PRTE_MCA_prte_default_hostfile", "value": "/etc/mpi/hostfile"} in launcher["containers"][
        0
    ]["env"]
    assert "podAffinity" in launcher["affinity"]
    placed = yaml.safe_load(OWN)
    pod([placed], "launcher")["nodeSelector"] = {"pool": "cpu"}
    assert (
        "podAffinity" not in pod(cli("build", *own(yaml.safe_dump(placed))).documents, "launcher")["affinity"]
    )


def test_allow_unpinned_is_recorded():
    bundle = build(*H100, "--runtime-image", "example.test/nccl:2", "--allow-unpinned")
    assert bundle["allowUnpinned"] and bundle["unpinned"][0]["what"] == "example.test/nccl:2"
    assert "## Not pinned" in Path("out/README.md").read_text()


@needs_shared
def test_every_locked_digest_is_a_recorded_one():
    pages = "".join(path.read_text() for path in (SHARED / "reference").glob("*.md"))
    for image, entry in yaml.safe_load((ROOT / "catalog/images.lock.yaml").read_text())["images"].items():
        tag = re.escape(image.rpartition(":")[2])
        assert image.rpartition(":")[0] in pages and entry["status"] == "recorded"
        assert re.search(rf"{tag}`[^|\n]*\| `{entry['digest']}`", pages), image


def test_set_changes_paths_and_counts():
    flags = [
        "--set",
        "pluginPath=/p",
        "--set",
        "benchmarkPath=/b",
        "--set",
        "sshdPath=/s",
        "--set",
        "gpuNetworks=a,b,c,d,e,f,g,h",
    ]
    done = cli(
        "build",
        *criteria("eks", "h200"),
        *flags,
        "--node-selector",
        "node.kubernetes.io/instance-type=p5en.48xlarge",
    )
    launcher, worker = (pod(done.documents, job)["containers"][0] for job in ("launcher", "node"))
    assert (
        launcher["env"][0]["value"].startswith("/p:/opt/amazon/ofi-nccl/lib:")
        and "/b" in launcher["args"]
        and worker["args"][0] == "/s"
    )
    assert worker["resources"]["limits"][EFA] == 16 and "not measured on this node shape" in done.err
    assert "no run of this bundle uses the parameter 'gpuNetworks'" in done.err


def test_the_namespace_follows_the_run_id_and_the_workload_only(monkeypatch):
    def name(*flags):
        return build(*flags)["runs"][0]["namespace"]

    plain = name(*H100)
    assert re.fullmatch("aicr-nccl-bw-[0-9a-f]{8}", plain)
    assert {
        name(*recipe({BW: ">= 1"})),
        name(*H100, "--format", "argocd", "--no-gate"),
        name(*H100, "--os", "ubuntu"),
    } == {plain}
    monkeypatch.setenv("AICR_RUN_ID", "a")
    assert len({plain, name(*H100), name(*H100, "--run-id", "b"), name(*H100, "--set", "maxBytes=8G")}) == 4


def test_the_recipe_can_bound_time_and_nodes():
    selection = {"selector": {"pool": "a"}, "maxNodes": 2, "excludeNodes": ["bad"]}
    objects = cli(
        "build", *recipe({BW: ">= 1"}, timeout="5m", nodeSelection=selection), "--nodes", "4"
    ).documents
    assert (
        objects[-1]["spec"]["trainer"]["numNodes"] == 2
        and pod(objects, "launcher")["containers"][0]["command"][-1] == "300"
    )
    assert pod(objects)["nodeSelector"]["pool"] == "a" and '"NotIn", "values": ["bad"]' in json.dumps(
        pod(objects)["affinity"]
    ).replace('"key": "metadata.name", ', "")


def test_crd_flag_validates_against_the_clusters_own():
    crd = minimal_crd("trainer.kubeflow.org/v1alpha1", "TrainJob")
    cli("build", *H100, "--crd", write("crds/a.yaml", crd).parent, "--strict").ok()
    older = {"properties": {"runtimeRef": {}, "trainer": {}}, "type": "object"}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {
        "type": "object",
        "properties": {"spec": older},
    }
    assert (
        "unknown field 'activeDeadlineSeconds' in spec, by the cluster's CRD"
        in cli("build", *H100, "--crd", write("old.yaml", crd)).err
    )


@needs_shared
@pytest.mark.parametrize("case", ["gb200-eks", "h100-eks-cre"])
def test_the_real_crds_accept_our_objects(case):
    cli("build", *CASES[case], "--crd", SHARED / "reference/crds").ok()


def test_an_own_runtime_ends_with_its_launcher_and_is_warned_of_what_cannot_pass():
    text = (
        re.sub(r".*successPolicy.*\n", "", OWN).replace("${GPU_COUNT}", "2").replace("nvidia.com/gpu", "cpu")
    )
    done = cli("build", *own(text))
    assert done.documents[1]["spec"]["template"]["spec"]["successPolicy"]["targetReplicatedJobs"] == [
        "launcher"
    ]
    assert all(warning in done.err for warning in ("starts 2 ranks", "ask for no GPU", "NCCL_DEBUG=INFO"))
