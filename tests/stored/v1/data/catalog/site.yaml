kind: Catalog
formatVersion: 1
runtimes:
- name: site
  use:
  - aws-image
  - efa
  parameters:
    pluginPath: /opt/site
  mpirun:
    env:
      SITE_GPUS: '{{gpusPerNode}}'
qualifications:
- name: h100-eks
  check: nccl-all-reduce-bw
  criteria:
    service: eks
    accelerator: h100
  runtime: site
  measuredOn:
    gpus: 8
    nodes: 2
