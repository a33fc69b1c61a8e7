kind: RecipeResult
apiVersion: aicr.run/v1
criteria: {service: eks, accelerator: h100}
validation:
  performance:
    checks: [nccl-cre-all-reduce-bw, cre-training-goodput]
    constraints:
      - {name: nccl-cre-all-reduce-bw, value: ">= 300"}
      - {name: cre-training-goodput, value: ">= 0.5"}
