# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: oke
spec:
  criteria: {service: oke}
  constraints:
    - name: K8s.server.version
      value: ">= 1.28"
