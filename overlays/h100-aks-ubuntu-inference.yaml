# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-aks-ubuntu-inference
spec:
  base: h100-aks-inference
  criteria: {service: aks, accelerator: h100, os: ubuntu, intent: inference}
  mixins: [os-ubuntu]
