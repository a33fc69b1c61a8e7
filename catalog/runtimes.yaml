# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# A runtime is its pieces, merged in order, and then its own fields.
runtimes:
  - name: efa-amd64
    description: EFA, on AWS's nccl-tests image
    use: [aws-image, efa]
    parameters: {pluginPath: /opt/amazon/ofi-nccl/lib/x86_64-linux-gnu}

  - name: efa-arm64
    description: EFA on Grace nodes, with NVLink between nodes off
    use: [aws-image, efa, network-only, gpudirect-driver-check]
    parameters: {pluginPath: /opt/amazon/ofi-nccl/lib/aarch64-linux-gnu}

  - name: infiniband-shared
    description: InfiniBand through the RDMA shared device plugin
    use: [aws-image, fabric-device, library-path, no-plugin]
    transport: ib
    parameters: {fabricResource: rdma/hca_shared_devices_a}
    mpirun:
      env: {NCCL_IB_DISABLE: 0}
    launcher:
      spec:
        containers:
          - {name: node, env: [{name: PATH, value: /usr/bin}]}

  - name: nvls-aws
    description: NVLink between nodes, on AWS's nccl-tests image
    use: [aws-image, imex, no-plugin]

  - name: tcpxo
    description: GPUDirect-TCPXO, with its receive daemon as a sidecar
    use: [ngc-image, gke-host-libraries, tcpxo]

  - name: any-fabric
    description: Whatever NCCL finds, as long as it is not sockets
    use: [ngc-image, no-openib, worker-keys]

  - name: roce-dra
    description: RoCE devices claimed through DRA
    use: [ngc-image, worker-keys, roce-claim, network-only, no-plugin, ignore-disabled-p2p]
    image: nvcr.io/nvidia/pytorch:26.01-py3
    parameters: {launcherMemory: 512Mi}
    mpirun:
      ssh: {ConnectionAttempts: 60}
      mca: {coll: "^ucc,hcoll", pml: ob1, btl: "tcp,self"}  # UCC and UCX crash on these devices

  - name: infiniband-mlnx
    description: InfiniBand through NVIDIA's network operator, with NVLink between nodes off
    use: [ngc-grace, fabric-device, network-only, no-plugin, gpudirect-driver-check]
    transport: ib
    parameters: {fabricResource: nvidia.com/mlnxnics}

  - name: nvls-ngc
    description: NVLink between nodes, on the NGC image
    use: [ngc-grace, imex, no-plugin]

  - name: nvls-bare-metal
    description: NVLink between nodes, with the image's own network plugin left on
    use: [ngc-grace, imex]

  - name: nvls-gib
    description: NVLink between nodes, with Google's gIB plugin from the host
    use: [ngc-image, apt-over-https, gke-host-libraries, gib, imex]

  - name: infiniband-site
    description: Plain InfiniBand, on either CPU architecture, with NVLink between nodes off
    use: [ngc-grace, site-rdma]
    transport: ib

  - name: roce-site
    description: Plain RoCE, on either CPU architecture, with NVLink between nodes off
    use: [ngc-grace, site-rdma]
    transport: roce
    preconditions:
      - name: roce-addresses
        text: Each RoCE device needs an address inside the pod, such as from a secondary network.
