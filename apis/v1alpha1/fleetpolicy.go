package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FleetPolicy says which of daemonfleet's optional controllers run for the workload clusters that it selects,
// and with which settings. Policies that select the same cluster merge field by field: the higher priority
// wins, then the earlier name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Clusters,type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FleetPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FleetPolicySpec `json:"spec"`
	// Status says whether the policy is valid, and how many clusters it selects. Its observedGeneration starts at
	// -1, so that tools built on kstatus do not take a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// FleetPolicySpec picks workload clusters, and sets up the controllers that daemonfleet runs for them.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodes) || !has(self.nodes.podCIDRs) || !has(self.nodes.podCIDRs.clusterCIDRs) || self.nodes.podCIDRs.clusterCIDRs.all(c, !isCIDR(c) || (c.contains(':') ? !has(self.nodes.podCIDRs.maskSizeIPv6) || cidr(c).prefixLength() <= self.nodes.podCIDRs.maskSizeIPv6 : !has(self.nodes.podCIDRs.maskSizeIPv4) || cidr(c).prefixLength() <= self.nodes.podCIDRs.maskSizeIPv4))",message="each range of nodes.podCIDRs must be at least as large as its blocks"
type FleetPolicySpec struct {
	Scope `json:",inline"`
	// Priority decides between FleetPolicies that set the same field for one cluster. The higher number wins, and
	// then the earlier name. The default is 0.
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// HealthSources are the Prometheus servers and webhooks that the health checks of FleetDaemonSets may ask about
	// the selected clusters. Where several policies have a source of one name, the higher priority wins.
	// +kubebuilder:validation:MaxItems=20
	// +listType=map
	// +listMapKey=name
	// +optional
	HealthSources []HealthSource `json:"healthSources,omitempty"`
	// Notify lists who is told when a rollout in the selected clusters needs a person, or has ended. The receivers
	// of all policies add up.
	// +kubebuilder:validation:MaxItems=10
	// +listType=map
	// +listMapKey=secretRef
	// +optional
	Notify []Receiver `json:"notify,omitempty"`

	StackSettings `json:",inline"`
}

// StackSettings set up the controllers that daemonfleet runs for one cluster, which together are called its
// stack. The schema has no defaults for them, since a default would win over another policy's value.
type StackSettings struct {
	// DaemonController says who creates the pods of all DaemonSets in the cluster. Cluster, the default, leaves
	// that to its kube-controller-manager. Fleet has daemonfleet do it, for control planes that run without a
	// DaemonSet controller.
	// +optional
	DaemonController DaemonController `json:"daemonController,omitempty"`
	// PodUpdater says for which DaemonSets daemonfleet replaces old pods. Fleet, the default, means only those of
	// FleetDaemonSets. Annotated adds the cluster's OnDelete DaemonSets that carry OpenYurt's annotation
	// apps.openyurt.io/update-strategy.
	// +optional
	PodUpdater PodUpdater `json:"podUpdater,omitempty"`
	// Nodes says what daemonfleet does for the cluster's nodes: evicting pods from dead ones, assigning pod CIDRs,
	// and following Cluster API Machines. By default it only counts them.
	// +optional
	Nodes NodeSettings `json:"nodes,omitzero"`
	// Client limits the rate of daemonfleet's requests to each cluster's API server, and says how often it makes
	// those that recur.
	// +optional
	Client ClientSettings `json:"client,omitzero"`
}

// DaemonController says which DaemonSet controller creates the daemon pods of a cluster.
//
// +kubebuilder:validation:Enum=Cluster;Fleet
type DaemonController string

const (
	// ClusterDaemonController leaves DaemonSets to the cluster's kube-controller-manager.
	ClusterDaemonController DaemonController = "Cluster"
	// FleetDaemonController has daemonfleet's own DaemonSet controller run every DaemonSet of the cluster. It
	// stands down if it finds another at work.
	FleetDaemonController DaemonController = "Fleet"
)

// PodUpdater says for which DaemonSets of a cluster daemonfleet replaces old pods.
//
// +kubebuilder:validation:Enum=Fleet;Annotated
type PodUpdater string

const (
	// FleetPodUpdater replaces the old pods only of DaemonSets that FleetDaemonSets ship.
	FleetPodUpdater PodUpdater = "Fleet"
	// AnnotatedPodUpdater serves the DaemonSets that FleetDaemonSets ship, and also OnDelete DaemonSets annotated
	// apps.openyurt.io/update-strategy.
	AnnotatedPodUpdater PodUpdater = "Annotated"
)

// ClientSettings limit the rate of daemonfleet's requests to one cluster's API server, but for the renewal
// of its Lease, and say how often it makes those that recur.
type ClientSettings struct {
	// QPS is how many requests a second daemonfleet may send to one cluster, sustained. The default is 50.
	// +kubebuilder:validation:Minimum=1
	// +optional
	QPS int32 `json:"qps,omitempty"`
	// Burst is how many requests daemonfleet may send to one cluster in a burst, before qps slows it. The default
	// is 100.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Burst int32 `json:"burst,omitempty"`
	// LeaseDuration is how long the cluster waits for a controller that has died, as a duration such as 10m. The
	// Lease is renewed after a third of it, and a silent cluster is offline after two thirds. The default is the
	// controller's --cluster-lease-duration.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('3s') && duration(self) <= duration('1h')",message="must be from 3s to 1h"
	// +optional
	LeaseDuration Duration `json:"leaseDuration,omitempty"`
	// DriftInterval is how often shipped objects other than DaemonSets are checked for edits, as a duration such as
	// 1h. The default is the controller's --drift-interval.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	DriftInterval Duration `json:"driftInterval,omitempty"`
}

// EffectivePolicy is the settings that a cluster runs with: the FleetPolicies that select it, merged, with
// defaults filled in.
type EffectivePolicy struct {
	// From names the FleetPolicies that select the cluster, in order of precedence. One in another namespace
	// appears as namespace/name.
	// +listType=atomic
	// +optional
	From []string `json:"from,omitempty"`

	StackSettings `json:",inline"`
}

// PolicyStatus says whether a FleetPolicy or UpdatePolicy is valid, and how many clusters it selects.
type PolicyStatus struct {
	// ObservedGeneration is the metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters is how many WorkloadClusters the policy selects.
	// +optional
	Clusters int32 `json:"clusters"`
	// Conditions holds Ready, which is false if a part of the policy, such as a selector, is invalid. Its message
	// then says what follows from that.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FleetPolicyList is a list of FleetPolicies.
//
// +kubebuilder:object:root=true
type FleetPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetPolicy `json:"items"`
}
