apiVersion: v1
kind: Namespace
metadata:
  name: acceptance
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nightly}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: evidence}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}  # Nothing deletes old nights.
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1  # A second pod goes on where a killed one stopped.
      template:
        spec:
          serviceAccountName: nightly
          restartPolicy: Never
          terminationGracePeriodSeconds: 300  # for the teardown
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            fsGroup: 65534
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: accept
              image: aicr-compile
              command: [sh, /config/nightly.sh]
              workingDir: /evidence
              resources: {requests: {cpu: "1", memory: 1Gi}}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: config, mountPath: /config}
                - {name: evidence, mountPath: /evidence}
          volumes:
            - {name: config, configMap: {name: nightly}}
            - {name: evidence, persistentVolumeClaim: {claimName: evidence}}
