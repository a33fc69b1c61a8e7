"""What Kubernetes or Trainer would accept and then mishandle."""

import re
from collections import Counter
from collections.abc import Sequence

from aicr_compile.compiler.podspecs import (
    JOB_POD,
    REPLICATED_JOBS,
    claim_templates,
    container_path,
    pod_paths,
    server_pod_paths,
)
from aicr_compile.compiler.validate.schemas import Validator
from aicr_compile.core.errors import Problems, suggest
from aicr_compile.core.kubernetes import generated_claim_template
from aicr_compile.core.located import Located
from aicr_compile.core.names import GPU, LAUNCHER, MAIN_CONTAINER, WORKER, is_object_name
from aicr_compile.formats.bundle import RunObjects

# JobSet checks NAME-launcher-0-0-xxxxx against 63. A longer name is admitted, and never starts.
NAME_LIMIT = 44
_ADDED_BY_TRAINER = ("mpi-ssh-auth", "mpi-hostfile")


def check_draft(manifest: Located, problems: Problems) -> None:
    """That a half-rendered object fits its schema, and has the names that pieces merge by."""
    found = Problems()
    Validator((), found).check(manifest.plain(), manifest)
    with problems.gathering():
        found.stop_on_errors()
        if manifest.string("kind") == "TrainingRuntime":
            _lint_names(manifest, problems)


def _lint_names(runtime: Located, problems: Problems) -> None:
    """Trainer admits other names, and silently gives them no keys, hostfile or node count."""
    pods = pod_paths(runtime)
    jobs = runtime.nearest(REPLICATED_JOBS)
    for job in (WORKER, LAUNCHER):
        if job not in pods:
            problems.error(
                jobs.at,
                f"the runtime has no job named {job!r}",
                f"Trainer's MPI plugin knows only {WORKER!r} and {LAUNCHER!r}",
            )
        elif not container_path(runtime, pods[job]):
            at = runtime.nearest((*pods[job], "containers")).at
            problems.error(
                at,
                f"the job {job!r} has no container named {MAIN_CONTAINER!r}",
                "Trainer's MPI plugin touches no other",
            )
    if len(pods) < len(jobs.list()):
        problems.error(jobs.at, "two jobs have one name")


def lint(objects: RunObjects[Located], needs_debug_lines: bool, under_hami: bool, problems: Problems) -> None:
    """The objects fit their schemas. `needs_debug_lines` says that the log must prove a transport."""
    pods = [item.nearest(JOB_POD) for item in objects.in_order() if item.string("kind") == "Job"]
    for item in objects.extras:
        pods += map(item.nearest, server_pod_paths(item))
        if item.string("kind") == "DynamoGraphDeployment":
            _lint_dynamo_images(item, problems)
    for pod in pods:
        _lint_pod(pod, (), problems)
    gpu_pod = objects.job.get(*JOB_POD[:-1])
    if runtime := objects.runtime:
        _lint_trainjob(objects.job, runtime, problems)
        _lint_policy(runtime, problems)
        _lint_benchmark(runtime, objects.job.data("spec", "trainer", "numNodes"), needs_debug_lines, problems)
        for path in pod_paths(runtime).values():
            pods.append(runtime.nearest(path))
            _lint_pod(runtime.nearest(path), _ADDED_BY_TRAINER, problems)
        gpu_pod = runtime.get(*pod_paths(runtime)[WORKER][:-1])
    _lint_claims(pods, objects.setup, problems)
    if under_hami and gpu_pod:
        _lint_for_hami(gpu_pod, problems)
    seen = set()
    for item in objects.in_order():
        kind = item.string("kind")
        name = item.string("metadata", "name")
        if (kind, name) in seen or (kind == "Namespace" and item is not objects.namespace):
            problems.error(item.nearest(("metadata", "name")).at, f"this run already has its {kind} {name}")
        seen.add((kind, name))


def _lint_trainjob(job: Located, runtime: Located, problems: Problems) -> None:
    name = job["metadata"]["name"]
    reference = job["spec"]["runtimeRef"]
    if len(name.text) > NAME_LIMIT:
        problems.error(
            name.at, f"a TrainJob's name can have {NAME_LIMIT} characters, and this has {len(name.text)}"
        )
    if (reference.string("kind"), reference.string("name")) != (
        "TrainingRuntime",
        runtime.string("metadata", "name"),
    ):
        problems.error(reference.at, "runtimeRef must name this run's runtime, with kind: TrainingRuntime")


def _lint_dynamo_images(server: Located, problems: Problems) -> None:
    for main in filter(None, (container_path(server, pod, "main") for pod in server_pod_paths(server))):
        image = server.nearest((*main, "image"))
        if not re.search(r":v?\d+\.\d+[^/:]*$", image.text.partition("@")[0]):
            message = f"Dynamo's operator admits only an image whose tag is its version, and not {image.text}"
            problems.error(image.at, message, "write NAME:VERSION@DIGEST")


def _lint_claims(pods: Sequence[Located], setup: Sequence[Located], problems: Problems) -> None:
    offered = {
        item.string("metadata", "name") for item in setup if item.string("kind") == "ResourceClaimTemplate"
    }
    domains = (item for item in setup if item.string("kind") == "ComputeDomain")
    offered |= {made for item in domains if (made := generated_claim_template(item.plain()))}
    for pod in pods:
        for template in claim_templates(pod):
            if template.text not in offered:
                message = f"nothing in this run makes the claim template {template.text!r}"
                problems.error(template.at, message, suggest(template.text, offered))


def _lint_policy(runtime: Located, problems: Problems) -> None:
    mpi = runtime.get("spec", "mlPolicy", "mpi")
    if not mpi or mpi.string("mpiImplementation") not in ("", "OpenMPI"):
        problems.error(
            runtime.nearest(("spec", "mlPolicy", "mpi", "mpiImplementation")).at,
            "the runtime needs mlPolicy.mpi, with OpenMPI",
        )
    elif mpi.data("runLauncherAsNode"):
        problems.error(
            mpi["runLauncherAsNode"].at,
            "runLauncherAsNode would leave one worker fewer than the run names",
            "set it to false",
        )
    jobs = runtime.list(*REPLICATED_JOBS)
    earlier = set()
    for job in jobs:
        for need in job.list("dependsOn"):
            if need.string("name") not in earlier:
                problems.error(
                    need.at, f"dependsOn names {need.string('name')!r}, which is not an earlier job"
                )
            elif group := runtime.get("spec", "podGroupPolicy"):
                problems.error(
                    group.key_at,
                    "a pod group waits for the launcher, which waits for the workers",
                    "drop podGroupPolicy or dependsOn",
                )
        if job.string("name") in (WORKER, LAUNCHER) and job.data("replicas", default=1) != 1:
            problems.error(job["replicas"].at, "replicas must be 1: the TrainJob's numNodes sets the workers")
        earlier.add(job.string("name"))


def _lint_benchmark(runtime: Located, nodes: int, needs_debug_lines: bool, problems: Problems) -> None:
    """What would hold GPUs for a run that cannot pass."""
    pods = pod_paths(runtime)
    slots = runtime.data("spec", "mlPolicy", "mpi", "numProcPerNode")
    launcher, worker = (
        runtime.nearest(container_path(runtime, pods[job]) or ()) for job in (LAUNCHER, WORKER)
    )
    command = " ".join(word.text for word in launcher.list("args"))
    if slots and (ranks := re.search(r" -np (\d{1,9}) ", command)) and int(ranks[1]) != nodes * slots:
        message = f"mpirun starts {ranks[1]} ranks, and the run has {nodes} nodes of {slots}"
        problems.warn(launcher.at, message, "write ${GPU_COUNT}")
    if not any("gpu" in name.lower() for name in worker.map("resources", "limits")) and not worker.list(
        "resources", "claims"
    ):
        problems.warn(worker.at, "the workers ask for no GPU", f"add a limit of {GPU}")
    variables = [
        (v.string("name"), v.string("value")) for item in (launcher, worker) for v in item.list("env")
    ]
    if needs_debug_lines and "NCCL_DEBUG=INFO" not in command and ("NCCL_DEBUG", "INFO") not in variables:
        problems.warn(
            launcher.at,
            "without NCCL_DEBUG=INFO the log cannot prove its transport",
            "pass it with mpirun -x",
        )


def _lint_pod(pod: Located, added_volumes: Sequence[str], problems: Problems) -> None:
    containers = [*pod.list("initContainers"), *pod.list("containers")]
    volumes = [*(volume.string("name") for volume in pod.list("volumes")), *added_volumes]
    claims = {claim.string("name"): claim for claim in pod.list("resourceClaims")}
    twice = Counter(container.string("name") for container in containers)
    for container in containers:
        name = container["name"]
        if twice[name.text] > 1 or not is_object_name(name.text) or "." in name.text or len(name.text) > 63:
            problems.error(name.at, f"{name.text!r} is not a valid, unique container name")
        if not container.string("image"):
            problems.error(container.at, f"the container {name.text!r} has no image")
        for mount in container.list("volumeMounts"):
            if mount.string("name") not in volumes:
                problems.error(
                    mount["name"].at,
                    f"the mount {mount.string('name')!r} has no volume",
                    suggest(mount.string("name"), volumes),
                )
        for claim in container.list("resources", "claims"):
            if claim.string("name") not in claims:
                problems.error(
                    claim.at,
                    f"the pod lists no claim {claim.string('name')!r}",
                    suggest(claim.string("name"), claims),
                )
    used = {
        claim.string("name") for container in containers for claim in container.list("resources", "claims")
    }
    for name_of_claim in claims.keys() - used:
        problems.error(
            claims[name_of_claim].at,
            f"no container names the claim {name_of_claim!r}, so none gets its device",
            "add it to resources.claims",
        )
    if pinned := pod.get("nodeName"):
        problems.error(pinned.at, "nodeName would put every pod of this job on one node", "use --node")


def _lint_for_hami(pod_template: Located, problems: Problems) -> None:
    for path, leaf in pod_template.leaves():
        if path[-2:] == ("securityContext", "privileged") and leaf.value:
            problems.error(leaf.at, "HAMi denies a GPU pod that has a privileged container")
        if path[-1:] == ("hami.io/webhook",) and leaf.text == "ignore":
            problems.error(leaf.at, "this label would bypass HAMi's webhook")
