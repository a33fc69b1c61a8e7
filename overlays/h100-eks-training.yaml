# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-eks-training
spec:
  base: eks-training
  criteria: {service: eks, accelerator: h100, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.32.4"
  validation:
    performance:
      checks: [nccl-all-reduce-bw]
      constraints:
        - name: nccl-all-reduce-bw
          value: ">= 300"
