kind: RecipeResult
criteria:
  accelerator: h100
  intent: inference
  os: any
  platform: any
  service: generic
validation:
  performance:
    checks:
    - inference-perf
    constraints:
    - name: inference-throughput
      value: ">= 1000"
    - name: inference-ttft-p99
      value: "<= 2000"
