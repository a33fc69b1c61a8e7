apiVersion: v1
kind: Namespace
metadata:
  name: aicr-nccl-node-abf30daf
  labels:
    aicr-compile/check: nccl-node-bw
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
