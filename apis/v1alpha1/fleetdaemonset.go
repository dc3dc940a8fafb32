package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// FleetDaemonSet runs one DaemonSet in every cluster that it selects, and sums
// up their rollouts.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet,shortName=fds
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters, since it becomes a label value"
// +kubebuilder:printcolumn:name=Release,type=string,JSONPath=`.spec.release`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Stage,type=string,JSONPath=`.status.stage`
// +kubebuilder:printcolumn:name=Clusters,type=integer,JSONPath=`.status.clusters.total`
// +kubebuilder:printcolumn:name=Done,type=integer,JSONPath=`.status.clusters.updated`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes.desired`
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=`.status.nodes.updated`
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=`.status.nodes.available`
// +kubebuilder:printcolumn:name=Offline,type=integer,JSONPath=`.status.nodes.offline`
// +kubebuilder:printcolumn:name=Failed,type=integer,JSONPath=`.status.nodes.failed`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Revision,type=string,priority=1,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FleetDaemonSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FleetDaemonSetSpec `json:"spec"`
	// The default keeps kstatus from taking a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FleetDaemonSetStatus `json:"status,omitzero"`
}

// FleetDaemonSetSpec says what runs where, and how it gets there.
type FleetDaemonSetSpec struct {
	Scope `json:",inline"`
	// TargetNamespace is where the DaemonSet runs in each cluster. It is created if missing.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="must not change: create another FleetDaemonSet to move a daemon"
	TargetNamespace string `json:"targetNamespace"`
	// Release names this version for people. Changing it alone rolls nothing.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Release string `json:"release,omitempty"`
	// DaemonSet describes the apps/v1 DaemonSet that each cluster gets.
	DaemonSet DaemonSetTemplate `json:"daemonSet"`
	// Resources are companions of any kind, such as RBAC, ConfigMaps, CRDs or a
	// Deployment. A namespaced one without a namespace goes into TargetNamespace.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// SecretRefs are Secrets to ship.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	SecretRefs []SecretRef `json:"secretRefs,omitempty"`
	// Placement says how nodes are chosen.
	// +kubebuilder:default=Template
	// +optional
	Placement Placement `json:"placement,omitempty"`
	// Adopt says what becomes of objects of the same name that we did not create.
	// +kubebuilder:default=Never
	// +optional
	Adopt Adoption `json:"adopt,omitempty"`
	// DeletionPolicy says what becomes of objects that are no longer shipped. If it
	// is not set, those that we created are deleted and those that we adopted stay.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Overrides vary the daemon by cluster. Every match applies, in order.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="names must be unique"
	// +listType=atomic
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
	// Update says how pods are replaced within one cluster.
	// +kubebuilder:default={}
	// +optional
	Update Update `json:"update,omitzero"`
	// Rollout says how a revision moves from cluster to cluster.
	// +kubebuilder:default={}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
}

// DaemonSetTemplate describes a DaemonSet.
//
// +kubebuilder:validation:XValidation:rule="(has(self.metadata) && has(self.metadata.name)) == (has(oldSelf.metadata) && has(oldSelf.metadata.name))",message="metadata.name must not change: create another FleetDaemonSet to rename a daemon"
type DaemonSetTemplate struct {
	// Metadata is the DaemonSet's own, not its pods'.
	// +optional
	Metadata DaemonSetMetadata `json:"metadata,omitzero"`
	// Selector defaults to that of the live DaemonSet, else to the template's labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// MinReadySeconds is how long a new pod must be Ready before it counts as available.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`
	// Template is a pod template. It is kept as written, so that fields newer than
	// the controller survive, and each cluster checks it strictly before any write.
	// +kubebuilder:pruning:PreserveUnknownFields
	Template runtime.RawExtension `json:"template"`
}

// DaemonSetMetadata is the part of a DaemonSet's metadata that a user chooses.
type DaemonSetMetadata struct {
	// Name defaults to the FleetDaemonSet's. It has at most 242 characters.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || size(self) <= 242",optionalOldSelf=true,message="must be at most 242 characters, or Kubernetes cannot name the DaemonSet's revisions and makes no pods"
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="must not change: create another FleetDaemonSet to rename a daemon"
	// +optional
	Name string `json:"name,omitempty"`
	// Labels are put on the DaemonSet.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are put on the DaemonSet.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Strategy is a way to replace a cluster's pods.
//
// +kubebuilder:validation:Enum=Auto;OTA;RollingUpdate;OnDelete
type Strategy string

const (
	// AutoStrategy replaces pods within the budget, and skips nodes that are not Ready.
	AutoStrategy Strategy = "Auto"
	// OTAStrategy is AutoStrategy for the pods that have consent.
	OTAStrategy Strategy = "OTA"
	// RollingUpdateStrategy leaves the pods to the cluster's DaemonSet controller.
	RollingUpdateStrategy Strategy = "RollingUpdate"
	// OnDeleteStrategy replaces a pod when someone else deletes it.
	OnDeleteStrategy Strategy = "OnDelete"
)

// Update says how pods are replaced within one cluster. Editing it makes no revision.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxSurge) || (has(self.strategy) && self.strategy == 'RollingUpdate')",message="maxSurge must be used with the strategy RollingUpdate"
type Update struct {
	// Strategy is the way in which pods are replaced.
	// +kubebuilder:default=Auto
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// MaxUnavailable is how many of a cluster's nodes may be without an available
	// pod: a number, or a percentage of those that should run one, rounded up.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MaxSurge is how many nodes may run an old and a new pod at once. If it is
	// set, no pod goes before its successor is available, and MaxUnavailable is not used.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// FleetDaemonSetList is a list of FleetDaemonSets.
//
// +kubebuilder:object:root=true
type FleetDaemonSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetDaemonSet `json:"items"`
}
