# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gke-cos
spec:
  criteria: {service: gke, os: cos}
  constraints:
    - name: K8s.server.version
      value: ">= 1.28"
