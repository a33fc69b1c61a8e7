apiVersion: aicr.run/v1
kind: RecipeResult
metadata:
  appliedOverlays:
  - base
  - eks
  - eks-inference
  - h100-eks-inference
  - h100-eks-ubuntu-inference
  - h100-eks-ubuntu-inference-dynamo
componentRefs:
- name: cert-manager
- name: dynamo-platform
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
  accelerator: h100
  intent: inference
  os: ubuntu
  platform: dynamo
  service: eks
deploymentOrder:
- cert-manager
- dynamo-platform
- gpu-operator
- kai-scheduler
- kube-prometheus-stack
- nvidia-dra-driver-gpu
validation:
  performance:
    checks:
    - inference-perf
    constraints:
    - name: inference-throughput
      value: ">= 50000"
    - name: inference-ttft-p99
      value: "<= 2000"
    - name: inference-concurrency-per-gpu
      value: "256"
