# yaml-language-server: $schema=../../../schemas/overlay.schema.json
#
# Opts in to both checks of NVIDIA's Cluster Readiness Engine:
#   aicr-compile build --data examples/cre --service eks --accelerator h100 --os ubuntu \
#     --intent training --node gpu-1 --node gpu-2 -o out
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-eks-ubuntu-training-cre
spec:
  base: h100-eks-ubuntu-training
  criteria: {service: eks, accelerator: h100, os: ubuntu, intent: training}
  validation:
    performance:
      checks: [nccl-cre-all-reduce-bw, cre-training-goodput]
      constraints:  # aicr's bars for two p5.48xlarge nodes
        - {name: nccl-cre-all-reduce-bw, value: ">= 300"}
        - {name: cre-training-goodput, value: ">= 0.5"}
        - {name: cre-training-goodput.interruptionCount, value: "== 0"}
