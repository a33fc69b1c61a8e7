# yaml-language-server: $schema=../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

# What `--set` can change. A piece or a qualification may give another default.
parameters:
  - name: gpusPerNode
    type: integer
    minimum: 1
    maximum: 128
    description: GPUs that each worker takes
  - name: gpuResource
    type: string
    pattern: &resource "[a-z0-9.-]+/[A-Za-z0-9_.-]+"
    default: nvidia.com/gpu
    description: The extended resource that grants a whole GPU
  - name: cpuArch
    type: string
    pattern: "[a-z0-9]+"
    description: The workers' CPU architecture, as in the label kubernetes.io/arch
  - name: fabricResource
    type: string
    pattern: *resource
    description: The extended resource that grants a fabric device
  - name: fabricDevices
    type: integer
    minimum: 1
    default: 1
    description: Fabric devices that each worker takes
  - name: gpuNetworks
    type: list
    length: 8
    pattern: "[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
    description: GKE's eight GPU networks, in the order of eth1 to eth8
  - name: minBytes
    type: string
    pattern: &size "[1-9][0-9]{0,11}[KMG]?"
    default: 1K
    description: The smallest message
  - name: maxBytes
    type: string
    pattern: *size
    default: 16G
    description: The largest message, whose bandwidth is judged
  - name: startupSeconds
    type: integer
    minimum: 60
    default: 900
    description: Time for scheduling and image pulls, added to the check's timeout to give the backstop
  - name: queueSeconds
    type: integer
    minimum: 1
    default: 3600
    description: How long a run may wait in a queue, with --queue or --gang-scheduler
  - name: socketInterface
    type: string
    pattern: "[A-Za-z0-9_.,-]+"
    default: eth0
    description: The interface for control traffic
  - name: mpirunPath
    type: string
    pattern: &path "[A-Za-z0-9_./+-]+"
    description: mpirun in the image
  - name: benchmarkPath
    type: string
    pattern: *path
    description: all_reduce_perf in the image, built with MPI
  - name: sshdPath
    type: string
    pattern: *path
    default: /usr/sbin/sshd
    description: sshd in the image
  - name: installSshd
    type: boolean
    default: true
    description: Install sshd with apt where the image lacks it; turn off for an image that has it
  - name: libraryPath
    type: string
    pattern: &paths "[A-Za-z0-9_./+:-]+"
    description: The ranks' LD_LIBRARY_PATH, after pluginPath
  - name: pluginPath
    type: string
    pattern: *paths
    description: The folder of the fabric's NCCL plugin in the image
  - name: launcherMemory
    type: string
    pattern: &quantity "[0-9]+(\\.[0-9]+)?(m|[KMGT]i?)?"
    default: 128Mi
    description: The launcher's memory limit, for two nodes; with --set, for any number
  - name: launcherMemoryPerNode
    type: string
    pattern: *quantity
    default: 4Mi  # docs/performance.md has the measurement
    description: What each further node adds to that limit
  - name: hamiScheduler
    type: string
    pattern: "[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
    default: hami-scheduler
    description: The name of HAMi's scheduler
  - name: hamiVersion
    type: string
    pattern: "v?[0-9]{1,4}\\.[0-9]{1,4}(\\.[0-9]{1,4})?"
    description: HAMi's version, where the inventory does not tell it; from v2.10.0 one GPU can be cordoned
  - {name: trainingCpuRequest, type: string, pattern: *quantity, default: "64", description: CPU request of a CRE training pod}
  - {name: trainingCpuLimit, type: string, pattern: *quantity, default: "128", description: CPU limit of a CRE training pod}
  - {name: trainingMemoryRequest, type: string, pattern: *quantity, default: 500Gi, description: Memory request of a CRE training pod}
  - {name: trainingMemoryLimit, type: string, pattern: *quantity, default: 800Gi, description: Memory limit of a CRE training pod}
