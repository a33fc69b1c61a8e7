kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: site
spec:
  base: h100-eks-training
  criteria:
    service: eks
    accelerator: h100
    intent: training
