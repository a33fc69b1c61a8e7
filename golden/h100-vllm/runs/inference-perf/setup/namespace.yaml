apiVersion: v1
kind: Namespace
metadata:
  name: aicr-inference-3fcde166
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
