"""cleanup, gc, inventory and rbac, and what every cluster command shares."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from aicr_compile.applier import gc, rights
from aicr_compile.applier.inventory import take_inventory
from aicr_compile.applier.kube import USUAL_QPS, Kube
from aicr_compile.applier.kubeconfig import Kubeconfig
from aicr_compile.applier.session import Session
from aicr_compile.cli.flags import BundleFolder, OutputFile, namespaced
from aicr_compile.cli.guard import refuse_overwriting
from aicr_compile.cli.output import FAILED, OK, REMOTE, emit, say
from aicr_compile.cli.parameters import Argument, Option, with_flags
from aicr_compile.core.duration import parse_duration
from aicr_compile.core.errors import input_error, require_format, suggest
from aicr_compile.core.markup import text_table
from aicr_compile.core.names import GPU
from aicr_compile.core.yamlwrite import dump, dump_all
from aicr_compile.formats.stored import StoredBundle

TeardownTimeout = Annotated[str, Option(metavar="DURATION", help="How long pods may take to go.")]
CopySecret = Annotated[
    list[str] | None,
    Option(
        metavar="NAMESPACE/NAME", help="A pull secret or token to copy into each run's namespace. Repeatable."
    ),
]


def cluster_flags(
    kubeconfig: Annotated[
        Path | None,
        Option(metavar="FILE", help="Default: KUBECONFIG, ~/.kube/config, or the pod's own account."),
    ] = None,
    context: Annotated[str | None, Option(metavar="NAME", help="The kubeconfig's context.")] = None,
    qps: Annotated[float, Option(metavar="N", help="The most requests to send in a second.")] = USUAL_QPS,
) -> Callable[[], Session]:
    """A way to reach the cluster, for when it is first needed."""
    if not 0 < qps < math.inf:
        raise input_error("--qps", f"{qps:g} is not a rate above zero")
    return lambda: Session(Kube(Kubeconfig(kubeconfig, context), qps), say)


def exit_for(problems: Sequence[str], otherwise: int = OK) -> SystemExit:
    """Says the problems, and gives the exit code."""
    for problem in problems:
        say(f"error: {problem}")
    return SystemExit(REMOTE if problems and otherwise != FAILED else otherwise)


@with_flags(open_session=cluster_flags)
def cleanup_command(
    open_session: Callable[[], Session], folder: BundleFolder, teardown_timeout: TeardownTimeout = "3m"
) -> None:
    """Tear down what `run` left of one bundle.

    \b
    Example:
      aicr-compile cleanup out
    """
    runs = StoredBundle(folder).index.runs
    seconds = parse_duration(teardown_timeout, "--teardown-timeout")
    raise exit_for(gc.cleanup(replace(open_session(), teardown_timeout=seconds), runs))


@with_flags(open_session=cluster_flags)
def gc_command(
    open_session: Callable[[], Session],
    yes: Annotated[bool, Option("--yes", help="Delete the abandoned ones.")] = False,
    teardown_timeout: TeardownTimeout = "3m",
) -> None:
    """List the applier's runs on a cluster, and which are abandoned.

    \b
    Example:
      aicr-compile gc --yes
    """
    session = replace(open_session(), teardown_timeout=parse_duration(teardown_timeout, "--teardown-timeout"))
    found = gc.survey(session)
    emit(
        text_table(("NAMESPACE", "STATE"), [item[:2] for item in found]) + "\n"
        if found
        else "The applier has nothing on this cluster.\n"
    )
    if yes:
        raise exit_for(gc.remove_abandoned(session, found))
    if any(item.abandoned for item in found):
        say("nothing was deleted; add --yes for that")


@with_flags(open_session=cluster_flags)
def inventory_command(
    open_session: Callable[[], Session],
    form: Annotated[str, Option("--format", metavar="NAME", help="json or yaml.")] = "json",
    gpu_resource: Annotated[str, Option(metavar="NAME", help="The resource by which pods hold GPUs.")] = GPU,
    output: OutputFile = None,
) -> None:
    """Print a cluster's nodes and the GPUs in use, for --inventory.

    \b
    Example:
      aicr-compile inventory -o nodes.json
    """
    require_format(form, ("json", "yaml"))
    refuse_overwriting(output, ())
    kube = open_session().kube
    refuse_overwriting(output, kube.config.files)
    inventory = take_inventory(kube, gpu_resource)
    emit(
        dump(inventory) if form == "yaml" else json.dumps(inventory, indent=1, sort_keys=True) + "\n", output
    )


def rbac_command(
    commands: Annotated[
        list[str] | None,
        Argument(
            metavar="[COMMAND]...", help="accept, run, collect, cleanup, gc or inventory. Default: all."
        ),
    ] = None,
    service_account: Annotated[
        str | None, Option(metavar="NAMESPACE/NAME", help="Also bind the roles to this account.")
    ] = None,
    install_trainer: Annotated[
        bool,
        Option("--install-trainer", help="Add the rights to install Trainer, which amount to cluster-admin."),
    ] = False,
    copy_secret: CopySecret = None,
) -> None:
    """Print the rights that each cluster command needs.

    \b
    Example:
      aicr-compile rbac run --service-account ci/acceptance | kubectl apply -f -
    """
    for name in commands or ():
        if name not in rights.COMMANDS:
            raise input_error("rbac", f"{name!r} is not a cluster command", suggest(name, rights.COMMANDS))
    roles = {name: rights.COMMANDS[name] for name in commands or rights.COMMANDS}
    roles |= {"install-trainer": rights.INSTALL_TRAINER} if install_trainer else {}
    roles |= {"copy-secret": rights.COPY_SECRET} if copy_secret else {}
    account = namespaced("--service-account", service_account) if service_account else None
    emit(
        dump_all(
            rights.role_objects(
                roles, account, [namespaced("--copy-secret", text) for text in copy_secret or ()]
            )
        )
    )
