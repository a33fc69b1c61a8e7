apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: nccl-all-reduce-tj
  namespace: aicr-nccl-net-38d933a9
  labels:
    aicr-compile/check: nccl-all-reduce-bw-net
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 2700
  runtimeRef:
    kind: TrainingRuntime
    name: nccl-all-reduce-runtime
    apiGroup: trainer.kubeflow.org
  trainer:
    numNodes: 2
