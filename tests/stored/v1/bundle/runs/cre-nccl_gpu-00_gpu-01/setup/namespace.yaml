apiVersion: v1
kind: Namespace
metadata:
  name: aicr-cre-nccl-eb346b0a
  labels:
    aicr-compile/check: nccl-cre-all-reduce-bw
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
