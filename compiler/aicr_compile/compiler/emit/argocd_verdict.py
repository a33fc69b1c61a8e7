"""The last step of a sweep under Argo CD.

A health check sees one object, and Degraded stops the sync. So failed runs count as Healthy, and
this Job then reads them all and fails if any did.
"""

import json
from collections.abc import Mapping, Sequence

from aicr_compile.compiler.options import RenderOptions
from aicr_compile.compiler.podspecs import on_nodes
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json
from aicr_compile.core.names import ARCH
from aicr_compile.formats.bundle import JobKind, RunSpec

_SCRIPT = """\
import json, os, ssl, sys, urllib.request

listing, account = sys.argv[1:]
host = os.environ["KUBERNETES_SERVICE_HOST"]
server = "https://%s:%s" % ("[%s]" % host if ":" in host else host, os.environ["KUBERNETES_SERVICE_PORT"])
tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=account + "/ca.crt"))
opener = urllib.request.build_opener(tls, urllib.request.ProxyHandler({}))
opener.addheaders = [("Authorization", "Bearer " + open(account + "/token").read().strip())]
bad = 0
for group in json.load(open(listing)):
    for namespace in group["namespaces"]:
        try:
            job = json.load(opener.open(server + group["path"] % namespace, timeout=30))
            holds = {c["type"] for c in job.get("status", {}).get("conditions", []) if c["status"] == "True"}
        except OSError as error:
            holds = {str(error)}
        if group["succeeded"] not in holds or holds & set(group["failed"]):
            bad += 1
            print(namespace, "did not pass:", ", ".join(sorted(holds)) or "unfinished")
print(bad, "runs did not pass")
sys.exit(bad > 0)
"""


def verdict_objects(
    runs: Sequence[RunSpec], job_kinds: Mapping[str, JobKind], options: RenderOptions
) -> list[Json]:
    """The Job, in a namespace of its own, with the right to read just these runs' jobs."""
    listing, rules = _jobs_to_read(runs, job_kinds)
    name = f"aicr-verdict-{digest_of(listing).removeprefix('sha256:')[:8]}"
    inside = {"name": name, "namespace": name}
    rbac = "rbac.authorization.k8s.io"
    return [
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": name, "labels": dict(options.namespace_labels)},
        },
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": inside},
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": inside,
            "data": {"runs.json": json.dumps(listing, indent=1) + "\n"},
        },
        {"apiVersion": f"{rbac}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules},
        {
            "apiVersion": f"{rbac}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", **inside}],
        },
        {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": inside,
            "spec": {
                "backoffLimit": 0,
                "activeDeadlineSeconds": 1800,
                "template": {"spec": _pod(name, runs[0], options)},
            },
        },
    ]


def _jobs_to_read(runs: Sequence[RunSpec], job_kinds: Mapping[str, JobKind]) -> tuple[list[Json], list[Json]]:
    """The script's listing, and the rules of a role that allows it."""
    groups: dict[tuple[str, str], list[str]] = {}
    for run in runs:
        groups.setdefault((run.kind, run.job_name), []).append(run.namespace)
    listing, rules = [], []
    for (kind_name, job), namespaces in sorted(groups.items()):
        kind = job_kinds[kind_name]
        path = f"/apis/{kind.api_version}/namespaces/%s/{kind.plural}/{job}"
        listing.append(
            {
                "path": path,
                "succeeded": kind.succeeded,
                "failed": kind.failures,
                "namespaces": sorted(namespaces),
            }
        )
        rules.append(
            {"apiGroups": [kind.group], "resources": [kind.plural], "resourceNames": [job], "verbs": ["get"]}
        )
    return listing, rules


def _pod(name: str, first: RunSpec, options: RenderOptions) -> Json:
    """It runs in the first run's image, which is pinned and has python3, and on one of that run's nodes."""
    container = {
        "name": "verdict",
        "image": first.image,
        "command": [
            "python3",
            "-c",
            _SCRIPT,
            "/runs/runs.json",
            "/var/run/secrets/kubernetes.io/serviceaccount",
        ],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "runs", "mountPath": "/runs", "readOnly": True}],
    }
    pod = {
        "serviceAccountName": name,
        "restartPolicy": "Never",
        "tolerations": [{"operator": "Exists"}],
        "nodeSelector": {key: value for key, value in first.node_selector.items() if key == ARCH},
        "imagePullSecrets": [{"name": secret} for secret in sorted(options.image_pull_secrets)],
        "containers": [container],
        "volumes": [{"name": "runs", "configMap": {"name": name}}],
    }
    return on_nodes({key: value for key, value in pod.items() if value}, [()], first.nodes, ())
