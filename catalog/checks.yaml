# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

checks:
  - &nccl
    name: nccl-all-reduce-bw
    shortName: nccl-bw
    description: All-reduce bus bandwidth on the platform's own fabric
    workload: mpi
    parser: nccl-tests
    scope: pair
    timeout: 30m
    # aicr passes at 90% of a floor. Stating that here keeps the meaning of existing floors.
    tolerance: 0.1
    metrics:
      - {name: busbw, unit: GB/s}
      - {name: algbw, unit: GB/s}

  - <<: *nccl
    name: nccl-all-reduce-bw-net
    shortName: nccl-net
    description: All-reduce over the network, with NVLink between nodes off
    fabrics: [efa, roce, ib]
    transport: any-network

  - <<: *nccl
    name: nccl-all-reduce-bw-nvls
    shortName: nccl-nvls
    description: All-reduce over NVLink between nodes
    transport: nvls

  # The other collectives run wherever all-reduce does. None has a shipped floor.
  # Where a platform has both, the plain name takes NVLink, and -net the network.
  - <<: *nccl
    name: nccl-all-gather-bw
    shortName: all-gather
    description: All-gather bus bandwidth on the platform's own fabric
    collective: all_gather
    runsLike: &likeAllReduce [nccl-all-reduce-bw, nccl-all-reduce-bw-nvls, nccl-all-reduce-bw-net]
  - <<: *nccl
    name: nccl-all-gather-bw-net
    shortName: all-gather-net
    description: All-gather over the network, with NVLink between nodes off
    collective: all_gather
    runsLike: [nccl-all-reduce-bw-net]
    transport: any-network

  - <<: *nccl
    name: nccl-reduce-scatter-bw
    shortName: reduce-scatter
    description: Reduce-scatter bus bandwidth on the platform's own fabric
    collective: reduce_scatter
    runsLike: *likeAllReduce
  - <<: *nccl
    name: nccl-reduce-scatter-bw-net
    shortName: reduce-scatter-net
    description: Reduce-scatter over the network, with NVLink between nodes off
    collective: reduce_scatter
    runsLike: [nccl-all-reduce-bw-net]
    transport: any-network

  - <<: *nccl
    name: nccl-alltoall-bw
    shortName: alltoall
    description: Alltoall bus bandwidth on the platform's own fabric
    collective: alltoall
    runsLike: *likeAllReduce
  - <<: *nccl
    name: nccl-alltoall-bw-net
    shortName: alltoall-net
    description: Alltoall over the network, with NVLink between nodes off
    collective: alltoall
    runsLike: [nccl-all-reduce-bw-net]
    transport: any-network

  - <<: *nccl
    name: nccl-sendrecv-bw
    shortName: sendrecv
    description: Sendrecv bus bandwidth on the platform's own fabric
    collective: sendrecv
    runsLike: *likeAllReduce
  - <<: *nccl
    name: nccl-sendrecv-bw-net
    shortName: sendrecv-net
    description: Sendrecv over the network, with NVLink between nodes off
    collective: sendrecv
    runsLike: [nccl-all-reduce-bw-net]
    transport: any-network

  - <<: *nccl
    name: nccl-cre-all-reduce-bw
    shortName: cre-nccl
    description: All-reduce bus bandwidth, run by the Cluster Readiness Engine
    workload: certification
    parser: cre
    metrics:
      - {name: busbw, unit: GB/s}

  - name: cre-training-goodput
    shortName: cre-goodput
    description: Training goodput, run by the Cluster Readiness Engine
    workload: certification
    parser: cre
    timeout: 30m
    metrics:
      - {name: goodput}
      - {name: avgTFLOPSPerGPU, unit: TFLOPS}
      - {name: avgStepTimeSec, unit: s, operator: "<="}
      - {name: interruptionCount, operator: "<="}
      - {name: lostWorkTimeSec, unit: s, operator: "<="}
