apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: nccl-all-reduce-runtime
  namespace: aicr-nccl-bw-7caa5b38
  labels:
    aicr-compile/check: nccl-all-reduce-bw
    app.kubernetes.io/managed-by: aicr-compile
    trainer.kubeflow.org/framework: mpi
spec:
  mlPolicy:
    mpi:
      mpiImplementation: OpenMPI
      numProcPerNode: 8
      runLauncherAsNode: false
      sshAuthMountPath: /tmp/mpi-keys
  template:
    spec:
      failurePolicy:
        maxRestarts: 0
      network:
        enableDNSHostnames: true
        publishNotReadyAddresses: true
      replicatedJobs:
      - name: node
        template:
          spec:
            backoffLimit: 0
            template:
              metadata:
                annotations:
                  devices.gke.io/container.tcpxo-daemon: |
                    - path: /dev/nvidia0
                    - path: /dev/nvidia1
                    - path: /dev/nvidia2
                    - path: /dev/nvidia3
                    - path: /dev/nvidia4
                    - path: /dev/nvidia5
                    - path: /dev/nvidia6
                    - path: /dev/nvidia7
                    - path: /dev/nvidiactl
                    - path: /dev/nvidia-uvm
                    - path: /dev/dmabuf_import_helper
                  networking.gke.io/default-interface: eth0
                  networking.gke.io/interfaces: "[{\"interfaceName\":\"eth0\",\"network\":\"default\"},{\"interfaceName\":\"eth1\",\"network\":\"gpu-nic-0\"},{\"interfaceName\":\"eth2\",\"network\":\"gpu-nic-1\"},{\"interfaceName\":\"eth3\",\"network\":\"gpu-nic-2\"},{\"interfaceName\":\"eth4\",\"network\":\"gpu-nic-3\"},{\"interfaceName\":\"eth5\",\"network\":\"gpu-nic-4\"},{\"interfaceName\":\"eth6\",\"network\":\"gpu-nic-5\"},{\"interfaceName\":\"eth7\",\"network\":\"gpu-nic-6\"},{\"interfaceName\":\"eth8\",\"network\":\"gpu-nic-7\"}]"
              spec:
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                      - matchExpressions:
                        - key: aicr-compile/quarantined
                          operator: DoesNotExist
                  podAntiAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                    - labelSelector:
                        matchLabels:
                          jobset.sigs.k8s.io/replicatedjob-name: node
                      topologyKey: kubernetes.io/hostname
                automountServiceAccountToken: false
                containers:
                - name: node
                  args:
                  - /usr/sbin/sshd
                  - "-De"
                  command:
                  - /bin/bash
                  - "-ec"
                  - |
                    nvidia-smi --query-gpu=index,uuid,pci.bus_id,serial,vbios_version,driver_version --format=csv,noheader | sed 's/^/aicr-gpu: /'
                    apt-get update
                    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server
                    install -d -m 755 /var/run/sshd
                    install -d -m 700 /root/.ssh
                    install -m 600 /tmp/mpi-keys/authorized_keys /root/.ssh/
                    export NCCL_LIB_DIR=/usr/local/nvidia/lib64
                    source "$NCCL_LIB_DIR/nccl-env-profile.sh"
                    env | grep -E '^(NCCL_|CUDA_|LD_LIBRARY_PATH=)' > /root/.ssh/environment || true
                    echo 'PermitUserEnvironment yes' >> /etc/ssh/sshd_config
                    exec "$@"
                  - worker
                  image: nvcr.io/nvidia/pytorch:25.06-py3@sha256:025d9b102b5436d4af8af58f12c6a46b7e5d16f19543b1d2cc4446bf2650b4f1
                  readinessProbe:
                    failureThreshold: 120
                    periodSeconds: 5
                    tcpSocket:
                      port: 22
                  resources:
                    limits:
                      nvidia.com/gpu: 8
                    requests:
                      nvidia.com/gpu: 8
                  securityContext:
                    capabilities:
                      add:
                      - IPC_LOCK
                    runAsUser: 0
                  terminationMessagePolicy: FallbackToLogsOnError
                  volumeMounts:
                  - name: dshm
                    mountPath: /dev/shm
                  - name: host-nvidia
                    mountPath: /usr/local/nvidia
                    readOnly: true
                  - name: aperture-devices
                    mountPath: /dev/aperture_devices
                initContainers:
                - name: check-tcpxo
                  command:
                  - /bin/sh
                  - "-c"
                  - |
                    if [ ! -f /usr/local/nvidia/lib64/nccl-env-profile.sh ]; then
                      echo "precondition failed: this node has no nccl-env-profile.sh. Is the TCPXO installer running?"
                      exit 1
                    fi
                  image: docker.io/library/busybox:1.38@sha256:fd8d9aa63ba2f0982b5304e1ee8d3b90a210bc1ffb5314d980eb6962f1a9715d
                  terminationMessagePolicy: FallbackToLogsOnError
                  volumeMounts:
                  - name: host-nvidia
                    mountPath: /usr/local/nvidia
                    readOnly: true
                - name: tcpxo-daemon
                  args:
                  - /fts/entrypoint_rxdm_container.sh
                  - "--num_hops=2"
                  - "--num_nics=8"
                  command:
                  - /bin/sh
                  - "-ec"
                  - |
                    chmod 755 "$1"
                    exec "$@"
                  - tcpxo-daemon
                  env:
                  - name: LD_LIBRARY_PATH
                    value: /usr/local/nvidia/lib64
                  image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21@sha256:8d9e10fd589a34ab8a0aa64f7e70ad075c8f1c69bea176350f8d211367697e3d
                  restartPolicy: Always
                  securityContext:
                    capabilities:
                      add:
                      - NET_ADMIN
                      - NET_BIND_SERVICE
                  volumeMounts:
                  - name: host-nvidia
                    mountPath: /usr/local/nvidia
                    readOnly: true
                  - name: host-sys
                    mountPath: /hostsysfs
                  - name: host-proc-sys
                    mountPath: /hostprocsysfs
                nodeSelector:
                  kubernetes.io/arch: amd64
                  node.kubernetes.io/instance-type: a3-megagpu-8g
                restartPolicy: Never
                tolerations:
                - operator: Exists
                volumes:
                - name: dshm
                  emptyDir:
                    medium: Memory
                - name: host-nvidia
                  hostPath:
                    path: /home/kubernetes/bin/nvidia
                - name: host-sys
                  hostPath:
                    path: /sys
                - name: host-proc-sys
                  hostPath:
                    path: /proc/sys
                - name: aperture-devices
                  hostPath:
                    path: /dev/aperture_devices
      - name: launcher
        dependsOn:
        - name: node
          status: Ready
        replicas: 1
        template:
          spec:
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
                          jobset.sigs.k8s.io/replicatedjob-name: node
                      topologyKey: kubernetes.io/hostname
                automountServiceAccountToken: false
                containers:
                - name: node
                  args:
                  - /usr/local/mpi/bin/mpirun
                  - "--allow-run-as-root"
                  - "-np"
                  - "16"
                  - "--mca"
                  - plm_rsh_args
                  - "-o ConnectTimeout=10 -o ConnectionAttempts=300 -o StrictHostKeyChecking=no"
                  - "--mca"
                  - btl_tcp_if_include
                  - eth0
                  - "--mca"
                  - oob_tcp_if_include
                  - eth0
                  - "-x"
                  - CUDA_DEVICE_MAX_CONNECTIONS=1
                  - "-x"
                  - LD_LIBRARY_PATH
                  - "-x"
                  - NCCL_DEBUG=INFO
                  - "-x"
                  - NCCL_DEBUG_SUBSYS=INIT,ENV
                  - "-x"
                  - NCCL_DYNAMIC_CHUNK_SIZE=524288
                  - "-x"
                  - NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY=/dev/aperture_devices
                  - "-x"
                  - UCX_NET_DEVICES=eth0
                  - /usr/local/bin/all_reduce_perf_mpi
                  - "-b"
                  - "1K"
                  - "-e"
                  - "16G"
                  - "-f"
                  - "2"
                  - "-g"
                  - "1"
                  - "-c"
                  - "1"
                  command:
                  - /bin/sh
                  - "-c"
                  - |
                    mark="aicr-compile: run $1"
                    shift
                    echo "$mark"
                    timeout --verbose --kill-after=30 "$@"
                    status=$?
                    printf '\n%s\naicr-compile: mpirun exit status %s\n' "$mark" "$status"
                    exit "$status"
                  - launcher
                  - aicr-nccl-bw-7caa5b38
                  - "1800"
                  env:
                  - name: LD_LIBRARY_PATH
                    value: /usr/lib/x86_64-linux-gnu:/usr/local/nvidia/lib64
                  - name: PRTE_MCA_prte_default_hostfile
                    value: /etc/mpi/hostfile
                  - name: PRTE_MCA_prte_keep_fqdn_hostnames
                    value: "true"
                  - name: OMPI_MCA_plm_rsh_no_tree_spawn
                    value: "1"
                  - name: PRTE_MCA_plm_ssh_no_tree_spawn
                    value: "1"
                  - name: PRTE_MCA_plm_ssh_num_concurrent
                    value: "2"
                  image: nvcr.io/nvidia/pytorch:25.06-py3@sha256:025d9b102b5436d4af8af58f12c6a46b7e5d16f19543b1d2cc4446bf2650b4f1
                  resources:
                    limits:
                      cpu: "2"
                      memory: "128Mi"
                  securityContext:
                    runAsUser: 0
                  terminationMessagePolicy: FallbackToLogsOnError
                  volumeMounts:
                  - name: ssh-config
                    mountPath: /root/.ssh
                initContainers:
                - name: fix-ssh-perms
                  args:
                  - authorized_keys
                  - id_rsa
                  command:
                  - /bin/sh
                  - "-ec"
                  - |
                    chmod 700 /root/.ssh
                    for key in "$@"; do install -m 600 "/tmp/mpi-keys/$key" /root/.ssh/; done
                  - fix-ssh-perms
                  image: nvcr.io/nvidia/pytorch:25.06-py3@sha256:025d9b102b5436d4af8af58f12c6a46b7e5d16f19543b1d2cc4446bf2650b4f1
                  securityContext:
                    runAsUser: 0
                  volumeMounts:
                  - name: mpi-ssh-auth
                    mountPath: /tmp/mpi-keys
                    readOnly: true
                  - name: ssh-config
                    mountPath: /root/.ssh
                nodeSelector:
                  kubernetes.io/arch: amd64
                restartPolicy: Never
                tolerations:
                - operator: Exists
                volumes:
                - name: ssh-config
                  emptyDir: {}
      successPolicy:
        operator: All
        targetReplicatedJobs:
        - launcher
