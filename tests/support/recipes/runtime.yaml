apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: mine
  namespace: ${NAMESPACE}
spec:
  mlPolicy:
    mpi:
      mpiImplementation: OpenMPI
      numProcPerNode: ${GPU_COUNT_PER_NODE}
  template:
    spec:
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      replicatedJobs:
        - name: launcher
          template:
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: nvcr.io/nvidia/pytorch:25.06-py3
                      command: [mpirun]
                      args:
                        - -np
                        - ${GPU_COUNT}
                        - ${TEST_TYPE}
                        - -e
                        - ${MAX_MESSAGE_SIZE}
                      env:
                        - {name: WHERE, value: "in ${NAMESPACE} at $HOME"}
        - name: node
          template:
            spec:
              template:
                spec:
                  nodeSelector: {pool: mine}
                  containers:
                    - name: node
                      image: nvcr.io/nvidia/pytorch:25.06-py3
                      command: [/usr/sbin/sshd, -De]
                      resources:
                        limits:
                          nvidia.com/gpu: "${GPU_COUNT_PER_NODE}"
