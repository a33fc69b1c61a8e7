# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h200-eks-ubuntu-training-kubeflow
spec:
  base: h200-eks-ubuntu-training
  criteria: {service: eks, accelerator: h200, os: ubuntu, intent: training, platform: kubeflow}
  mixins: [platform-kubeflow]
