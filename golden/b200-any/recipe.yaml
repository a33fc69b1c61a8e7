apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - b200-any-training
componentRefs:
- name: cert-manager
- name: gpu-operator
- name: kai-scheduler
- name: kube-prometheus-stack
- name: nvidia-dra-driver-gpu
constraints:
- name: K8s.server.version
  value: ">= 1.25"
criteria:
  accelerator: b200
  intent: training
  os: any
  platform: any
  service: any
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
      value: ">= 350"
