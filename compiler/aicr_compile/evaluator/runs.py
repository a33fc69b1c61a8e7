"""Judges one run of a bundle by its evidence."""

from aicr_compile.core.node import Json
from aicr_compile.evaluator import pods
from aicr_compile.evaluator.certification import judge_certification
from aicr_compile.evaluator.evidence import Evidence
from aicr_compile.evaluator.judge.model import INCONCLUSIVE, NOTE, Demand, Finding
from aicr_compile.evaluator.judge.verdict import culprit, judge_log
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
    findings = pods.unfinished(record) + pods.placement(run, record)
    metrics: Json = {}
    log = None
    if run["transport"] and evidence.log:
        # CRE's figure is its own measurement; its log still has to prove everything else.
        demand = Demand(
            **log_demand(run, transports[run["transport"]], None if is_cre else run["thresholds"][0])
        )
        judgement = judge_log(chunks_of(evidence.log), demand)
        log, findings = judgement.run, findings + judgement.findings
        metrics["busbw"] = None if is_cre else judgement.busbw
        if (rank := culprit(log, demand)) and (gpu := pods.locate_gpu(rank, record)):
            entry["faultyGpus"] = [gpu]
    elif run["transport"]:
        findings.append(
            Finding(INCONCLUSIVE, "the launcher left no log", f"Read the events and pods in {RECORD}.")
        )

    if not record:
        findings.append(
            Finding(
                NOTE,
                f"the evidence is only {LAUNCHER_LOG}, matched by its folder's name: nothing shows which "
                "nodes or image ran",
            )
        )
    if not is_cre:
        findings += pods.trainjob_ending(run, record, log)
    elif "cre" in record:
        largest = max((row.size for row in log.rows), default=0) if log else 0
        measured = judge_measurements(record["cre"], run["thresholds"], largest)
        metrics |= measured.metrics
        findings += judge_certification(run, record, metrics.get("busbw")) + measured.findings
        entry |= {"failedNodes": record["cre"].get("failedNodes", [])} | (
            {"curve": measured.curve} if measured.curve else {}
        )
    else:
        findings.append(
            Finding(
                INCONCLUSIVE,
                "the evidence holds no Certification and no measurement",
                "Save them with `aicr-compile collect`.",
            )
        )

    entry |= {key: record[key] for key in ("startedAt", "finishedAt") if key in record}
    entry["nodes"] = run["nodes"] or sorted({pod["node"] for pod in pods.workers(record)})
    entry |= {"evidence": "full" if record else "log-only", "images": pods.images_that_ran(record)}
    return result(run["name"], run["check"], findings, metrics, log) | entry
