"""What a step of a campaign holds, in words."""

from collections import Counter

from aicr_compile.compiler.plan.planned import Plan
from aicr_compile.core.markup import count


def describe_step(plan: Plan) -> str:
    """Its runs, and their worst case. Empty for a bundle that is no step."""
    if not plan.sweep or not (campaign := plan.sweep.campaign):
        return ""
    stages = ", ".join(
        f"{stage} {number:,}" for stage, number in Counter(run.stage for run in plan.runs).items()
    )
    hours = sum(run.worst_gpu_hours for run in plan.runs)
    return (
        f"step {campaign.step} of {campaign.name}: {count(len(plan.runs), 'run')} ({stages}), "
        f"at worst {hours:,.1f} GPU-hours"
    )
