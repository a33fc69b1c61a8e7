apiVersion: v1
kind: Namespace
metadata:
  name: aicr-dcgm-diag-73c4bcce
  labels:
    aicr-compile/check: dcgm-diag
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
