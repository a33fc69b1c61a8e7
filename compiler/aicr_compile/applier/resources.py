"""The API resources that the applier touches."""

from typing import NamedTuple
from urllib.parse import quote

from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import JobKind


class Resource(NamedTuple):
    """A kind of object, as the API's paths name it."""

    api_version: str
    plural: str

    @property
    def group(self) -> str:
        """Empty for Kubernetes' core group."""
        return self.api_version.rpartition("/")[0]

    @property
    def crd_name(self) -> str:
        """Of the CustomResourceDefinition that defines it."""
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        """Of one object, or with no name of their list."""
        parts = ["/apis" if self.group else "/api", self.api_version]
        parts += ["namespaces", quote(namespace, safe="")] if namespace else []
        return "/".join([*parts, self.plural, *([quote(name, safe=":")] if name else [])])


NAMESPACES = Resource("v1", "namespaces")
NODES = Resource("v1", "nodes")
PODS = Resource("v1", "pods")
POD_LOGS = Resource("v1", "pods/log")
EVENTS = Resource("v1", "events")
SERVICES = Resource("v1", "services")
SECRETS = Resource("v1", "secrets")
CONFIG_MAPS = Resource("v1", "configmaps")
SERVICE_ACCOUNTS = Resource("v1", "serviceaccounts")
VOLUME_CLAIMS = Resource("v1", "persistentvolumeclaims")
DEPLOYMENTS = Resource("apps/v1", "deployments")
STATEFUL_SETS = Resource("apps/v1", "statefulsets")
DAEMON_SETS = Resource("apps/v1", "daemonsets")
REPLICA_SETS = Resource("apps/v1", "replicasets")
BATCH_JOBS = Resource("batch/v1", "jobs")
CRON_JOBS = Resource("batch/v1", "cronjobs")
LEASES = Resource("coordination.k8s.io/v1", "leases")
CRDS = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions")
VALIDATING_WEBHOOKS = Resource("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations")
MUTATING_WEBHOOKS = Resource("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations")
ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")
CLAIM_TEMPLATES = Resource("resource.k8s.io/v1", "resourceclaimtemplates")
COMPUTE_DOMAINS = Resource("resource.nvidia.com/v1beta1", "computedomains")
DYNAMO_GRAPHS = Resource("nvidia.com/v1beta1", "dynamographdeployments")
NETWORKS = Resource("networking.gke.io/v1", "networks")
LOCAL_QUEUES = Resource("kueue.x-k8s.io/v1beta2", "localqueues")
JOBSETS = Resource("jobset.x-k8s.io/v1alpha2", "jobsets")
TRAINJOBS, RUNTIMES, CLUSTER_RUNTIMES = (
    Resource("trainer.kubeflow.org/v1alpha1", plural)
    for plural in ("trainjobs", "trainingruntimes", "clustertrainingruntimes")
)
CERTIFICATIONS, WORKFLOWS, CRE_JOBS = (
    Resource("nvcre.nvidia.com/v1alpha1", plural) for plural in ("certifications", "workflows", "jobs")
)
MEASUREMENTS = {
    kind: Resource(CERTIFICATIONS.api_version, f"{kind.lower()}s")
    for kind in ("BandwidthMeasurement", "GoodputMeasurement")
}
# What is looked for in a namespace that an install made, before that is deleted.
TENANT_KINDS = (
    DEPLOYMENTS,
    STATEFUL_SETS,
    DAEMON_SETS,
    REPLICA_SETS,
    BATCH_JOBS,
    CRON_JOBS,
    PODS,
    SERVICES,
    CONFIG_MAPS,
    SECRETS,
    VOLUME_CLAIMS,
    SERVICE_ACCOUNTS,
)


def resource_of(manifest: Json) -> Resource:
    """Where the API server keeps an object, by Kubernetes' own rules for a plural."""
    kind = manifest["kind"].lower()
    if kind.endswith("y"):
        plural = f"{kind[:-1]}ies"
    elif kind.endswith("s"):
        plural = f"{kind}es"
    else:
        plural = f"{kind}s"
    return Resource(manifest["apiVersion"], plural)


def job_resource(job: JobKind) -> Resource:
    """Where the API server keeps a run's job."""
    return Resource(job.api_version, job.plural)


def name_of(item: Json) -> str:
    """Its metadata.name."""
    return str(item["metadata"]["name"])


def is_terminating(item: Json) -> bool:
    """Whether it has been told to go, and is still there."""
    return "deletionTimestamp" in item["metadata"]


def uid_of(item: Json) -> str:
    """What tells it from an earlier or later object of the same name."""
    return str(item["metadata"]["uid"])
