kind: RecipeResult
criteria:
  accelerator: h200
  intent: training
  os: any
  platform: any
  service: generic
validation:
  performance:
    checks:
    - nccl-all-reduce-bw
    constraints:
    - name: nccl-all-reduce-bw
      value: ">= 1"
