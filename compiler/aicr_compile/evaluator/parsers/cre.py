"""What NVIDIA's Cluster Readiness Engine measured, and what its Certification says of the run."""

from collections.abc import Sequence

from aicr_compile.evaluator.findings import lacks
from aicr_compile.evaluator.parsers import nccl_tests
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading, refuse_other_metrics
from aicr_compile.formats.demand import Demand, Metric

_UNITS = {
    "busbw": "GB/s",
    "goodput": "",
    "avgTFLOPSPerGPU": "TFLOPS",
    "avgStepTimeSec": "s",
    "interruptionCount": "",
    "lostWorkTimeSec": "s",
}


def _is_bandwidth(metrics: Sequence[Metric]) -> bool:
    return any(metric["name"] == "busbw" for metric in metrics)


def read(output: Output, demand: Demand) -> Reading:
    """The figures are CRE's own. Where a transport is demanded, the log still has to prove all else."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.cre_objects.certification import coverage, judge_certification
    from aicr_compile.evaluator.parsers.cre_objects.measurements import read_bandwidth, read_goodput

    log = nccl_tests.read(output, demand) if demand.transport else Reading({}, [])
    if not output.record or not output.record.cre:
        message = "the evidence holds no Certification and no measurement"
        missing = lacks("cre-objects-missing", message, "Save them with `aicr-compile collect`.")
        return log._replace(figures={}, findings=[*log.findings, missing])
    cre = output.record.cre
    if _is_bandwidth(demand.metrics):
        measured = read_bandwidth(cre, largest_in_log=max(log.curve or (), default=0))
    else:
        measured = read_goodput(cre)
    peak = next((figure.value for figure in measured.figures.get("busbw", ())), None)
    left_out = coverage(output.node_names, cre)
    return log._replace(
        figures=measured.figures,
        findings=[
            *log.findings,
            *judge_certification(output.record, cre, peak),
            *left_out,
            *measured.findings,
        ],
        provisional=measured.provisional,
        misplaced=bool(left_out),
        curve=measured.curve or log.curve,
    )


PARSER = Parser(read, refuse_other_metrics(_UNITS), runs_collective=_is_bandwidth, needs_objects="cre")
