# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb300-generic-ubuntu-training-kubeflow
spec:
  base: gb300-generic-ubuntu-training
  criteria: {service: generic, accelerator: gb300, os: ubuntu, intent: training, platform: kubeflow}
  mixins: [platform-kubeflow]
