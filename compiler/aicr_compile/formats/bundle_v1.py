"""Reads version 1 of bundle.json. It had no `checks`: a run's kind stood for all that they now say."""

from aicr_compile.core.located import Json, dig, dig_list

_ROLE = "jobset.sigs.k8s.io/replicatedjob-name"
_PODS = {
    "judgedPod": {_ROLE: "launcher"},
    "workerPods": {_ROLE: "node"},
    "container": "node",
    "endMarks": ["aicr-compile: mpirun exit status", "Avg bus bandwidth"],
}
_BY_KIND: dict[str, Json] = {
    "TrainJob": {
        "workload": "mpi",
        "parser": "nccl-tests",
        "job": {
            "apiVersion": "trainer.kubeflow.org/v1alpha1",
            "kind": "TrainJob",
            "plural": "trainjobs",
            "succeeded": "Complete",
            "failed": "Failed",
        },
        "saving": _PODS | {"ownPods": True, "objects": []},
    },
    "Certification": {
        "workload": "certification",
        "parser": "cre",
        "job": {
            "apiVersion": "nvcre.nvidia.com/v1alpha1",
            "kind": "Certification",
            "plural": "certifications",
            "succeeded": "Succeeded",
            "failed": "Failed",
            "missedThreshold": "ValidationFailed",
        },
        "saving": _PODS | {"ownPods": False, "objects": ["cre"]},
    },
}


def upgraded(index: Json) -> Json:
    """The same bundle in version 2. What is malformed stays so, for the schema to refuse."""
    checks = {}
    for run in dig_list(index, "runs"):
        if shared := _BY_KIND.get(str(dig(run, "kind"))):
            metrics = [
                {"name": dig(threshold, "metric"), "unit": dig(threshold, "unit")}
                for threshold in dig_list(run, "thresholds")
            ]
            collective = "all_reduce" if dig(run, "transport") else None
            checks[str(dig(run, "check"))] = shared | {
                "scope": "pair",
                "metrics": metrics,
                "collective": collective,
            }
    return index | {"formatVersion": 2, "checks": checks}
