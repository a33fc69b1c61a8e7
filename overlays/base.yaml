# yaml-language-server: $schema=../schemas/overlay.schema.json
kind: RecipeMetadata
apiVersion: aicr.run/v1beta1
metadata:
  name: base
spec:
  constraints:
    - name: K8s.server.version
      value: ">= 1.25"
  # Names only, so that an overlay written for aicr can depend on them. None is deployed from here.
  componentRefs:
    - name: cert-manager
    - name: gpu-operator
    - name: kai-scheduler
    - name: kube-prometheus-stack
    - name: nvidia-dra-driver-gpu
