apiVersion: v1
kind: Namespace
metadata:
  name: aicr-gpu-copy-efb3035d
  labels:
    aicr-compile/check: gpu-copy-bw
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
