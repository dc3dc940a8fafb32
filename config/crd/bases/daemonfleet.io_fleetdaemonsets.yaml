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
          FleetDaemonSet runs one DaemonSet in every cluster that it selects, and sums
          up their rollouts.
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
            description: FleetDaemonSetSpec says what runs where, and how it gets
              there.
            properties:
              adopt:
                default: Never
                description: Adopt says what becomes of objects of the same name that
                  we did not create.
                enum:
                - Never
                - IfEqual
                - Always
                type: string
              clusterNamespaceSelector:
                description: ClusterNamespaceSelector widens that to other namespaces.
                  It works only in the controller's own.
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
                description: ClusterSelector picks WorkloadClusters in this namespace.
                  An empty one picks all.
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
                    description: Metadata is the DaemonSet's own, not its pods'.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are put on the DaemonSet.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the DaemonSet.
                        type: object
                      name:
                        description: Name defaults to the FleetDaemonSet's. It has
                          at most 242 characters.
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
                    description: MinReadySeconds is how long a new pod must be Ready
                      before it counts as available.
                    format: int32
                    minimum: 0
                    type: integer
                  selector:
                    description: Selector defaults to that of the live DaemonSet,
                      else to the template's labels.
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
                      Template is a pod template. It is kept as written, so that fields newer than
                      the controller survive, and each cluster checks it strictly before any write.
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
                  DeletionPolicy says what becomes of objects that are no longer shipped. If it
                  is not set, those that we created are deleted and those that we adopted stay.
                enum:
                - Delete
                - Orphan
                type: string
              overrides:
                description: Overrides vary the daemon by cluster. Every match applies,
                  in order.
                items:
                  description: Override varies a daemon in the clusters that it selects.
                  properties:
                    clusterSelector:
                      description: ClusterSelector picks among the FleetDaemonSet's
                        clusters.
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
                      description: Name appears in errors.
                      maxLength: 63
                      minLength: 1
                      type: string
                    patches:
                      description: Patches apply in order.
                      items:
                        description: Patch changes or removes shipped objects.
                        properties:
                          jsonPatch:
                            description: JSONPatch is a list of RFC 6902 operations.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          patch:
                            description: Patch is a strategic merge patch. In kinds
                              that are not built in, lists are replaced.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          remove:
                            description: Remove leaves the objects out.
                            enum:
                            - true
                            type: boolean
                          target:
                            description: Target defaults to the DaemonSet.
                            properties:
                              group:
                                description: Group is an API group.
                                type: string
                              kind:
                                description: Kind is a kind, such as ConfigMap.
                                minLength: 1
                                type: string
                              name:
                                description: Name is as written in resources.
                                type: string
                              namespace:
                                description: Namespace is a namespace in the cluster.
                                type: string
                            required:
                            - kind
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [patch jsonPatch remove]
                            must be set
                          rule: (has(self.patch)?1:0)+(has(self.jsonPatch)?1:0)+(has(self.remove)?1:0)
                            == 1
                      maxItems: 50
                      type: array
                      x-kubernetes-list-type: atomic
                    update:
                      description: Update replaces the fields of spec.update that
                        it sets.
                      properties:
                        maxSurge:
                          anyOf:
                          - type: integer
                          - type: string
                          description: MaxSurge is as in Update.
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
                          description: MaxUnavailable is as in Update.
                          maxLength: 4
                          pattern: ^[0-9]+%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a number from 1 to 1000000, or a percentage
                              from 1% to 100%
                            rule: 'type(self) in [int] ? self >= 1 && self <= 1000000
                              : self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                              && !self.startsWith(''0''))'
                        strategy:
                          description: Strategy is as in Update.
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
                description: Placement says how nodes are chosen.
                enum:
                - Template
                - Claims
                type: string
              release:
                description: Release names this version for people. Changing it alone
                  rolls nothing.
                maxLength: 63
                type: string
              resources:
                description: |-
                  Resources are companions of any kind, such as RBAC, ConfigMaps, CRDs or a
                  Deployment. A namespaced one without a namespace goes into TargetNamespace.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                default: {}
                description: Rollout says how a revision moves from cluster to cluster.
                properties:
                  canary:
                    default: {}
                    description: Canary is how many nodes get a revision before any
                      other.
                    properties:
                      nodes:
                        default: 1
                        description: Nodes is how many. Zero turns the canary off.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      soak:
                        default: 1m
                        description: Soak is how long they must be healthy.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 90s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                    type: object
                  failAfter:
                    default: 1m
                    description: |-
                      FailAfter is how long a new pod may be in error or restarting, or its node not
                      Ready, before the node counts as failed.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  maxConcurrentClusters:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: |-
                      MaxConcurrentClusters is how many clusters may update at once: a number, or
                      a percentage of those selected, rounded up.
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
                    description: MaxFailedClusters is the same for clusters.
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
                      MaxFailedNodes is how many nodes may fail without stopping the rollout: a
                      number, or a percentage of those touched so far, rounded down.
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
                      MaxUnavailableNodes is how many nodes may be down for the update across the
                      fleet: a number, or a percentage of all, rounded up. By default only each cluster's budget binds.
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
                    description: OnFailure says what follows when either limit is
                      passed.
                    enum:
                    - Rollback
                    - Pause
                    type: string
                  paused:
                    description: Paused stops the rollout where it is. Failures are
                      still judged.
                    type: boolean
                  progressDeadline:
                    default: 10m
                    description: |-
                      ProgressDeadline is how long a cluster may make no progress before it counts
                      as failed, and how long deletion waits for one that is offline.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  removals:
                    default: Manual
                    description: Removals says whether taking the daemon off a cluster,
                      or off more nodes than its budget, needs approval.
                    enum:
                    - Manual
                    - Automatic
                    type: string
                  stages:
                    description: Stages are rolled in order. A cluster belongs to
                      the first that selects it, or to a last one, "rest".
                    items:
                      description: Stage is a group of clusters that must prove a
                        revision before the next group gets it.
                      properties:
                        approval:
                          description: Approval, if Manual, holds the stage before
                            it starts.
                          enum:
                          - Manual
                          - Automatic
                          type: string
                        clusterSelector:
                          description: ClusterSelector picks among the FleetDaemonSet's
                            clusters.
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
                          description: MaxConcurrentClusters replaces the rollout's.
                            A percentage is of this stage.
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
                          description: Name appears in status and in approvals.
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9]([-._a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        soak:
                          description: Soak is how long each cluster must be healthy
                            after its last update.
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
                type: object
              secretRefs:
                description: SecretRefs are Secrets to ship.
                items:
                  description: |-
                    SecretRef ships a Secret of the FleetDaemonSet's namespace. It must be labelled
                    daemonfleet.io/distribute: "true".
                  properties:
                    clusterSelector:
                      description: ClusterSelector narrows the clusters that get it.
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
                      description: Name is the Secret's name at the hub.
                      maxLength: 253
                      minLength: 1
                      type: string
                    rotation:
                      default: Revision
                      description: Rotation says how new contents arrive.
                      enum:
                      - Revision
                      - Immediate
                      type: string
                    targetAnnotations:
                      additionalProperties:
                        type: string
                      description: TargetAnnotations are put on the Secret in the
                        clusters. The annotations that it has at the hub are not.
                      type: object
                    targetLabels:
                      additionalProperties:
                        type: string
                      description: TargetLabels are put on the Secret in the clusters.
                        The labels that it has at the hub are not.
                      type: object
                    targetName:
                      description: |-
                        TargetName is its name in the clusters. It defaults to Name. Of several
                        references that match a cluster and have one target, the last wins.
                      type: string
                    targetNamespace:
                      description: TargetNamespace defaults to the FleetDaemonSet's.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              targetNamespace:
                description: TargetNamespace is where the DaemonSet runs in each cluster.
                  It is created if missing.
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
                properties:
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxSurge is how many nodes may run an old and a new pod at once. If it is
                      set, no pod goes before its successor is available, and MaxUnavailable is not used.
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
                      MaxUnavailable is how many of a cluster's nodes may be without an available
                      pod: a number, or a percentage of those that should run one, rounded up.
                    maxLength: 4
                    pattern: ^[0-9]+%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 1000000, or a percentage
                        from 1% to 100%
                      rule: 'type(self) in [int] ? self >= 1 && self <= 1000000 :
                        self == ''100%'' || (size(self) <= 3 && self.endsWith(''%'')
                        && !self.startsWith(''0''))'
                  strategy:
                    default: Auto
                    description: Strategy is the way in which pods are replaced.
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
          status:
            default:
              observedGeneration: -1
            description: The default keeps kstatus from taking a new object for a
              finished one.
            properties:
              clusters:
                description: Clusters counts the selected clusters.
                properties:
                  awaitingWindow:
                    description: AwaitingWindow clusters wait for the window of an
                      UpdatePolicy.
                    format: int32
                    type: integer
                  failed:
                    description: Failed clusters refuse the revision, or are stopped
                      by failed nodes.
                    format: int32
                    type: integer
                  offline:
                    description: Offline clusters are not connected.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of selected clusters.
                    format: int32
                    type: integer
                  updated:
                    description: Updated clusters run the revision on every node that
                      can be reached.
                    format: int32
                    type: integer
                  updating:
                    description: Updating clusters are replacing pods.
                    format: int32
                    type: integer
                  waiting:
                    description: Waiting clusters have not had their turn, are paused,
                      or await consent.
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
                description: Conditions holds Ready, Reconciling and Stalled.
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
                description: Failures lists what is going wrong, grouped by cause,
                  commonest first.
                items:
                  description: Failure is one cause of trouble, with one place where
                    it can be seen.
                  properties:
                    cluster:
                      description: Cluster names a cluster that has the trouble.
                      type: string
                    count:
                      description: Count is how many nodes, or clusters, share the
                        cause.
                      format: int32
                      type: integer
                    exitCode:
                      description: ExitCode is that of the container, if it ran and
                        stopped.
                      format: int32
                      type: integer
                    log:
                      description: Log holds the last lines that the container wrote.
                      items:
                        type: string
                      maxItems: 5
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: Message is the cause for people.
                      type: string
                    node:
                      description: Node names a node there, unless the trouble is
                        the whole cluster's.
                      type: string
                    pod:
                      description: Pod names the pod on that node, if it has one.
                      type: string
                    reason:
                      description: Reason is the cause in one word.
                      type: string
                  required:
                  - cluster
                  - count
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                description: Nodes counts the nodes of the selected clusters.
                properties:
                  available:
                    description: Available nodes are Ready and have an available pod,
                      of any revision.
                    format: int32
                    type: integer
                  awaitingConsent:
                    description: AwaitingConsent nodes keep an old pod until someone
                      consents (OTA) or deletes it (OnDelete).
                    format: int32
                    type: integer
                  desired:
                    description: Desired nodes should run the daemon, now or when
                      they are Ready again.
                    format: int32
                    type: integer
                  failed:
                    description: Failed nodes have been in trouble on the revision
                      for rollout.failAfter.
                    format: int32
                    type: integer
                  offline:
                    description: Offline nodes are not Ready, or are in a cluster
                      that is not connected.
                    format: int32
                    type: integer
                  updated:
                    description: Updated nodes have a pod of the revision.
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
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase sums up the conditions.
                type: string
              progress:
                description: Progress is the planner's memory.
                properties:
                  attempt:
                    description: Attempt rises each time that a stopped rollout starts
                      again.
                    format: int64
                    type: integer
                  canaryPassed:
                    description: CanaryPassed is true once the canary has proven the
                      revision.
                    type: boolean
                  halt:
                    description: Halt is set while the rollout is stopped.
                    properties:
                      message:
                        description: Message is the cause for people.
                        type: string
                      reason:
                        description: Reason is the cause in one word.
                        type: string
                      rollbackTo:
                        description: RollbackTo is the revision that the clusters
                          return to, if they do.
                        type: string
                      spec:
                        description: Spec is a digest of the spec that failed. Another
                          one ends the halt.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  passedStages:
                    description: PassedStages names those whose gates have opened.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  release:
                    description: Release is spec.release, and ReleaseRevision the
                      revision that it first named.
                    type: string
                  releaseRevision:
                    description: ReleaseRevision is the only revision for which steering
                      by that release counts.
                    type: string
                  retry:
                    description: Retry is the last value of the retry annotation that
                      was seen.
                    type: string
                  serial:
                    description: Serial rises with each pass that writes orders. A
                      planner that has been replaced cannot raise it, and so writes
                      none.
                    format: int64
                    type: integer
                type: object
              removals:
                description: Removals is set while any wait for approval.
                properties:
                  clusters:
                    description: Clusters is how many clusters would lose it, wholly
                      or in part.
                    format: int32
                    type: integer
                  examples:
                    description: Examples names the first ten clusters.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  id:
                    description: ID stands for exactly this set.
                    type: string
                  nodes:
                    description: Nodes is how many nodes would.
                    format: int32
                    type: integer
                required:
                - clusters
                - examples
                - id
                - nodes
                type: object
              revision:
                description: Revision is the hash of all that the spec ships.
                type: string
              stableRevision:
                description: StableRevision is the last revision that passed every
                  gate.
                type: string
              stage:
                description: Stage is the first whose gate has not opened.
                type: string
              stages:
                description: Stages has the same counts for each stage.
                items:
                  description: StageStatus counts one stage.
                  properties:
                    clusters:
                      description: Clusters counts its clusters.
                      properties:
                        awaitingWindow:
                          description: AwaitingWindow clusters wait for the window
                            of an UpdatePolicy.
                          format: int32
                          type: integer
                        failed:
                          description: Failed clusters refuse the revision, or are
                            stopped by failed nodes.
                          format: int32
                          type: integer
                        offline:
                          description: Offline clusters are not connected.
                          format: int32
                          type: integer
                        total:
                          description: Total is the number of selected clusters.
                          format: int32
                          type: integer
                        updated:
                          description: Updated clusters run the revision on every
                            node that can be reached.
                          format: int32
                          type: integer
                        updating:
                          description: Updating clusters are replacing pods.
                          format: int32
                          type: integer
                        waiting:
                          description: Waiting clusters have not had their turn, are
                            paused, or await consent.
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
                      description: Name is the stage's.
                      type: string
                    nodes:
                      description: Nodes counts their nodes.
                      properties:
                        available:
                          description: Available nodes are Ready and have an available
                            pod, of any revision.
                          format: int32
                          type: integer
                        awaitingConsent:
                          description: AwaitingConsent nodes keep an old pod until
                            someone consents (OTA) or deletes it (OnDelete).
                          format: int32
                          type: integer
                        desired:
                          description: Desired nodes should run the daemon, now or
                            when they are Ready again.
                          format: int32
                          type: integer
                        failed:
                          description: Failed nodes have been in trouble on the revision
                            for rollout.failAfter.
                          format: int32
                          type: integer
                        offline:
                          description: Offline nodes are not Ready, or are in a cluster
                            that is not connected.
                          format: int32
                          type: integer
                        updated:
                          description: Updated nodes have a pod of the revision.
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
