"""`run`: the preflight, then each wave, with its runs side by side."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from aicr_compile.applier import preflight, rights
from aicr_compile.applier import resources as r
from aicr_compile.applier.onerun import Result, Task, carry_out
from aicr_compile.applier.ownership import Claim, claim
from aicr_compile.applier.readiness import trainer_problems
from aicr_compile.applier.session import Session
from aicr_compile.applier.trainer import TrainerInstall
from aicr_compile.core.errors import InputError, RemoteError, abbreviate, input_error
from aicr_compile.core.located import Json
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import waves
from aicr_compile.formats.stored import StoredBundle


class RunOptions(NamedTuple):
    evidence: Path
    attempt: Attempt | None  # None for a dry run
    skip_preflight: bool = False
    keep: bool = False
    copy_secrets: Sequence[tuple[str, str]] = ()


class Outcome(NamedTuple):
    saved: set[str]  # the runs whose evidence this invocation wrote
    problems: list[str]


def run_bundle(session: Session, bundle: StoredBundle, options: RunOptions) -> Outcome:
    """Raises only while no run has started."""
    install = TrainerInstall(session)
    # The runs of a check hold the same kinds.
    samples = [bundle.objects(run) for run in {run.check: run for run in bundle.index.runs}.values()]
    kinds = {item["kind"] for objects in samples for item in objects.in_order()}
    trainer = (
        []
        if bundle.index.trainer.declared or not preflight.needs_trainer(bundle.index)
        else bundle.trainer_objects()
    )
    if not options.skip_preflight:
        preflight.check_rights(session, kinds, rights.COPY_SECRET if options.copy_secrets else [])
    installs = bool(trainer) and install.is_needed()
    if not options.skip_preflight:
        if installs:
            preflight.check_rights(session, set(), rights.INSTALL_TRAINER)
        preflight.check_cluster(session, bundle.index, samples, installs)
    preflight.check_namespaces(session, bundle.index.runs)
    secrets = [_read_secret(session, *source) for source in options.copy_secrets]
    outcome = Outcome(set(), [])
    if not options.attempt:
        preflight.dry_run(session, samples)
        return outcome
    if installs:
        install.join(trainer)
    try:
        # An install that was there already has not been through the preflight.
        if installs and not options.skip_preflight and (problems := trainer_problems(session.kube)):
            raise RemoteError(f"Trainer is not ready: {abbreviate(problems)}")
        _run_waves(session, bundle, options, secrets, outcome)
    finally:
        if installs:
            try:
                if reason := install.leave():
                    session.say(
                        f"warning: Trainer stays installed: {reason}. `gc --yes` removes it once it is unused"
                    )
            except RemoteError as error:
                outcome.problems.append(str(error))
    return outcome


def _read_secret(session: Session, namespace: str, name: str) -> Json:
    secret = session.kube.get(r.SECRETS, namespace, name)
    if not secret:
        raise RemoteError(f"--copy-secret: the cluster has no Secret {namespace}/{name}")
    if not secret.get("type", "").startswith("kubernetes.io/docker"):
        raise input_error(
            "--copy-secret", f"{namespace}/{name} is not a pull secret: its type is {secret.get('type')}"
        )
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": secret["type"],
        "data": secret.get("data", {}),
    }


def _run_waves(
    session: Session, bundle: StoredBundle, options: RunOptions, secrets: Sequence[Json], outcome: Outcome
) -> None:
    assert options.attempt
    grouped = waves(bundle.index.runs).values()
    for number, wave in enumerate(grouped, 1):
        if session.stop.is_set():
            outcome.problems.append(f"interrupted before wave {number} of {len(grouped)}")
            return
        session.say(f"wave {number} of {len(grouped)}: {len(wave)} run(s)")
        try:
            tasks = [
                Task(
                    run,
                    bundle.index.checks[run.check],
                    bundle.objects(run),
                    secrets,
                    options.evidence,
                    options.attempt,
                    options.keep,
                )
                for run in wave
            ]
            # The first claim is made alone, so that of two processes one gets the whole wave.
            first = claim(session, tasks[0].objects.namespace)
        except (RemoteError, InputError) as error:
            outcome.problems.append(str(error))
            return
        with ThreadPoolExecutor(len(tasks)) as pool:
            futures = [
                pool.submit(_claim_and_run, session, task, None if index else first)
                for index, task in enumerate(tasks)
            ]
        results = [future.result() for future in futures]
        outcome.saved.update(run.name for run, result in zip(wave, results, strict=True) if result.saved)
        outcome.problems.extend(problem for result in results for problem in result.problems)
        if any(result.must_stop for result in results):
            return


def _claim_and_run(session: Session, task: Task, claimed: Claim | None) -> Result:
    try:
        claimed = claimed or claim(session, task.objects.namespace)
    except RemoteError as error:
        return Result(problems=(str(error),), must_stop=True)
    return carry_out(session, task, claimed)
