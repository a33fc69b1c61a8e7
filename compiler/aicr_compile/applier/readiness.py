"""Whether the controllers that a run needs are really there. A CRD alone proves little."""

from collections.abc import Iterable

from aicr_compile.applier import resources as r
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import Resource
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map

_LABEL = "app.kubernetes.io/"
_WEBHOOKS = (
    (r.VALIDATING_WEBHOOKS, "validator.trainer.kubeflow.org"),
    (r.MUTATING_WEBHOOKS, "defaulter.trainer.kubeflow.org"),
)
_CRE_NAMES = ("cluster-readiness-engine", "nvcre")


def crd_problems(kube: Kube, resources: Iterable[Resource]) -> list[str]:
    """In words, each of these CRDs that is not ready for use."""
    problems = []
    for resource in resources:
        name = resource.crd_name
        crd = kube.get(r.CRDS, None, name)
        if not crd or r.is_terminating(crd) or "Established" not in true_conditions(crd):
            problems.append(f"the CRD {name} is {'not established' if crd else 'not installed'}")
    return problems


def trainer_problems(kube: Kube) -> list[str]:
    """In words, what keeps Kubeflow Trainer from taking a job."""
    problems = crd_problems(kube, (r.TRAINJOBS, r.RUNTIMES, r.JOBSETS))
    service: Json = {}
    for resource, name in _WEBHOOKS:
        if webhook := kube.get(resource, None, name):
            service = service or dig_map(webhook, "webhooks", 0, "clientConfig", "service")
        else:
            problems.append(f"Trainer's webhook configuration {name} is missing")
    if service and not kube.get(r.SERVICES, service["namespace"], service["name"]):
        problems.append(
            f"the Service {service['namespace']}/{service['name']} of Trainer's webhook is missing"
        )
    # Other Kubeflow controllers carry these labels too.
    managers = kube.list(
        r.DEPLOYMENTS,
        service.get("namespace"),
        labelSelector=f"{_LABEL}component=manager,{_LABEL}part-of=kubeflow",
    )
    trainers = [item for item in managers if "trainer" in _known_as(item)] or managers
    return (
        problems
        + _controller("Trainer", trainers)
        + _controller("JobSet", kube.list(r.DEPLOYMENTS, labelSelector=f"{_LABEL}name=jobset"))
    )


def cre_problems(kube: Kube) -> list[str]:
    """In words, what keeps CRE from taking a Certification."""
    controllers = [
        item for item in kube.list(r.DEPLOYMENTS) if any(name in _known_as(item) for name in _CRE_NAMES)
    ]
    return crd_problems(
        kube, (r.CERTIFICATIONS, r.WORKFLOWS, r.CRE_JOBS, *r.MEASUREMENTS.values())
    ) + _controller("CRE", controllers)


def _known_as(deployment: Json) -> str:
    images = (
        str(item.get("image")) for item in dig_list(deployment, "spec", "template", "spec", "containers")
    )
    return " ".join([r.name_of(deployment), *dig_map(deployment, "metadata", "labels").values(), *images])


def _controller(name: str, deployments: list[Json]) -> list[str]:
    if not deployments:
        return [f"{name}'s controller has no Deployment"]
    if any(dig(item, "status", "readyReplicas", default=0) > 0 for item in deployments):
        return []
    return [
        f"{name}'s controller {deployments[0]['metadata']['namespace']}/{r.name_of(deployments[0])} "
        "has no ready replica"
    ]
