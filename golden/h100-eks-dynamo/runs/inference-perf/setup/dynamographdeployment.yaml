apiVersion: nvidia.com/v1beta1
kind: DynamoGraphDeployment
metadata:
  name: aicr-inference-perf
  namespace: aicr-inference-15e9676f
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
spec:
  backendFramework: vllm
  components:
  - name: Frontend
    podTemplate:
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
        containers:
        - name: main
          env:
          - name: HF_HOME
            value: /model-cache
          - name: HF_HUB_OFFLINE
            value: "1"
          - name: SERVED_MODEL_NAME
            value: Qwen/Qwen3-8B
          - name: DYN_ROUTER_MODE
            value: least-loaded
          image: nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.4.2@sha256:b23ce9e87c413725024ddfd2e06c1e7da220eb48f8a93037f0b01d564b54bd13
          volumeMounts:
          - name: model-cache
            mountPath: /model-cache
            readOnly: true
        initContainers:
        - name: model
          args:
          - await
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
    replicas: 1
    type: frontend
  - name: VllmDecodeWorker
    podTemplate:
      metadata:
        labels:
          aicr-compile/server: worker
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
        containers:
        - name: main
          args:
          - python3
          - "-m"
          - dynamo.vllm
          - "--model=Qwen/Qwen3-8B"
          - "--kv-events-config"
          - "{\"enable_kv_cache_events\":true,\"endpoint\":\"tcp://*:5557\",\"publisher\":\"zmq\",\"topic\":\"kv-events\"}"
          command:
          - /bin/sh
          - "-c"
          - "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64\"; exec \"$@\""
          - server
          env:
          - name: HF_HOME
            value: /model-cache
          - name: HF_HUB_OFFLINE
            value: "1"
          image: nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.4.2@sha256:b23ce9e87c413725024ddfd2e06c1e7da220eb48f8a93037f0b01d564b54bd13
          resources:
            limits:
              nvidia.com/gpu: 1
          volumeMounts:
          - name: model-cache
            mountPath: /model-cache
            readOnly: true
          workingDir: /workspace/examples/backends/vllm
        initContainers:
        - name: model
          args:
          - await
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
    replicas: 8
    sharedMemorySize: "2Gi"
    type: worker
