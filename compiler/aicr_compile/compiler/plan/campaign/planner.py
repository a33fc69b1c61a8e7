"""Joins a campaign's stages, the eligible nodes and the last report into the runs of one bundle."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from aicr_compile.compiler.options import NodeOptions
from aicr_compile.core.errors import Diagnostic, InputError, Position, abbreviate, input_error
from aicr_compile.formats.bundle import Sweep
from aicr_compile.formats.campaign import CampaignStep, Stage
from aicr_compile.formats.report import Report

if TYPE_CHECKING:
    from aicr_compile.compiler.plan.campaign.step import StepRun

_BUDGET = "--max-gpu-hours"


class NoNextStep(InputError):
    """The campaign is done, or what it still needs cannot be run."""

    def __init__(self, flag: str, message: str, hint: str) -> None:
        super().__init__([Diagnostic(Position(flag), message, hint)])
        self.is_over_budget = flag == _BUDGET


def fitted(stages: Sequence[Stage], caps: Mapping[str, int | None], rounds: int | None) -> list[Stage]:
    """To the checks that can run, whose largest runs `caps` gives. One capped at a pair has no large run."""
    found = []
    for stage in stages:
        is_large = stage.scope in ("group", "fleet")
        most = {
            check: min(filter(None, (caps[check], stage.max_nodes.get(check))), default=0)
            for check in stage.checks
            if check in caps
        }
        most = {check: cap for check, cap in most.items() if not (is_large and cap == 2)}
        if most:
            turns = rounds if rounds and stage.scope == "pair" and not stage.across else stage.rounds
            limits = {check: cap for check, cap in most.items() if cap and is_large}
            found.append(replace(stage, checks=list(most), rounds=turns, max_nodes=limits))
    return found


def begin_step(
    options: NodeOptions,
    stages: list[Stage],
    pools: dict[str, list[list[str]]],
    previous: Report | None,
    repaired: Collection[str],
) -> CampaignStep:
    """Nodes that are repaired, join or become eligible get as many steps as the first had."""
    if not previous or not previous.campaign:
        return CampaignStep(options.campaign, 1, 1, "", options.seed, stages, pools)
    before = sorted({check for stage in previous.campaign.stages for check in stage.checks})
    if not set(before) <= pools.keys():
        message = f"the report is of a recipe with other checks: {abbreviate(before)}"
        raise input_error("--previous", message, "give the inputs of the first step")
    number = previous.campaign.step + 1
    since = number if repaired or _has_newcomers(pools, previous) else previous.campaign.since
    return CampaignStep(
        options.campaign, number, since, previous.bundle_digest or "", options.seed, stages, pools
    )


def _has_newcomers(pools: Mapping[str, list[list[str]]], previous: Report) -> bool:
    known = {node.name: node for node in previous.nodes or ()}
    pooled = ((name, check) for check in pools for pool in pools[check] for name in pool)
    return any(
        name not in known or known[name].gone or check in (known[name].left_out or ())
        for name, check in pooled
    )


def next_runs(sweep: Sweep, previous: Report | None, left_out: str) -> "list[StepRun]":
    """Raises NoNextStep if there are none."""
    # Loaded late, since most builds are no campaign's.
    from aicr_compile.compiler.plan.campaign.step import plan_step

    assert sweep.campaign
    if runs := plan_step(sweep, sweep.campaign, sweep.campaign.step, previous, sweep.repaired or ()).runs:
        return runs
    if previous and previous.campaign and previous.campaign.done:
        hint = "after a repair, add --repaired NODE; to start again, drop --previous"
        raise NoNextStep("--previous", "nothing to run: the campaign is done", hint)
    hint = left_out or "the nodes that it needs have left, or no stage fits those that there are"
    raise NoNextStep("--campaign", "nothing to run: no node needs and can take a test", hint)


def check_budget(worst: float, previous: Report | None, most: float | None) -> None:
    """Raises NoNextStep if a step's worst case, in GPU-hours, could take the campaign past its budget."""
    spent = previous.campaign.gpu_hours if previous and previous.campaign else 0
    if most is not None and spent + worst > most:
        message = (
            f"{spent:,.1f} GPU-hours are spent, and the next step could take {worst:,.1f}: more than {most:g}"
        )
        raise NoNextStep(_BUDGET, message, "raise it to go on")
