apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/nccl-bw_gpu-00_gpu-02/setup
- runs/nccl-bw_gpu-00_gpu-02/job
- runs/nccl-bw_gpu-00_gpu-01/setup
- runs/nccl-bw_gpu-00_gpu-01/job
- runs/nccl-bw_gpu-01_gpu-02/setup
- runs/nccl-bw_gpu-01_gpu-02/job
sortOptions:
  order: fifo
