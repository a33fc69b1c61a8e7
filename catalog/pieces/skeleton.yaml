# yaml-language-server: $schema=../../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

pieces:
  # Every TrainJob run gets `bounded`, a user's own runtime too.
  - name: bounded
    runtime:
      template:
        spec:
          failurePolicy: {maxRestarts: 0}
          successPolicy: {operator: All, targetReplicatedJobs: [launcher]}  # sshd never exits
          replicatedJobs:
            - {name: node, template: {spec: {backoffLimit: 0}}}
            - {name: launcher, template: {spec: {backoffLimit: 0}}}
    pods:
      spec:
        # JobSet's default, OnFailure, would restart a failed mpirun in place and lose its log.
        restartPolicy: Never
        containers:
          - {name: node, terminationMessagePolicy: FallbackToLogsOnError}
    worker:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector: &workers
                  matchLabels: {jobset.sigs.k8s.io/replicatedjob-name: node}
    # The launcher's own command follows as arguments, so no value ever becomes shell text.
    wrapper:
      - /bin/sh
      - -c
      - |
        mark="aicr-compile: run $1"
        shift
        echo "$mark"
        timeout --verbose --kill-after=30 "$@"
        status=$?
        printf '\n%s\naicr-compile: mpirun exit status %s\n' "$mark" "$status"
        exit "$status"
      - launcher
      - "{{namespace}}"
      - "{{deadlineSeconds}}"

  # Every TrainJob run gets this too. Open MPI 4 reads the OMPI_ names, and 5 the PRTE_ ones. As
  # variables they yield to a runtime's own --mca, where a second --mca would be an error.
  - name: open-mpi
    launcher:
      spec:
        containers:
          - name: node
            env:
              # Trainer sets these two for Open MPI 4 only.
              - {name: PRTE_MCA_prte_default_hostfile, value: /etc/mpi/hostfile}
              - {name: PRTE_MCA_prte_keep_fqdn_hostnames, value: "true"}
              # Past 64 nodes, workers would start each other, and they hold no key.
              - {name: OMPI_MCA_plm_rsh_no_tree_spawn, value: "1"}
              - {name: PRTE_MCA_plm_ssh_no_tree_spawn, value: "1"}
              # Open MPI 5 keeps each ssh open for the whole run, so it would hang at its default of 128.
              - {name: PRTE_MCA_plm_ssh_num_concurrent, value: "{{nodeCount}}"}

  # With --gate the evaluator's judge reads mpirun's output, and its verdict is the exit status.
  - name: gate
    launcher:
      spec:
        volumes:
          - {name: gate, configMap: {name: aicr-gate}}
        containers:
          - name: node
            env: [{name: AICR_GATE_DEMAND, value: "{{gateDemand}}"}]
            volumeMounts: [{name: gate, mountPath: /opt/aicr-gate, readOnly: true}]
    objects:
      - name: gate
        manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: aicr-gate}, data: "{{gateSource}}"}
    wrapper:
      - /bin/sh
      - -c
      - |
        if ! command -v python3 >/dev/null; then
          echo "aicr-gate: this image has no python3, which the gate needs. Use one that has, or --no-gate."
          exit 1
        fi
        mark="aicr-compile: run $1"
        shift
        {
          echo "$mark"
          timeout --verbose --kill-after=30 "$@" 2>&1
          printf '\n%s\naicr-compile: %s exit status %s\n' "$mark" "$0" "$?"
        } | python3 -I -B /opt/aicr-gate/gate.py
      - "{{gateSubject}}"
      - "{{namespace}}"
      - "{{deadlineSeconds}}"

  # For a job with `announce`. GKE mounts the driver's programs and libraries under /usr/local/nvidia.
  - name: announce
    wrapper:
      - /bin/sh
      - -c
      - |
        mark="aicr-compile: run $1"
        shift
        echo "$mark"
        export PATH="$PATH:/usr/local/nvidia/bin"
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64"
        ! command -v nvidia-smi >/dev/null ||
          nvidia-smi --query-gpu=index,uuid,pci.bus_id,serial,vbios_version,driver_version --format=csv,noheader | sed 's/^/aicr-gpu: /'
        "$@" 2>&1
        status=$?
        printf '\n%s\naicr-compile: program exit status %s\n' "$mark" "$status"
        exit "$status"
      - program
      - "{{namespace}}"

  # With --set duration. It stops at the first iteration that breaks, and each has the check's own deadline.
  - name: burn-in
    wrapper:
      - /bin/sh
      - -c
      - |
        seconds=$1 each=$2 start=`date +%s` number=0 elapsed=0
        shift 2
        while [ "$elapsed" -lt "$seconds" ]; do
          number=$((number + 1))
          printf '\naicr-compile: iteration %s at %ss\n' "$number" "$elapsed"
          timeout --verbose --kill-after=30 "$each" "$@" 2>&1 || exit
          elapsed=$((`date +%s` - start))
        done
        printf '\naicr-compile: burn-in ended after %s iterations at %ss\n' "$number" "$elapsed"
      - program
      - "{{burnInSeconds}}"
      - "{{iterationSeconds}}"

  # A job's image may have no shell, so its timeout is a probe that cannot succeed: nothing listens on port 1.
  # Unlike a deadline, a probe starts with the container, and leaves the pod and its log in place.
  - name: timed
    pods:
      spec:
        containers:
          - name: node
            livenessProbe:
              tcpSocket: {port: 1}
              initialDelaySeconds: "{{deadlineSeconds}}"
              periodSeconds: 5
              failureThreshold: 1
              terminationGracePeriodSeconds: 5

  # Where no nodes are named. The launcher tolerates everything, and would otherwise take any dead node.
  - name: beside-workers
    launcher:
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: *workers}

  # For a launcher with a placement of its own, where the workers' architecture is not known.
  - name: follow-workers
    launcher:
      spec:
        affinity:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/arch, labelSelector: *workers}

  # Where no nodes are named. Only preferred: a site that lacks the label must still schedule.
  - name: one-pool
    worker:
      spec:
        affinity:
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm: {topologyKey: "{{poolLabel}}", labelSelector: *workers}

  - name: hami
    worker:
      spec:
        # Named outright: HAMi's webhook fails open, and any other scheduler ignores its cordon.
        schedulerName: "{{hamiScheduler}}"
        containers:
          - name: node
            env: [{name: CUDA_DISABLE_CONTROL, value: "true"}]
            resources:
              requests: &whole-cards {nvidia.com/gpucores: 100, nvidia.com/gpumem-percentage: 100}
              limits: *whole-cards

  - name: mpi
    use: [launcher-keys]
    runtime:
      mlPolicy:
        mpi:
          mpiImplementation: OpenMPI
          numProcPerNode: "{{gpusPerNode}}"
          runLauncherAsNode: false
          sshAuthMountPath: /tmp/mpi-keys
      template:
        spec:
          network: {enableDNSHostnames: true, publishNotReadyAddresses: true}
          replicatedJobs:
            - name: node
            # Waiting for sshd keeps the workers' image pull out of mpirun's deadline.
            - {name: launcher, replicas: 1, dependsOn: [{name: node, status: Ready}]}
    pods:
      spec:
        automountServiceAccountToken: false
        containers:
          - {name: node, image: "{{image}}", securityContext: {runAsUser: 0}}
    launcher:
      spec:
        tolerations: [{operator: Exists}]
        containers:
          - name: node
            command: ["{{mpirunPath}}"]
            args: ["{{mpirunOptions}}", "{{benchmarkPath}}", -b, "{{minBytes}}", -e, "{{maxBytes}}", -f, 2, -g, 1, -c, 1]
            resources:
              limits: {cpu: "2", memory: "{{launcherMemory}}"}
    worker:
      spec:
        volumes:
          - {name: dshm, emptyDir: {medium: Memory}}
        containers:
          - name: node
            command:
              - /bin/bash
              - -ec
              - $join:
                  - |
                    nvidia-smi --query-gpu=index,uuid,pci.bus_id,serial,vbios_version,driver_version --format=csv,noheader | sed 's/^/aicr-gpu: /'
                  - "{{startupSteps}}"
                  - |
                    exec "$@"
              - worker
            args: ["{{sshdPath}}", -De]
            readinessProbe: {tcpSocket: {port: 22}, periodSeconds: 5, failureThreshold: 120}
            securityContext: {capabilities: {add: [IPC_LOCK]}}
            resources:
              requests: &gpus {"{{gpuResource}}": "{{gpusPerNode}}"}
              limits: *gpus
            volumeMounts: [{name: dshm, mountPath: /dev/shm}]
    mpirun:
      flags: {-np: "{{ranks}}", --allow-run-as-root: true}
      ssh: {StrictHostKeyChecking: "no", ConnectionAttempts: 10}
      env:
        LD_LIBRARY_PATH: true
        NCCL_SOCKET_IFNAME: "{{socketInterface}}"
        # INIT holds every line that proves a transport. NET would flood the log until it rotates.
        NCCL_DEBUG: INFO
        NCCL_DEBUG_SUBSYS: INIT,ENV

  # ssh refuses the modes that Trainer's Secret has, so the keys are copied first.
  - name: launcher-keys
    launcher: &keys
      spec:
        volumes:
          - {name: ssh-config, emptyDir: {}}
        initContainers:
          - name: fix-ssh-perms
            image: "{{image}}"
            securityContext: {runAsUser: 0}
            command:
              - /bin/sh
              - -ec
              - |
                chmod 700 /root/.ssh
                for key in "$@"; do install -m 600 "/tmp/mpi-keys/$key" /root/.ssh/; done
              - fix-ssh-perms
            args: [authorized_keys, id_rsa]
            volumeMounts:
              - {name: mpi-ssh-auth, mountPath: /tmp/mpi-keys, readOnly: true}
              - &ssh-config {name: ssh-config, mountPath: /root/.ssh}
        containers:
          - {name: node, volumeMounts: [*ssh-config]}

  - name: keys-on-worker
    worker: *keys

  - name: worker-keys
    use: [keys-on-worker]
    worker:
      spec:
        initContainers:
          - {name: fix-ssh-perms, args: [authorized_keys]}
