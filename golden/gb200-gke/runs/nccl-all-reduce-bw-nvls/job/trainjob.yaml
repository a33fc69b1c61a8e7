apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: nccl-all-reduce-tj
  namespace: aicr-nccl-nvls-f3a93375
  labels:
    aicr-compile/check: nccl-all-reduce-bw-nvls
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 2700
  runtimeRef:
    kind: TrainingRuntime
    name: nccl-all-reduce-runtime
    apiGroup: trainer.kubeflow.org
  trainer:
    numNodes: 2
