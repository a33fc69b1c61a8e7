# The service, the GPU and the OS are read from the nodes.
apiVersion: aicr-compile/v1
kind: BuildConfig
spec:
  intent: training
  campaign: fabric
