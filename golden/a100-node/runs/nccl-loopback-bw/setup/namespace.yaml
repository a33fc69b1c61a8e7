apiVersion: v1
kind: Namespace
metadata:
  name: aicr-nccl-loopback-e96febb3
  labels:
    aicr-compile/check: nccl-loopback-bw
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
