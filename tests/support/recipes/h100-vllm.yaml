# These figures only show the form.
kind: RecipeResult
criteria: {service: generic, accelerator: h100, intent: inference}
validation:
  performance:
    checks: [inference-perf]
    constraints:
      - {name: inference-throughput, value: ">= 1000"}
      - {name: inference-ttft-p99, value: "<= 2000"}
