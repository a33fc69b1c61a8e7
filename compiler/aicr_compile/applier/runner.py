"""`run` and `collect`: what is checked and taken before the driver starts, and given back after it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from aicr_compile.applier import preflight, rights, room
from aicr_compile.applier import resources as r
from aicr_compile.applier.driver import Agenda, Driver, Listener
from aicr_compile.applier.life.schedule import Schedule, widest_wave
from aicr_compile.applier.life.view import Duty, Terms
from aicr_compile.applier.lock import take_lock
from aicr_compile.applier.outcome import Outcome
from aicr_compile.applier.ownership import Claim
from aicr_compile.applier.readiness import trainer_problems
from aicr_compile.applier.saving import Origin
from aicr_compile.applier.session import Session
from aicr_compile.applier.teardown import tear_down
from aicr_compile.applier.trainer import TrainerInstall
from aicr_compile.applier.work import Setting
from aicr_compile.core.errors import Position, RemoteError, abbreviate, input_error
from aicr_compile.core.located import Json, Located
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import Bundle, RunObjects, RunSpec
from aicr_compile.formats.stored import StoredBundle

_USUAL_QUEUE_SECONDS = 3600  # for a job that a site's default queue captures


class RunOptions(NamedTuple):
    """What the user asks of `run`."""

    skip_preflight: bool = False
    keep: bool = False
    copy_secrets: Sequence[tuple[str, str]] = ()


class Undertaking(NamedTuple):
    """One process's part of an attempt."""

    attempt: Attempt
    evidence: Path
    listener: Listener
    settled: Collection[str] | None = None  # when it resumes: the namespaces of the runs to skip


class _Checked(NamedTuple):
    samples: list[RunObjects[Json]]  # the objects of one run of each check
    secrets: list[Json]
    trainer: list[Json]  # to install
    obstacles: dict[str, str]


def rehearse_bundle(session: Session, bundle: StoredBundle, options: RunOptions) -> None:
    """The preflight, and a dry run on the server. Raises what it finds."""
    checked = _preflight(session, bundle, options, resuming=False)
    preflight.check_namespaces(session, bundle.index.runs, resumed="")
    preflight.dry_run(session, checked.samples)


def run_bundle(session: Session, bundle: StoredBundle, options: RunOptions, task: Undertaking) -> Outcome:
    """Raises only while no run has started."""
    runs = bundle.index.runs
    resuming = task.settled is not None
    room.check_descriptors(widest_wave(runs))
    room.check_disk(task.evidence, [run for run in runs if run.namespace not in (task.settled or ())])
    checked = _preflight(session, bundle, options, resuming)
    problems = list[str]()
    if not resuming:  # so that a refusal leaves the cluster as it is
        preflight.check_namespaces(session, runs, resumed="")
    with (
        _trainer_installed(session, checked.trainer, options, problems),
        _locked(session, runs, resuming, problems) as lock,
    ):
        leftovers = preflight.check_namespaces(session, runs, task.attempt.id) if resuming else {}
        terms = _what_is_left(session, bundle.index, task.settled or (), leftovers, options.keep)
        schedule = Schedule([item.run for item in terms], widest_wave(runs))
        agenda = Agenda(terms, schedule, leftovers, checked.obstacles, lambda: bool(lock and lock.lease.lost))
        setting = Setting(session, bundle, task.evidence, _origin(session, "run", task), checked.secrets)
        outcome = Driver(setting, agenda, task.listener).drive()
    outcome.problems += problems
    return outcome


def collect_bundle(session: Session, bundle: StoredBundle, task: Undertaking, wait: bool) -> Outcome:
    """The evidence of a bundle that something else applied. It only reads."""
    runs = bundle.index.runs
    room.check_descriptors(len(runs))
    room.check_disk(task.evidence, runs)
    terms = [_terms(session, bundle.index, run, Duty.AWAIT if wait else Duty.LOOK) for run in runs]
    setting = Setting(session, bundle, task.evidence, _origin(session, "collect", task))
    return Driver(setting, Agenda(terms, schedule=None), task.listener).drive()


def _origin(session: Session, command: Literal["run", "collect"], task: Undertaking) -> Origin:
    return Origin(command, task.attempt, session.kube.call("GET", "/version")["gitVersion"])


def _what_is_left(
    session: Session, bundle: Bundle, settled: Collection[str], leftovers: Mapping[str, Json], keep: bool
) -> list[Terms]:
    """In the order of their waves, but for those that are on their nodes already."""
    terms = []
    for run in sorted(bundle.runs, key=lambda run: (run.namespace not in leftovers, run.wave)):
        if run.namespace not in settled:
            terms.append(_terms(session, bundle, run, Duty.RUN)._replace(keep=keep))
        elif run.namespace in leftovers and not keep:
            terms.append(_terms(session, bundle, run, Duty.REMOVE))
    own_pods = (item.run for item in terms if item.check.saving.own_pods)
    if early := next((run for run in own_pods if (session.timeout or 0) > run.deadline_seconds), None):
        session.say(
            f"warning: {early.name}: the {early.kind}'s own deadline comes before --timeout; "
            "the recipe's `timeout` sets it"
        )
    return terms


def _terms(session: Session, bundle: Bundle, run: RunSpec, duty: Duty) -> Terms:
    # By default a run of ours ends just ahead of its job's own backstop, which deletes the logs.
    limit = session.timeout or run.deadline_seconds - (30 if duty is Duty.RUN else 0)
    queue_limit = session.queue_timeout or (run.queueing.seconds if run.queueing else _USUAL_QUEUE_SECONDS)
    return Terms(
        run, bundle.checks[run.check], duty, limit, queue_limit, session.grace, session.teardown_timeout
    )


def _preflight(session: Session, bundle: StoredBundle, options: RunOptions, resuming: bool) -> _Checked:
    index = bundle.index
    # The runs of a check hold the same kinds.
    samples = [bundle.objects(run) for run in {run.check: run for run in index.runs}.values()]
    kinds = {item["kind"] for objects in samples for item in objects.in_order()}
    trainer = [] if index.trainer.declared or not preflight.needs_trainer(index) else bundle.trainer_objects()
    if not options.skip_preflight:
        preflight.check_rights(session, kinds, rights.COPY_SECRET if options.copy_secrets else [])
    if trainer and not TrainerInstall(session).is_needed():
        trainer = []
    obstacles = {}
    if not options.skip_preflight:
        if trainer:
            preflight.check_rights(session, set(), rights.INSTALL_TRAINER)
        obstacles = preflight.check_cluster(session, index, samples, bool(trainer), resuming)
    named = _named_secrets(samples)
    copied = {name for _, name in options.copy_secrets}
    for name in sorted(named - copied):
        session.say(
            f"warning: the runs need the Secret {name}. Unless something copies it in, add --copy-secret"
        )
    if options.keep and any(run.has_server for run in index.runs):
        session.say("warning: with --keep, a server holds its GPUs until `cleanup`")
    secrets = [_read_secret(session, *source, named) for source in options.copy_secrets]
    return _Checked(samples, secrets, trainer, obstacles)


def _named_secrets(samples: Sequence[RunObjects[Json]]) -> set[str]:
    """Those from which a container takes a variable."""
    leaves = (leaf for objects in samples for leaf in Located.of(objects.in_order(), Position("")).leaves())
    return {value.text for path, value in leaves if path[-2:] == ("secretKeyRef", "name")}


@contextmanager
def _trainer_installed(
    session: Session, objects: Sequence[Json], options: RunOptions, problems: list[str]
) -> Iterator[None]:
    if not objects:
        yield
        return
    install = TrainerInstall(session)
    install.join(objects)
    try:
        # An install that was there already has not been through the preflight.
        if not options.skip_preflight and (unready := trainer_problems(session.kube)):
            raise RemoteError(f"Trainer is not ready: {abbreviate(unready)}")
        yield
    finally:
        try:
            if reason := install.leave():
                session.say(
                    f"warning: Trainer stays installed: {reason}. `gc --yes` removes it once it is unused"
                )
        except RemoteError as error:
            problems.append(str(error))


@contextmanager
def _locked(
    session: Session, runs: Sequence[RunSpec], outwait: bool, problems: list[str]
) -> Iterator[Claim | None]:
    lock = take_lock(session, runs, outwait)
    try:
        yield lock
    finally:
        if lock:
            problems += filter(None, [tear_down(session, lock, is_cre=False).problem])


def _read_secret(session: Session, namespace: str, name: str, named: Collection[str]) -> Json:
    secret = session.kube.get(r.SECRETS, namespace, name)
    if not secret:
        raise RemoteError(f"--copy-secret: the cluster has no Secret {namespace}/{name}")
    if not secret.get("type", "").startswith("kubernetes.io/docker") and name not in named:
        message = (
            f"{namespace}/{name} is not a pull secret, and no run names it: its type is {secret.get('type')}"
        )
        raise input_error("--copy-secret", message)
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": secret["type"],
        "data": secret.get("data", {}),
    }
