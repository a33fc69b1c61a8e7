"""The rights that each command needs. `rbac` prints this table, and the preflight asks for it."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from aicr_compile.applier import resources as r
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import Resource
from aicr_compile.core.located import Json, dig

Rights = list[tuple[Resource, tuple[str, ...]]]
_GET = ("get",)
_LIST = ("list",)
_WATCH = ("list", "watch")
_CREATE = ("create",)
_FOLLOW_JOB = (*_GET, *_WATCH)
_RBAC = "rbac.authorization.k8s.io/v1"

_OBSERVE: Rights = [(r.PODS, _WATCH), (r.POD_LOGS, _GET), (r.EVENTS, _LIST), (r.NODES, _GET)]
_OWN: Rights = [
    (r.NAMESPACES, ("get", "list", "delete")),
    (r.LEASES, ("get", "create", "update")),
    (r.PODS, _LIST),
]
_CRE_READ: Rights = [
    (r.CERTIFICATIONS, _FOLLOW_JOB),
    (r.CONFIG_MAPS, _GET),
    *((resource, _WATCH) for resource in (r.WORKFLOWS, r.CRE_JOBS, *r.MEASUREMENTS.values())),
]
_CRE_DELETE: Rights = [(r.CERTIFICATIONS, ("list", "delete")), (r.TRAINJOBS, _LIST)]

RUN: Rights = [*_OWN, *_OBSERVE, (r.NAMESPACES, _CREATE)]
PREFLIGHT: Rights = [
    (r.NODES, _LIST),
    (r.CRDS, _GET),
    (r.VALIDATING_WEBHOOKS, _GET),
    (r.MUTATING_WEBHOOKS, _GET),
    (r.SERVICES, _GET),
    (r.DEPLOYMENTS, _LIST),
]
# What `run` needs for each kind that a bundle may hold.
BY_KIND: dict[str, Rights] = {
    "TrainJob": [(r.TRAINJOBS, (*_CREATE, *_FOLLOW_JOB))],
    "Job": [(r.BATCH_JOBS, (*_CREATE, *_FOLLOW_JOB))],
    "TrainingRuntime": [(r.RUNTIMES, _CREATE)],
    "ComputeDomain": [(r.COMPUTE_DOMAINS, _CREATE), (r.CLAIM_TEMPLATES, _GET)],
    "ResourceClaimTemplate": [(r.CLAIM_TEMPLATES, _CREATE)],
    "LocalQueue": [(r.LOCAL_QUEUES, _CREATE)],
    "ConfigMap": [(r.CONFIG_MAPS, _CREATE)],
    "Service": [(r.SERVICES, _CREATE)],
    "PersistentVolumeClaim": [(r.VOLUME_CLAIMS, _CREATE)],
    "DynamoGraphDeployment": [(r.DYNAMO_GRAPHS, ("create", "list", "delete"))],
    "ServiceAccount": [(r.SERVICE_ACCOUNTS, ("create", "patch"))],
    "Certification": [(r.CERTIFICATIONS, _CREATE), *_CRE_READ, *_CRE_DELETE],
}
# To free GPUs and keep a log that could not be saved. Without it the pods are deleted, so no preflight asks.
STOP_PODS: Rights = [(r.PODS, ("patch",))]
COPY_SECRET: Rights = [(r.SECRETS, _CREATE)]
_MANAGE = ("get", "list", "create", "update", "delete")
# Creating Trainer's own roles takes `escalate` and `bind`, which amount to cluster-admin.
INSTALL_TRAINER: Rights = [
    *(
        (item, _MANAGE)
        for item in (
            r.NAMESPACES,
            r.LEASES,
            r.CRDS,
            r.VALIDATING_WEBHOOKS,
            r.MUTATING_WEBHOOKS,
            r.DEPLOYMENTS,
        )
    ),
    *(
        (item, _MANAGE)
        for item in (r.SERVICES, r.SERVICE_ACCOUNTS, r.CONFIG_MAPS, r.SECRETS, r.CLUSTER_RUNTIMES)
    ),
    *((Resource(_RBAC, plural), (*_MANAGE, "escalate", "bind")) for plural in ("roles", "clusterroles")),
    *((Resource(_RBAC, plural), _MANAGE) for plural in ("rolebindings", "clusterrolebindings")),
    *((item, _LIST) for item in (r.TRAINJOBS, r.RUNTIMES, r.JOBSETS, *r.TENANT_KINDS)),
]
COMMANDS: dict[str, Rights] = {
    "run": [*RUN, *PREFLIGHT, *STOP_PODS, *(right for rights in BY_KIND.values() for right in rights)],
    "collect": [
        *_OBSERVE,
        (r.NAMESPACES, _GET),
        (r.TRAINJOBS, _FOLLOW_JOB),
        (r.BATCH_JOBS, _FOLLOW_JOB),
        (r.RUNTIMES, _GET),
        *_CRE_READ,
    ],
    "cleanup": [*_OWN, *_CRE_DELETE],
    "gc": [*_OWN, *_CRE_DELETE],
    "inventory": [(r.NODES, _LIST), (r.PODS, _LIST), (r.NETWORKS, _LIST), (r.NAMESPACES, _GET)],
}
COMMANDS["accept"] = [*COMMANDS["run"], *COMMANDS["inventory"]]


def role_objects(
    roles: dict[str, Rights], account: tuple[str, str] | None, secrets: Iterable[tuple[str, str]]
) -> list[Json]:
    """ClusterRoles, since each run has a new namespace. A Secret to copy is granted by name alone."""
    objects = [
        _role("ClusterRole", {"name": f"aicr-compile-{name}"}, _rules(rights))
        for name, rights in roles.items()
    ]
    for namespace, name in secrets:
        rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get"]}
        objects.append(_role("Role", {"name": f"aicr-compile-copy-{name}", "namespace": namespace}, [rule]))
    if account:
        for role in list(objects):
            reference = {
                "apiGroup": "rbac.authorization.k8s.io",
                "kind": role["kind"],
                "name": role["metadata"]["name"],
            }
            subject = {"kind": "ServiceAccount", "namespace": account[0], "name": account[1]}
            objects.append(
                {
                    "apiVersion": _RBAC,
                    "kind": f"{role['kind']}Binding",
                    "metadata": role["metadata"],
                    "roleRef": reference,
                    "subjects": [subject],
                }
            )
    return objects


def _role(kind: str, metadata: Json, rules: list[Json]) -> Json:
    return {"apiVersion": _RBAC, "kind": kind, "metadata": metadata, "rules": rules}


def _verbs(rights: Rights) -> dict[Resource, list[str]]:
    merged: dict[Resource, set[str]] = {}
    for resource, verbs in rights:
        merged.setdefault(resource, set()).update(verbs)
    return {
        resource: sorted(merged[resource])
        for resource in sorted(merged, key=lambda item: (item.group, item.plural))
    }


def _rules(rights: Rights) -> list[Json]:
    grouped: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for resource, verbs in _verbs(rights).items():
        grouped.setdefault((resource.group, tuple(verbs)), []).append(resource.plural)
    return [
        {"apiGroups": [group], "resources": plurals, "verbs": list(verbs)}
        for (group, verbs), plurals in grouped.items()
    ]


def missing_rights(kube: Kube, rights: Rights) -> list[str]:
    """Those that the API server says this user lacks, in words."""

    def denied(right: tuple[Resource, str]) -> str | None:
        resource, verb = right
        plural, _, subresource = resource.plural.partition("/")
        attributes = {"group": resource.group, "resource": plural, "subresource": subresource, "verb": verb}
        review = {
            "apiVersion": r.ACCESS_REVIEWS.api_version,
            "kind": "SelfSubjectAccessReview",
            "metadata": {},
            "spec": {"resourceAttributes": attributes},
        }
        allowed = dig(kube.create(r.ACCESS_REVIEWS, review), "status", "allowed")
        return (
            None
            if allowed
            else f"{verb} {resource.plural}" + (f".{resource.group}" if resource.group else "")
        )

    with ThreadPoolExecutor(8) as pool:
        return list(
            filter(
                None,
                pool.map(denied, [(item, verb) for item, verbs in _verbs(rights).items() for verb in verbs]),
            )
        )
