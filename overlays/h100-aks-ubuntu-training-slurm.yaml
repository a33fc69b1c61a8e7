# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-aks-ubuntu-training-slurm
spec:
  base: h100-aks-ubuntu-training
  criteria: {service: aks, accelerator: h100, os: ubuntu, intent: training, platform: slurm}
  validation:
    # Slurm owns the GPUs here, so a Kubernetes benchmark must not take them.
    performance: {checks: [], constraints: []}
