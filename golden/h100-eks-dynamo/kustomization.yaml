apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/inference-perf/setup
- runs/inference-perf/job
sortOptions:
  order: fifo
