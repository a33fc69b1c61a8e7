"""Stands in for Dynamo's operator, once: each component's pods from its template, and the Service."""

from tests.support.controlplane import eventually


def deploy(cluster, namespace):
    path = f"/apis/nvidia.com/v1beta1/namespaces/{namespace}/dynamographdeployments/aicr-inference-perf"
    for component in eventually(lambda: cluster.get(path))["spec"]["components"]:
        template, kind = component["podTemplate"], component["type"]
        (main,) = template["spec"]["containers"]
        main.setdefault("command", ["vllm"])
        main["readinessProbe"] = {"httpGet": {"path": "/health", "port": 8000}, "periodSeconds": 1}
        template["spec"] |= {"terminationGracePeriodSeconds": 1}
        labels = template.get("metadata", {}).get("labels", {}) | {"component": kind}
        for number in range(component["replicas"]):
            metadata = {"name": f"{kind}-{number}", "namespace": namespace, "labels": labels}
            eventually(lambda: cluster.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/default"))
            cluster.create(
                {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
            )
    metadata = {"name": "aicr-inference-perf-frontend", "namespace": namespace}
    spec = {"clusterIP": "None", "selector": {"component": "frontend"}}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
