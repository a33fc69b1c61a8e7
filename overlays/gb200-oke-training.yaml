# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb200-oke-training
spec:
  base: oke-training
  criteria: {service: oke, accelerator: gb200, intent: training}
  constraints:
    - name: K8s.server.version
      value: ">= 1.34"  # for resource claims
  validation:
    performance:
      checks: [nccl-all-reduce-bw-net, nccl-all-reduce-bw-nvls]
      constraints:
        - name: nccl-all-reduce-bw-net
          value: ">= 40"
        - name: nccl-all-reduce-bw-nvls
          value: ">= 500"
