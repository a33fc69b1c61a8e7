"""What the watches keep of a pod."""

from aicr_compile.applier.facts import pod_facts
from aicr_compile.applier.sighting import trimmed_pod
from aicr_compile.formats.bundle import Saving


def test_a_trimmed_pod_gives_all_the_evidence_of_the_whole():
    labels = {"job": "one"}
    ended = {
        "exitCode": 137,
        "reason": "OOMKilled",
        "message": "killed",
        "startedAt": "2026-01-01T00:00:00Z",
        "finishedAt": "2026-01-01T00:01:00Z",
    }
    container = {"image": "server:1", "resources": {"limits": {"cpu": "1"}}, "env": [{"name": "A"}]}
    status = {"imageID": "server@id", "restartCount": 2, "state": {"terminated": ended}}
    pod = {
        "metadata": {"name": "one-0", "labels": labels},
        "spec": {
            "nodeName": "gpu-1",
            "hostname": "one",
            "initContainers": [container | {"name": "server"}],
            "containers": [container | {"name": "main"}],
        },
        "status": {
            "phase": "Failed",
            "reason": "Evicted",
            "message": "the node is low on memory",
            "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}],
            "initContainerStatuses": [status | {"name": "server"}],
            "containerStatuses": [status | {"name": "main"}],
        },
    }
    saving = Saving(labels, labels, container="main", end_marks=[], own_pods=True, objects=[])
    whole = pod_facts(pod, saving)
    assert pod_facts(trimmed_pod(pod), saving) == whole
    # So that a new field of the evidence must be added to this pod.
    for facts in whole.containers:
        assert all(getattr(facts, field) for field in facts.__struct_fields__)
