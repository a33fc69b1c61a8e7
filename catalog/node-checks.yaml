# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

checks:
  - &one-node
    name: gpu-health
    shortName: gpu-health
    description: nvidia-smi's view of each GPU, and its NVLinks
    workload: job
    scope: node
    parser: nvidia-smi
    timeout: 2m
    announce: true
    gate: false  # The DCGM image is not known to have python3.
    podSecurity: restricted
    pod:
      securityContext: &nobody {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
        - &unprivileged
          name: main
          image: "{{dcgmImage}}"  # Any image with glibc would do. This one the other checks pull too.
          # A GPU with no NVLink may make the second command fail.
          command: [/bin/sh, -c, "nvidia-smi -q -x && { nvidia-smi nvlink -s || true; }"]
          env: [&driver {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}]
          resources: {limits: {"{{gpuResource}}": "{{gpusPerNode}}"}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true

  - <<: *one-node
    name: dcgm-diag
    shortName: dcgm-diag
    description: DCGM's diagnostics, at --set dcgmLevel=N
    parser: dcgm
    timeout: 20m
    # Well above the longest times that AWS reports: 10.5 minutes at level 2, and 135 at level 4.
    timeoutBy: {parameter: dcgmLevel, values: {"1": 5m, "2": 20m, "3": 1h, "4": 4h}}
    podSecurity: privileged  # for SYS_ADMIN
    preconditions:
      - {name: dcgm, text: "Persistence mode and ECC must be on, and MIG off. Otherwise the run is inconclusive."}
    pod:
      volumes: [&scratch {name: scratch, emptyDir: {}}]
      containers:
        - <<: *unprivileged
          # With no engine to reach, dcgmi starts one of its own.
          command: [dcgmi, diag, -r, "{{dcgmLevel}}", -j, "{{dcgmArguments}}"]
          workingDir: /tmp
          volumeMounts: [&tmp {name: scratch, mountPath: /tmp}]
          securityContext: {runAsUser: 0, capabilities: {drop: [ALL], add: [SYS_ADMIN]}}

  - <<: *one-node
    name: gpu-copy-bw
    shortName: gpu-copy
    description: nvbandwidth's copies between the host and each GPU, and between each two GPUs
    parser: nvbandwidth
    timeout: 15m
    metrics:
      - {name: host_to_device_memcpy_ce, unit: GB/s}
      - {name: device_to_host_memcpy_ce, unit: GB/s}
      - {name: device_to_device_memcpy_read_ce, unit: GB/s}
      - {name: device_to_device_memcpy_write_ce, unit: GB/s}
      - {name: device_to_device_bidirectional_memcpy_read_ce, unit: GB/s}
    expectedMetrics: [host_to_device_memcpy_ce, device_to_host_memcpy_ce, device_to_device_memcpy_read_ce]
    pod:
      securityContext: *nobody
      containers:
        - <<: *unprivileged
          command: ["{{nvbandwidthPath}}", -j, -t, "{{measuredMetrics}}"]

  - <<: *one-node
    name: nccl-node-bw
    shortName: nccl-node
    description: All-reduce between the GPUs of one node, by peer access
    parser: nccl-tests
    withinNode: peer
    timeout: 10m
    gate: true
    metrics: &bandwidths
      - {name: busbw, unit: GB/s}
      - {name: algbw, unit: GB/s}
    preconditions:
      - {name: memory, text: "A GPU needs three times maxBytes of memory. With 40 GB, use --set maxBytes=8G."}
    pod:
      securityContext: *nobody
      volumes: [*scratch, {name: dshm, emptyDir: {medium: Memory}}]
      containers:
        - <<: *unprivileged
          image: "{{ncclNodeImage}}"
          command: ["{{ncclNodePath}}", -b, "{{minBytes}}", -e, "{{maxBytes}}", -f, 2, -g, "{{gpusPerNode}}", -c, 1]
          volumeMounts: [*tmp, {name: dshm, mountPath: /dev/shm}]
          env:
            - *driver
            - {name: HOME, value: /tmp}
            - {name: NCCL_DEBUG, value: INFO}
            - {name: NCCL_DEBUG_SUBSYS, value: "INIT,ENV"}
            # The pod has no NIC and no IMEX channel, so NCCL must not look for them.
            - {name: NCCL_NET_PLUGIN, value: none}
            - {name: NCCL_IB_DISABLE, value: 1}
            - {name: NCCL_MNNVL_ENABLE, value: 0}
            # This build is linked with Open MPI. So that one process starts no daemon:
            - {name: OMPI_MCA_ess_singleton_isolated, value: 1}
            - {name: OMPI_MCA_pml, value: ob1}
            - {name: OMPI_MCA_btl, value: self}

  # On the platform's own runtime, which knows its NICs and their plugin.
  - name: nccl-loopback-bw
    shortName: nccl-loopback
    description: All-reduce between the GPUs of one node, through its own NICs
    workload: mpi
    scope: node
    parser: nccl-tests
    withinNode: network
    runsLike: [nccl-all-reduce-bw-net, nccl-all-reduce-bw]
    use: [loopback]
    transport: any-network
    timeout: 15m
    metrics: *bandwidths

# The A100 has a floor for it, and no all-reduce of its own to run like.
qualifications:
  - &a100 {name: a100-loopback, check: nccl-loopback-bw, criteria: {accelerator: a100}, runtime: infiniband-site}
  - {<<: *a100, name: a100-loopback-roce, fabric: roce, runtime: roce-site}
  - {<<: *a100, name: a100-loopback-ib, fabric: ib}
  - {<<: *a100, name: a100-loopback-aks, criteria: {accelerator: a100, service: aks}, runtime: infiniband-shared}
  - {<<: *a100, name: a100-loopback-eks, criteria: {accelerator: a100, service: eks}, runtime: efa-amd64}

# In GB/s. A recipe's constraint takes the place of any of them.
floors:
  - &azure
    name: a100-copy
    check: gpu-copy-bw
    accelerator: a100
    # 235 is the 40 GB model's, and so holds for the 80 GB model, whose own is 238.
    values: {host_to_device_memcpy_ce: 21, device_to_host_memcpy_ce: 21, device_to_device_memcpy_read_ce: 235}
    measuredOn: {gpus: 8}
    source: Azure/azurehpc-health-checks 0e0a1ac
  - <<: *azure
    name: h100-copy
    accelerator: h100
    values: &hopper {host_to_device_memcpy_ce: 48, device_to_host_memcpy_ce: 48, device_to_device_memcpy_read_ce: 335}
  - {<<: *azure, name: h200-copy, accelerator: h200, values: *hopper}
  - {<<: *azure, name: a100-node, check: nccl-node-bw, values: {busbw: 228}}
  - {<<: *azure, name: h100-node, check: nccl-node-bw, accelerator: h100, values: {busbw: 460}}  # with NVLS
  - {<<: *azure, name: h200-node, check: nccl-node-bw, accelerator: h200, values: {busbw: 431}}
  - name: gb200-node
    check: nccl-node-bw
    accelerator: gb200
    values: {busbw: 680}
    source: an example in ADR-054 of NVIDIA's Cluster Readiness Engine
  - {<<: *azure, name: a100-loopback, check: nccl-loopback-bw, values: {busbw: 18}, measuredOn: {gpus: 8, service: aks}}

parameters:
  - name: duration
    type: string
    pattern: "([0-9]+(\\.[0-9]+)?[hms])+"
    description: Repeat each NCCL or DCGM check for this long, such as 2h
  - {name: dcgmLevel, type: integer, minimum: 1, maximum: 4, default: 2, description: The level of DCGM's diagnostics}
  - name: dcgmArguments
    type: list
    default: []
    description: More arguments for dcgmi diag, separated by commas
  - name: dcgmImage
    type: string
    default: nvcr.io/nvidia/cloud-native/dcgm:4.4.2-1-ubuntu22.04  # the one that is recorded for arm64 too
    description: The image of gpu-health, dcgm-diag and gpu-copy-bw
  - name: nvbandwidthPath
    type: string
    pattern: &path "[A-Za-z0-9_./+-]+"
    default: /usr/libexec/datacenter-gpu-manager-4/plugins/cuda12/nvbandwidth
    description: nvbandwidth in that image
  - name: ncclNodeImage
    type: string
    default: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
    description: The image of nccl-node-bw
  - name: ncclNodePath
    type: string
    pattern: *path
    default: /opt/nccl-tests/build/all_reduce_perf
    description: all_reduce_perf in that image
  - name: pcieWidth
    type: integer
    minimum: 1
    description: The PCIe lanes of each GPU. Where unknown, the most that any on the node has
  - name: nvlinks
    type: integer
    description: The NVLinks of each GPU. Where unknown or 0, the most that any on the node has
  - name: nvlinkDomain
    type: boolean
    description: Whether each GPU must be in an NVLink domain of several nodes
