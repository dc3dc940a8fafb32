package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WorkloadCluster is a cluster that the hub has a kubeconfig for. The controller
// creates one for each Secret it discovers. Users may label and pause it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet,shortName=wlc
// +kubebuilder:printcolumn:name=Connected,type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].reason`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes.total`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.nodes.ready`
// +kubebuilder:printcolumn:name=Paused,type=string,JSONPath=`.status.conditions[?(@.type=="Paused")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Connected")].message`
type WorkloadCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec WorkloadClusterSpec `json:"spec,omitzero"`
	// The default keeps kstatus from taking a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WorkloadClusterStatus `json:"status,omitzero"`
}

// WorkloadClusterSpec is what a user may set on a cluster.
type WorkloadClusterSpec struct {
	// Paused stops all changes in the cluster. It is still watched and reported.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// WorkloadClusterStatus is what the hub last saw of a cluster.
type WorkloadClusterStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// SecretName names the Secret that holds the kubeconfig.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// ClusterUID is the UID of the cluster's kube-system namespace. When it
	// changes, a new cluster stands behind the old name.
	// +optional
	ClusterUID types.UID `json:"clusterUID,omitempty"`
	// Version is the version of the cluster's API server.
	// +optional
	Version string `json:"version,omitempty"`
	// Nodes counts the cluster's nodes.
	// +optional
	Nodes ClusterNodes `json:"nodes,omitzero"`
	// Policy is what the FleetPolicies that select the cluster add up to, with defaults.
	// +optional
	Policy EffectivePolicy `json:"policy,omitzero"`
	// Evictions lists the last ten, newest first.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Evictions []Eviction `json:"evictions,omitempty"`
	// LastSeenTime is when the cluster last answered. It is set only while the
	// cluster is not connected, so that a healthy one causes no writes.
	// +optional
	LastSeenTime *metav1.Time `json:"lastSeenTime,omitempty"`
	// SecretMissingTime is when the Secret was found to be gone.
	// +optional
	SecretMissingTime *metav1.Time `json:"secretMissingTime,omitempty"`
	// Conditions holds Connected, and others while they apply.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterNodes counts the nodes of a cluster.
type ClusterNodes struct {
	// Total is the number of Node objects.
	Total int32 `json:"total"`
	// Ready is the number whose Ready condition is true.
	Ready int32 `json:"ready"`
}

// Eviction records that pods were deleted from a node.
type Eviction struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Pods is how many were deleted.
	Pods int32 `json:"pods"`
	// Time is when.
	Time metav1.Time `json:"time"`
}

// WorkloadClusterList is a list of WorkloadClusters.
//
// +kubebuilder:object:root=true
type WorkloadClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkloadCluster `json:"items"`
}
