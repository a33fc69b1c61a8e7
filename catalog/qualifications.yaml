# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# A check runs only where a row matches. A criterion that a row leaves out matches anything;
# `any` matches only a recipe that states none. `measuredOn` is what the floor holds for: floors
# are never scaled. aicr does not publish a node count with each floor; two is assumed.
qualifications:
  - name: h100-eks
    check: nccl-all-reduce-bw
    criteria: {service: eks, accelerator: h100}
    runtime: efa-amd64
    measuredOn: &p5 {instanceType: p5.48xlarge, gpus: 8, fabricDevices: 32, nodes: 2}
  - name: h200-eks
    check: nccl-all-reduce-bw
    criteria: {service: eks, accelerator: h200}
    runtime: efa-amd64
    measuredOn: {instanceType: p5e.48xlarge, gpus: 8, fabricDevices: 32, nodes: 2}
  - name: h100-gke
    check: nccl-all-reduce-bw
    criteria: {service: gke, accelerator: h100}
    runtime: tcpxo
    measuredOn: {instanceType: a3-megagpu-8g, gpus: 8, nodes: 2}
  - name: h100-aks
    check: nccl-all-reduce-bw
    criteria: {service: aks, accelerator: h100}
    runtime: infiniband-shared
    measuredOn: {instanceType: Standard_ND96isr_H100_v5, gpus: 8, nodes: 2}
  - name: b200-any
    check: nccl-all-reduce-bw
    criteria: {service: any, accelerator: b200}
    runtime: any-fabric
    needsNodeChoice: true
  - name: gb200-any
    check: nccl-all-reduce-bw
    criteria: {service: any, accelerator: gb200}
    runtime: any-fabric
    needsNodeChoice: true

  - name: gb200-eks-net
    check: nccl-all-reduce-bw-net
    criteria: {service: eks, accelerator: gb200}
    runtime: efa-arm64
    measuredOn: &p6e {instanceType: p6e-gb200.36xlarge, gpus: 4, nodes: 2}
  - name: gb300-eks-net
    check: nccl-all-reduce-bw-net
    criteria: {service: eks, accelerator: gb300}
    runtime: efa-arm64
    measuredOn: {gpus: 4, fabricDevices: 1, nodes: 2}
  - name: eks-roce
    check: nccl-all-reduce-bw-net
    criteria: {service: eks}
    fabric: roce
    runtime: roce-dra
  - name: gb200-oke-net
    check: nccl-all-reduce-bw-net
    criteria: {service: oke, accelerator: gb200}
    runtime: infiniband-mlnx
    measuredOn: &four-gpus {gpus: 4, nodes: 2}

  # Chosen with --fabric. No floor was measured for these.
  - {name: generic-ib, check: nccl-all-reduce-bw, criteria: {service: generic}, fabric: ib, runtime: infiniband-site}
  - {name: generic-roce, check: nccl-all-reduce-bw, criteria: {service: generic}, fabric: roce, runtime: roce-site}
  - {name: generic-ib-net, check: nccl-all-reduce-bw-net, criteria: {service: generic}, fabric: ib, runtime: infiniband-site}
  - {name: generic-roce-net, check: nccl-all-reduce-bw-net, criteria: {service: generic}, fabric: roce, runtime: roce-site}
  - &oke-roce
    name: oke-roce
    check: nccl-all-reduce-bw
    criteria: {service: oke}
    fabric: roce
    runtime: roce-site
    parameters: {fabricResource: nvidia.com/mlnxnics}
  - {<<: *oke-roce, name: oke-roce-net, check: nccl-all-reduce-bw-net}
  - name: gb200-oke-ib-net  # what it takes by default
    check: nccl-all-reduce-bw-net
    criteria: {service: oke, accelerator: gb200}
    fabric: ib
    runtime: infiniband-mlnx

  - name: gb200-eks-nvls
    check: nccl-all-reduce-bw-nvls
    criteria: {service: eks, accelerator: gb200}
    runtime: nvls-aws
    measuredOn: *p6e
  - name: gb300-eks-nvls
    check: nccl-all-reduce-bw-nvls
    criteria: {service: eks, accelerator: gb300}
    runtime: nvls-aws
    measuredOn: *four-gpus
  - name: gb200-oke-nvls
    check: nccl-all-reduce-bw-nvls
    criteria: {service: oke, accelerator: gb200}
    runtime: nvls-ngc
    measuredOn: *four-gpus
  - name: gb200-gke-nvls
    check: nccl-all-reduce-bw-nvls
    criteria: {service: gke, accelerator: gb200}
    runtime: nvls-gib
    measuredOn: {instanceType: a4x-highgpu-4g, gpus: 4, nodes: 2}
  - name: gb300-generic-nvls
    check: nccl-all-reduce-bw-nvls
    criteria: {service: generic, accelerator: gb300}
    runtime: nvls-bare-metal
    measuredOn: *four-gpus

  - name: h100-eks-cre-nccl
    check: nccl-cre-all-reduce-bw
    criteria: {service: eks, accelerator: h100}
    measuredOn: *p5
    cre:
      entry: communication/nccl-all-reduce
      nodeCap: 2
      transport: efa
      # spec.image keeps CRE's command paths, so it must be the image that CRE picks on this platform.
      image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
      otherImages: ["nvcr.io/nvidia/pytorch:26.01-py3"]  # the launcher's init container
  - name: h100-eks-cre-goodput
    check: cre-training-goodput
    criteria: {service: eks, accelerator: h100}
    measuredOn: *p5
    knownProblem: >-
      nemotron5-8b is reported to crash on CRE v0.6.0 (NVTE_FUSED_ATTN conflicts with flash attention)
    cre:
      entry: training/nemotron5-8b
      nodeCap: 2
      gpuMultiple: 2  # tensor parallelism on H100
      image: nvcr.io/nvidia/pytorch:25.08-py3
