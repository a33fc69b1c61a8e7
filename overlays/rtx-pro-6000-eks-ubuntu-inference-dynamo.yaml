# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: rtx-pro-6000-eks-ubuntu-inference-dynamo
spec:
  base: rtx-pro-6000-eks-ubuntu-inference
  criteria: {service: eks, accelerator: rtx-pro-6000, os: ubuntu, intent: inference, platform: dynamo}
  constraints:
    - name: K8s.server.version
      value: ">= 1.34"
  componentRefs:
    - name: dynamo-platform
  validation:
    performance:
      checks: [inference-perf]
      constraints:
        - {name: inference-throughput, value: ">= 50000"}
        - {name: inference-ttft-p99, value: "<= 2000"}
        - {name: inference-concurrency-per-gpu, value: "256"}
