# yaml-language-server: $schema=../schemas/overlay.schema.json
# aicr's name for oke-inference, so that an overlay written for aicr finds its base.
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: oke-ol-inference
spec:
  base: oke-inference
