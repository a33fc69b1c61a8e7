# A nightly campaign. Build the Containerfile, name its image below, and `kubectl apply -k` this folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: acceptance
resources: [cronjob.yaml, rights.yaml]
configMapGenerator:
  - name: nightly
    files: [aicr.yaml, nightly.sh]
images:
  - {name: aicr-compile, newName: registry.example/aicr-compile, newTag: "1"}
