apiVersion: v1
kind: Namespace
metadata:
  name: aicr-nccl-net-c7aa363c
  labels:
    aicr-compile/check: nccl-all-reduce-bw-net
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
