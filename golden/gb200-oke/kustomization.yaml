apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/nccl-all-reduce-bw-net/setup
- runs/nccl-all-reduce-bw-net/job
- runs/nccl-all-reduce-bw-nvls/setup
- runs/nccl-all-reduce-bw-nvls/job
sortOptions:
  order: fifo
