# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: oke-inference
spec:
  base: oke
  criteria: {service: oke, intent: inference}
