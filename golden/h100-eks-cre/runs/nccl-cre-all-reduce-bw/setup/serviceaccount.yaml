apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: aicr-cre-nccl-23b29e5b
  labels:
    aicr-compile/check: nccl-cre-all-reduce-bw
    app.kubernetes.io/managed-by: aicr-compile
imagePullSecrets:
- name: pull
