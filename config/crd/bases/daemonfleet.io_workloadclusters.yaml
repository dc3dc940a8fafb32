---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workloadclusters.daemonfleet.io
spec:
  group: daemonfleet.io
  names:
    categories:
    - daemonfleet
    kind: WorkloadCluster
    listKind: WorkloadClusterList
    plural: workloadclusters
    shortNames:
    - wlc
    singular: workloadcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Connected")].status
      name: Connected
      type: string
    - jsonPath: .status.conditions[?(@.type=="Connected")].reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.nodes.total
      name: Nodes
      type: integer
    - jsonPath: .status.nodes.ready
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Connected")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkloadCluster stands for a Kubernetes cluster that daemonfleet can run daemons in. The controller creates
          one for each kubeconfig Secret that it discovers, in that Secret's namespace. Users may pause it, and label
          it for cluster selectors to match.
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
            description: WorkloadClusterSpec holds what a user may set on a workload
              cluster.
            properties:
              paused:
                description: |-
                  Paused stops daemonfleet from changing anything in the cluster, and rollouts pass it over. The cluster is
                  still watched, and its status kept up to date.
                type: boolean
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              Status is what the controller last saw of the cluster. Its observedGeneration starts at -1, so that tools
              built on kstatus do not take a new object for a finished one.
            properties:
              clusterUID:
                description: |-
                  ClusterUID is the UID of the cluster's kube-system namespace, which identifies the cluster. If it changes,
                  the kubeconfig leads to a different cluster, which is treated as newly joined.
                type: string
              conditions:
                description: |-
                  Conditions always holds Connected, whose reason and message say why a cluster cannot be used. Paused,
                  SourceReadable, DaemonController, NodeController, PodCIDRs, Machines and EvictionBrake appear while they
                  apply.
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
              evictions:
                description: |-
                  Evictions lists the last ten times that daemonfleet evicted pods from one of the cluster's nodes, newest
                  first. It does so only where a FleetPolicy sets nodes.mode to Evict or Manage.
                items:
                  description: |-
                    Eviction records that daemonfleet deleted pods from a node, because it was not Ready or had a NoExecute
                    taint.
                  properties:
                    node:
                      description: Node is the name of the node that pods were evicted
                        from.
                      type: string
                    pods:
                      description: Pods is how many pods were evicted from the node.
                      format: int32
                      type: integer
                    time:
                      description: Time is when the pods were evicted.
                      format: date-time
                      type: string
                  required:
                  - node
                  - pods
                  - time
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              lastSeenTime:
                description: |-
                  LastSeenTime is when the cluster last answered the controller. It is set only while the cluster is not
                  connected, so that a healthy one causes no status writes.
                format: date-time
                type: string
              nodes:
                description: Nodes counts all the cluster's nodes, whether or not
                  they run a daemon.
                properties:
                  ready:
                    description: Ready is the number of Nodes whose Ready condition
                      is true.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of Node objects in the cluster.
                    format: int32
                    type: integer
                required:
                - ready
                - total
                type: object
              observedGeneration:
                description: ObservedGeneration is the metadata.generation that this
                  status describes.
                format: int64
                type: integer
              policy:
                description: |-
                  Policy holds the settings that the cluster runs with: the FleetPolicies that select it, merged, with
                  defaults filled in. It has the settings fields of a FleetPolicy's spec, and lists the policies under from.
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
                          rule: duration(self) >= duration('3s') && duration(self)
                            <= duration('1h')
                        - message: must be a duration such as 90s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$')
                      qps:
                        description: QPS is how many requests a second daemonfleet
                          may send to one cluster, sustained. The default is 50.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                  daemonController:
                    description: |-
                      DaemonController says who creates the pods of all DaemonSets in the cluster. Cluster, the default, leaves
                      that to its kube-controller-manager. Fleet has daemonfleet do it, for control planes that run without a
                      DaemonSet controller.
                    enum:
                    - Cluster
                    - Fleet
                    type: string
                  from:
                    description: |-
                      From names the FleetPolicies that select the cluster, in order of precedence. One in another namespace
                      appears as namespace/name.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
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
                        description: MonitorPeriod is the time between two checks
                          of the cluster's nodes, as a duration. The default is 5s.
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
                              - message: must be a range such as 10.244.0.0/16 or
                                  fd00:10::/56, with no host bits set
                                rule: isCIDR(self) && cidr(self) in [cidr(self).masked()]
                            maxItems: 2
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: two ranges must be one IPv4 and one IPv6
                              rule: size(self) < 2 || self[0].contains(':') != self[1].contains(':')
                          maskSizeIPv4:
                            description: MaskSizeIPv4 is the prefix length of each
                              node's IPv4 pod CIDR. The default is 24.
                            format: int32
                            maximum: 32
                            minimum: 1
                            type: integer
                          maskSizeIPv6:
                            description: MaskSizeIPv6 is the prefix length of each
                              node's IPv6 pod CIDR. The default is 64.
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
                  podUpdater:
                    description: |-
                      PodUpdater says for which DaemonSets daemonfleet replaces old pods. Fleet, the default, means only those of
                      FleetDaemonSets. Annotated adds the cluster's OnDelete DaemonSets that carry OpenYurt's annotation
                      apps.openyurt.io/update-strategy.
                    enum:
                    - Fleet
                    - Annotated
                    type: string
                type: object
              secretMissingTime:
                description: |-
                  SecretMissingTime is when the cluster's kubeconfig Secret was found to be gone. The WorkloadCluster is
                  deleted once the controller's --forget-after has passed since then, unless a user has edited it.
                format: date-time
                type: string
              secretName:
                description: SecretName is the name of the Secret, in this namespace,
                  that holds the cluster's kubeconfig.
                type: string
              version:
                description: Version is the Kubernetes version of the cluster's API
                  server, such as v1.34.1.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
