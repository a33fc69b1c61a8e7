# The floor is only an example: none was measured for this platform.
kind: RecipeResult
criteria: {service: generic, accelerator: h200, intent: training}
validation:
  performance:
    checks: [nccl-all-reduce-bw]
    constraints:
      - {name: nccl-all-reduce-bw, value: ">= 1"}
