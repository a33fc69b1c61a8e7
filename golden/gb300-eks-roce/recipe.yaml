apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - eks
  - eks-training
  - gb300-eks-training
componentRefs:
- name: cert-manager
- name: gpu-operator
- name: kai-scheduler
- name: kube-prometheus-stack
- name: nvidia-dra-driver-gpu
constraints:
- name: K8s.server.version
  value: ">= 1.34"
criteria:
  accelerator: gb300
  intent: training
  os: any
  platform: any
  service: eks
deploymentOrder:
- cert-manager
- gpu-operator
- kai-scheduler
- kube-prometheus-stack
- nvidia-dra-driver-gpu
validation:
  performance:
    checks:
    - nccl-all-reduce-bw-net
    - nccl-all-reduce-bw-nvls
    constraints:
    - name: nccl-all-reduce-bw-net
      value: ">= 40"
    - name: nccl-all-reduce-bw-nvls
      value: ">= 700"
