# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: gb300-generic-ubuntu-training
spec:
  base: generic-training
  criteria: {service: generic, accelerator: gb300, os: ubuntu, intent: training}
  mixins: [os-ubuntu]
  constraints:
    - name: K8s.server.version
      value: ">= 1.34"  # for resource claims
  validation:
    performance:
      checks: [nccl-all-reduce-bw-nvls]
      constraints:
        - name: nccl-all-reduce-bw-nvls
          value: ">= 823"
