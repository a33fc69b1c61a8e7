# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-gke-cos-training
spec:
  base: gke-cos-training
  criteria: {service: gke, accelerator: gb200, os: cos, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.34"  # for resource claims
  validation:
    performance:
      checks: [nccl-all-reduce-bw-nvls]
      constraints:
        - name: nccl-all-reduce-bw-nvls
          value: ">= 250"
