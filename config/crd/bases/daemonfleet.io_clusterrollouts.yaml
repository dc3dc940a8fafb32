---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterrollouts.daemonfleet.io
spec:
  group: daemonfleet.io
  names:
    categories:
    - daemonfleet
    kind: ClusterRollout
    listKind: ClusterRolloutList
    plural: clusterrollouts
    singular: clusterrollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.fleetDaemonSet
      name: DaemonSet
      type: string
    - jsonPath: .spec.cluster.name
      name: Cluster
      type: string
    - jsonPath: .spec.revision
      name: Revision
      type: string
    - jsonPath: .status.state
      name: State
      type: string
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
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterRollout is one FleetDaemonSet in one cluster. Its spec is the planner's
          order and its status is the cluster's report. Only the controller writes it;
          deleting one removes nothing from the cluster.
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
            description: ClusterRolloutSpec is the planner's order to one cluster.
            properties:
              action:
                description: Action is what the cluster is to do.
                enum:
                - Run
                - Hold
                - Remove
                type: string
              adopt:
                description: Adopt is the FleetDaemonSet's.
                enum:
                - Never
                - IfEqual
                - Always
                type: string
              allowance:
                description: Allowance is how many nodes may have been moved to the
                  content in all. It is absent after the canary.
                format: int32
                type: integer
              approvedRemoval:
                description: ApprovedRemoval is the last that was approved for this
                  cluster.
                properties:
                  digest:
                    description: Digest is the Removal's. It is absent where the whole
                      cluster loses the daemon.
                    type: string
                  id:
                    description: ID is that of the approval.
                    type: string
                required:
                - id
                type: object
              attempt:
                description: Attempt is the FleetDaemonSet's status.progress.attempt
                  when the turn was given.
                format: int64
                type: integer
              calendars:
                description: Calendars are their windows. Each must have one open.
                items:
                  description: Calendar is the windows of one UpdatePolicy, any of
                    which lets a cluster be updated.
                  properties:
                    policy:
                      description: Policy names the UpdatePolicy.
                      type: string
                    windows:
                      description: Windows are its windows. It has none if the policy
                        cannot be read, and is then never open.
                      items:
                        description: Window is a recurring span of time.
                        properties:
                          duration:
                            description: Duration is how long it stays open.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be at least 1s
                              rule: duration(self) >= duration('1s')
                            - message: must be a duration such as 90s, 10m or 1h30m
                              rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                          schedule:
                            description: Schedule says when it opens, in cron's five
                              fields.
                            maxLength: 128
                            type: string
                          timeZone:
                            description: TimeZone is a name such as Europe/Berlin.
                              The default is UTC.
                            maxLength: 64
                            type: string
                        required:
                        - duration
                        - schedule
                        type: object
                      maxItems: 20
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - policy
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              cluster:
                description: Cluster is the cluster that the order is for.
                properties:
                  name:
                    description: Name is the WorkloadCluster's name.
                    type: string
                  namespace:
                    description: Namespace is the WorkloadCluster's, unless that is
                      the order's own.
                    type: string
                  uid:
                    description: UID is the WorkloadCluster's status.clusterUID. No
                      other cluster obeys the order.
                    type: string
                required:
                - name
                - uid
                type: object
              consent:
                description: Consent is what has been given at the hub.
                properties:
                  all:
                    description: All stands for every node.
                    type: boolean
                  nodes:
                    description: Nodes are names.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              content:
                description: Content is a digest of the two together. It changes only
                  if the cluster's objects do.
                type: string
              deletionPolicy:
                description: DeletionPolicy is the FleetDaemonSet's.
                enum:
                - Delete
                - Orphan
                type: string
              failAfter:
                description: FailAfter is how long a node may be in trouble before
                  it counts as failed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              fleetDaemonSet:
                description: FleetDaemonSet names the FleetDaemonSet, in this namespace,
                  that the order serves.
                type: string
              limits:
                description: Limits are the budgets of the cluster's UpdatePolicies.
                  The smallest binds.
                items:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                type: array
                x-kubernetes-list-type: atomic
              paused:
                description: Paused stops the turn where it is.
                type: boolean
              progressDeadline:
                description: ProgressDeadline is how long the cluster may make no
                  progress before it does.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              removals:
                description: Removals is the FleetDaemonSet's.
                enum:
                - Manual
                - Automatic
                type: string
              repair:
                description: Repair is true if the pods of the turn before are suspect.
                  Those that are broken need no allowance, window or consent.
                type: boolean
              revision:
                description: Revision is what the cluster is to run.
                type: string
              rollback:
                description: Rollback is true for a return to stable content, which
                  heeds no window and holds no removal.
                type: boolean
              secretsVersion:
                description: SecretsVersion changes with the Secrets whose rotation
                  is Immediate.
                type: string
              share:
                description: Share is how many may be down at once. It is absent without
                  maxUnavailableNodes.
                format: int32
                type: integer
              soak:
                description: Soak is how long the cluster must be healthy to be proven.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              stable:
                description: Stable is true once the content has passed every gate.
                type: boolean
              stage:
                description: Stage names the cluster's stage.
                type: string
              tailoring:
                description: Tailoring is what the revision is rendered with in this
                  cluster.
                properties:
                  claims:
                    description: Claims is the sum of the DaemonClaims on the cluster.
                    properties:
                      config:
                        additionalProperties:
                          type: string
                        description: Config is the content of the claims' ConfigMap.
                        type: object
                      generations:
                        additionalProperties:
                          format: int64
                          type: integer
                        description: Generations holds the generation of each claim,
                          by name.
                        type: object
                      nodeSelector:
                        description: NodeSelector is the union of theirs. It is absent
                          for all nodes.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms.
                              The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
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
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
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
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      tolerations:
                        description: Tolerations is the union of theirs.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - generations
                    type: object
                  overrides:
                    description: Overrides names those that apply.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  secrets:
                    description: Secrets holds the positions of the secretRefs that
                      apply.
                    items:
                      format: int32
                      type: integer
                    type: array
                    x-kubernetes-list-type: atomic
                  values:
                    additionalProperties:
                      type: string
                    description: Values holds the cluster's value for each $(cluster.KEY)
                      that is used.
                    type: object
                type: object
              target:
                description: Target is the DaemonSet in that cluster.
                properties:
                  name:
                    description: Name is the DaemonSet's name.
                    type: string
                  namespace:
                    description: Namespace is the DaemonSet's namespace.
                    type: string
                required:
                - name
                - namespace
                type: object
              turn:
                description: |-
                  Turn rises each time the planner lets the cluster start. A cluster that has
                  given its turn up needs a new one before it writes again.
                format: int64
                type: integer
              update:
                description: Update says how pods are replaced, with overrides and
                  UpdatePolicies applied.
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
            - action
            - cluster
            - fleetDaemonSet
            - target
            type: object
          status:
            description: |-
              ClusterRolloutStatus is a cluster's report. It holds no heartbeat, and is as
              old as the cluster's last connection.
            properties:
              allowance:
                description: Allowance is how many nodes may have been moved to the
                  content in all. It is absent after the canary.
                format: int32
                type: integer
              applied:
                description: Applied is the last content that the cluster began to
                  write.
                type: string
              appliedTime:
                description: AppliedTime is when. Trouble that is older is not that
                  content's.
                format: date-time
                type: string
              deadline:
                description: Deadline is when the cluster fails, unless that rises
                  or it is proven.
                format: date-time
                type: string
              down:
                description: Down is how many use the share up.
                format: int32
                type: integer
              failed:
                description: Failed is true when the cluster refuses the revision
                  or is stopped by failed nodes.
                type: boolean
              failures:
                description: Failures lists what is going wrong, grouped by cause.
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
              healthy:
                description: Healthy is how many nodes have an available pod of the
                  content.
                format: int32
                type: integer
              healthySince:
                description: HealthySince is when the soak began.
                format: date-time
                type: string
              message:
                description: Message says what the cluster waits for.
                type: string
              mostHealthy:
                description: MostHealthy is the most that have had one in this turn.
                format: int32
                type: integer
              movable:
                description: Movable is how many wait only for a grant, a window or
                  the cluster's budget.
                format: int32
                type: integer
              moved:
                description: Moved is how many nodes use the allowance up.
                format: int32
                type: integer
              nodes:
                description: Nodes counts the cluster's nodes.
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
                description: ObservedGeneration is the generation of the order that
                  this report answers.
                format: int64
                type: integer
              provenTime:
                description: ProvenTime is when it was seen to have ended well.
                format: date-time
                type: string
              removal:
                description: Removal is set in the state AwaitingApproval.
                properties:
                  digest:
                    description: Digest stands for those nodes, and the content that
                      would take it off them.
                    type: string
                  nodes:
                    description: Nodes is how many would lose the daemon.
                    format: int32
                    type: integer
                required:
                - digest
                - nodes
                type: object
              share:
                description: Share is how many may be down at once. It is absent without
                  maxUnavailableNodes.
                format: int32
                type: integer
              state:
                description: State is how far the cluster has got with that turn.
                type: string
              trusted:
                description: |-
                  Trusted names the content and template generation that were last stable and proven here, with no
                  failed node. It outlasts the turn: while the cluster has them, a dark node is offline and not failed.
                type: string
              turn:
                description: Turn is the turn that this report answers.
                format: int64
                type: integer
              wanted:
                description: Wanted is the share that the cluster could use.
                format: int32
                type: integer
              witnessTime:
                description: |-
                  WitnessTime is when the newest pod that was healthy then had been created. Once
                  none so old is left, the soak has no witness and begins again.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
