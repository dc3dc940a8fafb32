package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FleetPolicy says how the stack behaves in the clusters that it selects. Matching
// policies merge field by field: the higher priority wins, then the earlier name.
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
	// The default keeps kstatus from taking a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// FleetPolicySpec picks clusters, and gives them settings.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodes) || !has(self.nodes.podCIDRs) || !has(self.nodes.podCIDRs.clusterCIDRs) || self.nodes.podCIDRs.clusterCIDRs.all(c, !isCIDR(c) || (c.contains(':') ? !has(self.nodes.podCIDRs.maskSizeIPv6) || cidr(c).prefixLength() <= self.nodes.podCIDRs.maskSizeIPv6 : !has(self.nodes.podCIDRs.maskSizeIPv4) || cidr(c).prefixLength() <= self.nodes.podCIDRs.maskSizeIPv4))",message="each range of nodes.podCIDRs must be at least as large as its blocks"
type FleetPolicySpec struct {
	Scope `json:",inline"`
	// Priority decides between policies that set the same field.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	StackSettings `json:",inline"`
}

// StackSettings say which parts of a cluster's stack may write. The schema has no
// defaults for them, since a default would win over another policy's value.
type StackSettings struct {
	// DaemonController says who creates daemon pods. The default is Cluster.
	// +optional
	DaemonController DaemonController `json:"daemonController,omitempty"`
	// PodUpdater says which DaemonSets we replace pods for. The default is Fleet.
	// +optional
	PodUpdater PodUpdater `json:"podUpdater,omitempty"`
	// Nodes says how nodes are looked after.
	// +optional
	Nodes NodeSettings `json:"nodes,omitzero"`
	// Client limits the requests to the cluster.
	// +optional
	Client ClientSettings `json:"client,omitzero"`
}

// DaemonController is a choice of DaemonSet controller.
//
// +kubebuilder:validation:Enum=Cluster;Fleet
type DaemonController string

const (
	// ClusterDaemonController leaves DaemonSets to the cluster's kube-controller-manager.
	ClusterDaemonController DaemonController = "Cluster"
	// FleetDaemonController has ours run every DaemonSet of the cluster.
	FleetDaemonController DaemonController = "Fleet"
)

// PodUpdater is a choice of DaemonSets to update.
//
// +kubebuilder:validation:Enum=Fleet;Annotated
type PodUpdater string

const (
	// FleetPodUpdater updates only the DaemonSets of FleetDaemonSets.
	FleetPodUpdater PodUpdater = "Fleet"
	// AnnotatedPodUpdater also updates those annotated apps.openyurt.io/update-strategy.
	AnnotatedPodUpdater PodUpdater = "Annotated"
)

// ClientSettings limit all requests to one cluster, but for its Lease.
type ClientSettings struct {
	// QPS is the steady number of requests a second. The default is 50.
	// +kubebuilder:validation:Minimum=1
	// +optional
	QPS int32 `json:"qps,omitempty"`
	// Burst is how many may be made at once. The default is 100.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Burst int32 `json:"burst,omitempty"`
}

// EffectivePolicy is the settings that a cluster runs with.
type EffectivePolicy struct {
	// From names the FleetPolicies that were merged, strongest first.
	// +listType=atomic
	// +optional
	From []string `json:"from,omitempty"`

	StackSettings `json:",inline"`
}

// PolicyStatus says whether a policy can be read, and how far it reaches.
type PolicyStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters is how many clusters it selects.
	// +optional
	Clusters int32 `json:"clusters"`
	// Conditions holds Ready.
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
