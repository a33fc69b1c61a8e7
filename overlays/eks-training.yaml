# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: eks-training
spec:
  base: eks
  criteria: {service: eks, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.30"
