# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-oke-ubuntu-training
spec:
  base: gb200-oke-training
  criteria: {service: oke, accelerator: gb200, os: ubuntu, intent: training}
  mixins: [os-ubuntu]
