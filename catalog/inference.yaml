# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

checks:
  - name: inference-perf
    shortName: inference
    description: A language model's throughput and time to first token, on all of one node's GPUs
    workload: job
    scope: node
    parser: aiperf
    timeout: 50m  # beyond the sum of its phases, each of which has its own deadline
    tolerance: 0.1  # as in aicr
    metrics:
      - {name: inference-throughput, constraint: inference-throughput, unit: tokens/s, operator: ">="}
      - {name: inference-ttft-p99, constraint: inference-ttft-p99, unit: ms, operator: "<="}
    skipWithoutThreshold: true
    inputs:
      inference-model: model
      inference-concurrency-per-gpu: concurrencyPerGpu
      inference-routing-mode: routingMode
      inference-model-cache-storage-class: modelCacheStorageClass
    takesAllGpus: true
    announce: true
    gate: true
    fetches:
      - unless: modelPath
        name: "the model {{model}} at the revision {{modelRevision}}"
        how: downloaded when the run starts; --set modelPath names a copy of your own

    runtimes:
      - name: dynamo
        component: dynamo-platform
        preconditions:
          - {name: operator, text: "Dynamo's operator, of the server image's version, and a driver of 580 or later."}
          - {name: storage, text: "A StorageClass for the model's cache, unless modelPath is set."}
        pod: &client-pod
          enableServiceLinks: false
          securityContext: {fsGroup: 1000}
          initContainers:
            - &model
              name: model
              image: "{{clientImage}}"
              command: [python3, /aicr-inference/model.py]
              args:
                - {$if: "{{modelPath}}", then: link, else: download}
                - "{{model}}"
                - "{{modelRevision}}"
                - "{{modelSeconds}}"
              env:
                - &path {name: PATH, value: "{{clientBinPath}}:/usr/local/bin:/usr/bin:/bin"}
                - &home {name: HF_HOME, value: /model-cache}
                - {$if: "{{modelHub}}", then: {name: HF_ENDPOINT, value: "{{modelHub}}"}}
                - $if: "{{tokenSecret}}"
                  then: {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: "{{tokenSecret}}", key: token}}}
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts: &mounts
                - &scripts {name: scripts, mountPath: /aicr-inference}
                - &cache {name: model-cache, mountPath: /model-cache}
                - &copy {$if: "{{modelPath}}", then: {name: model-copy, mountPath: /model-copy, readOnly: true}}
          containers:
            - &client
              name: client
              image: "{{clientImage}}"
              command: [python3, /aicr-inference/client.py]
              args:
                - aiperf
                - profile
                - --model={{model}}
                - --endpoint-type=chat
                - --streaming
                - --concurrency={{concurrency}}
                - --request-count={{requestCount}}
                - --warmup-request-count={{warmupRequests}}
                - --prompt-input-tokens-mean={{inputTokens}}
                - --prompt-input-tokens-stddev=0
                - --prompt-output-tokens-mean={{outputTokens}}
                - --prompt-output-tokens-stddev=0
                - --num-dataset-entries=100
                - --random-seed=100
                # Without ignore_eos the output's length is only a cap. Only the server can count special tokens.
                - --extra-inputs=temperature:0
                - --extra-inputs=ignore_eos:true
                - --use-server-token-count
                - --request-timeout-seconds={{requestSeconds}}
                - --no-server-metrics
                - --no-gpu-telemetry
                - --export-level=summary
                - "{{aiperfArguments}}"
              env:
                - *path
                - *home
                - &offline {name: HF_HUB_OFFLINE, value: "1"}
                - &served {name: MODEL, value: "{{model}}"}
                - &deadlines {name: PHASE_SECONDS, value: "{{readySeconds}} {{probeSeconds}} {{benchmarkSeconds}}"}
                - {name: URL, value: "http://aicr-inference-perf-frontend:8000"}
                - {name: WORKERS, value: "aicr-inference-workers {{gpusPerNode}}"}
              volumeMounts: *mounts
          volumes: &volumes
            - &scripts-volume {name: scripts, configMap: {name: aicr-inference}}
            - $if: "{{modelPath}}"
              then: &own-cache {name: model-cache, emptyDir: {}}
              else: {name: model-cache, persistentVolumeClaim: {claimName: aicr-model-cache}}
            - &copy-volume
              $if: "{{modelPath}}"
              then:
                $if: "{{modelServer}}"
                then: {name: model-copy, nfs: {server: "{{modelServer}}", path: "{{modelPath}}", readOnly: true}}
                else: {name: model-copy, hostPath: {path: "{{modelPath}}", type: Directory}}
        objects:
          - &scripts-object
            name: scripts
            manifest:
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: aicr-inference}
              data:
                model.py: |
                  """Makes one revision of a model the one that its name gives, in the cache at HF_HOME."""

                  import os, signal, sys, time
                  from pathlib import Path

                  how, model, revision, seconds = sys.argv[1:]
                  name = "models--" + model.replace("/", "--")
                  folder = Path(os.environ["HF_HOME"], "hub", name)
                  ready = folder / "ready"


                  def give_up(why):
                      print(f"aicr-inference: no model: {model} at {revision}: {why}", flush=True)
                      os._exit(1)  # A download's threads would hold up a plain exit.


                  def download():
                      from huggingface_hub import snapshot_download

                      return Path(snapshot_download(model, revision=revision)).name


                  def link():
                      copies = [Path("/model-copy", *above, name) for above in (["hub"], [])]
                      copy = next((path for path in copies if path.is_dir()), copies[0])
                      branch = copy / "refs" / revision
                      commit = branch.read_text().strip() if branch.is_file() else revision
                      if not (copy / "snapshots" / commit).is_dir():
                          give_up(f"modelPath has no hub/{name}/snapshots/{commit}")
                      folder.mkdir(parents=True, exist_ok=True)
                      (folder / "snapshots").unlink(missing_ok=True)
                      (folder / "snapshots").symlink_to(copy / "snapshots")
                      return commit


                  if how == "await":  # Another pod downloads it, and has the deadline.
                      while not ready.exists():
                          time.sleep(1)
                      sys.exit()
                  signal.signal(signal.SIGALRM, lambda *_: give_up(f"not there after {seconds} s"))
                  signal.alarm(int(seconds))
                  try:
                      commit = download() if how == "download" else link()
                      (folder / "refs").mkdir(exist_ok=True)
                      (folder / "refs/main").write_text(commit)
                      ready.touch()
                  except Exception as error:
                      said = " ".join(str(error).split()).replace(os.environ.get("HF_TOKEN", "").strip() or "\0", "TOKEN")
                      give_up(f"{type(error).__name__}: {said[:200]}")
                  print(f"aicr-inference: the model is {model} at {commit}")
                client.py: |
                  """Waits for a real completion from a server whose workers are all ready, and then runs aiperf."""

                  import json, os, signal, socket, subprocess, sys, tempfile, time
                  from pathlib import Path
                  from urllib.request import ProxyHandler, Request, build_opener

                  url, model = os.environ["URL"], os.environ["MODEL"]
                  ready_seconds, probe_seconds, benchmark_seconds = map(int, os.environ["PHASE_SECONDS"].split())
                  fetch = build_opener(ProxyHandler({})).open


                  def say(text):
                      print(f"\naicr-inference: {text}", flush=True)


                  def workers_are_ready():
                      """A headless Service has an address for each worker that is ready."""
                      if "WORKERS" in os.environ:
                          service, wanted = os.environ["WORKERS"].split()
                          found = {entry[4][0] for entry in socket.getaddrinfo(service, 80)}
                          if len(found) < int(wanted):
                              raise OSError(f"{len(found)} of {wanted} workers are ready")
                      fetch(f"{url}/health", timeout=10).close()


                  def it_completes():
                      ask = {"model": model, "max_tokens": 4, "messages": [{"role": "user", "content": "Hello"}]}
                      request = Request(f"{url}/v1/chat/completions", json.dumps(ask).encode(), {"Content-Type": "application/json"})
                      answer = json.load(fetch(request, timeout=min(120, probe_seconds)))["choices"][0]["message"]
                      if not any(answer.get(key) for key in ("content", "reasoning_content", "reasoning")):
                          raise OSError("its answer is empty")


                  def wait_until(holds, seconds, otherwise):
                      end = time.monotonic() + seconds
                      while True:
                          try:
                              return holds()
                          except Exception as error:
                              if time.monotonic() > end:
                                  say(f"no server: {otherwise} after {seconds} s: {error}")
                                  sys.exit(1)
                          time.sleep(2)


                  wait_until(workers_are_ready, ready_seconds, "it was not ready")
                  wait_until(it_completes, probe_seconds, "it gave no completion")
                  say("the benchmark begins")
                  folder = tempfile.mkdtemp()
                  command = [*sys.argv[1:], f"--url={url}", f"--output-artifact-dir={folder}"]
                  aiperf = subprocess.Popen(command, cwd=folder, start_new_session=True)
                  try:
                      status = aiperf.wait(benchmark_seconds)
                  except subprocess.TimeoutExpired:
                      os.killpg(aiperf.pid, signal.SIGKILL)
                      say(f"the benchmark passed its deadline of {benchmark_seconds} s")
                      sys.exit(124)
                  for export in Path(folder).glob("profile_export_aiperf.json"):  # Those below it are of single phases.
                      print("", "===AIPERF-RESULT===", export.read_text(), "===AIPERF-RESULT===", sep="\n", flush=True)
                  try:
                      wait_until(workers_are_ready, 0, "it was no longer ready")
                  finally:
                      say(f"aiperf exited with {status}")
                  sys.exit(status)
          - name: cache
            unless: modelPath
            manifest:
              apiVersion: v1
              kind: PersistentVolumeClaim
              metadata: {name: aicr-model-cache}
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {$if: "{{modelCacheStorageClass}}", then: "{{modelCacheStorageClass}}"}
                resources: {requests: {storage: "{{modelCacheSize}}"}}
          - name: workers
            manifest:
              apiVersion: v1
              kind: Service
              metadata: {name: aicr-inference-workers}
              spec:
                clusterIP: None
                selector: &worker-label {aicr-compile/server: worker}
          - name: server
            manifest:
              apiVersion: nvidia.com/v1beta1
              kind: DynamoGraphDeployment
              metadata: {name: aicr-inference-perf}
              spec:
                backendFramework: vllm
                components:
                  - name: Frontend
                    type: frontend
                    replicas: 1
                    podTemplate:
                      spec: &server-pod
                        securityContext: {fsGroup: 1000}
                        initContainers:
                          - <<: *model
                            args:
                              - {$if: "{{modelPath}}", then: link, else: await}
                              - "{{model}}"
                              - "{{modelRevision}}"
                              - "{{modelSeconds}}"
                            env: [*path, *home]
                        containers:
                          - name: main
                            image: "{{serverImage}}"
                            env:
                              - *home
                              - *offline
                              - {name: SERVED_MODEL_NAME, value: "{{model}}"}
                              - {name: DYN_ROUTER_MODE, value: "{{routerMode}}"}
                            volumeMounts: &server-mounts [{<<: *cache, readOnly: true}, *copy]
                        volumes: *volumes
                  - name: VllmDecodeWorker
                    type: worker
                    replicas: "{{gpusPerNode}}"
                    sharedMemorySize: 2Gi
                    podTemplate:
                      metadata: {labels: *worker-label}
                      spec:
                        <<: *server-pod
                        containers:
                          - name: main
                            image: "{{serverImage}}"
                            workingDir: /workspace/examples/backends/vllm
                            # On GKE, vLLM finds no device without the driver's folder on its library path.
                            command: &with-driver
                              - /bin/sh
                              - -c
                              - export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64"; exec "$@"
                              - server
                            args:
                              - python3
                              - -m
                              - dynamo.vllm
                              - --model={{model}}
                              - --kv-events-config
                              - $json: {publisher: zmq, topic: kv-events, endpoint: "tcp://*:5557", enable_kv_cache_events: true}
                            env: [*home, *offline]
                            resources: {limits: {"{{gpuResource}}": 1}}
                            volumeMounts: *server-mounts
        parameters: {outputTokens: 128, serverImage: "nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.4.2"}

      # The kubelet stops the sidecar, and so frees the GPUs, when the client ends.
      - name: vllm
        preconditions:
          - {name: sidecars, text: "Kubernetes 1.29 or later, for the server's sidecar."}
          - {name: disk, text: "Room for the model on the node's own disk, unless modelPath is set."}
        pod:
          <<: *client-pod
          initContainers:
            - *model
            - name: server
              image: "{{serverImage}}"
              restartPolicy: Always
              command: *with-driver
              args:
                - vllm
                - serve
                - "{{model}}"
                - --revision={{modelRevision}}
                - --data-parallel-size={{gpusPerNode}}
                - --host=127.0.0.1
                - --port=8000
              env: [*home, *offline]
              resources: {limits: {"{{gpuResource}}": "{{gpusPerNode}}"}}
              volumeMounts: [{<<: *cache, readOnly: true}, *copy, {name: shm, mountPath: /dev/shm}]
          containers:
            - <<: *client
              env: [*path, *home, *offline, *served, *deadlines, {name: URL, value: "http://127.0.0.1:8000"}]
          volumes: [*scripts-volume, *own-cache, *copy-volume, {name: shm, emptyDir: {medium: Memory}}]
        objects: [*scripts-object]
        parameters: {outputTokens: 128, serverImage: "vllm/vllm-openai:v0.26.0"}

pieces:
  # Where no node is named, a server's pods and its client must still share one.
  - name: beside-server
    pods:
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: *worker-label}}

# The load and the deadlines are aicr's.
parameters:
  - {name: model, type: string, pattern: "[A-Za-z0-9][A-Za-z0-9._/-]*", default: Qwen/Qwen3-8B, description: The model that inference-perf serves}
  - name: modelRevision
    type: string
    pattern: "[A-Za-z0-9][A-Za-z0-9._-]*"
    description: Its commit. That of the default model is known; another's is main, with a warning
    formula: {$case: "{{model}}", of: {Qwen/Qwen3-8B: b968826d9c46dd6066d109eabc6255188de91218}, else: main}
    warnUnless: {pattern: "[0-9a-f]{40}", message: the model is not pinned to a commit}
  - {name: modelPath, type: string, pattern: "(/[A-Za-z0-9_.+-]+)*/?", default: "", description: "A Hugging Face cache on each node that holds the model, so that nothing is downloaded"}
  - {name: modelServer, type: string, pattern: "[A-Za-z0-9.-]*", default: "", description: "An NFS server, if modelPath is one of its exports"}
  - {name: modelHub, type: string, pattern: "(https?://[A-Za-z0-9.:/_-]+)?", default: "", description: A mirror of the Hugging Face hub}
  - name: tokenSecret
    type: string
    pattern: &optional-name "([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?"
    default: ""
    description: The name of a Secret in the run's namespace, whose key `token` opens the model
    secret: true
  - {name: modelCacheStorageClass, type: string, pattern: *optional-name, default: "", description: "For Dynamo's cache of the model; else the cluster's default"}
  - {name: modelCacheSize, type: string, pattern: "[0-9]+[MGT]i?", default: 100Gi, description: The size of that cache}
  - name: routingMode
    type: string
    pattern: dynamo-router
    default: dynamo-router
    description: How requests reach Dynamo's workers
    refused: {gateway-epp: "it needs a Gateway outside the run's namespace, which no bundle may depend on"}
  - name: routerMode
    type: string
    pattern: least-loaded|kv|round-robin|random|power-of-two|device-aware-weighted
    default: least-loaded
    description: How Dynamo's router picks a worker
  - {name: concurrencyPerGpu, type: integer, minimum: 1, maximum: 65536, default: 256, description: Requests in flight for each GPU}
  - name: concurrency
    type: integer
    minimum: 1
    description: Requests in flight; by default concurrencyPerGpu for each GPU
    formula: {$product: ["{{concurrencyPerGpu}}", "{{gpusPerNode}}"]}
  - name: requestCount
    type: integer
    minimum: 1
    description: Measured requests; by default eight times the concurrency, and at least 1,000
    formula: {$max: [1000, {$product: [8, "{{concurrency}}"]}]}
  - {name: warmupRequests, type: integer, minimum: 1, formula: "{{concurrency}}", description: Requests before those; by default the concurrency}
  - {name: inputTokens, type: integer, minimum: 1, default: 128, description: The length of each prompt}
  - {name: outputTokens, type: integer, minimum: 1, description: "The length of each answer; 128 in a bundle"}
  - {name: modelSeconds, type: integer, minimum: 1, default: 780, description: For the model's download}
  - {name: readySeconds, type: integer, minimum: 1, default: 600, description: For every worker to be ready}
  - {name: probeSeconds, type: integer, minimum: 1, default: 300, description: For the first real completion}
  - {name: benchmarkSeconds, type: integer, minimum: 1, default: 900, description: For aiperf}
  - {name: requestSeconds, type: integer, minimum: 1, default: 300, description: For each of its requests}
  - {name: aiperfArguments, type: list, default: [], description: "More arguments for aiperf, separated by commas"}
  - {name: serverImage, type: string, description: "The server's image, by default its runtime's. Use --server-image"}
  - {name: clientImage, type: string, default: "nvcr.io/nvidia/ai-dynamo/dynamo-frontend:1.4.2", description: "An image with aiperf. Use --client-image"}
  - {name: clientBinPath, type: string, pattern: "[A-Za-z0-9_./+-]+", default: /opt/dynamo/venv/bin, description: The folder of aiperf and its python3 in that image}
