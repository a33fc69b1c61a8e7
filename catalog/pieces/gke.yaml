# yaml-language-server: $schema=../../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

pieces:
  # On GKE the plugin and its settings come from the host. sshd gives a rank a bare environment,
  # so what the host's script sets is saved for it.
  - name: gke-host-libraries
    mpirun:
      ssh: {ConnectTimeout: 10, ConnectionAttempts: 300}
      env: {UCX_NET_DEVICES: eth0}
    worker:
      metadata:
        annotations: {networking.gke.io/default-interface: eth0}
      spec:
        volumes:
          - {name: host-nvidia, hostPath: {path: /home/kubernetes/bin/nvidia}}
    startup:
      - name: 50-save-environment
        script: |
          env | grep -E '^(NCCL_|CUDA_|LD_LIBRARY_PATH=)' > /root/.ssh/environment || true
          echo 'PermitUserEnvironment yes' >> /etc/ssh/sshd_config

  - name: tcpxo
    preconditions:
      - {name: tcpxo, text: "GKE's TCPXO installer must have put its NCCL plugin on the nodes, and the eight GPU networks must exist."}
    transport: tcpxo
    parameters: {libraryPath: "/usr/lib/x86_64-linux-gnu:/usr/local/nvidia/lib64"}
    mpirun:
      env:
        NCCL_SOCKET_IFNAME: null  # the host's profile sets it
        NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY: /dev/aperture_devices
        NCCL_DYNAMIC_CHUNK_SIZE: 524288
        CUDA_DEVICE_MAX_CONNECTIONS: 1
    startup:
      - name: 40-host-profile
        script: |
          export NCCL_LIB_DIR=/usr/local/nvidia/lib64
          source "$NCCL_LIB_DIR/nccl-env-profile.sh"
    worker:
      metadata:
        annotations:
          networking.gke.io/interfaces:
            $json:
              - {interfaceName: eth0, network: default}
              - {$each: "{{gpuNetworks}}", do: {interfaceName: "eth{{number}}", network: "{{item}}"}}
          devices.gke.io/container.tcpxo-daemon:
            $yaml:
              - {$each: "{{gpusPerNode}}", do: {path: "/dev/nvidia{{item}}"}}
              - path: /dev/nvidiactl
              - path: /dev/nvidia-uvm
              - path: /dev/dmabuf_import_helper
      spec:
        volumes:
          - {name: host-sys, hostPath: {path: /sys}}
          - {name: host-proc-sys, hostPath: {path: /proc/sys}}
          - {name: aperture-devices, hostPath: {path: /dev/aperture_devices}}
        initContainers:
          - name: check-tcpxo
            image: busybox:1.38
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
              - &host-nvidia {name: host-nvidia, mountPath: /usr/local/nvidia, readOnly: true}
            command:
              - /bin/sh
              - -c
              - |
                if [ ! -f /usr/local/nvidia/lib64/nccl-env-profile.sh ]; then
                  echo "precondition failed: this node has no nccl-env-profile.sh. Is the TCPXO installer running?"
                  exit 1
                fi
          - name: tcpxo-daemon
            image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21
            restartPolicy: Always
            command:
              - /bin/sh
              - -ec
              - |
                chmod 755 "$1"
                exec "$@"
              - tcpxo-daemon
            args: [/fts/entrypoint_rxdm_container.sh, --num_hops=2, "--num_nics={{gpusPerNode}}"]
            env: [{name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}]
            securityContext: {capabilities: {add: [NET_ADMIN, NET_BIND_SERVICE]}}
            volumeMounts:
              - *host-nvidia
              - {name: host-sys, mountPath: /hostsysfs}
              - {name: host-proc-sys, mountPath: /hostprocsysfs}
        containers:
          - name: node
            volumeMounts:
              - *host-nvidia
              - {name: aperture-devices, mountPath: /dev/aperture_devices}

  - name: gib
    preconditions:
      - {name: gib, text: "GKE's installer must have put the gIB plugin on the nodes."}
    parameters: {libraryPath: "/home/kubernetes/bin/nvidia/lib64:/home/kubernetes/bin/gib"}
    mpirun:
      env: {NCCL_NET: gIB}
    startup:
      - name: 40-host-profile
        script: |
          profile=/home/kubernetes/bin/gib/scripts/set_nccl_env.sh
          if [ -f "$profile" ]; then source "$profile"; fi
    worker:
      metadata:
        annotations:
          networking.gke.io/interfaces:
            $json:
              - {interfaceName: eth0, network: default}
              - {interfaceName: eth1, network: gvnic-1}
              - {interfaceName: eth2, network: rdma-0}
              - {interfaceName: eth3, network: rdma-1}
              - {interfaceName: eth4, network: rdma-2}
              - {interfaceName: eth5, network: rdma-3}
      spec:
        volumes:
          - {name: host-gib, hostPath: {path: /home/kubernetes/bin/gib}}
        containers:
          - name: node
            volumeMounts:
              - {name: host-nvidia, mountPath: /home/kubernetes/bin/nvidia, readOnly: true}
              - {name: host-gib, mountPath: /home/kubernetes/bin/gib, readOnly: true}
