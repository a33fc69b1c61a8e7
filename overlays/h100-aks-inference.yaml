# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-aks-inference
spec:
  base: aks-inference
  criteria: {service: aks, accelerator: h100, intent: inference}
