apiVersion: batch/v1
kind: Job
metadata:
  name: aicr-inference
  namespace: aicr-inference-15e9676f
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
spec:
  activeDeadlineSeconds: 3900
  backoffLimit: 0
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: aicr-compile/quarantined
                operator: DoesNotExist
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                aicr-compile/server: worker
            topologyKey: kubernetes.io/hostname
      automountServiceAccountToken: false
      containers:
      - name: client
        args:
        - python3
        - /aicr-inference/client.py
        - aiperf
        - profile
        - "--model=Qwen/Qwen3-8B"
        - "--endpoint-type=chat"
        - "--streaming"
        - "--concurrency=2048"
        - "--request-count=16384"
        - "--warmup-request-count=2048"
        - "--prompt-input-tokens-mean=128"
        - "--prompt-input-tokens-stddev=0"
        - "--prompt-output-tokens-mean=128"
        - "--prompt-output-tokens-stddev=0"
        - "--num-dataset-entries=100"
        - "--random-seed=100"
        - "--extra-inputs=temperature:0"
        - "--extra-inputs=ignore_eos:true"
        - "--use-server-token-count"
        - "--request-timeout-seconds=300"
        - "--no-server-metrics"
        - "--no-gpu-telemetry"
        - "--export-level=summary"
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
        - aicr-inference-15e9676f
        env:
        - name: PATH
          value: /opt/dynamo/venv/bin:/usr/local/bin:/usr/bin:/bin
        - name: HF_HOME
          value: /model-cache
        - name: HF_HUB_OFFLINE
          value: "1"
        - name: MODEL
          value: Qwen/Qwen3-8B
        - name: PHASE_SECONDS
          value: "600 300 900"
        - name: URL
          value: http://aicr-inference-perf-frontend:8000
        - name: WORKERS
          value: "aicr-inference-workers 8"
        image: nvcr.io/nvidia/ai-dynamo/dynamo-frontend:1.4.2@sha256:80589311c904b82927ae95703c1bc59c49eb7ac10d25925c0e457260da915bc7
        livenessProbe:
          failureThreshold: 1
          initialDelaySeconds: 3000
          periodSeconds: 5
          tcpSocket:
            port: 1
          terminationGracePeriodSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: scripts
          mountPath: /aicr-inference
        - name: model-cache
          mountPath: /model-cache
      enableServiceLinks: false
      initContainers:
      - name: model
        args:
        - download
        - Qwen/Qwen3-8B
        - b968826d9c46dd6066d109eabc6255188de91218
        - "780"
        command:
        - python3
        - /aicr-inference/model.py
        env:
        - name: PATH
          value: /opt/dynamo/venv/bin:/usr/local/bin:/usr/bin:/bin
        - name: HF_HOME
          value: /model-cache
        image: nvcr.io/nvidia/ai-dynamo/dynamo-frontend:1.4.2@sha256:80589311c904b82927ae95703c1bc59c49eb7ac10d25925c0e457260da915bc7
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: scripts
          mountPath: /aicr-inference
        - name: model-cache
          mountPath: /model-cache
      nodeSelector:
        kubernetes.io/arch: amd64
        node.kubernetes.io/instance-type: p5.48xlarge
      restartPolicy: Never
      securityContext:
        fsGroup: 1000
      tolerations:
      - operator: Exists
      volumes:
      - name: scripts
        configMap:
          name: aicr-inference
      - name: model-cache
        persistentVolumeClaim:
          claimName: aicr-model-cache
