# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-oke-ubuntu-inference
spec:
  base: gb200-oke-inference
  criteria: {service: oke, accelerator: gb200, os: ubuntu, intent: inference}
  mixins: [os-ubuntu]
