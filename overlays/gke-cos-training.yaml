# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gke-cos-training
spec:
  base: gke-cos
  criteria: {service: gke, os: cos, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.30"
