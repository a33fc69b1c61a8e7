apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - eks
  - eks-training
  - h100-eks-training
  - site
  - h100-eks-ubuntu-training
componentRefs:
- name: cert-manager
- name: gpu-operator
- name: kai-scheduler
- name: kube-prometheus-stack
- name: nvidia-dra-driver-gpu
constraints:
- name: K8s.server.version
  value: ">= 1.32.4"
- name: OS.release.ID
  value: ubuntu
- name: OS.release.VERSION_ID
  value: "24.04"
- name: OS.sysctl./proc/sys/kernel/osrelease
  value: ">= 6.8"
criteria:
  accelerator: h100
  intent: training
  os: ubuntu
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
    - nccl-all-reduce-bw
    constraints:
    - name: nccl-all-reduce-bw
      value: ">= 300"
