# Printed by `aicr-compile rbac accept --service-account acceptance/nightly`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aicr-compile-accept
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - services
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - delete
  - get
  - list
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - create
- apiGroups:
  - networking.gke.io
  resources:
  - networks
  verbs:
  - list
- apiGroups:
  - nvcre.nvidia.com
  resources:
  - bandwidthmeasurements
  - goodputmeasurements
  - jobs
  - workflows
  verbs:
  - list
  - watch
- apiGroups:
  - nvcre.nvidia.com
  resources:
  - certifications
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - nvidia.com
  resources:
  - dynamographdeployments
  verbs:
  - create
  - delete
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaimtemplates
  verbs:
  - create
  - get
- apiGroups:
  - resource.nvidia.com
  resources:
  - computedomains
  verbs:
  - create
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainingruntimes
  verbs:
  - create
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - create
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aicr-compile-accept
roleRef:
  kind: ClusterRole
  name: aicr-compile-accept
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: nightly
  namespace: acceptance
