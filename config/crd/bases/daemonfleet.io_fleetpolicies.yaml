---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleetpolicies.daemonfleet.io
spec:
  group: daemonfleet.io
  names:
    categories:
    - daemonfleet
    kind: FleetPolicy
    listKind: FleetPolicyList
    plural: fleetpolicies
    singular: fleetpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
          FleetPolicy says which of daemonfleet's optional controllers run for the workload clusters that it selects,
          and with which settings. Policies that select the same cluster merge field by field: the higher priority
          wins, then the earlier name.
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
            description: FleetPolicySpec picks workload clusters, and sets up the
              controllers that daemonfleet runs for them.
            properties:
              client:
                description: |-
                  Client limits the rate of daemonfleet's requests to each cluster's API server, and says how often it makes
                  those that recur.
                properties:
                  burst:
                    description: |-
                      Burst is how many requests daemonfleet may send to one cluster in a burst, before qps slows it. The default
                      is 100.
                    format: int32
                    minimum: 1
                    type: integer
                  driftInterval:
                    description: |-
                      DriftInterval is how often shipped objects other than DaemonSets are checked for edits, as a duration such as
                      1h. The default is the controller's --drift-interval.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  leaseDuration:
                    description: |-
                      LeaseDuration is how long the cluster waits for a controller that has died, as a duration such as 10m. The
                      Lease is renewed after a third of it, and a silent cluster is offline after two thirds. The default is the
                      controller's --cluster-lease-duration.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 3s to 1h
                      rule: duration(self) >= duration('3s') && duration(self) <=
                        duration('1h')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  qps:
                    description: QPS is how many requests a second daemonfleet may
                      send to one cluster, sustained. The default is 50.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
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
              daemonController:
                description: |-
                  DaemonController says who creates the pods of all DaemonSets in the cluster. Cluster, the default, leaves
                  that to its kube-controller-manager. Fleet has daemonfleet do it, for control planes that run without a
                  DaemonSet controller.
                enum:
                - Cluster
                - Fleet
                type: string
              healthSources:
                description: |-
                  HealthSources are the Prometheus servers and webhooks that the health checks of FleetDaemonSets may ask about
                  the selected clusters. Where several policies have a source of one name, the higher priority wins.
                items:
                  description: HealthSource is a Prometheus or a webhook that the
                    health checks of FleetDaemonSets may ask.
                  properties:
                    credentialsSecret:
                      description: |-
                        CredentialsSecret names a Secret in the policy's namespace that is labelled daemonfleet.io/health-credentials=true.
                        It holds token, or username and password, and may hold ca.crt.
                      maxLength: 253
                      type: string
                    name:
                      description: Name is what a check gives as its source.
                      maxLength: 63
                      type: string
                    service:
                      description: |-
                        Service is the source's Service in each workload cluster, which the controller reaches through the proxy of
                        that cluster's API server.
                      properties:
                        name:
                          description: Name is the name of the Service.
                          maxLength: 63
                          pattern: ^[a-z0-9][-a-z0-9]*$
                          type: string
                        namespace:
                          description: Namespace is the namespace of the Service.
                          maxLength: 63
                          pattern: ^[a-z0-9][-a-z0-9]*$
                          type: string
                        path:
                          description: Path is the webhook's path, or the prefix under
                            which Prometheus serves its API, such as /prometheus.
                          maxLength: 256
                          pattern: ^(/[-_a-zA-Z0-9]+)*$
                          type: string
                        port:
                          description: Port is the number of the Service's port, which
                            must speak plain HTTP.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      required:
                      - name
                      - namespace
                      - port
                      type: object
                    type:
                      description: Type says whether checks send it a query (Prometheus)
                        or the lists of nodes (Webhook).
                      enum:
                      - Prometheus
                      - Webhook
                      type: string
                    url:
                      description: |-
                        URL is the source's address, which the controller reaches from the hub. In it, $(cluster.name) stands for the
                        cluster's name. It may hold no password: see credentialsSecret.
                      maxLength: 2048
                      pattern: ^https?://[^@/?#]+(/.*)?$
                      type: string
                  required:
                  - name
                  - type
                  type: object
                  x-kubernetes-validations:
                  - message: at most one of the fields in [service credentialsSecret]
                      may be set
                    rule: (has(self.service)?1:0)+(has(self.credentialsSecret)?1:0)
                      <= 1
                  - message: exactly one of the fields in [url service] must be set
                    rule: (has(self.url)?1:0)+(has(self.service)?1:0) == 1
                maxItems: 20
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodes:
                description: |-
                  Nodes says what daemonfleet does for the cluster's nodes: evicting pods from dead ones, assigning pod CIDRs,
                  and following Cluster API Machines. By default it only counts them.
                properties:
                  evictionTimeout:
                    description: |-
                      EvictionTimeout is how long a node may be not Ready before its pods are deleted, in the modes Evict and
                      Manage. A pod that tolerates this for more than Kubernetes' default of 300 seconds may stay longer, and
                      under Manage one that tolerates less may go sooner. It is a duration, and the default is 5m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  evictionsPerMinute:
                    description: |-
                      EvictionsPerMinute is how many not Ready nodes of a cluster may have their pods evicted in a minute. It
                      counts nodes, not pods. The default is 6.
                    format: int32
                    minimum: 1
                    type: integer
                  gracePeriod:
                    description: |-
                      GracePeriod is how long a node may send no heartbeat before daemonfleet takes it to be unreachable, in the
                      modes Evict and Manage. It is a duration of at least twice monitorPeriod. The default is 50s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 2s
                      rule: duration(self) >= duration('2s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  machines:
                    description: |-
                      Machines has daemonfleet create and delete Nodes to match the cluster's Cluster API Machines. It works in
                      every mode.
                    properties:
                      deleteOrphanedNodes:
                        description: |-
                          DeleteOrphanedNodes deletes a Node that came from a Cluster API Machine, once it is not Ready and that
                          Machine is gone. None is deleted if over half of the Nodes would be. The default is false.
                        type: boolean
                      register:
                        description: |-
                          Register creates a Node for each provisioned Cluster API Machine that has none and whose kubelet does not
                          register itself. The Node is named by the Machine's Hostname address. The default is false.
                        type: boolean
                      registerRetries:
                        description: |-
                          RegisterRetries is how many times a failed attempt to create a Machine's Node is repeated straight away,
                          before it is left to the next periodic check. The default is 10.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  mode:
                    description: |-
                      Mode says what daemonfleet does about dead nodes. Observe, the default, only counts them, and Evict deletes
                      their pods after evictionTimeout, which is safe beside kube-controller-manager. Manage also writes node
                      conditions and taints, for a control plane without node-lifecycle-controller.
                    enum:
                    - Observe
                    - Evict
                    - Manage
                    type: string
                  monitorPeriod:
                    description: MonitorPeriod is the time between two checks of the
                      cluster's nodes, as a duration. The default is 5s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  podCIDRs:
                    description: |-
                      PodCIDRs has daemonfleet set each node's spec.podCIDRs, for a control plane without node-ipam-controller. It
                      works in every mode.
                    properties:
                      clusterCIDRs:
                        description: |-
                          ClusterCIDRs are the ranges that nodes' pod CIDRs are cut from, such as 10.244.0.0/16: one range, or one
                          IPv4 and one IPv6. With none, no pod CIDRs are assigned.
                        items:
                          maxLength: 43
                          type: string
                          x-kubernetes-validations:
                          - message: must be a range such as 10.244.0.0/16 or fd00:10::/56,
                              with no host bits set
                            rule: isCIDR(self) && cidr(self) in [cidr(self).masked()]
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: two ranges must be one IPv4 and one IPv6
                          rule: size(self) < 2 || self[0].contains(':') != self[1].contains(':')
                      maskSizeIPv4:
                        description: MaskSizeIPv4 is the prefix length of each node's
                          IPv4 pod CIDR. The default is 24.
                        format: int32
                        maximum: 32
                        minimum: 1
                        type: integer
                      maskSizeIPv6:
                        description: MaskSizeIPv6 is the prefix length of each node's
                          IPv6 pod CIDR. The default is 64.
                        format: int32
                        maximum: 128
                        minimum: 1
                        type: integer
                    type: object
                  startupGracePeriod:
                    description: |-
                      StartupGracePeriod is how long a new node, whose kubelet has never posted its status, may be silent before
                      the mode Manage marks it Unknown. It is a duration, and the default is 60s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                  unhealthyThreshold:
                    description: |-
                      UnhealthyThreshold is the percentage of nodes, in a zone or in the cluster, that must be not Ready for
                      daemonfleet to suspect the network and hold back eviction there. With three or more nodes down, eviction
                      then stops, or slows to a tenth where there are more than 50 nodes. The default is 55%.
                    maxLength: 4
                    type: string
                    x-kubernetes-validations:
                    - message: must be a percentage from 1% to 100%
                      rule: self.matches('^(100|[1-9][0-9]?)%$')
                type: object
              notify:
                description: |-
                  Notify lists who is told when a rollout in the selected clusters needs a person, or has ended. The receivers
                  of all policies add up.
                items:
                  description: Receiver is told of each rollout that needs a person,
                    or has ended.
                  properties:
                    secretRef:
                      description: |-
                        SecretRef names a Secret in the policy's namespace. It holds url, to which each notification is posted, and
                        signingKey, with which it is signed. It may hold ca.crt.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - secretRef
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-map-keys:
                - secretRef
                x-kubernetes-list-type: map
              podUpdater:
                description: |-
                  PodUpdater says for which DaemonSets daemonfleet replaces old pods. Fleet, the default, means only those of
                  FleetDaemonSets. Annotated adds the cluster's OnDelete DaemonSets that carry OpenYurt's annotation
                  apps.openyurt.io/update-strategy.
                enum:
                - Fleet
                - Annotated
                type: string
              priority:
                description: |-
                  Priority decides between FleetPolicies that set the same field for one cluster. The higher number wins, and
                  then the earlier name. The default is 0.
                format: int32
                type: integer
            required:
            - clusterSelector
            type: object
            x-kubernetes-validations:
            - message: each range of nodes.podCIDRs must be at least as large as its
                blocks
              rule: '!has(self.nodes) || !has(self.nodes.podCIDRs) || !has(self.nodes.podCIDRs.clusterCIDRs)
                || self.nodes.podCIDRs.clusterCIDRs.all(c, !isCIDR(c) || (c.contains('':'')
                ? !has(self.nodes.podCIDRs.maskSizeIPv6) || cidr(c).prefixLength()
                <= self.nodes.podCIDRs.maskSizeIPv6 : !has(self.nodes.podCIDRs.maskSizeIPv4)
                || cidr(c).prefixLength() <= self.nodes.podCIDRs.maskSizeIPv4))'
          status:
            default:
              observedGeneration: -1
            description: |-
              Status says whether the policy is valid, and how many clusters it selects. Its observedGeneration starts at
              -1, so that tools built on kstatus do not take a new object for a finished one.
            properties:
              clusters:
                description: Clusters is how many WorkloadClusters the policy selects.
                format: int32
                type: integer
              conditions:
                description: |-
                  Conditions holds Ready, which is false if a part of the policy, such as a selector, is invalid. Its message
                  then says what follows from that.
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
              observedGeneration:
                description: ObservedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
