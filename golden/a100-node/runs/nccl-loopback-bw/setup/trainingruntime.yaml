apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: nccl-all-reduce-runtime
  namespace: aicr-nccl-loopback-e96febb3
  labels:
    aicr-compile/check: nccl-loopback-bw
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
                    sources=/etc/apt/sources.list.d/ubuntu.sources
                    if [ -f "$sources" ]; then
                      sed -i -e 's|http://|https://|' -e 's|^Components:.*|Components: main|' "$sources"
                    fi
                    apt-get update
                    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server
                    install -d -m 755 /var/run/sshd
                    install -d -m 700 /root/.ssh
                    install -m 600 /tmp/mpi-keys/authorized_keys /root/.ssh/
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
                      rdma/rdma_shared_device_a: 1
                    requests:
                      nvidia.com/gpu: 8
                      rdma/rdma_shared_device_a: 1
                  securityContext:
                    capabilities:
                      add:
                      - IPC_LOCK
                    runAsUser: 0
                  terminationMessagePolicy: FallbackToLogsOnError
                  volumeMounts:
                  - name: dshm
                    mountPath: /dev/shm
                  - name: ssh-config
                    mountPath: /root/.ssh
                initContainers:
                - name: fix-ssh-perms
                  args:
                  - authorized_keys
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
                - name: dshm
                  emptyDir:
                    medium: Memory
                - name: ssh-config
                  emptyDir: {}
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
                      - matchFields:
                        - key: metadata.name
                          operator: In
                          values:
                          - gpu-00
                automountServiceAccountToken: false
                containers:
                - name: node
                  args:
                  - /usr/local/mpi/bin/mpirun
                  - "--allow-run-as-root"
                  - "-np"
                  - "8"
                  - "--mca"
                  - plm_rsh_args
                  - "-o ConnectionAttempts=10 -o StrictHostKeyChecking=no"
                  - "--mca"
                  - btl
                  - tcp,self
                  - "--mca"
                  - btl_tcp_if_include
                  - eth0
                  - "--mca"
                  - coll
                  - "^ucc,hcoll"
                  - "--mca"
                  - oob_tcp_if_include
                  - eth0
                  - "--mca"
                  - pml
                  - ob1
                  - "-x"
                  - FI_EFA_ENABLE_SHM_TRANSFER=0
                  - "-x"
                  - LD_LIBRARY_PATH
                  - "-x"
                  - NCCL_DEBUG=INFO
                  - "-x"
                  - NCCL_DEBUG_SUBSYS=INIT,ENV
                  - "-x"
                  - NCCL_IB_DISABLE=0
                  - "-x"
                  - NCCL_IGNORE_DISABLED_P2P=1
                  - "-x"
                  - NCCL_MNNVL_ENABLE=0
                  - "-x"
                  - NCCL_NVLS_ENABLE=0
                  - "-x"
                  - NCCL_P2P_DISABLE=1
                  - "-x"
                  - NCCL_SHM_DISABLE=1
                  - "-x"
                  - NCCL_SOCKET_IFNAME=eth0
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
                  - aicr-nccl-loopback-e96febb3
                  - "900"
                  env:
                  - name: LD_LIBRARY_PATH
                    value: /usr/local/nvidia/lib64:/usr/local/cuda/lib64
                  - name: PRTE_MCA_prte_default_hostfile
                    value: /etc/mpi/hostfile
                  - name: PRTE_MCA_prte_keep_fqdn_hostnames
                    value: "true"
                  - name: OMPI_MCA_plm_rsh_no_tree_spawn
                    value: "1"
                  - name: PRTE_MCA_plm_ssh_no_tree_spawn
                    value: "1"
                  - name: PRTE_MCA_plm_ssh_num_concurrent
                    value: "1"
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
