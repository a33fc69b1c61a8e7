"""Checks as data: a user's own job, the other collectives, and checks whose parts do not fit."""

from pathlib import Path

import pytest
import yaml

from tests.support.checks import FLOORS, catalog, disk_read, with_disk_read
from tests.support.commands import cli, tool
from tests.support.inputs import (
    BW,
    EFA,
    FAKE_DIGEST,
    H100,
    NETWORKS,
    build,
    fleet,
    grace_node,
    inventory,
    node,
    of_kind,
    overlay,
    performance,
    pod,
    recipe,
    write,
)
from tests.support.places import ROOT

NCCL = yaml.safe_load((ROOT / "catalog/checks.yaml").read_text())["checks"][0]
QUALIFICATIONS = yaml.safe_load((ROOT / "catalog/qualifications.yaml").read_text())["qualifications"]


def refused(*flags):
    done = cli("build", *flags)
    assert done.code == 2 and not done.out, done
    return done.err


def job_pod(*flags):
    (job,) = of_kind(cli("build", *flags).documents, "Job")
    return job["spec"]["template"]["spec"]


def test_a_job_is_one_bounded_pod_on_one_node_and_needs_no_qualification():
    objects = cli("build", *with_disk_read(), "--node", "gpu-03", "--strict").documents
    assert [item["kind"] for item in objects] == ["Namespace", "Job"]
    spec = objects[1]["spec"]
    assert (spec["backoffLimit"], spec["activeDeadlineSeconds"]) == (0, 300 + 900)
    assert spec["template"]["spec"]["restartPolicy"] == "Never" and "gpu-03" in str(spec["template"])
    assert spec["template"]["spec"]["containers"][0]["livenessProbe"]["initialDelaySeconds"] == 300


@pytest.mark.parametrize("size", [1, 5])
def test_a_sweep_runs_a_node_check_once_on_every_node_in_one_wave(size):
    runs = build(*with_disk_read(), *inventory(fleet(size)), "--sweep")["runs"]
    assert [(run["wave"], run["nodes"]) for run in runs] == [(1, [f"gpu-0{n}"]) for n in range(size)]


def test_no_node_is_in_two_runs_of_a_wave_across_checks():
    runs = build(*with_disk_read(FLOORS | {BW: "300"}), *inventory(fleet(4)), "--sweep")["runs"]
    places = [(run["wave"], name) for run in runs for name in run["nodes"]]
    assert len(runs) == 8 and len(set(places)) == len(places)


@pytest.mark.parametrize("gate", [None, True])
@pytest.mark.parametrize("form", ["kustomize", "helm", "argocd", "flux"])
def test_every_format_takes_a_job_and_says_what_green_means(form, gate):
    source = ["--source-url", "https://git.example.com/a.git"] if form in ("argocd", "flux") else []
    flags = [*with_disk_read(), *inventory(fleet(2)), "--sweep", "--format", form, *source]
    bundle = build(*flags, *(["--gate"] if gate else []))
    cli("verify", "out").ok()
    assert {run["gate"] for run in bundle["runs"]} == {bool(gate)}
    assert ("says nothing about the thresholds" in Path("out/README.md").read_text()) != bool(gate)
    rendered = tool("helm", "template", "out") if form == "helm" else tool("kustomize", "build", "out")
    assert [job["metadata"]["name"] for job in of_kind(rendered.documents, "Job")].count("aicr-disk") == 2


def test_a_check_that_can_take_the_gate_gets_it_by_the_formats_default():
    assert build(*with_disk_read(gate=True), "--format", "flux")["runs"][0]["gate"]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"parser": "regexp"}, "unknown parser 'regexp'"),
        ({"workload": "pod"}, "unknown workload 'pod'"),
        ({"scope": "pair"}, "cannot have the scope 'pair'"),
        ({"parser": "cre"}, "cannot read what a job workload leaves"),
        ({"parser": "json"}, "needs a `path`"),
        ({"metrics": [{"name": "read", "pattern": "read: [0-9]+"}]}, "needs a group"),
        ({"metrics": [{"name": "read", "pattern": "(["}]}, "not a regular expression"),
        ({"pod": {"containers": [{"name": "a", "image": "x"}, {"name": "b", "image": "x"}]}}, "named 'main'"),
        ({"container": {"comand": ["x"]}}, "unknown field 'comand'"),
        ({"image": "registry.example/bench:3"}, "registry.example/bench:3"),
        ({"engine": "trainjob"}, "older spelling"),
        ({"collective": "alltoall"}, "proves no collective"),
    ],
)
def test_a_check_whose_parts_do_not_fit_is_refused_at_its_line(changes, says):
    error = refused(*with_disk_read({"disk-read": "1"}, **changes))
    assert says in error and "own/catalog/own.yaml:" in error


def test_a_metric_that_the_parser_cannot_give_is_an_error():
    latency = NCCL | {"metrics": [{"name": "latency", "unit": "us", "operator": "<="}]}
    assert "cannot give the metric 'latency'" in refused(
        *catalog(checks=[latency]), *recipe({BW: "<= 50 us"})
    )


def test_two_checks_with_one_short_name_are_an_error():
    assert "have one shortName" in refused(*with_disk_read(FLOORS | {BW: "300"}, shortName="nccl-bw"))


def test_the_images_of_a_pieces_objects_are_pinned_and_listed():
    spec = {
        "containers": [{"name": "warm", "image": "registry.example/warm:latest"}],
        "restartPolicy": "Never",
    }
    extra = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "warm"}}
    runtimes = yaml.safe_load((ROOT / "catalog/runtimes.yaml").read_text())["runtimes"]
    runtime = next(item for item in runtimes if item["name"] == "efa-amd64")
    objects = [{"name": "warm", "manifest": extra | {"spec": {"template": {"spec": spec}}}}]
    flags = catalog(
        runtimes=[{**runtime, "objects": objects}],
    )
    assert "registry.example/warm:latest" in refused(*H100, *flags)
    lock = {"kind": "ImageLock", "images": {"registry.example/warm:latest": {"digest": FAKE_DIGEST}}}
    write("own/catalog/images.lock.yaml", lock)
    pinned = f"registry.example/warm:latest@{FAKE_DIGEST}"
    assert pinned in build(*H100, *flags)["images"]
    assert pinned in Path(f"out/runs/{BW}/setup/job.yaml").read_text()


def test_a_check_with_no_eligible_node_is_skipped_by_name():
    nodes = [grace_node(f"gpu-{n}") for n in range(4)]
    for item in nodes:
        del item["status"]["allocatable"][EFA]
    bundle = build("--intent", "training", *inventory(nodes), "--sweep")
    (skipped,) = bundle["skipped"]
    assert (
        skipped["check"] == f"{BW}-net" and EFA in skipped["reason"] and "fabricResource" in skipped["reason"]
    )
    assert EFA in Path("out/README.md").read_text()


def test_a_job_takes_only_nodes_that_have_its_devices():
    flags = with_disk_read(container={"resources": {"limits": {EFA: 4}}})
    bundle = build(*flags, *inventory([node("with"), node("without", efa=0)]), "--sweep")
    assert [run["nodes"] for run in bundle["runs"]] == [["with"]]
    assert EFA in bundle["excludedNodes"][0]["reason"]


def test_quantities_in_any_spelling_build():
    limits = {"cpu": "1e3", "memory": "1Pi"}
    assert job_pod(*with_disk_read(container={"resources": {"limits": limits}}))["containers"][0][
        "resources"
    ] == {"limits": limits}


def test_only_builds_just_the_named_checks_whether_or_not_the_recipe_lists_them():
    flags = catalog(checks=[disk_read()])
    floors = performance(FLOORS)["performance"]["constraints"]
    spec = {"criteria": {"intent": "training"}, "validation": {"performance": {"constraints": floors}}}
    write("own/overlays/disk.yaml", overlay("disk", **spec))
    assert [run["check"] for run in build(*H100, *flags)["runs"]] == [BW]
    assert [run["check"] for run in build(*H100, *flags, "--only", "disk-read")["runs"]] == ["disk-read"]
    assert len(build(*H100, *flags, "--only", "disk-read", "--only", BW)["runs"]) == 2
    assert "did you mean 'disk-read'" in refused(*H100, *flags, "--only", "disk-red")


@pytest.mark.parametrize("name", ["all-gather", "reduce-scatter", "alltoall", "sendrecv"])
def test_another_collective_has_no_shipped_floor(name):
    assert "has no threshold" in refused(*H100, "--only", f"nccl-{name}-bw")


@pytest.mark.parametrize(
    "row", [row for row in QUALIFICATIONS if "runtime" in row], ids=lambda row: row["name"]
)
@pytest.mark.parametrize("name", ["all-gather", "reduce-scatter", "alltoall", "sendrecv"])
def test_each_collective_runs_on_each_runtime_as_all_reduce_does(name, row):
    def launcher(check):
        platform = {"service": "eks", "accelerator": "h100"} | row["criteria"]
        flags = recipe({check: "100"}, platform["service"], platform["accelerator"])
        flags += ["--fabric", row.get("fabric", ""), "--node", "a", "--node", "b", *NETWORKS]
        (run,) = build(*flags, "--set", "fabricDevices=4", "--allow-unpinned")["runs"]
        objects = [yaml.safe_load(Path("out", path).read_text()) for path in run["files"]]
        return run["runtime"], run["transport"], " ".join(pod(objects, "launcher")["containers"][0]["args"])

    runtime, transport, command = launcher(row["check"])
    program = name.replace("-", "_")
    check = f"nccl-{name}-bw" + ("-net" if row["check"].endswith("-net") else "")
    assert launcher(check) == (runtime, transport, command.replace("all_reduce_perf", f"{program}_perf"))
