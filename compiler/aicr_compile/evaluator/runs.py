"""Judges one run of a bundle by its evidence."""

from aicr_compile.core.located import Json
from aicr_compile.evaluator import causes, pods
from aicr_compile.evaluator.blame import culprit, locate_gpu
from aicr_compile.evaluator.certification import coverage, judge_certification
from aicr_compile.evaluator.evidence import Evidence
from aicr_compile.evaluator.judge.model import INCONCLUSIVE, NOTE, Demand, Finding, Run, lacks, led_by
from aicr_compile.evaluator.judge.verdict import judge_log
from aicr_compile.evaluator.logfile import chunks_of
from aicr_compile.evaluator.measurements import judge_measurements
from aicr_compile.evaluator.results import result
from aicr_compile.formats.demand import log_demand
from aicr_compile.formats.evidence import LAUNCHER_LOG, RECORD


def judge_run(run: Json, transports: Json, evidence: Evidence | None) -> Json:
    entry = {key: run[key] for key in ("namespace", "workloadDigest", "transport", "thresholds", "nodes")}
    if evidence and (evidence.record or evidence.log):
        return _judge(run, transports, evidence, entry)
    if evidence and evidence.refusal:
        finding = Finding(
            INCONCLUSIVE,
            f"the evidence in {evidence.folder} is refused: {evidence.refusal}",
            "Run this bundle, or evaluate the one that ran.",
        )
    else:
        finding = Finding(
            INCONCLUSIVE,
            "there is no evidence of this run",
            f"Run it, collect it, or save its log as {run['namespace']}/{LAUNCHER_LOG}.",
        )
    return result(run["name"], run["check"], [finding], {}) | entry | {"evidence": "none", "images": []}


def _judge(run: Json, transports: Json, evidence: Evidence, entry: Json) -> Json:
    record, is_cre = evidence.record or {}, run["kind"] == "Certification"
    findings: list[Finding] = []
    metrics: Json = {}
    log = logged_ending = None
    if run["transport"] and evidence.log:
        # CRE's figure is its own measurement; its log still has to prove everything else.
        threshold = None if is_cre else run["thresholds"][0]
        demand = Demand(**log_demand(run, transports[run["transport"]], threshold))
        judgement = judge_log(chunks_of(evidence.log), demand)
        log, logged_ending = judgement.run, judgement.ending
        findings += [finding for finding in judgement.findings if finding is not logged_ending]
        metrics["busbw"] = None if is_cre else judgement.busbw
        if (rank := culprit(log, demand)) and (gpu := locate_gpu(rank, record)):
            entry["faultyGpus"] = [gpu]
    elif run["transport"]:
        findings.append(lacks("the launcher left no log", f"Read the events in {RECORD}."))
    findings += pods.placement(run, record) + pods.troubled_nodes(record)

    cause = causes.outside_cause(record, workers_only_serve=bool(run["transport"])) or logged_ending
    if is_cre:
        excused = bool(cause and cause.verdict == INCONCLUSIVE)
        findings += _judge_cre(run, record, log, excused, metrics, entry)
    elif not cause and (
        failure := causes.trainjob_failure(record, bool(record.get("gate", run["gate"])), log)
    ):
        findings = [failure, *findings] if failure.verdict == NOTE else led_by(failure, findings)
    if (unfinished := causes.unfinished(record)) != cause:
        findings = led_by(unfinished, findings)
    findings = led_by(cause, findings)
    if not record:
        message = (
            f"the evidence is only {LAUNCHER_LOG}, matched by its folder's name: "
            "nothing shows which nodes or image ran"
        )
        findings.append(Finding(NOTE, message))
    if pods.strayed(run, record) or ("cre" in record and is_cre and coverage(run, record["cre"])):
        entry["misplaced"] = True  # It is no test of the nodes that it names.

    entry |= {key: record[key] for key in ("startedAt", "finishedAt") if key in record}
    entry["nodes"] = run["nodes"] or sorted({pod["node"] for pod in pods.workers(record)})
    entry |= {"evidence": "full" if record else "log-only", "images": pods.images_that_ran(record)}
    return result(run["name"], run["check"], findings, metrics, log) | entry


def _judge_cre(
    run: Json, record: Json, log: Run | None, excused: bool, metrics: Json, entry: Json
) -> list[Finding]:
    """Adds CRE's figures to `metrics`, and its curve and failed nodes to `entry`."""
    if "cre" not in record:
        message = "the evidence holds no Certification and no measurement"
        return [lacks(message, "Save them with `aicr-compile collect`.")]
    largest = max((row.size for row in log.rows), default=0) if log else 0
    measured = judge_measurements(record["cre"], run["thresholds"], largest)
    metrics.update(measured.metrics)
    entry["failedNodes"] = record["cre"].get("failedNodes", [])
    if measured.curve:
        entry["curve"] = measured.curve
    return judge_certification(run, record, metrics.get("busbw"), excused) + measured.findings
