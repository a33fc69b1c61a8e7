apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: aicr-cre-goodput-6321f79d
  labels:
    aicr-compile/check: cre-training-goodput
    app.kubernetes.io/managed-by: aicr-compile
imagePullSecrets:
- name: pull
