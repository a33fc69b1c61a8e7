apiVersion: aicr.run/v1
kind: RecipeResult
criteria:
  accelerator: h100
  intent: any
  os: any
  platform: any
  service: eks
validation:
  performance:
    checks:
    - nccl-cre-all-reduce-bw
    - cre-training-goodput
    constraints:
    - name: nccl-cre-all-reduce-bw
      value: ">= 300"
    - name: cre-training-goodput
      value: ">= 0.5"
