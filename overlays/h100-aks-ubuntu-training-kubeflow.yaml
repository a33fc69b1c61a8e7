# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-aks-ubuntu-training-kubeflow
spec:
  base: h100-aks-ubuntu-training
  criteria: {service: aks, accelerator: h100, os: ubuntu, intent: training, platform: kubeflow}
  mixins: [platform-kubeflow]
