"""Every kind of finding. A code never changes its meaning; docs/troubleshooting.md explains each."""

from typing import Literal

# fmt: off
Code = Literal[
    # Thresholds
    "threshold-met", "threshold-missed", "threshold-eased", "metric-missing", "metric-unreadable",
    "metric-measured", "no-floor", "like-runs-met", "like-runs-missed", "passed-earlier", "outlier",
    # How the program ended
    "benchmark-failed", "deadline-passed",
    "hung-again", "never-began", "killed", "cuda-mismatch", "library-missing",
    "program-missing", "ssh-refused", "too-few-slots", "worker-lost", "daemons-not-started",
    # The log
    "log-missing", "log-cut", "log-gap", "log-overflow", "json-malformed",
    # NCCL
    "values-right", "wrong-values", "values-unchecked", "ranks-complete", "too-few-ranks", "ranks-split",
    "ranks-unlisted", "transport-proven", "wrong-transport", "transport-unproven", "network-unknown",
    "transport-waived", "output-missing",
    "header-missing", "row-unreadable", "bandwidth-missing", "size-lowered", "other-collective",
    "other-workload", "several-runs",
    # One node
    "gpus-healthy", "gpu-missing", "gpu-lost", "ecc-errors", "ecc-off", "rows-remapping", "pcie-narrow",
    "gpu-throttled", "nvlinks-up", "nvlinks-down", "nvlinks-unshown", "fabric-unhealthy",
    "fabric-not-ready", "recovery-needed", "health-unknown", "dcgm-passed", "dcgm-failed", "dcgm-setup",
    "dcgm-skipped", "copy-corrupt", "copy-untested", "tool-broke", "burn-in-complete", "burn-in-short",
    # Inference
    "requests-answered", "requests-failed", "answers-short", "benchmark-cut-short", "server-not-ready",
    "server-restarted", "model-missing",
    # Pods and nodes
    "precondition-failed", "workers-shared-node", "container-failed", "job-failed", "out-of-memory",
    "pod-deleted", "pod-disrupted", "worker-stopped", "other-nodes", "other-image", "node-out-of-service",
    "workers-gone", "gate-failed",
    # The applier and the evidence
    "run-timed-out", "run-stuck",
    "never-admitted", "run-interrupted", "run-error", "run-unfinished", "evidence-missing",
    "evidence-refused", "evidence-stale", "evidence-too-old", "marker-missing", "log-identical",
    "failed-in-other-attempt", "log-only", "settings-changed",
    # CRE
    "cre-failed", "cre-unfinished", "cre-not-started", "cre-objects-missing", "cre-nodes-unknown",
    "cre-dropped-node", "cre-split-group", "measurement-missing", "measurement-foreign",
    "measurement-partial", "measurement-unreadable", "cre-earlier-threshold", "cre-overrode-resources",
]
# fmt: on
