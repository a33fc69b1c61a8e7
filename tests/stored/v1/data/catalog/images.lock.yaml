kind: ImageLock
formatVersion: 1
images:
  public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9:
    digest: sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
    status: recorded
    source: NVIDIA/aicr
