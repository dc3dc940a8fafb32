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
          ClusterRollout is the rollout of one FleetDaemonSet in one workload cluster: its spec says what that cluster
          is to run and how fast, and its status how far it has got. Only the controller writes it. Deleting one
          removes nothing from the cluster.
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
            description: |-
              ClusterRolloutSpec says what one cluster is to run for one FleetDaemonSet, and within which limits. The
              controller derives it from the FleetDaemonSet, its DaemonClaims and the UpdatePolicies. The docs call it the
              cluster's order.
            properties:
              action:
                description: |-
                  Action is what to do in the cluster. Run brings it to spec.revision and keeps it there, Hold changes nothing
                  and only updates status, and Remove takes the daemon off it as spec.deletionPolicy says.
                enum:
                - Run
                - Hold
                - Remove
                type: string
              adopt:
                description: |-
                  Adopt says whether to take over an object that already exists in the cluster and that daemonfleet did not
                  create: Never, IfEqual (only if it already matches) or Always. It is copied from the FleetDaemonSet's
                  spec.adopt.
                enum:
                - Never
                - IfEqual
                - Always
                type: string
              allowance:
                description: |-
                  Allowance is this cluster's part of the FleetDaemonSet's spec.rollout.canary.nodes: how many of its nodes
                  may be updated in all while the canary lasts. It is absent outside the canary. The value in spec is an
                  offer, which is used only once status shows it too.
                format: int32
                type: integer
              approvedRemoval:
                description: |-
                  ApprovedRemoval records the last approval to take the daemon off this cluster or some of its nodes, given by
                  the FleetDaemonSet's annotation daemonfleet.io/approve-removals.
                properties:
                  digest:
                    description: |-
                      Digest is the status.removal.digest that was approved, which identifies the nodes that may lose the daemon.
                      It is absent if the whole cluster loses the daemon.
                    type: string
                  id:
                    description: |-
                      ID is the value that the FleetDaemonSet's annotation daemonfleet.io/approve-removals had when it approved
                      the removal.
                    type: string
                required:
                - id
                type: object
              attempt:
                description: |-
                  Attempt is the FleetDaemonSet's status.progress.attempt, its count of restarts after a stop, at the time
                  when this cluster was last allowed to start an update. It keeps the failures of an earlier attempt from
                  counting against a retry.
                format: int64
                type: integer
              calendars:
                description: |-
                  Calendars holds the maintenance windows of the UpdatePolicies that select the cluster, one entry for each
                  policy that has any. The cluster is updated only while every entry has a window open.
                items:
                  description: |-
                    Calendar holds the maintenance windows of one UpdatePolicy. The policy allows updates while any of them is
                    open.
                  properties:
                    policy:
                      description: Policy is the name of the UpdatePolicy that these
                        maintenance windows come from.
                      type: string
                    windows:
                      description: |-
                        Windows are the maintenance windows of one UpdatePolicy, which allows updates while any of them is open. The
                        list is empty if the policy's selectors are invalid, and it then allows none.
                      items:
                        description: 'Window is a maintenance window: a recurring
                          span of time in which clusters may be updated.'
                        properties:
                          duration:
                            description: Duration is how long the maintenance window
                              stays open each time, such as 3h or 90m.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be at least 1s
                              rule: duration(self) >= duration('1s')
                            - message: must be a duration such as 90s, 10m or 1h30m
                              rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                          schedule:
                            description: |-
                              Schedule says when the maintenance window opens, in cron's five fields. For example, "0 2 * * *" is every
                              day at 02:00.
                            maxLength: 128
                            type: string
                          timeZone:
                            description: |-
                              TimeZone is the IANA time zone in which the window's schedule is read, such as Europe/Berlin. The default is
                              UTC.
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
              canarySelector:
                description: |-
                  CanarySelector picks the nodes that may be the canary. It is copied from the FleetDaemonSet's
                  spec.rollout.canary.nodeSelector.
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
              classes:
                description: |-
                  Classes says how the cluster's nodes are sorted into classes, and which of those may get the revision. It is
                  absent if no node waits for its class.
                properties:
                  by:
                    description: By lists the properties that tell classes of node
                      apart. It is the FleetDaemonSet's spec.rollout.canary.classes.
                    items:
                      description: NodeProperty is something by which nodes are sorted
                        into classes, each of which tries a revision on one node first.
                      enum:
                      - Architecture
                      - Kernel
                      - OSImage
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  labels:
                    description: Labels lists the node labels that tell classes apart.
                      It is the FleetDaemonSet's spec.rollout.canary.classLabels.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  proven:
                    description: Proven names the classes that have passed in some
                      cluster, and whose nodes may all be updated.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  soak:
                    description: Soak is how long the first node of a class must stay
                      healthy before the class is proven, as a duration.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  try:
                    description: Try names the classes of which this cluster, and
                      no other, may update one node.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              cluster:
                description: Cluster identifies the WorkloadCluster in which the rollout
                  takes place.
                properties:
                  name:
                    description: Name is the name of the WorkloadCluster.
                    type: string
                  namespace:
                    description: Namespace is the namespace of the WorkloadCluster.
                      It is absent if that is the ClusterRollout's own.
                    type: string
                  uid:
                    description: |-
                      UID is the UID of the cluster's kube-system namespace, as in the WorkloadCluster's status.clusterUID. If
                      another cluster takes the same name, this ClusterRollout is not carried out there.
                    type: string
                required:
                - name
                - uid
                type: object
              confirmAfter:
                description: |-
                  ConfirmAfter is how long the new pod of such a node must be Ready before it is confirmed. It is a duration,
                  copied from the FleetDaemonSet's spec.rollout.canary.soak.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              consent:
                description: |-
                  Consent lists the nodes whose pods may be replaced under the OTA strategy, from the FleetDaemonSet's
                  annotation daemonfleet.io/approve-nodes. Consent that is given by annotating a pod does not appear here.
                properties:
                  all:
                    description: All is true if the pod on every node of the cluster
                      may be replaced under the OTA strategy.
                    type: boolean
                  nodes:
                    description: Nodes lists the names of the nodes whose pods may
                      be replaced under the OTA strategy.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              content:
                description: |-
                  Content is a digest of what this cluster is to get: spec.revision as adapted by spec.tailoring. Two
                  revisions with the same digest give the cluster the same objects, so moving between them rolls nothing
                  there.
                type: string
              deletionPolicy:
                description: |-
                  DeletionPolicy says whether objects that are no longer shipped to the cluster are deleted (Delete) or left
                  there (Orphan); if it is not set, only those that daemonfleet created are deleted. It is copied from the
                  FleetDaemonSet's spec.deletionPolicy.
                enum:
                - Delete
                - Orphan
                type: string
              exposure:
                description: |-
                  Exposure says which nodes can get a revision that the cluster has yet to prove. It is copied from the
                  FleetDaemonSet's spec.rollout.exposure.
                enum:
                - Template
                - Chosen
                type: string
              failAfter:
                description: |-
                  FailAfter is how long a new pod may be in error or restarting, or its node not Ready since the update,
                  before the node counts as failed. It is a duration, copied from the FleetDaemonSet's spec.rollout.failAfter.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              failSafe:
                description: |-
                  FailSafe says which nodes return to the stable release unless they are confirmed, and when. It is copied from
                  the FleetDaemonSet's spec.rollout.failSafe.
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
              fleetDaemonSet:
                description: FleetDaemonSet is the name of the FleetDaemonSet, in
                  this namespace, that is being rolled out.
                type: string
              handOver:
                description: |-
                  HandOver lists the DaemonSets that are not removed under the action Remove, since another FleetDaemonSet is
                  to take them over. The rest of the removal waits for that.
                items:
                  description: HandOver names a DaemonSet that passes to another FleetDaemonSet,
                    with its pods.
                  properties:
                    daemonSet:
                      description: DaemonSet is the namespace and name of the DaemonSet
                        in the workload cluster.
                      properties:
                        name:
                          description: Name is the name of the DaemonSet in the workload
                            cluster.
                          type: string
                        namespace:
                          description: Namespace is the namespace of the DaemonSet
                            in the workload cluster.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    to:
                      description: To is the namespace/name of the FleetDaemonSet
                        that selects the cluster and ships a DaemonSet of that name.
                      type: string
                  required:
                  - daemonSet
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              health:
                description: |-
                  Health sets up the health gates that judge the cluster's updated nodes. It is the FleetDaemonSet's
                  spec.rollout.health while the revision is on trial here, and absent otherwise.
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
                            the DaemonSet on one updated node of each class of node.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        max:
                          description: Max is the highest value that the query may
                            give for an updated node.
                          type: number
                        min:
                          description: Min is the lowest value that the query may
                            give for an updated node.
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
                          description: Query is PromQL that gives one value for each
                            node. In it, $(cluster.name) stands for the cluster's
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
                        rule: has(self.query) == (has(self.min) || has(self.max) ||
                          has(self.atLeast) || has(self.atMost))
                      - message: a query needs a source, which a FleetPolicy names
                          in healthSources
                        rule: '!has(self.query) || has(self.source)'
                      - message: exactly one of the fields in [source job] must be
                          set
                        rule: (has(self.source)?1:0)+(has(self.job)?1:0) == 1
                    maxItems: 10
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              limits:
                description: |-
                  Limits holds the maxUnavailable of each UpdatePolicy that selects the cluster, as a number of nodes or a
                  percentage. The smallest of these and spec.update.maxUnavailable applies.
                items:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                type: array
                x-kubernetes-list-type: atomic
              overwrite:
                description: |-
                  Overwrite lists revisions that the hub does not store, and that may be replaced if the cluster runs one. It is
                  copied from the FleetDaemonSet's annotation daemonfleet.io/approve-overwrite.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              paused:
                description: |-
                  Paused stops the cluster's update where it is: nothing new is applied, and daemonfleet replaces no further
                  pod. It is set while the FleetDaemonSet is paused or stopped, and when the revision that the cluster was
                  trying has been given up.
                type: boolean
              progressDeadline:
                description: |-
                  ProgressDeadline is how long the update may go without a further node becoming healthy before the cluster
                  counts as failed. It is a duration, copied from the FleetDaemonSet's spec.rollout.progressDeadline.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              removals:
                description: |-
                  Removals says whether a change that takes the daemon off all of the cluster's nodes, or off more than its
                  maxUnavailable, waits for approval (Manual) or not (Automatic). It is copied from the FleetDaemonSet's
                  spec.rollout.removals.
                enum:
                - Manual
                - Automatic
                type: string
              repair:
                description: |-
                  Repair is true if the cluster's previous update failed or was cut short, so that the pods it made may be
                  broken. Under Auto and OTA, those of them that are not available are replaced at once, whatever the budgets,
                  maintenance windows and consent.
                type: boolean
              revision:
                description: |-
                  Revision is the hash of the version of the FleetDaemonSet that the cluster is to run. That version is stored
                  in the ControllerRevision <fleetDaemonSet>-<revision>, in this namespace. The value "adopted" stands for what
                  the cluster had before it was taken over.
                type: string
              rollback:
                description: |-
                  Rollback is true if the cluster is returning to the FleetDaemonSet's status.stableRevision from a revision
                  that was given up. The objects are then applied outside maintenance windows too, and nodes may lose the
                  daemon without approval. Healthy pods are still replaced only within a window.
                type: boolean
              secretsVersion:
                description: |-
                  SecretsVersion is an opaque value that changes whenever a Secret shipped with rotation: Immediate does. A
                  new value has those Secrets written to the cluster again, with no new revision.
                type: string
              share:
                description: |-
                  Share is this cluster's part of the FleetDaemonSet's spec.rollout.maxUnavailableNodes: how many of its nodes
                  may be down for the update at once. It is absent if that limit is not set. The value in spec is an offer,
                  which is used only once status shows it too.
                format: int32
                type: integer
              soak:
                description: |-
                  Soak is how long the updated nodes must stay healthy before the update counts as a success in this cluster,
                  as a duration such as 10m. It is the canary's soak during the canary, and then the stage's. It is absent if
                  no wait is needed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 10m or 1h30m
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
              stable:
                description: |-
                  Stable is true if what the cluster is to run is not on trial: its revision has passed every stage of the
                  rollout, or changes nothing here from one that has. Failures in the cluster then cause no rollback.
                type: boolean
              stage:
                description: |-
                  Stage is the name of the entry of the FleetDaemonSet's spec.rollout.stages that the cluster belongs to, or
                  "rest" if none selects it.
                type: string
              steps:
                description: |-
                  Steps say how many of the cluster's nodes get the change before the rest do, and how long they must stay
                  healthy first. They come from the FleetDaemonSet's spec.rollout.steps and canary, and are absent for a rollback.
                items:
                  description: RolloutStep is a part of one cluster's nodes that must
                    stay healthy on a change before more of them get it.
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
                maxItems: 11
                type: array
                x-kubernetes-list-type: atomic
              tailoring:
                description: |-
                  Tailoring holds the inputs that adapt spec.revision to this cluster: the overrides, Secrets, placeholder
                  values and DaemonClaims that apply to it.
                properties:
                  claims:
                    description: |-
                      Claims is the DaemonClaims that select this cluster, merged into one. It is set only for a FleetDaemonSet
                      with placement: Claims.
                    properties:
                      config:
                        additionalProperties:
                          type: string
                        description: |-
                          Config is the data of the ConfigMap <DaemonSet name>-claims: the config of each DaemonClaim on the cluster,
                          under keys of the form <claim name>.<key>.
                        type: object
                      generations:
                        additionalProperties:
                          format: int64
                          type: integer
                        description: Generations maps the name of each DaemonClaim
                          that selects the cluster to its metadata.generation.
                        type: object
                      nodeSelector:
                        description: |-
                          NodeSelector matches every node that any DaemonClaim on the cluster asks for. It is absent if one of them
                          asks for all nodes.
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
                        description: Tolerations holds the tolerations of all DaemonClaims
                          on the cluster, which are added to the daemon's pods.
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
                    description: Overrides names the entries of the revision's spec.overrides
                      whose patches apply to this cluster.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  secrets:
                    description: |-
                      Secrets holds the positions, counted from 0, of the entries of the revision's spec.secretRefs that this
                      cluster gets.
                    items:
                      format: int32
                      type: integer
                    type: array
                    x-kubernetes-list-type: atomic
                  values:
                    additionalProperties:
                      type: string
                    description: |-
                      Values maps the KEY of each $(cluster.KEY) placeholder in the shipped objects, such as name or
                      labels.region, to its value for this cluster.
                    type: object
                type: object
              target:
                description: Target is the namespace and name of the DaemonSet in
                  the workload cluster.
                properties:
                  name:
                    description: Name is the name of the DaemonSet in the workload
                      cluster.
                    type: string
                  namespace:
                    description: Namespace is the namespace of the DaemonSet in the
                      workload cluster.
                    type: string
                required:
                - name
                - namespace
                type: object
              turn:
                description: |-
                  Turn is a counter that rises each time the cluster is given permission to start an update, which is called a
                  turn. A cluster that stops short, because of a refusal, a closed maintenance window or a missing approval,
                  needs a new turn to go on.
                format: int64
                type: integer
              update:
                description: |-
                  Update says how pods are replaced in this cluster. It is the FleetDaemonSet's spec.update, as changed by the
                  overrides and UpdatePolicies that select the cluster.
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
              waived:
                description: |-
                  Waived is true if the FleetDaemonSet's annotation daemonfleet.io/waive names the cluster's stage. A health
                  gate that cannot tell then holds nothing, and the canary may be any node.
                type: boolean
              withdraw:
                description: |-
                  Withdraw is true if the revision was given up, and the cluster has nothing to return to. A first install that
                  the cluster has not proven is then taken off again.
                type: boolean
            required:
            - action
            - cluster
            - fleetDaemonSet
            - target
            type: object
          status:
            description: |-
              ClusterRolloutStatus is how far one cluster has got with a FleetDaemonSet; the docs call it the cluster's
              report. It holds no heartbeat, so for a cluster that is not connected it shows what was last seen.
            properties:
              adopted:
                description: |-
                  Adopted is true while the cluster keeps the DaemonSet as it was before it was taken over, so that a rollback
                  can return to it.
                type: boolean
              allowance:
                description: |-
                  Allowance is this cluster's part of the FleetDaemonSet's spec.rollout.canary.nodes: how many of its nodes
                  may be updated in all while the canary lasts. It is absent outside the canary. The value in spec is an
                  offer, which is used only once status shows it too.
                format: int32
                type: integer
              applied:
                description: |-
                  Applied is the last spec.content, the digest of the cluster's objects, that the controller began to write to
                  the cluster, or found there. It is absent if nothing has been written.
                type: string
              appliedTime:
                description: |-
                  AppliedTime is when the controller began to write the objects that status.applied identifies. If they left
                  the pod template unchanged, trouble that began earlier is not blamed on them.
                format: date-time
                type: string
              canaryNodes:
                description: CanaryNodes is how many of the daemon's Ready nodes match
                  spec.canarySelector.
                format: int32
                type: integer
              classes:
                description: Classes says how far each class of the cluster's nodes
                  has got, while the revision is on trial.
                items:
                  description: ClassStatus is how far one class of a cluster's nodes
                    has got with the revision that is on trial.
                  properties:
                    canTry:
                      description: CanTry is true if the class is not proven, and
                        has a node here that could be updated now.
                      type: boolean
                    healthySince:
                      description: HealthySince is the time since which the node that
                        is trying the revision has been healthy.
                      format: date-time
                      type: string
                    name:
                      description: |-
                        Name spells what the class's nodes have in common, as in "arm64, kernel 6.1". Beyond 32 classes in one
                        cluster, the rarest share the name "other".
                      type: string
                    node:
                      description: Node is the name of the node that is trying the
                        revision for the class, or has failed.
                      type: string
                    state:
                      description: State is Untried (no node here is updated), Trying,
                        Proven (here or in another cluster) or Failed.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              companionsChanged:
                description: |-
                  CompanionsChanged is true if the objects that status.applied identifies changed a companion that old pods may
                  depend on. Old pods that then break count against them.
                type: boolean
              deadline:
                description: |-
                  Deadline is when the cluster will count as failed unless a further node becomes healthy first. It is absent
                  once the update has succeeded, and while the cluster only waits for a pause to end or for room under the
                  fleet's maxUnavailableNodes.
                format: date-time
                type: string
              down:
                description: |-
                  Down is how many nodes the update has left without an available pod. They count against the FleetDaemonSet's
                  spec.rollout.maxUnavailableNodes.
                format: int32
                type: integer
              failed:
                description: |-
                  Failed is true if the revision cannot be applied in the cluster, if failed nodes stop its update, if a
                  companion or a health gate has failed, or if it has made no progress for spec.progressDeadline.
                type: boolean
              failures:
                description: |-
                  Failures lists what is going wrong in the cluster, grouped by cause, commonest first. Trouble appears as
                  soon as it is seen, before its node counts as failed.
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
              gates:
                description: Gates holds the last verdict of each health gate on this
                  update, with its figures.
                items:
                  description: GateStatus is the last verdict of one health gate in
                    one cluster, with its figures.
                  properties:
                    control:
                      description: Control is the gate's figure for the nodes that
                        it compares the updated ones with, for people.
                      type: string
                    ignored:
                      description: 'Ignored is true if the verdict holds and fails
                        nothing, because of builtIn: Warn or a waiver.'
                      type: boolean
                    message:
                      description: Message says, for people, why the gate does not
                        pass.
                      type: string
                    name:
                      description: 'Name is that of a check, or of a built-in gate:
                        OtherPods, NodeConditions, Reboots or PrePull.'
                      type: string
                    node:
                      description: Node is the name of one node that the message is
                        about.
                      type: string
                    troubleTime:
                      description: TroubleTime is when the gate began to suspect the
                        revision. No further node is updated while it is set.
                      format: date-time
                      type: string
                    updated:
                      description: Updated is the gate's figure for the updated nodes,
                        for people.
                      type: string
                    verdict:
                      description: Verdict is Pass, Fail, Unknown (it cannot tell,
                        and holds the cluster) or Pending (it has no verdict yet).
                      type: string
                  required:
                  - name
                  - verdict
                  type: object
                maxItems: 14
                type: array
                x-kubernetes-list-type: atomic
              healthy:
                description: Healthy is how many Ready nodes have an available pod
                  of the current pod template, and no older pod.
                format: int32
                type: integer
              healthySince:
                description: |-
                  HealthySince is the time since which all updated nodes have been healthy, with no pod being replaced. The
                  wait of spec.soak is counted from it, and a crash during that wait starts it again.
                format: date-time
                type: string
              inconclusive:
                description: |-
                  Inconclusive is true while the update is held because a health gate cannot tell, or no node suits the
                  canary. The message says which, and a waiver of the stage ends the hold.
                type: boolean
              inventory:
                description: Inventory says what the cluster's nodes run, in groups.
                  Its size does not depend on their number.
                items:
                  description: NodeGroup is those nodes of a cluster that run the
                    same daemon pods, in the same state.
                  properties:
                    count:
                      description: Count is how many nodes the group has.
                      format: int32
                      type: integer
                    images:
                      description: Images lists the images that their pods name, up
                        to 20.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    names:
                      description: 'Names names the group''s nodes, or some of them:
                        all groups of a cluster together name at most 50.'
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    revision:
                      description: |-
                        Revision is the hash of the last revision that shipped their pods' template. It is absent if they have no pod,
                        or one from before the DaemonSet was taken over.
                      type: string
                    state:
                      description: |-
                        State is Ready, NotReady (the pod is not available), NoPod, Offline (the node is not Ready) or Failed. Beyond 20
                        groups in one cluster, the last has all other nodes, and the state Unknown.
                      type: string
                    template:
                      description: Template is a digest that tells the templates of
                        their pods from all others in the cluster.
                      type: string
                  required:
                  - count
                  - state
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Message says, for people, how far the cluster's update
                  is and what it waits for.
                type: string
              mostHealthy:
                description: |-
                  MostHealthy is the highest that status.healthy, the count of nodes with an available new pod, has been
                  during this update. Only a new high counts as progress, and moves status.deadline.
                format: int32
                type: integer
              movable:
                description: |-
                  Movable is how many nodes still have an old pod that could be replaced, and wait only for a budget, the
                  canary or a maintenance window. Nodes that are offline or lack consent are not counted.
                format: int32
                type: integer
              moved:
                description: |-
                  Moved is how many nodes have left the old pod template, whether or not their new pod is available yet.
                  During the canary, spec.allowance caps it.
                format: int32
                type: integer
              nodeRecords:
                description: |-
                  NodeRecords is what the controller must remember of single nodes, since their objects do not tell. It lists
                  up to 50 that are in trouble, were unwell before the update, or are between pods.
                items:
                  description: |-
                    NodeRecord is what the controller remembers of one node during an update. Its times are by the controller's
                    clock, but for lastCrashTime.
                  properties:
                    lastCrashTime:
                      description: |-
                        LastCrashTime is the time that the node gave for its pod's last crash. It tells a new crash from one that has
                        been counted.
                      format: date-time
                      type: string
                    left:
                      description: |-
                        Left is true if the node stopped being Ready after it was cordoned, shut down or marked for removal, or
                        before the update touched it.
                      type: boolean
                    name:
                      description: Name is the name of the node, which may have been
                        deleted since.
                      type: string
                    reason:
                      description: Reason is the node's latest trouble in one word,
                        such as CrashLoopBackOff or NodeLost.
                      type: string
                    recoveryTime:
                      description: RecoveryTime is when the node's trouble last ended.
                        It is absent while that goes on.
                      format: date-time
                      type: string
                    sound:
                      description: |-
                        Sound names, on a node that was unwell, the release's DaemonSets whose pods there were well. Their trouble
                        is not excused.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    touchedTime:
                      description: |-
                        TouchedTime is when the node was seen to lose its old pod while it was Ready. If it stops being Ready after
                        that, the update is suspected.
                      format: date-time
                      type: string
                    troubleTime:
                      description: TroubleTime is when the node's trouble was first
                        seen. The node fails if that lasts for spec.failAfter.
                      format: date-time
                      type: string
                    unwell:
                      description: Unwell is true if the node's daemon pod was failing
                        before the update. Its trouble then fails nothing.
                      type: boolean
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                description: Nodes counts the cluster's nodes by the state of their
                  daemon pods. A node may be in several counts.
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
              parts:
                description: |-
                  Parts says how each DaemonSet of the release is doing, and each companion that has a health of its own. It
                  lists up to 50, and those that are not healthy before any other. It is absent for a lone DaemonSet.
                items:
                  description: |-
                    PartStatus is how one part of a release is doing in one cluster. A part is a DaemonSet, or a companion that has
                    a health of its own, such as a Deployment, a Job or a webhook.
                  properties:
                    available:
                      description: Available is how many of the part's pods are available.
                      format: int32
                      type: integer
                    availableBefore:
                      description: |-
                        AvailableBefore is set for a companion that was unwell before the update, to how many pods it then had
                        available. With fewer, it is no longer excused.
                      format: int32
                      type: integer
                    desired:
                      description: Desired is how many pods the part should have.
                        It is absent for one that has none.
                      format: int32
                      type: integer
                    kind:
                      description: Kind is the kind of the object, such as Deployment.
                      type: string
                    message:
                      description: Message says, for people, why the part is not healthy.
                      type: string
                    name:
                      description: Name is the name of the object in the workload
                        cluster.
                      type: string
                    namespace:
                      description: Namespace is the namespace of the object in the
                        workload cluster, if it has one.
                      type: string
                    progressingTime:
                      description: |-
                        ProgressingTime is since when the update has waited for a companion. It fails if that lasts for
                        spec.progressDeadline.
                      format: date-time
                      type: string
                    state:
                      description: |-
                        State is Healthy, Progressing, Failed, Unwell (not healthy, through no fault of the update), Unjudged (a
                        right is lacking) or NoNodes (a DaemonSet that has none in the cluster).
                      type: string
                    troubleTime:
                      description: |-
                        TroubleTime is when the pods of a companion were first seen in error. It fails if that lasts for
                        spec.failAfter.
                      format: date-time
                      type: string
                  required:
                  - kind
                  - name
                  - state
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              provenTime:
                description: |-
                  ProvenTime is when the update was found to have succeeded in this cluster, its updated nodes having stayed
                  healthy for spec.soak. The canary and each stage wait for it in their clusters.
                format: date-time
                type: string
              removal:
                description: |-
                  Removal describes the nodes that the pending change would take the daemon off. It is set only while that
                  waits for approval, in the state AwaitingApproval.
                properties:
                  digest:
                    description: |-
                      Digest is a hash of the nodes that would lose the daemon and of the change that causes it. An approval holds
                      for this digest only.
                    type: string
                  nodes:
                    description: Nodes is how many of the cluster's nodes would lose
                      the daemon.
                    format: int32
                    type: integer
                required:
                - digest
                - nodes
                type: object
              rolledBackFailures:
                description: RolledBackFailures keeps, during and after a rollback,
                  this cluster's failures under the revision that it left.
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
              share:
                description: |-
                  Share is this cluster's part of the FleetDaemonSet's spec.rollout.maxUnavailableNodes: how many of its nodes
                  may be down for the update at once. It is absent if that limit is not set. The value in spec is an offer,
                  which is used only once status shows it too.
                format: int32
                type: integer
              state:
                description: |-
                  State is how far the cluster has got with its update. It is Waiting (not yet allowed to start), Updating,
                  Updated, CatchingUp (on nodes that came back or got consent later), AwaitingWindow, AwaitingConsent,
                  AwaitingApproval (of a removal, or to replace a revision unknown to the hub), Blocked (the revision cannot be
                  applied), HalfApplied (a write was refused in mid-update) or Removed.
                type: string
              step:
                description: Step is how far the cluster has got through spec.steps.
                properties:
                  healthySince:
                    description: |-
                      HealthySince is the time since which the nodes of the present step have all been healthy. Its soak is counted
                      from then.
                    format: date-time
                    type: string
                  provenNodes:
                    description: ProvenNodes is the size of the largest step that
                      the cluster has passed, in nodes.
                    format: int32
                    type: integer
                  witnessTime:
                    description: |-
                      WitnessTime is the creation time of the newest pod that was healthy when the present step's soak began. If no
                      healthy pod of that age or older is left, the soak starts again.
                    format: date-time
                    type: string
                type: object
              trials:
                description: |-
                  Trials is what the controller must remember of up to 50 nodes that it has given a trial pod, under exposure:
                  Chosen. It is absent once the DaemonSet has the new template.
                items:
                  description: |-
                    NodeTrial is what the controller remembers of a node that it has given a trial pod: a pod of the new template,
                    while the DaemonSet still has the old one. Its times are by the controller's clock.
                  properties:
                    armedTime:
                      description: ArmedTime is when that deadline was set, or last
                        put off.
                      format: date-time
                      type: string
                    daemonSet:
                      description: DaemonSet is the name of the DaemonSet that the
                        trial pod is for.
                      type: string
                    message:
                      description: Message says, for people, why it has failed or
                        is refused.
                      type: string
                    node:
                      description: Node is the name of the node.
                      type: string
                    queuedTime:
                      description: QueuedTime is when the scheduler was first seen
                        to hold the trial pod of a guarded node back.
                      format: date-time
                      type: string
                    readyTime:
                      description: ReadyTime is since when the trial pod of a guarded
                        node has been Ready.
                      format: date-time
                      type: string
                    reason:
                      description: 'Reason is set if the trial has failed on this
                        node: Rejected, TrialPodLost or RevertedByCluster.'
                      type: string
                    refusedTime:
                      description: RefusedTime is since when the cluster has refused
                        to create the trial pod.
                      format: date-time
                      type: string
                    replaced:
                      description: Replaced is the name of the last of those pods.
                      type: string
                    reverts:
                      description: Reverts is how often the cluster has deleted the
                        trial pod at its deadline.
                      format: int32
                      type: integer
                    timer:
                      description: |-
                        Timer is the name of the Job at whose deadline the cluster deletes the trial pod. It is absent unless the
                        node is guarded by spec.failSafe, and not yet confirmed.
                      type: string
                    tries:
                      description: Tries is how many old pods have been deleted from
                        the node to make way for a trial pod.
                      format: int32
                      type: integer
                  required:
                  - daemonSet
                  - node
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              trusted:
                description: |-
                  Trusted identifies the last stable version, one that had passed every stage, to run here with no failed
                  node, as <spec.content>/<pod template generation>. While the DaemonSet still matches it, a node that stops
                  being Ready counts as offline and not as failed.
                type: string
              turn:
                description: |-
                  Turn is the value of spec.turn, the count of permissions to start an update, that this status describes.
                  While the two differ, the cluster has not taken up its latest permission, and status.state is about an
                  earlier update.
                format: int64
                type: integer
              unavailableBefore:
                description: |-
                  UnavailableBefore is how many Ready nodes had no available pod at status.appliedTime, or the fewest since. A
                  rollback that leaves more than that without one has broken healthy nodes.
                format: int32
                type: integer
              unknownRevision:
                description: |-
                  UnknownRevision is the hash of the revision that the cluster runs, if the hub does not store it, as after a restore
                  from an old backup. It is set only while replacing it waits for approval, in the state AwaitingApproval.
                type: string
              wanted:
                description: |-
                  Wanted is how many nodes the cluster could have down for the update at once, if the FleetDaemonSet's
                  spec.rollout.maxUnavailableNodes left room. The controller sizes spec.share by it.
                format: int32
                type: integer
              witnessTime:
                description: |-
                  WitnessTime is the creation time of the newest pod that was healthy when the wait of spec.soak began. If no
                  healthy pod of that age or older is left, none has run for the whole wait, so it starts again.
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
