apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/nccl-cre-all-reduce-bw/setup
- runs/nccl-cre-all-reduce-bw/job
- runs/cre-training-goodput/setup
- runs/cre-training-goodput/job
sortOptions:
  order: fifo
