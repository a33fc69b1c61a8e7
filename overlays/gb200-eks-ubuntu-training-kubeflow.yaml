# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-eks-ubuntu-training-kubeflow
spec:
  base: gb200-eks-ubuntu-training
  criteria: {service: eks, accelerator: gb200, os: ubuntu, intent: training, platform: kubeflow}
  mixins: [platform-kubeflow]
