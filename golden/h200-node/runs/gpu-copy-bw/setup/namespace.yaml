apiVersion: v1
kind: Namespace
metadata:
  name: aicr-gpu-copy-dcf22243
  labels:
    aicr-compile/check: gpu-copy-bw
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
