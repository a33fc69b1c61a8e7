kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: site
spec:
  base: h100-eks-ubuntu-training
  criteria:
    service: eks
    accelerator: h100
    os: ubuntu
    intent: training
  validation:
    performance:
      checks:
      - nccl-cre-all-reduce-bw
      - cre-training-goodput
      constraints:
      - name: nccl-cre-all-reduce-bw
        value: '>= 300'
      - name: cre-training-goodput
        value: '>= 0.9'
