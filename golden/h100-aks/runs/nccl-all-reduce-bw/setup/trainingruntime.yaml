apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: nccl-all-reduce-runtime
  namespace: aicr-nccl-bw-da4cf853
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
                    exec "$@"
                  - worker
                  image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
                  readinessProbe:
                    failureThreshold: 120
                    periodSeconds: 5
                    tcpSocket:
                      port: 22
                  resources:
                    limits:
                      nvidia.com/gpu: 8
                      rdma/hca_shared_devices_a: 1
                    requests:
                      nvidia.com/gpu: 8
                      rdma/hca_shared_devices_a: 1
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
                  image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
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
                  node.kubernetes.io/instance-type: Standard_ND96isr_H100_v5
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
                  - /opt/amazon/openmpi/bin/mpirun
                  - "--allow-run-as-root"
                  - "-bind-to"
                  - none
                  - "-np"
                  - "16"
                  - "--mca"
                  - plm_rsh_args
                  - "-o ConnectionAttempts=10 -o StrictHostKeyChecking=no"
                  - "--mca"
                  - plm_rsh_agent
                  - ssh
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
                  - NCCL_NET_PLUGIN=none
                  - "-x"
                  - NCCL_SOCKET_IFNAME=eth0
                  - "-x"
                  - PATH
                  - /opt/nccl-tests/build/all_reduce_perf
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
                  - aicr-nccl-bw-da4cf853
                  - "1800"
                  env:
                  - name: LD_LIBRARY_PATH
                    value: /opt/amazon/openmpi/lib:/opt/nccl/build/lib:/usr/local/nvidia/lib
                  - name: PATH
                    value: /usr/bin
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
                  image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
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
                  image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9@sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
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
