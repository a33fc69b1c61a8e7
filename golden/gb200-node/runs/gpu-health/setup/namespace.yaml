apiVersion: v1
kind: Namespace
metadata:
  name: aicr-gpu-health-a1b473f6
  labels:
    aicr-compile/check: gpu-health
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
