"""--queue and --gang-scheduler."""

from pathlib import Path

import pytest

from tests.support.checks import with_disk_read
from tests.support.commands import cli
from tests.support.inputs import CRE_BW, H100, PAIR, build, of_kind, pod, recipe

LABEL = "kueue.x-k8s.io/queue-name"


def workload(kind):
    flags = {"TrainJob": lambda: H100, "Job": lambda: with_disk_read({"disk-read": "1"})}
    return flags[kind]() if kind in flags else [*recipe({CRE_BW: "300"}), *PAIR]


@pytest.mark.parametrize(
    ("kind", "local"), [("TrainJob", "aicr"), ("Job", "aicr"), ("Certification", "default")]
)
def test_kueue_gets_a_local_queue_before_the_job(kind, local):
    flags = [*workload(kind), "--queue", "shared", "--set", "queueSeconds=600"]
    *setup, job = cli("build", *flags).documents
    (queue,) = of_kind(setup, "LocalQueue")
    assert (queue["metadata"]["name"], queue["spec"]) == (local, {"clusterQueue": "shared"})
    ours = kind != "Certification"
    assert job["metadata"]["labels"].get(LABEL) == (local if ours else None)
    (run,) = build(*flags)["runs"]
    assert run["queueing"] == {"seconds": 600, "suspended": ours, "unplaced": not ours}
    assert job["spec"].get("activeDeadlineSeconds") == (run["deadlineSeconds"] if ours else None)


@pytest.mark.parametrize(
    ("scheduler", "marks", "group"),
    [
        ("kai-scheduler", {"labels": {"kai.scheduler/queue": "team"}}, None),
        ("volcano", {"annotations": {"scheduling.volcano.sh/queue-name": "team"}}, {"volcano": {}}),
    ],
)
def test_a_gang_has_no_pod_that_waits_to_be_created(scheduler, marks, group):
    flags = ["--gang-scheduler", scheduler, "--gang-queue", "team"]
    objects = cli("build", *H100, *flags).documents
    runtime = of_kind(objects, "TrainingRuntime")[0]["spec"]
    assert runtime.get("podGroupPolicy") == group
    assert runtime["template"].get("metadata") == (marks if group else None)
    for job in runtime["template"]["spec"]["replicatedJobs"]:
        template = job["template"]["spec"]["template"]
        assert "dependsOn" not in job and (template["metadata"], template["spec"]["schedulerName"]) == (
            marks,
            scheduler,
        )
    launcher = pod(objects, "launcher")
    assert (
        "podAffinity" not in launcher["affinity"] and launcher["nodeSelector"] == pod(objects)["nodeSelector"]
    )
    waiter = launcher["initContainers"][-1]
    assert (waiter["name"], waiter["args"]) == ("await-workers", ["22"]) and "@sha256:" in waiter["image"]
    assert objects[-1]["spec"]["activeDeadlineSeconds"] == 2700 + 3600

    template = cli("build", *workload("Job"), *flags).documents[-1]["spec"]["template"]
    assert (template["metadata"], template["spec"]["schedulerName"]) == (marks, scheduler)


def test_flux_waits_for_the_queue_too():
    build(*H100, "--format", "flux", "--queue", "shared")
    assert any("1h50m" in path.read_text() for path in Path("out/flux").rglob("*.yaml"))


def test_a_queue_needs_a_valid_name():
    assert "not a Kubernetes name" in cli("build", *H100, "--queue", "Team A").err
