# yaml-language-server: $schema=../schemas/lock.schema.json
#
# `recorded` means copied from the public project named in `source`, and not yet checked against
# a registry. docs/images.md says how to check them, and save the result in your own lock.
kind: ImageLock
formatVersion: 1
images:
  busybox:1.38:
    digest: sha256:fd8d9aa63ba2f0982b5304e1ee8d3b90a210bc1ffb5314d980eb6962f1a9715d
    status: recorded
    source: NVIDIA/aicr
  ghcr.io/kubeflow/trainer/trainer-controller-manager:v2.2.1:
    digest: sha256:85ff57895fe677fcc2eef11b431cb176f5925b61b742447252392ca0efe242f7
    status: recorded
    source: Katakate/k7d
  nvcr.io/nvidia/cloud-native/dcgm:4.4.2-1-ubuntu22.04:
    digest: sha256:becae9b24707d2bdfce87cb72626e24b2fbfbca812329ca52540ad0e0d955717
    status: recorded
    source: lkhun9311/gpu-platform-control-plane
  nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubi9:
    digest: sha256:d7558fa75ed7b703665cbc6ba6360ef4e53ecdefe65c1881c165d2ac816c674a
    status: recorded
    source: NVIDIA/gpu-operator
  nvcr.io/nvidia/cloud-native/dcgm:4.6.0-1-ubi10:
    digest: sha256:92080d86d04c265f7fc0b8e1cd95dff94d3ab57de6a6474c3c483e4c2ada5dea
    status: recorded
    source: NVIDIA/gpu-operator
  nvcr.io/nvidia/pytorch:25.06-py3:
    digest: sha256:025d9b102b5436d4af8af58f12c6a46b7e5d16f19543b1d2cc4446bf2650b4f1
    status: recorded
    source: spcl/HPCAgent-Bench
  nvcr.io/nvidia/pytorch:25.08-py3:
    digest: sha256:ace9a848c0ae543317e3c4763b6b4248961c47902625abfe3c77a0fb931c50fb
    status: recorded
    source: NVIDIA/aicr
  nvcr.io/nvidia/pytorch:26.01-py3:
    digest: sha256:38ed2ecb2c16d10677006d73fb0a150855d6ec81db8fc66e800b5ae92741007e
    status: recorded
    source: NVIDIA/physicsnemo-serve
  public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9:
    digest: sha256:6cabd2c0c37bfa09921912919b747d3b804298966e28e301dbfefc5c7dd3bfe2
    status: recorded
    source: NVIDIA/aicr
  public.ecr.aws/hpc-cloud/nccl-tests:cuda13.0.2-efa1.48.0-ofiv1.19.0-ncclv2.30.4-1-testsv2.18.3:
    digest: sha256:a5390d3f0eb50f3e5854085e2ae0fef90b9eb4f3b7486ed4cab0d47864809d4c
    status: recorded
    source: awslabs/awsome-distributed-ai
  public.ecr.aws/hpc-cloud/nccl-tests:cuda13.1.2-efa1.50.0-ofiv1.21.1-ncclv2.31.2-1-testsv2.20.0:
    digest: sha256:d6e0dfcb291f8c931a7c38420a13667ae0d9b83a32e667a91ec768e96dc4a4bb
    status: recorded
    source: NVIDIA/aicr
  registry.k8s.io/jobset/jobset:v0.12.0:
    digest: sha256:e75536f1135b7bb2f19f8c3b620782fbdd9091d73398e3a272f9a5fed322980d
    status: recorded
    source: Katakate/k7d
  us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21:
    digest: sha256:8d9e10fd589a34ab8a0aa64f7e70ad075c8f1c69bea176350f8d211367697e3d
    status: recorded
    source: NVIDIA/aicr
  nvcr.io/nvidia/ai-dynamo/dynamo-frontend:1.4.2:
    digest: sha256:80589311c904b82927ae95703c1bc59c49eb7ac10d25925c0e457260da915bc7
    architectures: [amd64, arm64]
    status: recorded
    source: k3sm-io/k3sm
  nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.4.2:
    digest: sha256:b23ce9e87c413725024ddfd2e06c1e7da220eb48f8a93037f0b01d564b54bd13
    status: recorded
    source: LawrenceL05/topology-aware-gpu-scheduling
  nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.5.1:
    digest: sha256:2b224a823d52a198ec0eeb0e3e4f5cf26cd8a7fc2e9812ee16204b6b1e974870
    status: recorded
    source: jamieliNVIDIA/Kubecon-NA-2026-DSX-OS-AI-Workshop---Dynamo
  vllm/vllm-openai:v0.26.0:
    digest: sha256:ffb2d59b1c059a5bd8d781320c9f5189de8293693b7d95da54befddaa54abf52
    status: recorded
    source: luisefigueroa/pulsar-gb10-vllm-stack
