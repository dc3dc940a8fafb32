package v1alpha1

// NodeMode says how much of Kubernetes' node controllers we stand in for.
//
// +kubebuilder:validation:Enum=Observe;Evict;Manage
type NodeMode string

const (
	// ObserveNodeMode only counts nodes.
	ObserveNodeMode NodeMode = "Observe"
	// EvictNodeMode evicts from nodes that have long been not Ready. It is safe beside kube-controller-manager.
	EvictNodeMode NodeMode = "Evict"
	// ManageNodeMode also writes conditions and taints, for a control plane without node-lifecycle-controller.
	ManageNodeMode NodeMode = "Manage"
)

// NodeSettings say how a cluster's nodes are looked after.
type NodeSettings struct {
	// Mode defaults to Observe. PodCIDRs and Machines work in every mode.
	// +optional
	Mode NodeMode `json:"mode,omitempty"`
	// MonitorPeriod is the time between two looks at the nodes. The default is 5s.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	MonitorPeriod Duration `json:"monitorPeriod,omitempty"`
	// GracePeriod is how long a node may be silent. The default is 50s.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2s')",message="must be at least 2s"
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`
	// StartupGracePeriod is the same for a node that has never reported. The default is 60s.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	StartupGracePeriod Duration `json:"startupGracePeriod,omitempty"`
	// EvictionTimeout is how long a node may be not Ready and keep its pods. The default is 5m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	EvictionTimeout Duration `json:"evictionTimeout,omitempty"`
	// EvictionsPerMinute limits nodes, not pods. The default is 6.
	// +kubebuilder:validation:Minimum=1
	// +optional
	EvictionsPerMinute int32 `json:"evictionsPerMinute,omitempty"`
	// UnhealthyThreshold is the share of a zone, or of the cluster, whose failure
	// brakes eviction. The default is 55%.
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="self.matches('^(100|[1-9][0-9]?)%$')",message="must be a percentage from 1% to 100%"
	// +optional
	UnhealthyThreshold string `json:"unhealthyThreshold,omitempty"`
	// PodCIDRs gives nodes their pod ranges, for a control plane without node-ipam-controller.
	// +optional
	PodCIDRs PodCIDRSettings `json:"podCIDRs,omitzero"`
	// Machines keeps Nodes in step with the cluster's Cluster API Machines.
	// +optional
	Machines MachineSettings `json:"machines,omitzero"`
}

// PodCIDRSettings say which blocks nodes get.
type PodCIDRSettings struct {
	// ClusterCIDRs are one range, or one of each family. With none, nothing is allocated.
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self) && cidr(self) in [cidr(self).masked()]",message="must be a range such as 10.244.0.0/16 or fd00:10::/56, with no host bits set"
	// +kubebuilder:validation:XValidation:rule="size(self) < 2 || self[0].contains(':') != self[1].contains(':')",message="two ranges must be one IPv4 and one IPv6"
	// +listType=atomic
	// +optional
	ClusterCIDRs []string `json:"clusterCIDRs,omitzero"`
	// MaskSizeIPv4 defaults to 24.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	// +optional
	MaskSizeIPv4 int32 `json:"maskSizeIPv4,omitempty"`
	// MaskSizeIPv6 defaults to 64.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	// +optional
	MaskSizeIPv6 int32 `json:"maskSizeIPv6,omitempty"`
}

// MachineSettings say what follows from a cluster's Machines.
type MachineSettings struct {
	// Register creates a Node, named by the Hostname address, for each provisioned Machine
	// that has none and whose kubelet does not register itself. The default is false.
	// +optional
	Register *bool `json:"register,omitempty"`
	// RegisterRetries is how often a failed registration is repeated at once. The default is 10.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	RegisterRetries *int32 `json:"registerRetries,omitempty"`
	// DeleteOrphanedNodes deletes a Node that is not Ready and whose Machine is gone. The default is false.
	// +optional
	DeleteOrphanedNodes *bool `json:"deleteOrphanedNodes,omitempty"`
}
