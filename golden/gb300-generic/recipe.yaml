apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - generic
  - generic-training
  - gb300-generic-ubuntu-training
componentRefs:
- name: cert-manager
- name: gpu-operator
- name: kai-scheduler
- name: kube-prometheus-stack
- name: nvidia-dra-driver-gpu
constraints:
- name: K8s.server.version
  value: ">= 1.34"
- name: OS.release.ID
  value: ubuntu
- name: OS.release.VERSION_ID
  value: "24.04"
- name: OS.sysctl./proc/sys/kernel/osrelease
  value: ">= 6.8"
criteria:
  accelerator: gb300
  intent: training
  os: ubuntu
  platform: any
  service: generic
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
      value: ">= 823"
