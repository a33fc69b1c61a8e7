# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-eks-inference
spec:
  base: eks-inference
  criteria: {service: eks, accelerator: gb200, intent: inference}
