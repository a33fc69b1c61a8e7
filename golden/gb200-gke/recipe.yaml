apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - gke-cos
  - gke-cos-training
  - gb200-gke-cos-training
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
  accelerator: gb200
  intent: training
  os: cos
  platform: any
  service: gke
deploymentOrder:
- cert-manager
- gpu-operator
- kai-scheduler
- kube-prometheus-stack
- nvidia-dra-driver-gpu
validation:
  performance:
    checks:
    - nccl-all-reduce-bw-nvls
    constraints:
    - name: nccl-all-reduce-bw-nvls
      value: ">= 250"
