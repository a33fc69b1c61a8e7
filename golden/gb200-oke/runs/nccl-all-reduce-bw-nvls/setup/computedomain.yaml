apiVersion: resource.nvidia.com/v1beta1
kind: ComputeDomain
metadata:
  name: nccl-all-reduce-cd
  namespace: aicr-nccl-nvls-4a2b0c04
  labels:
    aicr-compile/check: nccl-all-reduce-bw-nvls
    app.kubernetes.io/managed-by: aicr-compile
spec:
  channel:
    allocationMode: Single
    resourceClaimTemplate:
      name: nccl-all-reduce-imex
  numNodes: 0
