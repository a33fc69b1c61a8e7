"""`cleanup` and `gc`: tear down what a run left behind."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from aicr_compile.applier import resources as r
from aicr_compile.applier.lock import lock_name
from aicr_compile.applier.ownership import (
    Tenancy,
    await_stale,
    creator_of,
    live_pods,
    run_namespaces,
    take_over,
    tenancy,
)
from aicr_compile.applier.session import Session
from aicr_compile.applier.teardown import Remains, confirm_gone, tear_down
from aicr_compile.applier.trainer import HOME, TrainerInstall
from aicr_compile.core.errors import RemoteError, abbreviate
from aicr_compile.core.located import Json
from aicr_compile.core.markup import count
from aicr_compile.formats.bundle import RunSpec


class Found(NamedTuple):
    """A namespace that an applier made, and whether its maker is gone."""

    name: str
    state: str
    abandoned: bool
    namespace: Json | None = None
    tenant: Tenancy | None = None


def cleanup(session: Session, runs: Sequence[RunSpec]) -> list[str]:
    """Tears down one bundle's runs, live pods and all, unless their owner is alive. Returns the problems."""
    wanted = {lock_name(runs), *(run.namespace for run in runs)}
    present = [item for item in session.kube.list(r.NAMESPACES) if r.name_of(item) in wanted]
    if not present:
        session.say("no namespace of this bundle is on the cluster")
    with ThreadPoolExecutor(32) as pool:
        problems = list(filter(None, pool.map(partial(_clean_one, session), present)))
    return problems + _remove_trainer(session)


def _clean_one(session: Session, namespace: Json) -> str:
    name = r.name_of(namespace)
    if not creator_of(namespace):
        return f"the applier did not create the namespace {name}, so it is left alone"
    try:
        tenant = await_stale(session, namespace)
        if tenant.held and not r.is_terminating(namespace):
            return f"{name} is in use by {tenant.holder}; interrupt that process, and it tears down by itself"
    except RemoteError as error:
        return f"{name}: {error}"
    return _remove(session, Found(name, "", True, namespace, tenant))


def survey(session: Session) -> list[Found]:
    """Every run that the applier has on the cluster, and its install of Trainer."""
    found = []
    for namespace in run_namespaces(session):
        name = r.name_of(namespace)
        tenant = tenancy(session, namespace)
        pods = live_pods(session, name)
        if r.is_terminating(namespace):
            state = "terminating" + (f", with {abbreviate(pods)} still alive" if pods else "")
            abandoned = True
        elif tenant.held:
            state = f"in use by {tenant.holder}"
            abandoned = False
        elif pods:
            state = f"has no owner, but {count(len(pods), 'live pod')}: `cleanup` on its bundle removes it"
            abandoned = False
        else:
            state = f"abandoned by {tenant.holder or creator_of(namespace)}"
            abandoned = True
        found.append(Found(name, state, abandoned, namespace, tenant))
    if TrainerInstall(session).is_ours():
        found.append(Found(HOME, "an install of Trainer, which goes once nothing uses it", True))
    return found


def remove_abandoned(session: Session, found: Sequence[Found]) -> list[str]:
    """Tears those down, and a Trainer install that nobody uses. Returns what went wrong."""
    with ThreadPoolExecutor(32) as pool:
        problems = list(
            filter(
                None,
                pool.map(
                    partial(_remove, session), [item for item in found if item.abandoned and item.namespace]
                ),
            )
        )
    return problems + _remove_trainer(session)


def _remove(session: Session, found: Found) -> str:
    assert found.namespace and found.tenant
    try:
        is_cre = bool(session.kube.list(r.CERTIFICATIONS, found.name))
        if r.is_terminating(found.namespace):
            remains = confirm_gone(session, found.namespace, is_cre)
        else:
            remains = tear_down(session, take_over(session, found.namespace, found.tenant), is_cre)
    except RemoteError as error:
        remains = Remains(str(error))
    if not remains.problem:
        session.say(f"warning: {remains.warning}" if remains.warning else f"{found.name}: removed")
    return remains.problem


def _remove_trainer(session: Session) -> list[str]:
    try:
        if reason := TrainerInstall(session).leave():
            session.say(f"Trainer stays installed: {reason}")
    except RemoteError as error:
        return [f"the install of Trainer remains: {error}"]
    return []
