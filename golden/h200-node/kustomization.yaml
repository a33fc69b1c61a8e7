apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/gpu-health/setup
- runs/gpu-health/job
- runs/dcgm-diag/setup
- runs/dcgm-diag/job
- runs/gpu-copy-bw/setup
- runs/gpu-copy-bw/job
- runs/nccl-node-bw/setup
- runs/nccl-node-bw/job
sortOptions:
  order: fifo
