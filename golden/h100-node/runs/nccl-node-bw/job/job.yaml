apiVersion: batch/v1
kind: Job
metadata:
  name: aicr-nccl-node
  namespace: aicr-nccl-node-abf30daf
  labels:
    aicr-compile/check: nccl-node-bw
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 1500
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
        - /opt/nccl-tests/build/all_reduce_perf
        - "-b"
        - "1K"
        - "-e"
        - "16G"
        - "-f"
        - "2"
        - "-g"
        - "8"
        - "-c"
        - "1"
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
        - aicr-nccl-node-abf30daf
        env:
        - name: NVIDIA_DRIVER_CAPABILITIES
          value: compute,utility
        - name: HOME
          value: /tmp
        - name: NCCL_DEBUG
          value: INFO
        - name: NCCL_DEBUG_SUBSYS
          value: INIT,ENV
        - name: NCCL_NET_PLUGIN
          value: none
        - name: NCCL_IB_DISABLE
          value: "1"
        - name: NCCL_MNNVL_ENABLE
          value: "0"
        - name: OMPI_MCA_ess_singleton_isolated
          value: "1"
        - name: OMPI_MCA_pml
          value: ob1
        - name: OMPI_MCA_btl
          value: self
        image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
        livenessProbe:
          failureThreshold: 1
          initialDelaySeconds: 600
          periodSeconds: 5
          tcpSocket:
            port: 1
          terminationGracePeriodSeconds: 5
        resources:
          limits:
            nvidia.com/gpu: 8
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: scratch
          mountPath: /tmp
        - name: dshm
          mountPath: /dev/shm
      nodeSelector:
        kubernetes.io/arch: amd64
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - operator: Exists
      volumes:
      - name: scratch
        emptyDir: {}
      - name: dshm
        emptyDir:
          medium: Memory
