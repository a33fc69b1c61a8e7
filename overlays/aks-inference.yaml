# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: aks-inference
spec:
  base: aks
  criteria: {service: aks, intent: inference}
