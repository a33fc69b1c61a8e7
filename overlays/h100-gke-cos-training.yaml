# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-gke-cos-training
spec:
  base: gke-cos-training
  criteria: {service: gke, accelerator: h100, os: cos, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.32"
  validation:
    performance:
      checks: [nccl-all-reduce-bw]
      constraints:
        - name: nccl-all-reduce-bw
          value: ">= 300"
