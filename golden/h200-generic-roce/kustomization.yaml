apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/nccl-all-reduce-bw/setup
- runs/nccl-all-reduce-bw/job
sortOptions:
  order: fifo
