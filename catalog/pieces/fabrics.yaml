# yaml-language-server: $schema=../../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

pieces:
  - name: fabric-device
    worker:
      spec:
        containers:
          - name: node
            resources:
              requests: &devices {"{{fabricResource}}": "{{fabricDevices}}"}
              limits: *devices

  - name: efa
    use: [fabric-device]
    transport: efa
    takesAllFabricDevices: true
    parameters: {fabricResource: vpc.amazonaws.com/efa}
    mpirun:
      env: {FI_PROVIDER: efa, FI_EFA_USE_DEVICE_RDMA: 1, FI_EFA_FORK_SAFE: 1}
    launcher:
      spec:
        containers:
          - name: node
            env:
              # The second folder is where AWS's CUDA 13 images keep the plugin.
              - name: LD_LIBRARY_PATH
                value: "{{pluginPath}}:/opt/amazon/ofi-nccl/lib:/opt/amazon/efa/lib:{{libraryPath}}"
              - {name: PATH, value: "/opt/amazon/efa/bin:/usr/bin"}

  - name: network-only
    mpirun:
      env: {NCCL_NVLS_ENABLE: 0, NCCL_MNNVL_ENABLE: 0}

  # Leaves the GPUs of one node no way to each other but their NICs. Libfabric has a short cut of its own.
  - name: loopback
    use: [network-only]
    mpirun:
      env: {NCCL_P2P_DISABLE: 1, NCCL_SHM_DISABLE: 1, FI_EFA_ENABLE_SHM_TRANSFER: 0}

  - name: imex
    transport: nvls
    mpirun:
      env: {NCCL_NVLS_ENABLE: 1}
    use: [compute-domain]
    worker:
      spec:
        resourceClaims: [{name: imex-channel, resourceClaimTemplateName: nccl-all-reduce-imex}]
        containers:
          - {name: node, resources: {claims: [{name: imex-channel}]}}

  # NVIDIA's DRA driver makes the claim template from this. A user's runtime gets it by naming that template.
  - name: compute-domain
    preconditions:
      - {name: imex, text: "NVIDIA's DRA driver must be running, with ComputeDomains, on nodes of one NVLink clique."}
    objects:
      - name: compute-domain
        manifest:
          apiVersion: resource.nvidia.com/v1beta1
          kind: ComputeDomain
          metadata: {name: nccl-all-reduce-cd}
          spec:
            numNodes: 0
            channel: {allocationMode: Single, resourceClaimTemplate: {name: nccl-all-reduce-imex}}

  # NCCL's own verbs, on whatever RDMA devices a site's device plugin grants.
  - name: site-rdma
    use: [fabric-device]
    parameters: {fabricResource: rdma/rdma_shared_device_a}
    fabricResources: ["rdma/*", nvidia.com/mlnxnics, nvidia.com/hostdev]
    preconditions:
      - name: rdma-devices
        text: >-
          A device plugin must grant the fabric's NICs; --set fabricResource and --set fabricDevices say which
          and how many. GPUDirect RDMA needs nvidia-peermem or DMA-BUF, or bandwidth is low.
    mpirun:
      env: {NCCL_IB_DISABLE: 0, NCCL_MNNVL_ENABLE: 0}
      mca: {coll: "^ucc,hcoll", pml: ob1, btl: "tcp,self"}  # MPI itself stays off the fabric

  - name: roce-claim
    preconditions:
      - {name: roce-claim, text: A DRA driver must offer the device class roce.networking.k8s.aws.}
    transport: roce
    mpirun:
      env: {NCCL_IB_HCA: rocep}
    objects:
      - name: roce
        manifest:
          apiVersion: resource.k8s.io/v1
          kind: ResourceClaimTemplate
          metadata: {name: nccl-roce-rct}
          spec:
            spec:
              devices:
                requests:
                  - {name: roce, exactly: {deviceClassName: roce.networking.k8s.aws, count: "{{gpusPerNode}}"}}
    worker:
      spec:
        resourceClaims: [{name: roce, resourceClaimTemplateName: nccl-roce-rct}]
        containers:
          - {name: node, resources: {claims: [{name: roce}]}}

  - name: gpudirect-driver-check
    preconditions:
      - name: gpudirect-driver
        text: >-
          The NVIDIA driver must be older than R595, and loaded with NVreg_GrdmaPciTopoCheckOverride=1.
          Each worker checks this, and fails the run otherwise.
    worker:
      spec:
        volumes:
          # The parent, so that a node with no driver gets the message below and not a mount error.
          - {name: host-drivers, hostPath: {path: /proc/driver}}
        initContainers:
          - name: check-driver
            image: busybox:1.38
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts: [{name: host-drivers, mountPath: /host-drivers, readOnly: true}]
            command:
              - /bin/sh
              - -c
              - |
                fail() { echo "precondition failed: $1, so NCCL would fall back to TCP sockets."; exit 1; }
                driver=/host-drivers/nvidia
                [ -r "$driver/params" ] && [ -r "$driver/version" ] ||
                  fail "/proc/driver/nvidia cannot be read on this node"
                major=$(grep NVRM "$driver/version" | grep -oE '[0-9]{3,}\.[0-9]+' | head -n 1 | cut -d. -f1)
                [ -n "$major" ] || fail "the NVIDIA driver's version cannot be read"
                [ "$major" -lt 595 ] || fail "driver R$major no longer has GrdmaPciTopoCheckOverride"
                grep -qx 'GrdmaPciTopoCheckOverride: 1' "$driver/params" ||
                  fail "the NVIDIA driver was loaded without NVreg_GrdmaPciTopoCheckOverride=1"
