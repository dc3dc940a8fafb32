---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleetdaemonsets.daemonfleet.io
spec:
  group: daemonfleet.io
  names:
    categories:
    - daemonfleet
    kind: FleetDaemonSet
    listKind: FleetDaemonSetList
    plural: fleetdaemonsets
    shortNames:
    - fds
    singular: fleetdaemonset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.release
      name: Release
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.stage
      name: Stage
      type: string
    - jsonPath: .status.clusters.total
      name: Clusters
      type: integer
    - jsonPath: .status.clusters.updated
      name: Done
      type: integer
    - jsonPath: .status.nodes.desired
      name: Nodes
      type: integer
    - jsonPath: .status.nodes.updated
      name: Updated
      type: integer
    - jsonPath: .status.nodes.available
      name: Available
      type: integer
    - jsonPath: .status.nodes.offline
      name: Offline
      type: integer
    - jsonPath: .status.nodes.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FleetDaemonSet runs a DaemonSet, or several, in every workload cluster that it selects. Each change to what it
          ships makes a new revision, which is rolled out to a few canary nodes and then to the clusters, stage by stage.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: FleetDaemonSetSpec says which DaemonSet runs in which clusters,
              and how changes to it are rolled out.
            properties:
              adopt:
                default: Never
                description: |-
                  Adopt says what to do when a cluster already has an object of a shipped name that daemonfleet did not
                  create. Never leaves it alone and blocks the rollout in that cluster, IfEqual takes it over if that changes
                  nothing but metadata, and Always takes it over and rolls out the difference.
                enum:
                - Never
                - IfEqual
                - Always
                type: string
              clusterNamespaceSelector:
                description: |-
                  ClusterNamespaceSelector picks further namespaces, by their labels, in which clusterSelector also looks for
                  WorkloadClusters. It is allowed only on objects in the controller's own namespace.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              clusterSelector:
                description: |-
                  ClusterSelector picks the clusters that this object applies to, by the labels of the WorkloadClusters in its
                  namespace. An empty selector picks all of them.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: each expression must use In or NotIn with values, or Exists
                    or DoesNotExist without
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn''] ? has(e.values) && size(e.values)
                    > 0 : e.operator in [''Exists'', ''DoesNotExist''] && (!has(e.values)
                    || size(e.values) == 0))'
              daemonSet:
                description: DaemonSet describes the apps/v1 DaemonSet that each cluster
                  gets.
                properties:
                  metadata:
                    description: |-
                      Metadata holds the name, labels and annotations of the DaemonSet itself. Those of its pods go in the pod
                      template.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          Annotations are put on the DaemonSet in each cluster, and not on its pods. Those under apps.openyurt.io/ are
                          left out, since they would set a second updater to work.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the DaemonSet in each cluster,
                          and not on its pods.
                        type: object
                      name:
                        description: |-
                          Name is the name of the DaemonSet in each cluster, and defaults to the name of the FleetDaemonSet. It has at
                          most 242 characters, and cannot be changed.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at most 242 characters, or Kubernetes cannot
                            name the DaemonSet's revisions and makes no pods
                          optionalOldSelf: true
                          rule: oldSelf.hasValue() || size(self) <= 242
                        - message: 'must not change: create another FleetDaemonSet
                            to rename a daemon'
                          rule: self == oldSelf
                    type: object
                  minReadySeconds:
                    description: MinReadySeconds is how many seconds a new pod must
                      be Ready before it counts as available.
                    format: int32
                    minimum: 0
                    type: integer
                  selector:
                    description: |-
                      Selector is the DaemonSet's label selector for its pods. It defaults to the selector of the DaemonSet that
                      the cluster already has, if the pod template matches that, or else to the labels of the pod template.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  template:
                    description: |-
                      Template is the pod template, as in a DaemonSet's spec.template. It is stored as written, so that fields
                      newer than the controller survive, and each cluster checks it with a strict dry run before any write.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - template
                type: object
                x-kubernetes-validations:
                - message: 'metadata.name must not change: create another FleetDaemonSet
                    to rename a daemon'
                  rule: (has(self.metadata) && has(self.metadata.name)) == (has(oldSelf.metadata)
                    && has(oldSelf.metadata.name))
              deletionPolicy:
                description: |-
                  DeletionPolicy says what becomes of objects that are no longer shipped to a cluster: Delete deletes them,
                  and Orphan leaves them there. If it is not set, those that daemonfleet created are deleted and those that it
                  adopted stay. Namespaces and CRDs are never deleted.
                enum:
                - Delete
                - Orphan
                type: string
              moreDaemonSets:
                description: |-
                  MoreDaemonSets describes further DaemonSets of the same release. They share its revision, canary, verdict and
                  rollback. A node's pods are replaced together, and the node is charged to the budgets once.
                items:
                  description: FurtherDaemonSet describes an apps/v1 DaemonSet that
                    a FleetDaemonSet ships beside its spec.daemonSet.
                  properties:
                    metadata:
                      description: |-
                        Metadata holds the name, namespace, labels and annotations of the DaemonSet itself. Those of its pods go in
                        the pod template.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations are put on the DaemonSet in each
                            cluster, and not on its pods.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the DaemonSet in each cluster,
                            and not on its pods.
                          type: object
                        name:
                          description: Name is the name of the DaemonSet in each cluster.
                            A new name is a new DaemonSet, and drops the old one.
                          maxLength: 242
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: Namespace is the namespace of the DaemonSet
                            in each cluster, and defaults to spec.targetNamespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    minReadySeconds:
                      description: MinReadySeconds is how many seconds a new pod must
                        be Ready before it counts as available.
                      format: int32
                      minimum: 0
                      type: integer
                    selector:
                      description: |-
                        Selector is the DaemonSet's label selector for its pods. It defaults to the selector of the DaemonSet that
                        the cluster already has, if the pod template matches that, or else to the labels of the pod template.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    template:
                      description: Template is the pod template, as in a DaemonSet's
                        spec.template. It is stored as written.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - metadata
                  - template
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              overrides:
                description: |-
                  Overrides vary the shipped objects and the update strategy from cluster to cluster. Every override that
                  selects a cluster applies, in the order of the list.
                items:
                  description: Override varies a FleetDaemonSet's objects and update
                    strategy in the clusters that it selects.
                  properties:
                    clusterSelector:
                      description: |-
                        ClusterSelector picks, by the labels of their WorkloadClusters, those of the FleetDaemonSet's clusters that
                        the override applies to. An empty selector picks all of them.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Name identifies the override in error messages
                        and in ClusterRollouts. It must be unique.
                      maxLength: 63
                      minLength: 1
                      type: string
                    patches:
                      description: |-
                        Patches change, add or leave out shipped objects in the selected clusters, in the order of the list. Each has
                        exactly one of patch, jsonPatch, remove and object.
                      items:
                        description: Patch changes, adds or leaves out some of the
                          objects that a FleetDaemonSet ships to a cluster.
                        properties:
                          jsonPatch:
                            description: JSONPatch is a list of JSON Patch (RFC 6902)
                              operations to apply to the target objects.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          object:
                            description: |-
                              Object is a whole manifest that the selected clusters get, in place of the shipped one of the same kind,
                              namespace and name if there is one. It takes no target.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          patch:
                            description: |-
                              Patch is a strategic merge patch for the target objects. In kinds that are not built into Kubernetes, lists
                              are replaced rather than merged.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          remove:
                            description: |-
                              Remove leaves the target objects out of what the selected clusters get. The DaemonSet of spec.daemonSet
                              cannot be left out.
                            enum:
                            - true
                            type: boolean
                          target:
                            description: |-
                              Target picks the objects to patch, among the DaemonSets and spec.resources, and defaults to spec.daemonSet.
                              Its fields that are not set match anything. A target that matches no object is an error.
                            properties:
                              group:
                                description: Group is the API group of the objects
                                  to patch, such as apps. If it is not set, any group
                                  matches.
                                type: string
                              kind:
                                description: Kind is the kind of the objects to patch,
                                  such as ConfigMap.
                                minLength: 1
                                type: string
                              name:
                                description: |-
                                  Name is the name of the object to patch, as it is written in spec.resources. If it is not set, any name
                                  matches.
                                type: string
                              namespace:
                                description: |-
                                  Namespace is the namespace, in the workload cluster, of the objects to patch. If it is not set, any
                                  namespace matches.
                                type: string
                            required:
                            - kind
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: at most one of the fields in [target object] may
                            be set
                          rule: (has(self.target)?1:0)+(has(self.object)?1:0) <= 1
                        - message: exactly one of the fields in [patch jsonPatch remove
                            object] must be set
                          rule: (has(self.patch)?1:0)+(has(self.jsonPatch)?1:0)+(has(self.remove)?1:0)+(has(self.object)?1:0)
                            == 1
                      maxItems: 50
                      type: array
                      x-kubernetes-list-type: atomic
                    update:
                      description: |-
                        Update changes how pods are replaced in the selected clusters. Each field that it sets replaces the same
                        field of spec.update.
                      properties:
                        maxSurge:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxSurge replaces spec.update.maxSurge in the selected clusters. It is how many of one cluster's nodes may
                            run an old and a new pod at once, as a number or a percentage, and is ignored unless the strategy there is
                            RollingUpdate.
                          maxLength: 4
                          pattern: ^[0-9]+%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 1 to 1000000, or a percentage
                              from 1% to 100%
                            rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                              : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                              && !self.startsWith(''0''))'
                        maxUnavailable:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxUnavailable replaces spec.update.maxUnavailable in the selected clusters. It is how many of one cluster's
                            nodes may be without an available daemon pod: a number, or a percentage, rounded up.
                          maxLength: 4
                          pattern: ^[0-9]+%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 1 to 1000000, or a percentage
                              from 1% to 100%
                            rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                              : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                              && !self.startsWith(''0''))'
                        prePull:
                          description: |-
                            PrePull replaces spec.update.prePull in the selected clusters. If it is true, each node fetches the new
                            images while its old pod still runs.
                          type: boolean
                        strategy:
                          description: Strategy replaces spec.update.strategy, which
                            says who deletes old pods, in the selected clusters.
                          enum:
                          - Auto
                          - OTA
                          - RollingUpdate
                          - OnDelete
                          type: string
                      type: object
                  required:
                  - clusterSelector
                  - name
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              placement:
                default: Template
                description: |-
                  Placement says how the daemon's nodes are chosen. Template goes by the pod template alone, and Claims
                  narrows that to the clusters and nodes that DaemonClaims ask for.
                enum:
                - Template
                - Claims
                type: string
              pools:
                description: Pools vary spec.daemonSet from node to node, by the value
                  of one node label. They need the strategy Auto or OTA.
                properties:
                  label:
                    description: Label is the key of the node label that says which
                      pool a node is in.
                    maxLength: 317
                    minLength: 1
                    type: string
                  variants:
                    description: Variants lists the pools. No two may have a value
                      in common.
                    items:
                      description: PoolVariant is the form that a DaemonSet takes
                        on the nodes of one pool.
                      properties:
                        name:
                          description: Name identifies the pool. Its DaemonSet is
                            named after that of spec.daemonSet, a hyphen and this.
                          maxLength: 30
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        patch:
                          description: Patch is a strategic merge patch for the DaemonSet,
                            which is applied after spec.overrides.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          description: Values lists the values of the node label that
                            put a node in this pool.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 100
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      - values
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - label
                - variants
                type: object
              release:
                description: |-
                  Release is a name for this version, such as v2, for people to read. Approvals and other steering annotations
                  may use it in place of the hash of the revision that it first named. Changing it alone rolls nothing.
                maxLength: 63
                type: string
              resources:
                description: |-
                  Resources are whole manifests of any kind to apply in each cluster along with the DaemonSet, such as RBAC,
                  ConfigMaps, CRDs or a Deployment. A namespaced one without a namespace goes into spec.targetNamespace.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                default: {}
                description: |-
                  Rollout says how a new revision moves from cluster to cluster, and what happens if it fails. Editing it
                  makes no new revision.
                properties:
                  canary:
                    default: {}
                    description: |-
                      Canary says how many nodes try a new revision first, and how long they must stay healthy before any other
                      node gets it.
                    properties:
                      classLabels:
                        description: |-
                          ClassLabels lists node labels whose values also tell one class of node from another, such as
                          nvidia.com/gpu.product. One node of each class tries a new revision before any other of that class.
                        items:
                          maxLength: 317
                          type: string
                        maxItems: 5
                        type: array
                        x-kubernetes-list-type: set
                      classes:
                        description: |-
                          Classes lists what tells one class of node from another: Architecture, Kernel (to its minor version) or
                          OSImage. After the canary, one node of each class must stay healthy for soak before any other of that class
                          is updated, in any cluster. The default is Architecture, and an empty list names nothing.
                        items:
                          description: NodeProperty is something by which nodes are
                            sorted into classes, each of which tries a revision on
                            one node first.
                          enum:
                          - Architecture
                          - Kernel
                          - OSImage
                          type: string
                        maxItems: 3
                        type: array
                        x-kubernetes-list-type: set
                      nodeSelector:
                        description: |-
                          NodeSelector picks, by their labels, the nodes that may be the canary. They are taken from one cluster of the
                          first stage, and the rollout holds if there is none. Such nodes are also preferred as the first of a class.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      nodes:
                        default: 1
                        description: |-
                          Nodes is how many nodes, in all clusters together, try a new revision first; zero turns the canary off. A
                          first install under exposure: Template, and the strategies RollingUpdate and OnDelete, take a whole cluster as the canary.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      soak:
                        default: 1m
                        description: |-
                          Soak is how long the canary nodes must stay healthy on a new revision before any other node gets it, as a
                          duration such as 5m. The last nodes of each cluster must stay healthy for as long, before its stage passes.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 90s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                    type: object
                  exposure:
                    description: |-
                      Exposure says which nodes can get a revision that their cluster has yet to prove. Under Template, the default,
                      that is any node that joins or loses its pod, and all nodes at a first install. Under Chosen it is only those
                      that the rollout has chosen, and a first install that fails is taken off again. Chosen needs the strategy Auto
                      or OTA.
                    enum:
                    - Template
                    - Chosen
                    type: string
                  failAfter:
                    default: 1m
                    description: |-
                      FailAfter is how long a new pod may be in error or restarting, or its node not Ready since the update,
                      before the node counts as failed. It is a duration such as 90s. A node that is not heard from at all, as in a
                      reboot, has three times as long.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  failSafe:
                    description: |-
                      FailSafe has some nodes return to the stable release by themselves, if the new one cuts the controller off
                      from their cluster. It needs exposure: Chosen.
                    properties:
                      nodeSelector:
                        description: |-
                          NodeSelector picks, by their labels, the further nodes to guard. The default is those with the label
                          node-role.kubernetes.io/control-plane, and an empty selector picks all. They are updated one at a time.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      revertAfter:
                        description: |-
                          RevertAfter is how long a guarded node keeps the new pod without word from the controller, as a duration
                          such as 5m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 10s
                          rule: duration(self) >= duration('10s')
                        - message: must be a duration such as 90s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                    required:
                    - revertAfter
                    type: object
                  health:
                    default: {}
                    description: |-
                      Health sets up the health gates, which compare a cluster's updated nodes with those that still wait, to
                      catch a revision whose pods are Ready but wrong.
                    properties:
                      builtIn:
                        default: Enforce
                        description: |-
                          BuiltIn says what follows if other workloads' pods suffer on updated nodes, their node conditions turn bad,
                          or they reboot. Enforce fails the cluster, Warn only reports it, and Off does not look. The value false means
                          Off, since that is how kubectl reads the word without quotes.
                        enum:
                        - Enforce
                        - Warn
                        - "Off"
                        - false
                        x-kubernetes-preserve-unknown-fields: true
                      checks:
                        description: |-
                          Checks are health gates of your own: PromQL queries, webhooks and Jobs. Each must pass before a cluster's
                          canary, step or soak does.
                        items:
                          description: |-
                            HealthCheck is a health gate of your own. With query it asks a Prometheus, with source alone a webhook, and
                            with job it runs that on an updated node.
                          properties:
                            after:
                              description: |-
                                After is how long a node must have been updated before it is checked, as a duration such as 2m. The default
                                is the longest range in the query, so that old pods have no part in its result.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                            atLeast:
                              description: |-
                                AtLeast is the lowest value that the query may give for an updated node, as a percentage of what is
                                expected of it: its own value before the update, scaled by how the nodes that still wait have changed since.
                              maxLength: 6
                              pattern: ^[0-9]+%$
                              type: string
                            atMost:
                              description: |-
                                AtMost is the highest value that the query may give for an updated node, as a percentage of what is
                                expected of it: its own value before the update, scaled by how the nodes that still wait have changed since.
                              maxLength: 6
                              pattern: ^[0-9]+%$
                              type: string
                            job:
                              description: Job is the spec of a Job, which runs beside
                                the DaemonSet on one updated node of each class of
                                node.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            max:
                              description: Max is the highest value that the query
                                may give for an updated node.
                              type: number
                            min:
                              description: Min is the lowest value that the query
                                may give for an updated node.
                              type: number
                            name:
                              description: Name identifies the check in status.
                              maxLength: 30
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            nodeLabel:
                              description: NodeLabel is the label of the query's result
                                that holds the node's name. The default is "node".
                              maxLength: 128
                              type: string
                            query:
                              description: Query is PromQL that gives one value for
                                each node. In it, $(cluster.name) stands for the cluster's
                                name.
                              maxLength: 4096
                              type: string
                            source:
                              description: |-
                                Source is the name of the Prometheus or webhook to ask, among the healthSources of the FleetPolicies that
                                select the cluster.
                              maxLength: 63
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: a query needs one of min, max, atLeast and atMost,
                              and these need a query
                            rule: has(self.query) == (has(self.min) || has(self.max)
                              || has(self.atLeast) || has(self.atMost))
                          - message: a query needs a source, which a FleetPolicy names
                              in healthSources
                            rule: '!has(self.query) || has(self.source)'
                          - message: exactly one of the fields in [source job] must
                              be set
                            rule: (has(self.source)?1:0)+(has(self.job)?1:0) == 1
                        maxItems: 10
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                  maxConcurrentClusters:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: |-
                      MaxConcurrentClusters is how many clusters may update at once: a number, or a percentage of the selected
                      clusters, rounded up. A stage may set its own.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000, or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  maxFailedClusters:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 2%
                    description: |-
                      MaxFailedClusters is how many clusters may fail on a new revision without stopping its rollout: a number, or
                      a percentage of the clusters that have started on it, rounded down. Clusters that go offline in mid-update
                      hold their stage only if they exceed what is left of it.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 1000000, or a percentage
                        up to 100%
                      rule: 'type(self) in [int] ? self >= 0 && self <= 1000000 :
                        self in [''0%'', ''100%''] || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  maxFailedNodes:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 2%
                    description: |-
                      MaxFailedNodes is how many nodes may fail on a new revision without stopping its rollout: a number, or a
                      percentage of the nodes that it has reached so far, rounded down.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 1000000, or a percentage
                        up to 100%
                      rule: 'type(self) in [int] ? self >= 0 && self <= 1000000 :
                        self in [''0%'', ''100%''] || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  maxUnavailableNodes:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnavailableNodes is how many nodes may be down for the update at once in all clusters together: a number,
                      or a percentage of all the daemon's nodes, rounded up. It does not bind a first install under
                      exposure: Template, nor the strategies RollingUpdate and OnDelete. By default only each cluster's maxUnavailable applies.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000, or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  onFailure:
                    default: Rollback
                    description: |-
                      OnFailure says what happens when more nodes or clusters fail than maxFailedNodes or maxFailedClusters
                      allows. The rollout stops either way. Rollback also returns the updated clusters to status.stableRevision,
                      if there is one, and Pause leaves them as they are.
                    enum:
                    - Rollback
                    - Pause
                    type: string
                  paused:
                    description: |-
                      Paused stops the rollout where it is, and holds back an automatic rollback too. Failures are still counted,
                      and a rollback that is asked for still goes ahead.
                    type: boolean
                  progressDeadline:
                    default: 10m
                    description: |-
                      ProgressDeadline is how long an updating cluster may go without a further node becoming healthy before it
                      counts as failed, as a duration such as 10m. It is also how long the deletion of the FleetDaemonSet waits
                      for clusters that are offline or paused.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  removals:
                    default: Manual
                    description: |-
                      Removals says whether a change waits for approval (Manual) or not (Automatic) if it takes the daemon off a
                      whole cluster, or off more of a cluster's nodes than its maxUnavailable. Deleting the FleetDaemonSet needs
                      no approval.
                    enum:
                    - Manual
                    - Automatic
                    type: string
                  stages:
                    description: |-
                      Stages are groups of clusters that get a new revision one group after another, each once the group before is
                      updated and healthy. A cluster belongs to the first stage that selects it, or else to an implicit last one,
                      "rest".
                    items:
                      description: |-
                        Stage is a group of clusters in which a new revision must run, and stay healthy, before the next group gets
                        it.
                      properties:
                        approval:
                          description: |-
                            Approval, if Manual, keeps a new revision out of the stage until someone runs
                            `daemonfleet approve NAME --stage STAGE` or sets the annotation daemonfleet.io/approve. By default the stage
                            starts by itself.
                          enum:
                          - Manual
                          - Automatic
                          type: string
                        clusterSelector:
                          description: |-
                            ClusterSelector picks the stage's clusters among those of the FleetDaemonSet, by the labels of their
                            WorkloadClusters. An empty selector picks all that no earlier stage has.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        maxConcurrentClusters:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxConcurrentClusters is how many of this stage's clusters may update at once, in place of
                            spec.rollout.maxConcurrentClusters. It is a number, or a percentage of the stage's clusters, rounded up.
                          maxLength: 4
                          pattern: ^[0-9]+%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 1 to 1000000, or a percentage
                              from 1% to 100%
                            rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                              : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                              && !self.startsWith(''0''))'
                        name:
                          description: Name identifies the stage in status and in
                            approvals. It must be unique, and not "rest".
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9]([-._a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        soak:
                          description: |-
                            Soak is how long each cluster of the stage must stay healthy after its last pod is updated, before the next
                            stage may start. It is a duration such as 10m. While there is a canary, it is never less than canary.soak.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      required:
                      - clusterSelector
                      - name
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: names must be unique, and not rest
                      rule: self.all(a, a.name != 'rest' && self.exists_one(b, a.name
                        == b.name))
                  steps:
                    description: |-
                      Steps say how many nodes of each cluster get a change before the rest do, and how long they must stay
                      healthy first. By default there is one step, of one node for canary.soak, or none if canary.nodes is zero.
                      They do not bind a rollback, a first install under exposure: Template, nor the strategies RollingUpdate and OnDelete.
                    items:
                      description: RolloutStep is a part of one cluster's nodes that
                        must stay healthy on a change before more of them get it.
                      properties:
                        nodes:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            Nodes is how many of the cluster's nodes have the change at the end of this step, those of earlier steps
                            included: a number, or a percentage, rounded up. Steps are taken from the smallest to the largest.
                          maxLength: 4
                          pattern: ^[0-9]+%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 1 to 1000000, or a percentage
                              from 1% to 100%
                            rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                              : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                              && !self.startsWith(''0''))'
                        soak:
                          description: |-
                            Soak is how long the nodes of this step must stay healthy before more get the change, as a duration such as
                            5m. Without it they need only become available.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      required:
                      - nodes
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: 'failSafe needs exposure: Chosen'
                  rule: '!has(self.failSafe) || (has(self.exposure) && self.exposure
                    == ''Chosen'')'
              secretRefs:
                description: |-
                  SecretRefs lists Secrets in this namespace to copy to the workload clusters. Each must be labelled
                  daemonfleet.io/distribute: "true".
                items:
                  description: |-
                    SecretRef names a Secret in the FleetDaemonSet's namespace to copy to the workload clusters. The Secret must
                    be labelled daemonfleet.io/distribute: "true".
                  properties:
                    clusterSelector:
                      description: |-
                        ClusterSelector picks, by the labels of their WorkloadClusters, those of the FleetDaemonSet's clusters that
                        get the Secret. The default is all of them.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Name is the name of the Secret to copy, in the
                        FleetDaemonSet's namespace.
                      maxLength: 253
                      minLength: 1
                      type: string
                    rotation:
                      default: Revision
                      description: |-
                        Rotation says how a change to the Secret's data reaches the clusters. Revision makes a new revision, which
                        is rolled out, and back, like a new image. Immediate writes it in place in all clusters at once, and never
                        rolls it back.
                      enum:
                      - Revision
                      - Immediate
                      type: string
                    targetAnnotations:
                      additionalProperties:
                        type: string
                      description: |-
                        TargetAnnotations are put on the Secret's copy in the workload clusters. The annotations of the original are
                        not copied.
                      type: object
                    targetLabels:
                      additionalProperties:
                        type: string
                      description: |-
                        TargetLabels are put on the Secret's copy in the workload clusters. The labels of the original are not
                        copied.
                      type: object
                    targetName:
                      description: |-
                        TargetName is the name of the Secret's copy in the workload clusters, and defaults to the name of the
                        original. If several secretRefs give one cluster a copy of the same namespace and name, the last wins.
                      type: string
                    targetNamespace:
                      description: |-
                        TargetNamespace is the namespace of the Secret's copy in the workload clusters. It defaults to
                        spec.targetNamespace.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              targetNamespace:
                description: |-
                  TargetNamespace is the namespace of the DaemonSet in each workload cluster. It is created if missing, and
                  the field cannot be changed.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'must not change: create another FleetDaemonSet to move
                    a daemon'
                  rule: self == oldSelf
              update:
                default: {}
                description: Update says how pods are replaced within one cluster.
                  Editing it makes no new revision.
                properties:
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxSurge is how many of one cluster's nodes may run an old and a new pod at once, as a number or a
                      percentage, and needs the strategy RollingUpdate. If it is set, no available pod is deleted before its
                      successor is available, and maxUnavailable is not used.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000, or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 10%
                    description: |-
                      MaxUnavailable is how many of one cluster's nodes may be without an available daemon pod during an update.
                      It is a number, or a percentage of the nodes that should run one, rounded up.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000, or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  prePull:
                    description: |-
                      PrePull has each node fetch the new images while its old pod still runs, under the strategies Auto and OTA.
                      A slow link then costs no downtime, and an image that cannot be pulled harms no node.
                    type: boolean
                  strategy:
                    default: Auto
                    description: |-
                      Strategy says who deletes old pods. Under Auto daemonfleet does, skipping nodes that are not Ready, and
                      under OTA (over the air) it also waits for consent to each pod, such as the pod annotation
                      daemonfleet.io/consent=<revision>. RollingUpdate and OnDelete work as in a plain DaemonSet.
                    enum:
                    - Auto
                    - OTA
                    - RollingUpdate
                    - OnDelete
                    type: string
                type: object
                x-kubernetes-validations:
                - message: maxSurge must be used with the strategy RollingUpdate
                  rule: '!has(self.maxSurge) || (has(self.strategy) && self.strategy
                    == ''RollingUpdate'')'
            required:
            - clusterSelector
            - daemonSet
            - targetNamespace
            type: object
            x-kubernetes-validations:
            - message: 'pools and exposure: Chosen need update.strategy Auto or OTA'
              rule: '!(has(self.pools) || (has(self.rollout) && has(self.rollout.exposure)
                && self.rollout.exposure == ''Chosen'')) || !has(self.update) || !has(self.update.strategy)
                || self.update.strategy in [''Auto'', ''OTA'']'
          status:
            default:
              observedGeneration: -1
            description: |-
              Status sums up the rollout in all selected clusters. Its observedGeneration starts at -1, so that tools
              built on kstatus do not take a new object for a finished one.
            properties:
              clusters:
                description: |-
                  Clusters counts the selected clusters by how far they are with the current revision. Each is counted in
                  total and in exactly one other field.
                properties:
                  awaitingWindow:
                    description: AwaitingWindow is how many clusters wait for a maintenance
                      window of an UpdatePolicy to open.
                    format: int32
                    type: integer
                  failed:
                    description: |-
                      Failed is how many clusters cannot apply the current revision, are stopped by failed nodes, or have made no
                      progress for spec.rollout.progressDeadline.
                    format: int32
                    type: integer
                  offline:
                    description: Offline is how many clusters the controller is not
                      connected to, whichever revision they run.
                    format: int32
                    type: integer
                  pinned:
                    description: Pinned is how many clusters are kept on a revision
                      of their own, and are neither offline nor on their way to it.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of clusters, whatever their state.
                    format: int32
                    type: integer
                  updated:
                    description: |-
                      Updated is how many clusters have finished updating to the current revision, on every node that can be
                      reached.
                    format: int32
                    type: integer
                  updating:
                    description: Updating is how many clusters are applying the current
                      revision or replacing pods.
                    format: int32
                    type: integer
                  waiting:
                    description: |-
                      Waiting is how many clusters have not been allowed to start on the current revision, are paused, or wait for
                      consent, approval or room under spec.rollout.maxUnavailableNodes.
                    format: int32
                    type: integer
                required:
                - awaitingWindow
                - failed
                - offline
                - total
                - updated
                - updating
                - waiting
                type: object
              conditions:
                description: |-
                  Conditions holds Ready (the rollout has done all that it can), Reconciling (it is under way or waiting) and
                  Stalled (it has failed, and someone must act). The message of Ready says what the rollout waits for.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failures:
                description: |-
                  Failures lists what is going wrong with the current revision, grouped by cause, commonest first. After a
                  rollback it keeps the failures that led to it.
                items:
                  description: Failure is one cause of trouble in a rollout, with
                    one example of where it can be seen.
                  properties:
                    cluster:
                      description: Cluster is the name of one WorkloadCluster that
                        has this failure.
                      type: string
                    count:
                      description: Count is how many nodes have this failure, or how
                        many clusters if it is of a companion or a whole cluster.
                      format: int32
                      type: integer
                    exitCode:
                      description: ExitCode is the exit code of the failing container,
                        if it ran and stopped.
                      format: int32
                      type: integer
                    log:
                      description: Log holds the last lines, five at most, that the
                        failing container wrote.
                      items:
                        type: string
                      maxItems: 5
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: Message describes the cause of the failure, for
                        people.
                      type: string
                    node:
                      description: Node is the name of one node that has this failure.
                        It is absent if the failure is of the whole cluster.
                      type: string
                    part:
                      description: |-
                        Part names the companion that has this failure, as in "Deployment kube-system/operator". It is absent if the
                        failure is of a daemon's node, or of the whole cluster.
                      type: string
                    pod:
                      description: Pod is the name of one pod that has this failure.
                        It is absent if no pod is involved.
                      type: string
                    reason:
                      description: Reason is the cause of the failure in one CamelCase
                        word, such as CrashLoopBackOff, NodeLost or Rejected.
                      type: string
                  required:
                  - cluster
                  - count
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              freeze:
                description: Freeze names the UpdatePolicy whose freeze holds all
                  but rollbacks, with its reason. It is absent if none does.
                properties:
                  namespace:
                    description: Namespace is that of the UpdatePolicy that sets it.
                    type: string
                  policy:
                    description: Policy is the name of the UpdatePolicy that sets
                      it.
                    type: string
                  reason:
                    description: Reason says why, for people. Each rollout that is
                      held shows it.
                    maxLength: 300
                    minLength: 1
                    type: string
                required:
                - namespace
                - policy
                - reason
                type: object
              noRevision:
                description: |-
                  NoRevision is true while the spec cannot be made into a revision, as when a Secret that it names is missing.
                  The field revision and the counts are then about the last spec that could.
                type: boolean
              nodes:
                description: |-
                  Nodes counts the nodes of all selected clusters by the state of their daemon pods. A node may be in several
                  counts.
                properties:
                  available:
                    description: Available is how many nodes are Ready and have an
                      available daemon pod, of any revision.
                    format: int32
                    type: integer
                  awaitingConsent:
                    description: |-
                      AwaitingConsent is how many nodes keep an old pod until someone consents to its replacement (strategy OTA)
                      or deletes it (strategy OnDelete).
                    format: int32
                    type: integer
                  desired:
                    description: Desired is how many nodes should run the daemon,
                      now or when they are Ready again.
                    format: int32
                    type: integer
                  failed:
                    description: |-
                      Failed is how many updated nodes have had their pod in error or restarting, or have been not Ready since the
                      update, for the FleetDaemonSet's spec.rollout.failAfter.
                    format: int32
                    type: integer
                  offline:
                    description: |-
                      Offline is how many nodes should run the daemon but are not Ready. A FleetDaemonSet also counts here all
                      such nodes, Ready or not, of a cluster that is not connected.
                    format: int32
                    type: integer
                  stranded:
                    description: |-
                      Stranded is how many nodes keep an old pod because they have since got a taint that a new pod does not
                      tolerate. They are in no other count.
                    format: int32
                    type: integer
                  unwell:
                    description: |-
                      Unwell is how many nodes had a failing daemon pod before the update, and are no better with the new one.
                      They fail nothing, and use no budget.
                    format: int32
                    type: integer
                  updated:
                    description: Updated is how many nodes have a pod of the revision
                      being rolled out, available or not, and no older pod.
                    format: int32
                    type: integer
                required:
                - available
                - awaitingConsent
                - desired
                - failed
                - offline
                - updated
                type: object
              observedGeneration:
                description: ObservedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Phase sums up the conditions for people: Progressing, Paused, AwaitingApproval, Converging, Complete,
                  Failed, RolledBack or Deleting. Converging means done, but for what is offline or paused, awaits consent or
                  a maintenance window, or has failed within the limits.
                type: string
              pins:
                description: Pins lists the clusters that the annotation daemonfleet.io/pin
                  keeps on a revision of their own.
                items:
                  description: Pin is a cluster that is kept on one revision, by the
                    annotation daemonfleet.io/pin.
                  properties:
                    cluster:
                      description: Cluster is the cluster's name, as namespace/name
                        if it is in another namespace.
                      type: string
                    revision:
                      description: Revision is the hash of the revision that this
                        named when the cluster was pinned.
                      type: string
                    to:
                      description: To is the hash or release that the annotation names.
                      type: string
                  required:
                  - cluster
                  - revision
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              progress:
                description: |-
                  Progress is the controller's record of how far the current revision has got, from which it resumes after a
                  restart.
                properties:
                  attempt:
                    description: |-
                      Attempt is a counter that rises each time a stopped rollout starts again, by a retry or a change of the
                      spec. Failures from an earlier attempt do not count against the present one.
                    format: int64
                    type: integer
                  canaryPassed:
                    description: |-
                      CanaryPassed is true once the canary nodes have stayed healthy on the current revision for
                      spec.rollout.canary.soak, so that other nodes may get it.
                    type: boolean
                  halt:
                    description: |-
                      Halt says why the rollout is stopped. It is set when too many nodes or clusters have failed or a rollback
                      was asked for, and is absent otherwise.
                    properties:
                      message:
                        description: Message describes why the rollout was stopped,
                          for people.
                        type: string
                      reason:
                        description: 'Reason is why the rollout was stopped: NodesFailed,
                          ClusterFailed or RollbackRequested.'
                        type: string
                      request:
                        description: |-
                          Request is the value of the annotation daemonfleet.io/rollback that is being obeyed. It is absent for a stop
                          that failures have caused.
                        type: string
                      rollbackTo:
                        description: |-
                          RollbackTo is the hash of the revision that the clusters return to, or "adopted" for what they had
                          before it was taken over. It is absent if they stay as they are.
                        type: string
                      spec:
                        description: |-
                          Spec is a digest of the limits in spec.rollout that stopped the rollout: failAfter with maxFailedNodes, or with
                          maxFailedClusters and progressDeadline. An edit of those starts it again. It is absent if no edit would.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  passedStages:
                    description: PassedStages names the stages that the current revision
                      has passed. They no longer hold up later stages.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  provenClasses:
                    description: |-
                      ProvenClasses names the classes of node, as spec.rollout.canary tells them apart, of which one node has stayed
                      healthy on the current revision. Their other nodes may get it.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  release:
                    description: Release is the value of spec.release that the controller
                      last saw.
                    type: string
                  releaseRevision:
                    description: |-
                      ReleaseRevision is the hash of the revision that was current when spec.release got its present value. An
                      annotation that names the release, such as an approval, counts for this revision only.
                    type: string
                  retry:
                    description: |-
                      Retry is the last value of the annotation daemonfleet.io/retry that the controller saw. A different value
                      starts a stopped rollout again.
                    type: string
                  rotation:
                    description: |-
                      Rotation is set while the rollout is stopped, and Secrets that have rotated since then are being rolled out
                      with the stable release. The status's counts, stage, canaryPassed and passedStages then describe that.
                    properties:
                      halt:
                        description: Halt says why the new contents have been stopped
                          too. The next rotation of a Secret is a new try.
                        properties:
                          message:
                            description: Message describes why the rollout was stopped,
                              for people.
                            type: string
                          reason:
                            description: 'Reason is why the rollout was stopped: NodesFailed,
                              ClusterFailed or RollbackRequested.'
                            type: string
                          request:
                            description: |-
                              Request is the value of the annotation daemonfleet.io/rollback that is being obeyed. It is absent for a stop
                              that failures have caused.
                            type: string
                          rollbackTo:
                            description: |-
                              RollbackTo is the hash of the revision that the clusters return to, or "adopted" for what they had
                              before it was taken over. It is absent if they stay as they are.
                            type: string
                          spec:
                            description: |-
                              Spec is a digest of the limits in spec.rollout that stopped the rollout: failAfter with maxFailedNodes, or with
                              maxFailedClusters and progressDeadline. An edit of those starts it again. It is absent if no edit would.
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      revision:
                        description: |-
                          Revision is the hash of the stable revision with the new contents of its Secrets. It passes the canary and
                          the stages like any other, and then becomes status.stableRevision.
                        type: string
                    required:
                    - revision
                    type: object
                  serial:
                    description: |-
                      Serial is a counter that the controller raises before each batch of writes to the FleetDaemonSet's
                      ClusterRollouts. A replica with an outdated view fails to raise it, and so writes none.
                    format: int64
                    type: integer
                type: object
              removals:
                description: |-
                  Removals describes the clusters and nodes that a change would take the daemon off. It is set only while that
                  waits for approval, which `daemonfleet approve NAME --removals` gives.
                properties:
                  clusters:
                    description: Clusters is how many clusters would lose the daemon,
                      on all their nodes or on some.
                    format: int32
                    type: integer
                  examples:
                    description: Examples names up to ten of the clusters that would
                      lose the daemon, on all their nodes or on some.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  id:
                    description: |-
                      ID is a digest of exactly this set of pending removals. To approve them, set the annotation
                      daemonfleet.io/approve-removals to it.
                    type: string
                  nodes:
                    description: Nodes is how many nodes would lose the daemon, in
                      all clusters together.
                    format: int32
                    type: integer
                required:
                - clusters
                - examples
                - id
                - nodes
                type: object
              revision:
                description: |-
                  Revision identifies the current revision. It is a hash of all that the spec ships, such as the DaemonSet,
                  resources, Secrets and the patches of overrides.
                type: string
              rollback:
                description: |-
                  Rollback says what is left of a rollback. It is set only while some cluster is yet to return to
                  status.stableRevision.
                properties:
                  clusters:
                    description: Clusters is how many clusters are yet to return to
                      the stable revision, in whole or in part.
                    format: int32
                    type: integer
                  command:
                    description: |-
                      Command would hasten the rollback, which waits for a pause, a maintenance window, consent or an approval. It
                      is absent if no command would.
                    type: string
                  nodes:
                    description: Nodes is how many nodes of those clusters are not
                      yet known to run the stable revision again.
                    format: int32
                    type: integer
                required:
                - clusters
                - nodes
                type: object
              stableRevision:
                description: |-
                  StableRevision is the hash of the revision that a failed rollout returns to. It is the last one that passed
                  every stage, or the one that a requested rollback named.
                type: string
              stage:
                description: |-
                  Stage is the name of the first stage that the current revision has not yet passed. It is absent once all
                  have been passed.
                type: string
              stages:
                description: |-
                  Stages counts the clusters and nodes of each stage, in the order of the rollout. Clusters that no stage
                  selects are under a last one, "rest".
                items:
                  description: StageStatus counts the clusters and nodes of one stage
                    of a rollout.
                  properties:
                    clusters:
                      description: |-
                        Clusters counts the stage's clusters by how far they are with the current revision. Each is counted in total
                        and in exactly one other field.
                      properties:
                        awaitingWindow:
                          description: AwaitingWindow is how many clusters wait for
                            a maintenance window of an UpdatePolicy to open.
                          format: int32
                          type: integer
                        failed:
                          description: |-
                            Failed is how many clusters cannot apply the current revision, are stopped by failed nodes, or have made no
                            progress for spec.rollout.progressDeadline.
                          format: int32
                          type: integer
                        offline:
                          description: Offline is how many clusters the controller
                            is not connected to, whichever revision they run.
                          format: int32
                          type: integer
                        pinned:
                          description: Pinned is how many clusters are kept on a revision
                            of their own, and are neither offline nor on their way
                            to it.
                          format: int32
                          type: integer
                        total:
                          description: Total is the number of clusters, whatever their
                            state.
                          format: int32
                          type: integer
                        updated:
                          description: |-
                            Updated is how many clusters have finished updating to the current revision, on every node that can be
                            reached.
                          format: int32
                          type: integer
                        updating:
                          description: Updating is how many clusters are applying
                            the current revision or replacing pods.
                          format: int32
                          type: integer
                        waiting:
                          description: |-
                            Waiting is how many clusters have not been allowed to start on the current revision, are paused, or wait for
                            consent, approval or room under spec.rollout.maxUnavailableNodes.
                          format: int32
                          type: integer
                      required:
                      - awaitingWindow
                      - failed
                      - offline
                      - total
                      - updated
                      - updating
                      - waiting
                      type: object
                    name:
                      description: Name is the name of the stage in spec.rollout.stages,
                        or "rest" for the clusters that none of them selects.
                      type: string
                    nodes:
                      description: |-
                        Nodes counts the nodes of the stage's clusters by the state of their daemon pods. A node may be in several
                        counts.
                      properties:
                        available:
                          description: Available is how many nodes are Ready and have
                            an available daemon pod, of any revision.
                          format: int32
                          type: integer
                        awaitingConsent:
                          description: |-
                            AwaitingConsent is how many nodes keep an old pod until someone consents to its replacement (strategy OTA)
                            or deletes it (strategy OnDelete).
                          format: int32
                          type: integer
                        desired:
                          description: Desired is how many nodes should run the daemon,
                            now or when they are Ready again.
                          format: int32
                          type: integer
                        failed:
                          description: |-
                            Failed is how many updated nodes have had their pod in error or restarting, or have been not Ready since the
                            update, for the FleetDaemonSet's spec.rollout.failAfter.
                          format: int32
                          type: integer
                        offline:
                          description: |-
                            Offline is how many nodes should run the daemon but are not Ready. A FleetDaemonSet also counts here all
                            such nodes, Ready or not, of a cluster that is not connected.
                          format: int32
                          type: integer
                        stranded:
                          description: |-
                            Stranded is how many nodes keep an old pod because they have since got a taint that a new pod does not
                            tolerate. They are in no other count.
                          format: int32
                          type: integer
                        unwell:
                          description: |-
                            Unwell is how many nodes had a failing daemon pod before the update, and are no better with the new one.
                            They fail nothing, and use no budget.
                          format: int32
                          type: integer
                        updated:
                          description: Updated is how many nodes have a pod of the
                            revision being rolled out, available or not, and no older
                            pod.
                          format: int32
                          type: integer
                      required:
                      - available
                      - awaitingConsent
                      - desired
                      - failed
                      - offline
                      - updated
                      type: object
                  required:
                  - clusters
                  - name
                  - nodes
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters, since it becomes a
            label value
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
