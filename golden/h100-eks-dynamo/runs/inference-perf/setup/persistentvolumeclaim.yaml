apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: aicr-model-cache
  namespace: aicr-inference-15e9676f
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: "100Gi"
