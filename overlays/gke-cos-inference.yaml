# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gke-cos-inference
spec:
  base: gke-cos
  criteria: {service: gke, os: cos, intent: inference}
