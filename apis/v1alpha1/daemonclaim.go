package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DaemonClaim asks for a shared daemon on some nodes. The daemon runs on the union
// of its claims' nodes, with the union of their tolerations.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="metadata.name must be at most 63 characters and have no dot, since it prefixes config keys"
// +kubebuilder:printcolumn:name=DaemonSet,type=string,JSONPath=`.spec.daemonSetRef.name`
// +kubebuilder:printcolumn:name=Clusters,type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name=Served,type=integer,JSONPath=`.status.served`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type DaemonClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DaemonClaimSpec `json:"spec"`
	// The default keeps kstatus from taking a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status DaemonClaimStatus `json:"status,omitzero"`
}

// DaemonClaimSpec says which daemon is wanted where.
type DaemonClaimSpec struct {
	// DaemonSetRef names a FleetDaemonSet in this namespace, with placement: Claims.
	DaemonSetRef DaemonSetReference `json:"daemonSetRef"`
	// ClusterSelector picks among that one's clusters. The default is all.
	// +optional
	ClusterSelector metav1.LabelSelector `json:"clusterSelector,omitzero"`
	// NodeSelector picks nodes. The default is all.
	// +kubebuilder:validation:XValidation:rule="size(self.nodeSelectorTerms) > 0",message="must have a term: leave nodeSelector out to claim all nodes"
	// +optional
	NodeSelector *corev1.NodeSelector `json:"nodeSelector,omitempty"`
	// Tolerations are added to the daemon's, on all its nodes.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Config goes into the ConfigMap <daemonSet>-claims, under <claim>.<key>.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, size(self[key]) <= 8192)",message="each value must be at most 8192 characters"
	// +optional
	Config map[string]string `json:"config,omitempty"`
}

// DaemonSetReference names a FleetDaemonSet.
type DaemonSetReference struct {
	// Name is the FleetDaemonSet's.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// DaemonClaimStatus says where a claim is served.
type DaemonClaimStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters is how many clusters the claim selects.
	// +optional
	Clusters int32 `json:"clusters"`
	// Served is how many of them have rolled it out, as it now stands.
	// +optional
	Served int32 `json:"served"`
	// ServedIn names the first 20 of those.
	// +listType=atomic
	// +optional
	ServedIn []string `json:"servedIn,omitempty"`
	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MergedClaims is the sum of the DaemonClaims on one cluster.
type MergedClaims struct {
	// Generations holds the generation of each claim, by name.
	Generations map[string]int64 `json:"generations"`
	// NodeSelector is the union of theirs. It is absent for all nodes.
	// +optional
	NodeSelector *corev1.NodeSelector `json:"nodeSelector,omitempty"`
	// Tolerations is the union of theirs.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Config is the content of the claims' ConfigMap.
	// +optional
	Config map[string]string `json:"config,omitempty"`
}

// DaemonClaimList is a list of DaemonClaims.
//
// +kubebuilder:object:root=true
type DaemonClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DaemonClaim `json:"items"`
}
