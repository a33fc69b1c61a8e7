# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# What a log must show to prove a transport. Patterns are regular expressions.
transports:
  - name: efa
    networks: [&libfabric "Libfabric|AWS Libfabric|OFI"]
    details:
      - what: Libfabric provider
        line: &provider 'NET/OFI Selected [Pp]rovider is ([^\s,]+)'
        accept: efa

  - name: tcpxo
    networks: [FasTrak]

  - name: ib
    networks: [&verbs 'IB|IBext|IBext_v\d+']
    details:
      - &link
        what: link layer
        networks: [*verbs]
        line: 'NET/IB ?: Using (.*)'
        devices: '\[(\d+)\][^\s/]+/([^\s;]+)'
        accept: IB(/SHARP)?

  - name: roce
    networks: [*verbs, gIB]
    details:
      - <<: *link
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
