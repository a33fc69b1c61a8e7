apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: nccl-roce-rct
  namespace: aicr-nccl-net-38d933a9
  labels:
    aicr-compile/check: nccl-all-reduce-bw-net
    app.kubernetes.io/managed-by: aicr-compile
spec:
  spec:
    devices:
      requests:
      - name: roce
        exactly:
          count: 4
          deviceClassName: roce.networking.k8s.aws
