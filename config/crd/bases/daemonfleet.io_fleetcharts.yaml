---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleetcharts.daemonfleet.io
spec:
  group: daemonfleet.io
  names:
    categories:
    - daemonfleet
    kind: FleetChart
    listKind: FleetChartList
    plural: fleetcharts
    singular: fleetchart
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.chart.version
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FleetChart rolls a Helm chart across the fleet. The hub renders the chart, and writes the result as a
          FleetDaemonSet of the same name, which the FleetChart owns. No Helm runs in the workload clusters.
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
            description: FleetChartSpec says which chart is rendered, with which values,
              and how it is rolled out.
            properties:
              apiVersions:
                description: |-
                  APIVersions are added to the chart's .Capabilities.APIVersions, which has Kubernetes' own groups. An entry is
                  like monitoring.coreos.com/v1 or monitoring.coreos.com/v1/ServiceMonitor.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              chart:
                description: Chart says where the chart is. The controller's --allow-chart-source
                  must cover that place.
                properties:
                  name:
                    description: Name is the chart's name in an HTTP repository. For
                      an OCI reference, it is added to a URL that lacks it.
                    maxLength: 253
                    type: string
                  plainHTTP:
                    description: PlainHTTP reaches an OCI registry without TLS.
                    type: boolean
                  secretRef:
                    description: SecretRef names a Secret with the credentials for
                      the URL's host.
                    properties:
                      name:
                        description: |-
                          Name is that of a Secret labelled daemonfleet.io/chart-credentials: "true". It has the keys username and
                          password, or .dockerconfigjson, and may have ca.crt for a server with a private certificate.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: |-
                      URL is an OCI reference without a tag, such as oci://example.com/charts/agent, or the address of an HTTP
                      repository, such as https://charts.example.com.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: 'must begin with oci://, https:// or http://, and have
                        no credentials, digest or query: credentials go in secretRef'
                      rule: self.matches('^(oci|https?)://[^@?# ]+$')
                  version:
                    description: |-
                      Version is the chart's exact version, such as 1.4.2. A range is refused, since it would roll the fleet
                      whenever the vendor publishes.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be one exact version, such as 1.4.2
                      rule: self.matches('^v?[0-9]+([.][0-9]+){0,2}([-+][-+.0-9A-Za-z]+)?$')
                required:
                - url
                - version
                type: object
                x-kubernetes-validations:
                - message: name must say which chart of the HTTP repository is meant
                  rule: self.url.startsWith('oci://') || has(self.name)
              clusterValues:
                description: |-
                  ClusterValues are further values for some clusters. Every entry that selects a cluster is merged over
                  spec.values, in the order of the list, as further values files would be.
                items:
                  description: ClusterValues are a chart's values for the clusters
                    that they select.
                  properties:
                    clusterSelector:
                      description: ClusterSelector picks, by the labels of their WorkloadClusters,
                        the clusters that get these values.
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
                      description: Name identifies the entry in error messages and
                        in the FleetDaemonSet's overrides. It must be unique.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    values:
                      description: Values are merged over the chart's other values
                        in the selected clusters.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterSelector
                  - name
                  - values
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              kubeVersion:
                default: 1.31.0
                description: KubeVersion is the version of Kubernetes that the chart
                  is told it runs on, in all clusters.
                pattern: ^v?1\.[0-9]{1,3}(\.[0-9]{1,4})?$
                type: string
              releaseName:
                description: |-
                  ReleaseName is the chart's .Release.Name, from which most charts name their objects. It defaults to the name
                  of the FleetChart. To take a Helm release over, give that release's name.
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              template:
                description: Template holds all that the FleetDaemonSet has beside
                  the chart's objects.
                properties:
                  metadata:
                    description: Metadata holds labels and annotations for the FleetDaemonSet.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          Annotations, such as daemonfleet.io/approve, are put on the FleetDaemonSet. Each is written when it changes
                          here, so what a command sets in between stands.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the FleetDaemonSet.
                        type: object
                    type: object
                  spec:
                    description: Spec holds the FleetDaemonSet's settings. Editing
                      them never fetches or renders the chart again.
                    properties:
                      adopt:
                        description: |-
                          Adopt is the FleetDaemonSet's spec.adopt, which says what to do with objects that are already installed.
                          IfEqual takes a Helm release over without restarting a pod.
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
                      clusterSelector:
                        description: |-
                          ClusterSelector picks the clusters that this object applies to, by the labels of the WorkloadClusters in its
                          namespace. An empty selector picks all of them.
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
                        x-kubernetes-validations:
                        - message: each expression must use In or NotIn with values,
                            or Exists or DoesNotExist without
                          rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                            e.operator in [''In'', ''NotIn''] ? has(e.values) && size(e.values)
                            > 0 : e.operator in [''Exists'', ''DoesNotExist''] &&
                            (!has(e.values) || size(e.values) == 0))'
                      deletionPolicy:
                        description: |-
                          DeletionPolicy is the FleetDaemonSet's spec.deletionPolicy, which says what becomes of objects that are no
                          longer shipped.
                        enum:
                        - Delete
                        - Orphan
                        type: string
                      overrides:
                        description: |-
                          Overrides patch the rendered objects, and vary the update strategy, in the clusters that they select. They
                          apply after spec.clusterValues.
                        items:
                          description: Override varies a FleetDaemonSet's objects
                            and update strategy in the clusters that it selects.
                          properties:
                            clusterSelector:
                              description: |-
                                ClusterSelector picks, by the labels of their WorkloadClusters, those of the FleetDaemonSet's clusters that
                                the override applies to. An empty selector picks all of them.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                                description: Patch changes, adds or leaves out some
                                  of the objects that a FleetDaemonSet ships to a
                                  cluster.
                                properties:
                                  jsonPatch:
                                    description: JSONPatch is a list of JSON Patch
                                      (RFC 6902) operations to apply to the target
                                      objects.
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
                                        description: Group is the API group of the
                                          objects to patch, such as apps. If it is
                                          not set, any group matches.
                                        type: string
                                      kind:
                                        description: Kind is the kind of the objects
                                          to patch, such as ConfigMap.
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
                                - message: at most one of the fields in [target object]
                                    may be set
                                  rule: (has(self.target)?1:0)+(has(self.object)?1:0)
                                    <= 1
                                - message: exactly one of the fields in [patch jsonPatch
                                    remove object] must be set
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
                                  - message: must be a number from 1 to 1000000, or
                                      a percentage from 1% to 100%
                                    rule: 'type(self) in [int] ? self >= 1 && self
                                      <= 1000000 : self == ''100%'' || (size(self)
                                      <= 3 && self.endsWith(''%'') && !self.startsWith(''0''))'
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
                                  - message: must be a number from 1 to 1000000, or
                                      a percentage from 1% to 100%
                                    rule: 'type(self) in [int] ? self >= 1 && self
                                      <= 1000000 : self == ''100%'' || (size(self)
                                      <= 3 && self.endsWith(''%'') && !self.startsWith(''0''))'
                                prePull:
                                  description: |-
                                    PrePull replaces spec.update.prePull in the selected clusters. If it is true, each node fetches the new
                                    images while its old pod still runs.
                                  type: boolean
                                strategy:
                                  description: Strategy replaces spec.update.strategy,
                                    which says who deletes old pods, in the selected
                                    clusters.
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
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: names must be unique
                          rule: self.all(a, self.exists_one(b, a.name == b.name))
                      placement:
                        description: Placement is the FleetDaemonSet's spec.placement,
                          which says how the daemon's nodes are chosen.
                        enum:
                        - Template
                        - Claims
                        type: string
                      pools:
                        description: Pools is the FleetDaemonSet's spec.pools, which
                          vary the chart's first DaemonSet from node to node.
                        properties:
                          label:
                            description: Label is the key of the node label that says
                              which pool a node is in.
                            maxLength: 317
                            minLength: 1
                            type: string
                          variants:
                            description: Variants lists the pools. No two may have
                              a value in common.
                            items:
                              description: PoolVariant is the form that a DaemonSet
                                takes on the nodes of one pool.
                              properties:
                                name:
                                  description: Name identifies the pool. Its DaemonSet
                                    is named after that of spec.daemonSet, a hyphen
                                    and this.
                                  maxLength: 30
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                patch:
                                  description: Patch is a strategic merge patch for
                                    the DaemonSet, which is applied after spec.overrides.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                values:
                                  description: Values lists the values of the node
                                    label that put a node in this pool.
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
                          Release is the FleetDaemonSet's spec.release, a name for this version that approvals may use. It defaults to
                          the chart's version.
                        maxLength: 63
                        type: string
                      resources:
                        description: Resources are whole manifests to ship along with
                          the chart's.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 500
                        type: array
                        x-kubernetes-list-type: atomic
                      rollout:
                        default: {}
                        description: |-
                          Rollout is the FleetDaemonSet's spec.rollout, which says how a new revision moves from cluster to cluster.
                          Its field paused is written when it changes here, so `daemonfleet pause` outlasts other edits.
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
                                  description: NodeProperty is something by which
                                    nodes are sorted into classes, each of which tries
                                    a revision on one node first.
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
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                - message: must be a duration such as 90s, 10m or
                                    1h30m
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
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                - message: must be a duration such as 90s, 10m or
                                    1h30m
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
                                      - message: must be a duration such as 90s, 10m
                                          or 1h30m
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
                                      description: Job is the spec of a Job, which
                                        runs beside the DaemonSet on one updated node
                                        of each class of node.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    max:
                                      description: Max is the highest value that the
                                        query may give for an updated node.
                                      type: number
                                    min:
                                      description: Min is the lowest value that the
                                        query may give for an updated node.
                                      type: number
                                    name:
                                      description: Name identifies the check in status.
                                      maxLength: 30
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                    nodeLabel:
                                      description: NodeLabel is the label of the query's
                                        result that holds the node's name. The default
                                        is "node".
                                      maxLength: 128
                                      type: string
                                    query:
                                      description: Query is PromQL that gives one
                                        value for each node. In it, $(cluster.name)
                                        stands for the cluster's name.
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
                                  - message: a query needs one of min, max, atLeast
                                      and atMost, and these need a query
                                    rule: has(self.query) == (has(self.min) || has(self.max)
                                      || has(self.atLeast) || has(self.atMost))
                                  - message: a query needs a source, which a FleetPolicy
                                      names in healthSources
                                    rule: '!has(self.query) || has(self.source)'
                                  - message: exactly one of the fields in [source
                                      job] must be set
                                    rule: (has(self.source)?1:0)+(has(self.job)?1:0)
                                      == 1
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
                              rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                                : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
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
                              rule: 'type(self) in [int] ? self >= 0 && self <= 1000000
                                : self in [''0%'', ''100%''] || (size(self) <= 3 &&
                                self.endsWith(''%'') && !self.startsWith(''0''))'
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
                              rule: 'type(self) in [int] ? self >= 0 && self <= 1000000
                                : self in [''0%'', ''100%''] || (size(self) <= 3 &&
                                self.endsWith(''%'') && !self.startsWith(''0''))'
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
                              rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                                : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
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
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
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
                                  - message: must be a number from 1 to 1000000, or
                                      a percentage from 1% to 100%
                                    rule: 'type(self) in [int] ? self >= 1 && self
                                      <= 1000000 : self == ''100%'' || (size(self)
                                      <= 3 && self.endsWith(''%'') && !self.startsWith(''0''))'
                                name:
                                  description: Name identifies the stage in status
                                    and in approvals. It must be unique, and not "rest".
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
                                  - message: must be a duration such as 90s, 10m or
                                      1h30m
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
                              rule: self.all(a, a.name != 'rest' && self.exists_one(b,
                                a.name == b.name))
                          steps:
                            description: |-
                              Steps say how many nodes of each cluster get a change before the rest do, and how long they must stay
                              healthy first. By default there is one step, of one node for canary.soak, or none if canary.nodes is zero.
                              They do not bind a rollback, a first install under exposure: Template, nor the strategies RollingUpdate and OnDelete.
                            items:
                              description: RolloutStep is a part of one cluster's
                                nodes that must stay healthy on a change before more
                                of them get it.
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
                                  - message: must be a number from 1 to 1000000, or
                                      a percentage from 1% to 100%
                                    rule: 'type(self) in [int] ? self >= 1 && self
                                      <= 1000000 : self == ''100%'' || (size(self)
                                      <= 3 && self.endsWith(''%'') && !self.startsWith(''0''))'
                                soak:
                                  description: |-
                                    Soak is how long the nodes of this step must stay healthy before more get the change, as a duration such as
                                    5m. Without it they need only become available.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be a duration such as 90s, 10m or
                                      1h30m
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
                          SecretRefs lists Secrets in this namespace to copy to the workload clusters. One takes the place of a Secret
                          of the same name that the chart renders.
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
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                              description: Name is the name of the Secret to copy,
                                in the FleetDaemonSet's namespace.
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
                          TargetNamespace is the chart's .Release.Namespace in each workload cluster. It is created if missing, and
                          the field cannot be changed.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                        x-kubernetes-validations:
                        - message: 'must not change: create another FleetChart to
                            move a daemon'
                          rule: self == oldSelf
                      update:
                        description: |-
                          Update says how pods are replaced within one cluster. A field that is not set follows the updateStrategy of
                          the chart's DaemonSet.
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
                    - targetNamespace
                    type: object
                required:
                - spec
                type: object
              values:
                description: |-
                  Values are the chart's values in all clusters, as in a values file. Anyone who can read the FleetChart can
                  read them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - chart
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              Status says whether the chart has been rendered, and how its rollout goes. Its observedGeneration starts at
              -1, so that tools built on kstatus do not take a new object for a finished one.
            properties:
              conditions:
                description: |-
                  Conditions holds Rendered, which is true once the FleetDaemonSet has the present spec, and that object's own
                  Ready, Reconciling and Stalled.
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
              digest:
                description: Digest is the SHA-256 of that chart's archive.
                type: string
              notes:
                description: 'Notes say what was left out of the rendered chart or
                  changed in it, such as a test hook: the first 20.'
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
              phase:
                description: Phase is that of the FleetDaemonSet, or Failed if the
                  present spec has not been written to it.
                type: string
              version:
                description: Version is that of the chart that was last written to
                  the FleetDaemonSet.
                type: string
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
