"""Closed schemas for every kind that a bundle holds, most of them from the projects' own API models."""

from typing import Any

from kubeflow_trainer_api import models as trainer
from kubernetes import client as kubernetes

from tools.schemas.words import (
    BOOLEAN,
    DNS_LABEL,
    NAME,
    NODE_NAME,
    STRING,
    Schema,
    closed,
    integer,
    list_of,
    map_of,
    one_of,
)

QUANTITY = {
    "type": ["string", "number"],
    "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$",
}
# The models wrap these scalars in classes of their own.
SCALARS = {
    "IoK8sApimachineryPkgApiResourceQuantity": QUANTITY,
    "IoK8sApimachineryPkgUtilIntstrIntOrString": {"type": ["string", "integer"]},
}
LABEL_VALUE = {"type": "string", "maxLength": 63, "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$"}
METADATA = closed(
    {"name": NODE_NAME}, namespace=DNS_LABEL, labels=map_of(LABEL_VALUE), annotations=map_of(STRING)
)


def kind(
    api_version: str, name: str, required: dict[str, Schema] | None = None, **optional: Schema
) -> Schema:
    header = {"apiVersion": one_of(api_version), "kind": one_of(name), "metadata": METADATA}
    return closed(header | (required or {}), **optional)


def from_model(model: Any, api_version: str, name: str) -> Schema:
    source = model.model_json_schema(by_alias=True)
    definitions: dict[str, Schema] = {}

    def convert(schema: Schema) -> Schema:
        if "anyOf" in schema:  # how the models spell "optional"
            return convert(schema["anyOf"][0])
        if "$ref" in schema:
            target = schema["$ref"].rpartition("/")[2]
            short = target.removeprefix("IoK8sApi")
            if short not in definitions:
                definitions[short] = {}
                definitions[short] = SCALARS.get(target) or convert(source["$defs"][target])
            return {"$ref": f"#/definitions/{short}"}
        if "properties" in schema:
            fields = {key: convert(value) for key, value in schema["properties"].items()}
            return closed({key: fields.pop(key) for key in schema.get("required", [])}, **fields)
        if "items" in schema:
            return list_of(convert(schema["items"]))
        if isinstance(schema.get("additionalProperties"), dict):
            return map_of(convert(schema["additionalProperties"]))
        return {"type": schema["type"]} if "type" in schema else {}

    skipped = ("apiVersion", "kind", "metadata", "status")
    body = {key: convert(value) for key, value in source["properties"].items() if key not in skipped}
    required = {"spec": body.pop("spec")} if "spec" in body and name != "Namespace" else {}
    return kind(api_version, name, required, **body) | {"definitions": dict(sorted(definitions.items()))}


DURATION = {"type": "string", "pattern": "^([0-9]+(h|m|s|ms))+$"}
CPU_AND_MEMORY = closed(cpu=QUANTITY, memory=QUANTITY)
CERTIFICATION = closed(
    {
        "categories": list_of(closed({"domain": NAME, "variant": NAME}), minItems=1, maxItems=1),
        # Stricter than CRE, for which no names means every GPU node in the cluster.
        "target": closed(
            {"nodeNames": list_of(NODE_NAME, minItems=2, uniqueItems=True)},
            taintSelectors=list_of(closed({"key": NAME}, value=STRING, effect=STRING)),
        ),
        "nodesPerJob": integer(2),
        "gpusPerNode": integer(1),
        "timeoutPerJob": DURATION,
        "image": NAME | {"maxLength": 512},
    },
    thresholds=map_of(STRING),
    imagePullSecrets=list_of(closed({"name": NODE_NAME})),
    gangScheduler=closed({"schedulerName": NAME}, queue=LABEL_VALUE, queueLabelKey=NAME),
    resources=closed(requests=CPU_AND_MEMORY, limits=CPU_AND_MEMORY),
    maxBytes={"type": "string", "pattern": "^[0-9]+[KMGT]?$"},
    enableMNNVL=BOOLEAN,
    sourceRepo=NAME,
    **dict.fromkeys(("numIterations", "numCycles", "maxSteps", "exitDurationMins"), integer(1)),
)
COMPUTE_DOMAIN = closed(
    {
        "channel": closed(
            {"resourceClaimTemplate": closed({"name": NAME})}, allocationMode=one_of("All", "Single")
        )
    },
    numNodes=integer(),
)
FLUX = closed(
    {
        "interval": DURATION,
        "path": NAME,
        "prune": BOOLEAN,
        "sourceRef": closed({"kind": one_of("GitRepository", "OCIRepository"), "name": NODE_NAME}),
    },
    timeout=DURATION,
    retryInterval=DURATION,
    wait=BOOLEAN,
    dependsOn=list_of(closed({"name": NAME})),
    healthChecks=list_of(closed({"apiVersion": NAME, "kind": NAME, "name": NAME, "namespace": NAME})),
    healthCheckExprs=list_of(closed({"apiVersion": NAME, "kind": NAME, "current": NAME}, failed=NAME)),
)
APPLICATION = closed(
    {
        "project": NAME,
        "source": closed({"repoURL": NAME, "targetRevision": NAME, "path": NAME}),
        "destination": closed({"server": NAME}),
    },
    syncPolicy=closed(syncOptions=list_of(NAME), retry=closed(limit=integer())),
)
SOURCE = closed(
    {"interval": DURATION, "url": NAME},
    ref=closed(branch=NAME, tag=NAME, commit=NAME, name=NAME, digest=NAME),
)

RBAC = "rbac.authorization.k8s.io/v1"
MODELS = {
    "TrainingRuntime": (trainer.TrainerV1alpha1TrainingRuntime, "trainer.kubeflow.org/v1alpha1"),
    "TrainJob": (trainer.TrainerV1alpha1TrainJob, "trainer.kubeflow.org/v1alpha1"),
    "Job": (trainer.IoK8sApiBatchV1Job, "batch/v1"),
    "Namespace": (kubernetes.V1Namespace, "v1"),
    "ConfigMap": (kubernetes.V1ConfigMap, "v1"),
    "ServiceAccount": (kubernetes.V1ServiceAccount, "v1"),
    "Service": (kubernetes.V1Service, "v1"),
    "PersistentVolumeClaim": (kubernetes.V1PersistentVolumeClaim, "v1"),
    "ClusterRole": (kubernetes.V1ClusterRole, RBAC),
    "ClusterRoleBinding": (kubernetes.V1ClusterRoleBinding, RBAC),
    "ResourceClaimTemplate": (kubernetes.V1ResourceClaimTemplate, "resource.k8s.io/v1"),
}
WRITTEN = {
    "Certification": (CERTIFICATION, "nvcre.nvidia.com/v1alpha1"),
    "ComputeDomain": (COMPUTE_DOMAIN, "resource.nvidia.com/v1beta1"),
    "LocalQueue": (closed({"clusterQueue": NODE_NAME}), "kueue.x-k8s.io/v1beta2"),
    "Kustomization": (FLUX, "kustomize.toolkit.fluxcd.io/v1"),
    "GitRepository": (SOURCE, "source.toolkit.fluxcd.io/v1"),
    "OCIRepository": (SOURCE, "source.toolkit.fluxcd.io/v1"),
    "Application": (APPLICATION, "argoproj.io/v1alpha1"),
}
KINDS = {name: from_model(model, version, name) for name, (model, version) in MODELS.items()} | {
    name: kind(version, name, {"spec": spec}) for name, (spec, version) in WRITTEN.items()
}
DYNAMO_COMPONENT = closed(
    {
        "name": NAME,
        "type": one_of("frontend", "worker", "prefill", "decode", "planner"),
        "podTemplate": {"$ref": "#/definitions/CoreV1PodTemplateSpec"},
    },
    replicas=integer(1),
    sharedMemorySize=QUANTITY,
)
DYNAMO = closed(
    {"components": list_of(DYNAMO_COMPONENT, minItems=1)}, backendFramework=one_of("vllm", "sglang", "trtllm")
)
KINDS["DynamoGraphDeployment"] = kind("nvidia.com/v1beta1", "DynamoGraphDeployment", {"spec": DYNAMO}) | {
    "definitions": KINDS["Job"]["definitions"]
}
