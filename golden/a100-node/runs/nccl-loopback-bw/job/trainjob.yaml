apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: nccl-all-reduce-tj
  namespace: aicr-nccl-loopback-e96febb3
  labels:
    aicr-compile/check: nccl-loopback-bw
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 1800
  runtimeRef:
    kind: TrainingRuntime
    name: nccl-all-reduce-runtime
    apiGroup: trainer.kubeflow.org
  trainer:
    numNodes: 1
