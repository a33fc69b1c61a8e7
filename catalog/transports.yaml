# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# What a log must show to prove a transport. Patterns are regular expressions.
transports:
  - name: efa
    networks: [&libfabric "Libfabric|AWS Libfabric|OFI"]
    otherNetworks: &rdma [&verbs 'IB|IBext|IBext_v\d+|NCCL RDMA Plugin( v\d+)?', SPCX]
    details:
      - what: Libfabric provider
        line: &provider 'NET/OFI Selected [Pp]rovider is ([^\s,]+)'
        accept: efa

  - name: tcpxo
    networks: [FasTrak]
    otherNetworks: *rdma

  - name: ib
    networks: *rdma
    details:
      - &link
        what: link layer
        networks: *rdma
        line: 'NET/IB ?: Using (.*)'
        devices: '\[(\d+)\](?:=\{\[\d+\] )?[^\s/]+/([^\s;,}]+)'  # of merged NICs, the first
        accept: IB(/SHARP)?

  - name: roce
    networks: [*verbs, gIB, SPCX]  # Spectrum-X is Ethernet
    details:
      - <<: *link
        networks: [*verbs]
        accept: RoCE

  - name: nvls
    nvlink: required
    poolLabel: nvidia.com/gpu.clique

  # For a runtime that names no transport: anything but sockets.
  - &not-sockets
    name: any-network
    networks: ["(?!(Fast)?Socket$).+"]
    details:
      - what: Libfabric provider
        networks: [*libfabric]
        line: *provider
        accept: "(?!tcp|sockets|udp|net($|;)).+"

  - <<: *not-sockets
    name: any
    nvlink: allowed

  # For a log with no debug lines.
  - <<: *not-sockets
    name: unproven
    nvlink: allowed
    optional: true
