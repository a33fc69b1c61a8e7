# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: h100-gke-cos-training-slurm
spec:
  base: h100-gke-cos-training
  criteria: {service: gke, accelerator: h100, os: cos, intent: training, platform: slurm}
  validation:
    # Slurm owns the GPUs here, so a Kubernetes benchmark must not take them.
    performance: {checks: [], constraints: []}
