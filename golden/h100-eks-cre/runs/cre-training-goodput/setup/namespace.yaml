apiVersion: v1
kind: Namespace
metadata:
  name: aicr-cre-goodput-6321f79d
  labels:
    aicr-compile/check: cre-training-goodput
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
