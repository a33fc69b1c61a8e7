apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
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
  accelerator: h200
  intent: any
  os: any
  platform: any
  service: any
deploymentOrder:
- cert-manager
- gpu-operator
- kai-scheduler
- kube-prometheus-stack
- nvidia-dra-driver-gpu
