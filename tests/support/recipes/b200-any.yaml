kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata: {name: b200-any-training}
spec:
  criteria: {service: any, accelerator: b200, intent: training}
  validation:
    performance:
      checks: [nccl-all-reduce-bw]
      constraints: [{name: nccl-all-reduce-bw, value: ">= 350"}]  # aicr's retired floor
