# yaml-language-server: $schema=../../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

pieces:
  - name: aws-image
    use: [mpi, worker-keys, ignore-disabled-p2p]
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
    parameters:
      mpirunPath: /opt/amazon/openmpi/bin/mpirun
      benchmarkPath: /opt/nccl-tests/build/all_reduce_perf
      libraryPath: /opt/amazon/openmpi/lib:/opt/nccl/build/lib:/usr/local/nvidia/lib
    mpirun:
      flags: {-bind-to: none}
      mca: {plm_rsh_agent: ssh}
      env: {PATH: true}

  - name: ngc-image
    use: [mpi, library-path]
    image: nvcr.io/nvidia/pytorch:25.06-py3
    parameters:
      mpirunPath: /usr/local/mpi/bin/mpirun
      benchmarkPath: /usr/local/bin/all_reduce_perf_mpi
      libraryPath: /usr/local/nvidia/lib64:/usr/local/cuda/lib64
    mpirun:
      mca: {btl_tcp_if_include: "{{socketInterface}}", oob_tcp_if_include: "{{socketInterface}}"}
    startup:
      - name: 20-install-sshd
        when: installSshd
        script: |
          apt-get update
          DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server
        fetches: {name: openssh-server, how: installed with apt when a worker starts}
      - name: 30-keys
        script: |
          install -d -m 755 /var/run/sshd
          install -d -m 700 /root/.ssh
          install -m 600 /tmp/mpi-keys/authorized_keys /root/.ssh/

  - name: ngc-grace
    use: [ngc-image, apt-over-https, no-openib, worker-keys, ignore-disabled-p2p]

  # Plain HTTP to the arm64 mirror has been seen to stall.
  - name: apt-over-https
    startup:
      - name: 10-apt-over-https
        when: installSshd
        script: |
          sources=/etc/apt/sources.list.d/ubuntu.sources
          if [ -f "$sources" ]; then
            sed -i -e 's|http://|https://|' -e 's|^Components:.*|Components: main|' "$sources"
          fi

  - name: library-path
    launcher:
      spec:
        containers:
          - {name: node, env: [{name: LD_LIBRARY_PATH, value: "{{libraryPath}}"}]}

  - name: no-openib
    mpirun: {mca: {btl: ^openib}}

  - name: no-plugin
    mpirun: {env: {NCCL_NET_PLUGIN: none}}

  - name: ignore-disabled-p2p
    mpirun: {env: {NCCL_IGNORE_DISABLED_P2P: 1}}
