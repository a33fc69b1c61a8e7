apiVersion: batch/v1
kind: Job
metadata:
  name: aicr-gpu-health
  namespace: aicr-gpu-health-a1b473f6
  labels:
    aicr-compile/check: gpu-health
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 1020
  backoffLimit: 0
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - gpu-00
      automountServiceAccountToken: false
      containers:
      - name: main
        args:
        - /bin/sh
        - "-c"
        - "nvidia-smi -q -x && { nvidia-smi nvlink -s || true; }"
        command:
        - /bin/sh
        - "-c"
        - |
          mark="aicr-compile: run $1"
          shift
          echo "$mark"
          export PATH="$PATH:/usr/local/nvidia/bin"
          export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64"
          ! command -v nvidia-smi >/dev/null ||
            nvidia-smi --query-gpu=index,uuid,pci.bus_id,serial,vbios_version,driver_version --format=csv,noheader | sed 's/^/aicr-gpu: /'
          "$@" 2>&1
          status=$?
          printf '\n%s\naicr-compile: program exit status %s\n' "$mark" "$status"
          exit "$status"
        - program
        - aicr-gpu-health-a1b473f6
        env:
        - name: NVIDIA_DRIVER_CAPABILITIES
          value: compute,utility
        image: nvcr.io/nvidia/cloud-native/dcgm:4.4.2-1-ubuntu22.04@sha256:becae9b24707d2bdfce87cb72626e24b2fbfbca812329ca52540ad0e0d955717
        livenessProbe:
          failureThreshold: 1
          initialDelaySeconds: 120
          periodSeconds: 5
          tcpSocket:
            port: 1
          terminationGracePeriodSeconds: 5
        resources:
          limits:
            nvidia.com/gpu: 4
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      nodeSelector:
        kubernetes.io/arch: arm64
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - operator: Exists
