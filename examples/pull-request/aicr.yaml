# The inputs of the bundle in bundle/. It is also a kustomize generator.
apiVersion: aicr-compile/v1
kind: BuildConfig
metadata:
  name: acceptance
  annotations:
    config.kubernetes.io/function: |
      exec: {path: aicr-compile, args: [generate]}
spec:
  service: eks
  accelerator: h100
  os: ubuntu
  intent: training
  platform: kubeflow
  output: bundle
