# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-oke-inference
spec:
  base: oke-inference
  criteria: {service: oke, accelerator: gb200, intent: inference}
