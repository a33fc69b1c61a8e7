apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata:
  name: aicr-cre-nccl
  namespace: aicr-cre-nccl-eb346b0a
  labels:
    aicr-compile/check: nccl-cre-all-reduce-bw
    app.kubernetes.io/managed-by: aicr-compile
spec:
  categories:
  - domain: communication
    variant: nccl-all-reduce
  gpusPerNode: 8
  image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
  maxBytes: "16G"
  nodesPerJob: 2
  target:
    nodeNames:
    - gpu-00
    - gpu-01
  thresholds:
    busBandwidthGBps: "value >= 270"
  timeoutPerJob: "30m"
