# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: eks-inference
spec:
  base: eks
  criteria: {service: eks, intent: inference}
