# A namespace for ralph's sandboxes, and the least that ralph must be allowed there. See docs/clusters.md.
apiVersion: v1
kind: Namespace
metadata:
  name: ralph
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ralph, namespace: ralph}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ralph, namespace: ralph}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
  # The stream to each pod. A WebSocket opens with get, and SPDY with create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To say why a pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
  # Only for sandbox.kubernetes.storage_class.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, delete, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ralph, namespace: ralph}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ralph}
subjects:
  # Add the people who run ralph from their own machines, as {kind: User, name: NAME}.
  - {kind: ServiceAccount, name: ralph, namespace: ralph}
