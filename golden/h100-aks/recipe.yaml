apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - aks
  - aks-training
  - h100-aks-training
componentRefs:
- name: cert-manager
- name: gpu-operator
- name: kai-scheduler
- name: kube-prometheus-stack
- name: nvidia-dra-driver-gpu
constraints:
- name: K8s.server.version
  value: ">= 1.32.4"
criteria:
  accelerator: h100
  intent: training
  os: any
  platform: any
  service: aks
deploymentOrder:
- cert-manager
- gpu-operator
- kai-scheduler
- kube-prometheus-stack
- nvidia-dra-driver-gpu
validation:
  performance:
    checks:
    - nccl-all-reduce-bw
    constraints:
    - name: nccl-all-reduce-bw
      value: ">= 150"
