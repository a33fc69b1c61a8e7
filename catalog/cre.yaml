# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# Entries of the catalog that is compiled into CRE's controller.
creEntries:
  - name: communication/nccl-all-reduce
    options:
      maxBytes: "{{maxBytes}}"

  - &training
    name: training/nemotron5-8b
    minGPUs: 4
    options:
      resources:
        requests: {cpu: "{{trainingCpuRequest}}", memory: "{{trainingMemoryRequest}}"}
        limits: {cpu: "{{trainingCpuLimit}}", memory: "{{trainingMemoryLimit}}"}
    fetches:
      - name: Megatron-LM core_v0.15.2
        how: cloned from GitHub when a training pod starts

  - <<: *training
    name: training/nemotron5-56b
    minGPUs: 32
