apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- runs/nccl-bw_gpu-00_gpu-01/setup
- runs/nccl-bw_gpu-00_gpu-01/job
- runs/cre-nccl_gpu-00_gpu-01/setup
- runs/cre-nccl_gpu-00_gpu-01/job
- runs/cre-goodput_gpu-00_gpu-01/setup
- runs/cre-goodput_gpu-00_gpu-01/job
sortOptions:
  order: fifo
