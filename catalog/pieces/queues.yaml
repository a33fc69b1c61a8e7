# yaml-language-server: $schema=../../schemas/catalog.schema.json
kind: Catalog
formatVersion: 1

pieces:
  # With --queue.
  - name: kueue
    objects:
      - name: local-queue
        manifest:
          apiVersion: kueue.x-k8s.io/v1beta2
          kind: LocalQueue
          metadata: {name: "{{localQueue}}"}
          spec: {clusterQueue: "{{clusterQueue}}"}

  # With --gang-scheduler NAME, unless there is a piece gang-NAME. The defaults are KAI's, as they are in CRE.
  - name: gang
    gangQueue: default-queue
    gangQueueLabel: kai.scheduler/queue
    pods:
      metadata: {labels: {"{{gangQueueLabel}}": "{{gangQueue}}"}}
      spec: {schedulerName: "{{gangScheduler}}"}

  - name: gang-volcano
    gangQueue: default
    gangQueueLabel: scheduling.volcano.sh/queue-name  # which it reads as an annotation
    runtime:
      podGroupPolicy: {volcano: {}}
      template:
        metadata: &queue {annotations: {"{{gangQueueLabel}}": "{{gangQueue}}"}}
    pods:
      metadata: *queue
      spec: {schedulerName: "{{gangScheduler}}"}

  # A gang starts only when all its pods exist, so its launcher cannot wait to be created. It waits here.
  - name: await-workers
    launcher:
      spec:
        initContainers:
          - name: await-workers
            image: "{{launcherImage}}"
            command:
              - /bin/bash
              - -c
              - |
                for host in `cut -d ' ' -f 1 /etc/mpi/hostfile`; do
                  until timeout 5 bash -c ': < "/dev/tcp/$0/$1"' "$host" "$1" 2>/dev/null; do sleep 2; done
                done
              - await-workers
            args: ["{{sshPort}}"]
            volumeMounts: [{name: mpi-hostfile, mountPath: /etc/mpi, readOnly: true}]
