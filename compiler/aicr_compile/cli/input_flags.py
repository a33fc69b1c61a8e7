"""The flags that say what to compile, and how they combine with a --config file."""

import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from aicr_compile.api.config import Config, read_config
from aicr_compile.api.inputs import Inputs
from aicr_compile.cli.flags import DataFolders, MirrorFlags, NoBuiltin, Tolerance, comma_separated, pairs
from aicr_compile.cli.parameters import Option
from aicr_compile.formats.threshold import parse_tolerance


def _or_variable(given: str | None, variable: str) -> str:
    return os.environ.get(variable, "") if given is None else given


class Given(NamedTuple):
    """The inputs, and what else a --config file brings."""

    inputs: Inputs
    config: Path | None
    output: Path | None


def _over_config(flags: Inputs, path: Path | None) -> Given:
    """A flag replaces the file's value; one that takes KEY=VALUE replaces that key's."""
    config = read_config(path) if path else Config({}, None)
    usual = Inputs()
    values = dict(config.fields)
    for name, value in vars(flags).items():
        if isinstance(value, dict):
            values[name] = values.get(name, {}) | value
        elif value != getattr(usual, name) and value != []:
            values[name] = value
    return Given(Inputs(**values), path, config.output)


def input_flags(
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="A file of kind BuildConfig, with any of these inputs. Flags win."),
    ] = None,
    service: Annotated[str, Option(metavar="NAME", help="The Kubernetes service, such as eks.")] = "",
    accelerator: Annotated[
        str, Option("--accelerator", "--gpu", metavar="NAME", help="The GPU, such as h100.")
    ] = "",
    os_name: Annotated[str, Option("--os", metavar="NAME", help="The nodes' operating system.")] = "",
    intent: Annotated[str, Option(metavar="NAME", help="training or inference.")] = "",
    platform: Annotated[str, Option(metavar="NAME", help="Such as kubeflow or slurm.")] = "",
    profile: Annotated[
        str, Option(metavar="NAME=VALUE", help="A value of the profile that an overlay declares.")
    ] = "",
    recipe: Annotated[
        Path | None,
        Option(metavar="FILE", help="In place of criteria: what `resolve` printed, or one overlay."),
    ] = None,
    data: DataFolders = None,
    no_builtin_overlays: NoBuiltin = False,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="CHECK", help="Build just this check, whether or not the recipe lists it. Repeatable."
        ),
    ] = None,
    node: Annotated[list[str] | None, Option(metavar="NAME", help="A node to run on. Repeatable.")] = None,
    nodes: Annotated[
        int | None, Option(metavar="N", help="Nodes in a run. Default: those named, or 2.")
    ] = None,
    inventory: Annotated[
        Path | None, Option(metavar="FILE", help="From `inventory`, or `kubectl get nodes -o json`.")
    ] = None,
    node_selector: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Use only nodes with this label. Repeatable.")
    ] = None,
    toleration: Annotated[
        list[str] | None,
        Option(metavar="KEY[=VALUE][:EFFECT]", help="Tolerate only these taints. Repeatable."),
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="Test every eligible node.")] = False,
    rounds: Annotated[
        int | None, Option(metavar="N", help="Partners for each node of a sweep. Default: 2.")
    ] = None,
    max_parallel: Annotated[int | None, Option(metavar="N", help="The most runs in one wave.")] = None,
    retest: Annotated[
        Path | None,
        Option(metavar="REPORT", help="Sweep only what this JSON report leaves open, and new nodes."),
    ] = None,
    campaign: Annotated[
        str, Option(metavar="NAME", help="Test in stages: fabric, acceptance, or one from --data.")
    ] = "",
    previous: Annotated[
        Path | None, Option(metavar="REPORT", help="With --campaign: the JSON report of the step before.")
    ] = None,
    topology: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL", help="A node label that names switches or racks. Repeatable, the widest first."
        ),
    ] = None,
    repaired: Annotated[
        list[str] | None,
        Option(
            metavar="NODE",
            help="Test it afresh, even while cordoned. Or a group, as LABEL=VALUE. Repeatable.",
        ),
    ] = None,
    max_gpu_hours: Annotated[
        float | None, Option(metavar="N", help="Plan no step that could take a campaign past this.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A catalog parameter; see `list`. Repeatable."),
    ] = None,
    run_id: Annotated[
        str | None, Option(metavar="TEXT", help="A new one gives new namespaces. Or AICR_RUN_ID.")
    ] = None,
    fabric: Annotated[
        str | None, Option(metavar="NAME", help="For a check that has a choice. Or AICR_NCCL_FABRIC.")
    ] = None,
    runtime_image: Annotated[
        str | None, Option(metavar="IMAGE", help="Replaces the workload image. Or AICR_NCCL_RUNTIME_IMAGE.")
    ] = None,
    server_image: Annotated[str, Option(metavar="IMAGE", help="Replaces inference-perf's server.")] = "",
    client_image: Annotated[str, Option(metavar="IMAGE", help="Replaces its client, which has aiperf.")] = "",
    tolerance: Tolerance = None,
    image_pull_secret: Annotated[
        list[str] | None, Option(metavar="NAME", help="A pull secret in each run's namespace. Repeatable.")
    ] = None,
    namespace_label: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A label for each run's namespace. Repeatable.")
    ] = None,
    queue: Annotated[str, Option(metavar="NAME", help="The Kueue ClusterQueue that admits the runs.")] = "",
    gang_scheduler: Annotated[
        str, Option(metavar="NAME", help="The pods' scheduler, such as kai-scheduler or volcano.")
    ] = "",
    gang_queue: Annotated[
        str, Option("--gang-queue", "--gang-scheduler-queue", metavar="NAME", help="Its queue.")
    ] = "",
    gang_queue_label: Annotated[
        str, Option(metavar="KEY", help="The label that it reads the queue from.")
    ] = "",
    registry_mirror: MirrorFlags = None,
    allow_unpinned: Annotated[
        bool, Option("--allow-unpinned", help="Accept images that have no digest.")
    ] = False,
    air_gapped: Annotated[
        bool, Option("--air-gapped", help="Fail on what is fetched at pod start, or cannot be redirected.")
    ] = False,
    trainer_manifests: Annotated[
        Path | None, Option(metavar="FILE", help="Trainer's install, for a cluster that has none.")
    ] = None,
    crd: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Also validate against these CRDs. Repeatable.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Make skips and warnings errors.")] = False,
) -> Given:
    """What to compile."""
    flags = Inputs(
        service=service,
        accelerator=accelerator,
        os=os_name,
        intent=intent,
        platform=platform,
        profile=profile,
        recipe=recipe,
        data=data or (),
        builtin_overlays=not no_builtin_overlays,
        node_names=node or (),
        nodes=nodes,
        inventory=inventory,
        node_selector=pairs("--node-selector", comma_separated(node_selector)),
        tolerations=toleration or (),
        sweep=sweep,
        rounds=rounds,
        max_parallel=max_parallel,
        retest=retest,
        campaign=campaign,
        previous=previous,
        topology=comma_separated(topology),
        repaired=comma_separated(repaired),
        max_gpu_hours=max_gpu_hours,
        only=comma_separated(only),
        parameters=pairs("--set", settings),
        run_id=_or_variable(run_id, "AICR_RUN_ID"),
        fabric=_or_variable(fabric, "AICR_NCCL_FABRIC"),
        runtime_image=_or_variable(runtime_image, "AICR_NCCL_RUNTIME_IMAGE"),
        server_image=server_image,
        client_image=client_image,
        tolerance=None if tolerance is None else parse_tolerance(tolerance),
        image_pull_secrets=image_pull_secret or (),
        namespace_labels=pairs("--namespace-label", namespace_label),
        queue=queue,
        gang_scheduler=gang_scheduler,
        gang_queue=gang_queue,
        gang_queue_label=gang_queue_label,
        registry_mirrors=pairs("--registry-mirror", registry_mirror),
        allow_unpinned=allow_unpinned,
        air_gapped=air_gapped,
        trainer_manifests=trainer_manifests,
        crds=crd or (),
        strict=strict,
    )
    return _over_config(flags, config)


def format_flags(
    form: Annotated[
        str | None, Option("--format", metavar="NAME", help="kustomize (the default), helm, argocd or flux.")
    ] = None,
    gate: Annotated[
        bool | None,
        Option("--gate/--no-gate", help="Judge the log in the launcher. Default: on for flux and argocd."),
    ] = None,
    source_url: Annotated[
        str, Option(metavar="URL", help="The Git or oci:// repository that Flux or Argo CD reads.")
    ] = "",
    source_path: Annotated[
        str, Option(metavar="PATH", help="The bundle's folder in it. Default: its root.")
    ] = "",
    source_revision: Annotated[
        str, Option(metavar="REF", help="Its branch, refs/tags/TAG, commit, or artifact tag or digest.")
    ] = "",
    source_name: Annotated[
        str, Option(metavar="NAME", help="Flux's source object. Default with no URL: flux-system.")
    ] = "",
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Of the Application, chart or Kustomizations. Default: aicr."),
    ] = None,
) -> dict[str, Any]:
    """Those fields of `Inputs` that were given."""
    given = {
        "format": form,
        "gate": gate,
        "source_url": source_url or None,
        "source_path": source_path or None,
        "source_revision": source_revision or None,
        "source_name": source_name or None,
        "gitops_name": name,
    }
    return {field: value for field, value in given.items() if value is not None}
