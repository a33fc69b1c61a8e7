# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

campaigns:
  - name: fabric
    description: The recipe's NCCL checks, on pairs, on each switch or rack, and on the fleet
    stages:
      - {name: inside, fromRecipe: nccl, scope: pair}
      - {name: across, fromRecipe: nccl, scope: pair, pairs: across}
      # Every pod of a run names all its nodes, so etcd holds the square of a run's size.
      - {name: groups, fromRecipe: nccl, scope: group, maxNodes: 1024}
      - {name: fleet, fromRecipe: nccl, scope: fleet, maxNodes: 1024}

  - name: acceptance
    description: The single-node checks, then fabric
    stages:
      - {check: gpu-health, scope: node}
      - {check: dcgm-diag, scope: node}
      - {check: gpu-copy-bw, scope: node}
      - {check: nccl-node-bw, scope: node}
      - {check: nccl-loopback-bw, scope: node}
      - {fromRecipe: single-node, scope: node}
      - {campaign: fabric}

# The network's levels. NVLink domains come from their transport's `poolLabel`.
# From each platform's documents and tools; none was read from a live cluster.
topologies:
  - name: topograph-0.1
    labels: [network.topology.nvidia.com/datacenter, network.topology.nvidia.com/spine, network.topology.nvidia.com/block]
  - name: topograph-0.3
    labels: [network.topology.nvidia.com/core, network.topology.nvidia.com/spine, network.topology.nvidia.com/leaf]
  - name: topograph
    labels:
      - fabric.topograph.run/tier-3
      - fabric.topograph.run/tier-2
      - fabric.topograph.run/tier-1
      - fabric.topograph.run/tier-0
  - name: eks
    labels:
      - topology.k8s.aws/network-node-layer-1
      - topology.k8s.aws/network-node-layer-2
      - topology.k8s.aws/network-node-layer-3
      - topology.k8s.aws/network-node-layer-4
  - name: gke-older
    labels: [topology.gke.io/cluster, topology.gke.io/rack]
  - name: gke
    labels: [cloud.google.com/gce-topology-block, cloud.google.com/gce-topology-subblock]
  - name: aks
    labels: [ib/pkey, ib/torset]
  - name: oke
    labels:
      - oci.oraclecloud.com/rdma.hpc_island_id
      - oci.oraclecloud.com/rdma.network_block_id
      - oci.oraclecloud.com/rdma.local_block_id
    unknownValues: [no-imds-data]
  - name: coreweave-older
    labels: [ib.coreweave.cloud/fabric, ib.coreweave.cloud/superpod, ib.coreweave.cloud/leafgroup]
  - name: coreweave
    labels: [backend.coreweave.cloud/fabric, backend.coreweave.cloud/superpod, backend.coreweave.cloud/leafgroup]
  - name: nebius
    labels: [topology.nebius.com/gpu-cluster-id, topology.nebius.com/tier-2, topology.nebius.com/tier-1]
