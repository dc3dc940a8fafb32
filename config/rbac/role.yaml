---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: daemonfleet
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - daemonclaims.daemonfleet.io
  - fleetcharts.daemonfleet.io
  - fleetdaemonsets.daemonfleet.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - list
- apiGroups:
  - daemonfleet.io
  resources:
  - clusterrollouts
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - daemonfleet.io
  resources:
  - clusterrollouts/status
  - daemonclaims/status
  - fleetcharts/status
  - fleetdaemonsets/status
  - fleetpolicies/status
  - updatepolicies/status
  - workloadclusters/status
  verbs:
  - update
- apiGroups:
  - daemonfleet.io
  resources:
  - daemonclaims
  - fleetcharts
  - fleetpolicies
  - updatepolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - daemonfleet.io
  resources:
  - fleetdaemonsets
  verbs:
  - approve
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - daemonfleet.io
  resources:
  - workloadclusters
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: daemonfleet
  namespace: daemonfleet-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
