# yaml-language-server: $schema=../schemas/mixin.schema.json
kind: RecipeMixin
apiVersion: aicr.run/v1beta1
metadata:
  name: platform-kubeflow
spec:
  # Declaring it says that the site runs its own Trainer, so `run` never installs one.
  componentRefs:
    - name: kubeflow-trainer
