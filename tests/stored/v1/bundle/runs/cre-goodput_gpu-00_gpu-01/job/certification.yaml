apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata:
  name: aicr-cre-goodput
  namespace: aicr-cre-goodput-e3176b8b
  labels:
    aicr-compile/check: cre-training-goodput
    app.kubernetes.io/managed-by: aicr-compile
spec:
  categories:
  - domain: training
    variant: nemotron5-8b
  gpusPerNode: 8
  image: nvcr.io/nvidia/pytorch:25.08-py3@sha256:ace9a848c0ae543317e3c4763b6b4248961c47902625abfe3c77a0fb931c50fb
  nodesPerJob: 2
  resources:
    limits:
      cpu: "128"
      memory: "800Gi"
    requests:
      cpu: "64"
      memory: "500Gi"
  target:
    nodeNames:
    - gpu-00
    - gpu-01
  timeoutPerJob: "30m"
