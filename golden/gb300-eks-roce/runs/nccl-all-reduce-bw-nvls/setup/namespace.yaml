apiVersion: v1
kind: Namespace
metadata:
  name: aicr-nccl-nvls-fe04dcb4
  labels:
    aicr-compile/check: nccl-all-reduce-bw-nvls
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
