"""Plays the Cluster Readiness Engine: Certification, Workflow, Job, TrainJob and measurement."""

import base64
import gzip
import json
import time

from tests.standins import nccl
from tests.standins.trainer import API as TRAINER
from tests.standins.trainer import child, condition, deployment, holds
from tests.support.controlplane import collection_of, path_of

API = "nvcre.nvidia.com/v1alpha1"
OVERRIDE = {"requests": {"cpu": "128", "memory": "1200Gi"}, "limits": {"cpu": "192", "memory": "1800Gi"}}


class Cre:
    def __init__(self, plane):
        self.plane = plane
        self.chains = {}  # by the Certification's uid

    def install(self):
        self.plane.create(
            deployment(
                "kubeflow", "cre-manager", {}, "ghcr.io/nvidia/cluster-readiness-engine/manager:v0.8.2"
            )
        )

    def tick(self, script):
        for certification in self.plane.items(path_of(API, "certifications")):
            chain = self.chains.get(certification["metadata"]["uid"])
            if "deletionTimestamp" in certification["metadata"]:
                continue
            if not chain:
                self.chains[certification["metadata"]["uid"]] = self._begin(certification, script)
            elif "ended" not in chain:
                self._end(certification, chain, script)
            elif script.measurement == "late" and time.monotonic() > chain["ended"] + 3:
                self._measure(chain, script, final=True)

    def _status(self, item, **status):
        self.plane.patch(f"{collection_of(item)}/{item['metadata']['name']}/status", {"status": status})

    def _begin(self, certification, script):
        spec, create = certification["spec"], self.plane.create
        nodes = spec["target"]["nodeNames"][: 1 if script.dropped_node else None]
        runtime = _runtime(spec, nodes, script)
        workflow = create(
            child(
                certification,
                API,
                "Workflow",
                "wf-5a1b2",
                spec={"dependencies": [{"kind": "TrainingRuntime", "spec": runtime}]},
            )
        )
        job = create(child(workflow, API, "Job", "wf-5a1b2-job", spec={}))
        create(child(workflow, TRAINER, "TrainingRuntime", "cre", spec=runtime))
        reference = {"apiGroup": "trainer.kubeflow.org", "kind": "TrainingRuntime", "name": "cre"}
        trainjob = create(
            child(
                job,
                TRAINER,
                "TrainJob",
                "wf-5a1b2-job-workload",
                spec={"runtimeRef": reference, "trainer": {"numNodes": len(nodes)}},
            )
        )
        kind = (
            "BandwidthMeasurement"
            if spec["categories"][0]["domain"] == "communication"
            else "GoodputMeasurement"
        )
        measurement = child(
            workflow,
            API,
            kind,
            "wf-5a1b2-job-result",
            spec={"logProfileRef": "any", "jobRef": {"kind": "Job", "name": "wf-5a1b2-job"}},
        )
        if script.measurement == "stale":  # left by an earlier Certification of the same name
            del measurement["metadata"]["ownerReferences"]
        chain = {
            "workflow": workflow,
            "job": job,
            "trainjob": trainjob,
            "measurement": create(measurement),
            "nodes": nodes,
        }
        self._measure(chain, script, final=script.measurement == "stale")
        group = {
            "name": "group-0",
            "nodes": nodes,
            "phase": "Running",
            "jobRef": {"apiVersion": API, "kind": "Job", "name": "wf-5a1b2-job"},
        }
        self._status(
            workflow,
            orchestration={
                "nodesPerJob": len(nodes),
                "totalGroups": 1,
                "totalNodes": len(nodes),
                "groups": [group],
            },
        )
        category = spec["categories"][0] | {"status": "InProgress", "workflowRef": {"name": "wf-5a1b2"}}
        self._status(
            certification,
            conditions=[condition("InProgress", "WorkflowRunning")],
            categoryStatuses=[category],
        )
        return chain

    def _measure(self, chain, script, final):
        if chain["measurement"]["kind"] == "GoodputMeasurement":
            status = dict(script.goodput)
        else:
            peak = min(script.slow_nodes.get(node, script.busbw) for node in chain["nodes"])
            rows = [
                (1 << 20, peak / 10),
                *([(nccl.LARGEST // 2, peak), (nccl.LARGEST, peak * 0.99)] if final else []),
            ]
            status = {
                "results": [
                    {"sizeBytes": size, "algBW": f"{rate / 2:.2f}", "busBW": f"{rate:.2f}", "samples": 10}
                    for size, rate in rows
                ]
            }
        self._status(
            chain["measurement"],
            **status,
            conditions=[
                condition("Complete", "JobSucceeded") if final else condition("Measuring", "Reading")
            ],
        )

    def _end(self, certification, chain, script):
        path = f"{collection_of(chain['trainjob'])}/{chain['trainjob']['metadata']['name']}"
        trainjob = self.plane.get(path)
        if not holds(trainjob, "Complete") and not holds(trainjob, "Failed"):
            return
        chain["ended"] = time.monotonic()
        if holds(trainjob, "Complete") and not script.failed_nodes:
            self._measure(chain, script, final=script.measurement in ("final", "stale"))
            for item, reason in (
                (chain["job"], "WorkloadCompleted"),
                (chain["workflow"], "JobCompleted"),
                (certification, "AllWorkflowsSucceeded"),
            ):
                self._status(item, conditions=[condition("Succeeded", reason)])
            return
        self.plane.delete(path)  # and its log with it
        rows = [
            {"name": chain["nodes"][-1], "reason": "HardwareFailureDetected", "message": "cordoned mid-run"}
        ]
        packed = base64.b64encode(gzip.compress(json.dumps(rows).encode())).decode()
        self.plane.create(
            child(
                chain["workflow"],
                "v1",
                "ConfigMap",
                "failed-nodes-1",
                binaryData={"failed-nodes.json.gz": packed},
            )
        )
        self._status(
            chain["workflow"],
            conditions=[condition("Failed", "JobHardwareFailed")],
            failedNodesRef={"kind": "ConfigMap", "name": "failed-nodes-1"},
        )
        self._status(certification, conditions=[condition("Failed", "WorkflowFailed")])


def _runtime(spec, nodes, script):
    asked = OVERRIDE if script.overrides_resources else spec.get("resources", {})
    resources = asked | {"limits": asked.get("limits", {}) | {"nvidia.com/gpu": spec["gpusPerNode"]}}
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": nodes}]}
    affinity = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    }

    def job(role, **container):
        pod = {
            "restartPolicy": "Never",
            "affinity": affinity,
            "containers": [{"name": "node", "image": spec["image"], **container}],
        }
        return {"name": role, "template": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}}}

    return {"template": {"spec": {"replicatedJobs": [job("node", resources=resources), job("launcher")]}}}
