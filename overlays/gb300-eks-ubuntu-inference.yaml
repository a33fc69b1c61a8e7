# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb300-eks-ubuntu-inference
spec:
  base: gb300-eks-inference
  criteria: {service: eks, accelerator: gb300, os: ubuntu, intent: inference}
  mixins: [os-ubuntu]
