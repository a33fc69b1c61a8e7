"""Plays Trainer and JobSet, NVIDIA's DRA driver and HAMi. The Job controller and scheduler are real."""

import base64
import copy
import datetime

from tests.standins.kubelet import ROLE
from tests.support.controlplane import path_of

API = "trainer.kubeflow.org/v1alpha1"
WEBHOOKS = {
    "ValidatingWebhookConfiguration": "validator.trainer.kubeflow.org",
    "MutatingWebhookConfiguration": "defaulter.trainer.kubeflow.org",
}
CONTROLLERS = {
    "kubeflow-trainer-controller-manager": {
        "app.kubernetes.io/component": "manager",
        "app.kubernetes.io/part-of": "kubeflow",
    },
    "jobset-controller-manager": {"app.kubernetes.io/name": "jobset"},
}


def condition(kind, reason, status="True"):
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": "simulated",
        "lastTransitionTime": now,
    }


def holds(item, kind):
    return any(
        c["type"] == kind and c["status"] == "True"
        for c in (item or {}).get("status", {}).get("conditions") or []
    )


def child(owner, api_version, kind, name, **body):
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
    }
    metadata = {"name": name, "namespace": owner["metadata"]["namespace"], "ownerReferences": [reference]}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def deployment(namespace, name, labels, image="example.test/controller:1"):
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "manager", "image": image}]},
    }
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def webhook_configuration(kind, client):
    rule = {
        "apiGroups": ["trainer.kubeflow.org"],
        "apiVersions": ["v1alpha1"],
        "operations": ["CREATE"],
        "resources": ["trainjobs"],
    }
    hook = {
        "name": WEBHOOKS[kind],
        "clientConfig": client,
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": WEBHOOKS[kind]},
        "webhooks": [hook],
    }


def make_claim_templates(api, claim):
    """As NVIDIA's DRA driver does for each ComputeDomain."""
    for domain in api.items(path_of("resource.nvidia.com/v1beta1", "computedomains")):
        name = domain["spec"]["channel"]["resourceClaimTemplate"]["name"]
        template = child(domain, "resource.k8s.io/v1", "ResourceClaimTemplate", name, spec={"spec": claim})
        path = path_of("resource.k8s.io/v1", "resourceclaimtemplates", domain["metadata"]["namespace"])
        api.request("POST", path, template)


class Trainer:
    def __init__(self, plane, port):
        self.plane = plane
        self.client = {
            "url": f"https://127.0.0.1:{port}/admit",
            "caBundle": base64.b64encode(plane.certificate.read_bytes()).decode(),
        }

    def install(self):
        self.plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kubeflow"}})
        for name, labels in CONTROLLERS.items():
            self.plane.create(deployment("kubeflow", name, labels))
        for kind in WEBHOOKS:
            self.plane.create(webhook_configuration(kind, self.client))

    def admit(self, request, script):
        """Why the webhook denies this, if it does."""
        if request["kind"]["kind"] != "TrainJob" or request["operation"] != "CREATE":
            return None
        exists = self.plane.get(
            path_of(
                API, "trainingruntimes", request["namespace"], request["object"]["spec"]["runtimeRef"]["name"]
            )
        )
        if exists and not script.runtime_lag:
            return None
        script.runtime_lag = max(0, script.runtime_lag - 1)
        return "specified trainingRuntime must be created before the TrainJob is created"

    def tick(self, script):
        if script.controllers_start:
            self._start_controllers()
        if script.claim_templates:
            make_claim_templates(self.plane, {})
        jobs = {
            (job["metadata"]["namespace"], job["metadata"]["name"]): job
            for job in self.plane.items("/apis/batch/v1/jobs")
        }
        for trainjob in self.plane.items(path_of(API, "trainjobs")):
            if (
                not trainjob.get("status", {}).get("conditions")
                and "deletionTimestamp" not in trainjob["metadata"]
            ):
                self._reconcile(trainjob, jobs, script)

    def _start_controllers(self):
        """A newly installed controller comes up, and takes over its webhooks."""
        for item in self.plane.items("/apis/apps/v1/deployments"):
            if item["status"].get("readyReplicas"):
                continue
            for kind in WEBHOOKS:
                collection = path_of("admissionregistration.k8s.io/v1", f"{kind.lower()}s")
                configurations = self.plane.items(collection)
                if not configurations:
                    return
                for found in configurations:
                    if any("service" in hook["clientConfig"] for hook in found["webhooks"]):
                        hooks = [hook | {"clientConfig": self.client} for hook in found["webhooks"]]
                        self.plane.patch(f"{collection}/{found['metadata']['name']}", {"webhooks": hooks})
                        return
            path = path_of("apps/v1", "deployments", item["metadata"]["namespace"], item["metadata"]["name"])
            self.plane.patch(f"{path}/status", {"status": {"replicas": 1, "readyReplicas": 1}})

    def _reconcile(self, trainjob, jobs, script):
        namespace, name = trainjob["metadata"]["namespace"], trainjob["metadata"]["name"]
        workers, launcher = (jobs.get((namespace, f"{name}-{role}-0")) for role in ("node", "launcher"))
        count = trainjob["spec"]["trainer"]["numNodes"]
        if holds(launcher, "Complete") or holds(launcher, "Failed") or holds(workers, "Failed"):
            ending = (
                condition("Complete", "AllJobsCompleted")
                if holds(launcher, "Complete")
                else condition("Failed", "ReachedMaxRestarts")
            )
            self.plane.patch(
                path_of(API, "trainjobs", namespace, name) + "/status", {"status": {"conditions": [ending]}}
            )
            for job in (workers, launcher):  # JobSet deletes those that are still active.
                if job and not holds(job, "Failed") and not holds(job, "Complete"):
                    self.plane.delete(path_of("batch/v1", "jobs", namespace, job["metadata"]["name"]))
        elif not workers:
            self._create_job(trainjob, "node", count, script)
        elif not launcher and workers["status"].get("ready") == count:
            self._create_job(trainjob, "launcher", 1, script)

    def _create_job(self, trainjob, role, count, script):
        namespace, name = trainjob["metadata"]["namespace"], trainjob["metadata"]["name"]
        runtime = self.plane.get(
            path_of(API, "trainingruntimes", namespace, trainjob["spec"]["runtimeRef"]["name"])
        )
        if not runtime or not self.plane.get(path_of("v1", "serviceaccounts", namespace, "default")):
            return
        spec = next(
            job for job in runtime["spec"]["template"]["spec"]["replicatedJobs"] if job["name"] == role
        )["template"]["spec"]
        pod = as_trainer_would(spec["template"], name, role)
        # There is no DRA driver to allocate a claim, and no HAMi to place a card.
        pod["spec"].pop("resourceClaims", None)
        pod["spec"]["schedulerName"] = script.scheduler
        resources = pod["spec"]["containers"][0].get("resources", {})
        resources.pop("claims", None)
        for amounts in resources.values():
            for key in ("nvidia.com/gpucores", "nvidia.com/gpumem-percentage"):
                amounts.pop(key, None)
        spec |= {"template": pod, "completions": count, "parallelism": count, "completionMode": "Indexed"}
        self.plane.request(
            "POST",
            path_of("batch/v1", "jobs", namespace),
            child(trainjob, "batch/v1", "Job", f"{name}-{role}-0", spec=spec),
        )


def as_trainer_would(template, name, role):
    pod = copy.deepcopy(template)
    pod.setdefault("metadata", {}).setdefault("labels", {}).update(
        {ROLE: role, "jobset.sigs.k8s.io/jobset-name": name}
    )
    pod["spec"].setdefault("volumes", []).append(
        {"name": "mpi-ssh-auth", "secret": {"secretName": f"{name}-mpi-ssh-auth"}}
    )
    return pod
