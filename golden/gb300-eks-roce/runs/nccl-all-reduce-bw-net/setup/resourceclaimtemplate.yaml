apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: nccl-roce-rct
  namespace: aicr-nccl-net-b0ec2e7e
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
