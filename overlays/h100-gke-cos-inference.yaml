# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-gke-cos-inference
spec:
  base: gke-cos-inference
  criteria: {service: gke, accelerator: h100, os: cos, intent: inference}
