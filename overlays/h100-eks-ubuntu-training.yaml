# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-eks-ubuntu-training
spec:
  base: h100-eks-training
  criteria: {service: eks, accelerator: h100, os: ubuntu, intent: training}
  mixins: [os-ubuntu]
