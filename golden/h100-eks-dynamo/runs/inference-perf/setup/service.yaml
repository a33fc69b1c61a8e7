apiVersion: v1
kind: Service
metadata:
  name: aicr-inference-workers
  namespace: aicr-inference-15e9676f
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
spec:
  clusterIP: None
  selector:
    aicr-compile/server: worker
