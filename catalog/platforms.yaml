# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# The values that aicr knows. An overlay adds a value by naming it in its own criteria.
criteria:
  - name: service
    values: [eks, gke, aks, oke, kind, lke, bcm, ocp, metal3, rke2, generic, k0s, mk8s]
    aliases: {openshift: ocp, self-managed: generic, self: generic, vanilla: generic}
    suggestions: {aws: eks, gcp: gke, google: gke, azure: aks, oci: oke, oracle: oke}
  - name: accelerator
    values: [h100, h200, gb200, gb300, b200, b300, a100, l40, l40s, rtx-pro-6000, vr200]
  - name: os
    values: [ubuntu, rhel, cos, amazonlinux, ol, talos, sles]
    aliases: {al2: amazonlinux, al2023: amazonlinux}
  - name: intent
    values: [training, inference]
  - name: platform
    values: [dynamo, kubeflow, nim, runai, slurm, kueue]

# How an inventory tells a criterion: by a glob on a node's field.
detectors:
  - {name: eks, criterion: service, providerID: "aws://*"}
  - {name: gke, criterion: service, providerID: "gce://*"}
  - {name: aks, criterion: service, providerID: "azure://*"}
  - {name: oke, criterion: service, providerID: "*ocid1.instance.*"}
  - {name: ubuntu, criterion: os, osImage: "Ubuntu*"}
  - {name: cos, criterion: os, osImage: "Container-Optimized OS*"}
  - {name: amazonlinux, criterion: os, osImage: "Amazon Linux*"}
  - {name: rhel, criterion: os, osImage: "Red Hat Enterprise Linux*"}
  - {name: ol, criterion: os, osImage: "Oracle Linux*"}

# `products` are globs on the label nvidia.com/gpu.product.
accelerators:
  - {name: a100, gpus: 8, cpuArch: amd64, products: ["NVIDIA-A100-*"], parameters: {pcieWidth: 16, nvlinks: 12}}
  - {name: h100, gpus: 8, cpuArch: amd64, products: ["NVIDIA-H100-*"], parameters: &board {pcieWidth: 16, nvlinks: 18}}
  - {name: h200, gpus: 8, cpuArch: amd64, products: ["NVIDIA-H200-*", NVIDIA-H200], parameters: *board}
  - {name: b200, gpus: 8, cpuArch: amd64, products: [NVIDIA-B200], parameters: *board}
  - {name: gb200, gpus: 4, cpuArch: arm64, products: [NVIDIA-GB200], parameters: &rack {<<: *board, nvlinkDomain: true}}
  - {name: gb300, gpus: 4, cpuArch: arm64, products: [NVIDIA-GB300], parameters: *rack}
  - {name: rtx-pro-6000, gpus: 8, cpuArch: amd64, products: ["NVIDIA-RTX-PRO-6000-*"]}

# With no inventory and no selector, workers ask for the first type that fits the criteria.
instanceTypes:
  - {name: p5.48xlarge, service: eks, accelerator: h100, devices: {vpc.amazonaws.com/efa: 32}}
  - {name: p5e.48xlarge, service: eks, accelerator: h200, devices: {vpc.amazonaws.com/efa: 32}}
  - {name: p5en.48xlarge, service: eks, accelerator: h200, devices: {vpc.amazonaws.com/efa: 16}}
  - {name: p6e-gb200.36xlarge, service: eks, accelerator: gb200}  # each site picks its EFA count
  # SageMaker HyperPod's names for the same machines.
  - {name: ml.p5.48xlarge, sameAs: p5.48xlarge, service: eks, accelerator: h100, devices: {vpc.amazonaws.com/efa: 32}}
  - {name: ml.p5e.48xlarge, sameAs: p5e.48xlarge, service: eks, accelerator: h200, devices: {vpc.amazonaws.com/efa: 32}}
  - {name: ml.p5en.48xlarge, sameAs: p5en.48xlarge, service: eks, accelerator: h200, devices: {vpc.amazonaws.com/efa: 16}}
  - {name: ml.p6e-gb200.36xlarge, sameAs: p6e-gb200.36xlarge, service: eks, accelerator: gb200}
  - {name: a3-megagpu-8g, service: gke, accelerator: h100}
  - {name: a4x-highgpu-4g, service: gke, accelerator: gb200}
  - {name: Standard_ND96isr_H100_v5, service: aks, accelerator: h100}

imageRewrites:
  # Trainer v2.2.0 names JobSet's staging repository, whose tags have since been deleted.
  - {name: us-central1-docker.pkg.dev/k8s-staging-images/jobset/jobset, to: registry.k8s.io/jobset/jobset}
