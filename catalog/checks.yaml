# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

checks:
  - &nccl
    name: nccl-all-reduce-bw
    shortName: nccl-bw
    description: All-reduce bus bandwidth on the platform's own fabric
    engine: trainjob
    timeout: 30m
    # aicr passes at 90% of a floor. Stating that here keeps the meaning of existing floors.
    tolerance: 0.1
    metrics:
      - {name: busbw, unit: GB/s}

  - <<: *nccl
    name: nccl-all-reduce-bw-net
    shortName: nccl-net
    description: All-reduce over the network, with NVLink between nodes off
    fabrics: [efa, roce]
    transport: any-network

  - <<: *nccl
    name: nccl-all-reduce-bw-nvls
    shortName: nccl-nvls
    description: All-reduce over NVLink between nodes
    transport: nvls

  - <<: *nccl
    name: nccl-cre-all-reduce-bw
    shortName: cre-nccl
    description: All-reduce bus bandwidth, run by the Cluster Readiness Engine
    engine: cre

  - name: cre-training-goodput
    shortName: cre-goodput
    description: Training goodput, run by the Cluster Readiness Engine
    engine: cre
    timeout: 30m
    metrics:
      - {name: goodput}
      - {name: avgTFLOPSPerGPU, unit: TFLOPS}
      - {name: avgStepTimeSec, unit: s, operator: "<="}
      - {name: interruptionCount, operator: "<="}
      - {name: lostWorkTimeSec, unit: s, operator: "<="}

  - name: inference-perf
    shortName: inference
    description: aicr's inference benchmark
    engine: none
    skipReason: aicr-compile has no inference benchmark; run this check with aicr itself
    constraints:
      - inference-throughput
      - inference-ttft-p99
      - inference-model
      - inference-concurrency-per-gpu
      - inference-routing-mode
      - inference-model-cache-storage-class
