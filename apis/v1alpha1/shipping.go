package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SecretRef ships a Secret of the FleetDaemonSet's namespace. It must be labelled
// daemonfleet.io/distribute: "true".
type SecretRef struct {
	// Name is the Secret's name at the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// TargetName is its name in the clusters. It defaults to Name. Of several
	// references that match a cluster and have one target, the last wins.
	// +optional
	TargetName string `json:"targetName,omitempty"`
	// TargetNamespace defaults to the FleetDaemonSet's.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// TargetLabels are put on the Secret in the clusters. The labels that it has at the hub are not.
	// +optional
	TargetLabels map[string]string `json:"targetLabels,omitempty"`
	// TargetAnnotations are put on the Secret in the clusters. The annotations that it has at the hub are not.
	// +optional
	TargetAnnotations map[string]string `json:"targetAnnotations,omitempty"`
	// ClusterSelector narrows the clusters that get it.
	// +optional
	ClusterSelector metav1.LabelSelector `json:"clusterSelector,omitzero"`
	// Rotation says how new contents arrive.
	// +kubebuilder:default=Revision
	// +optional
	Rotation Rotation `json:"rotation,omitempty"`
}

// Rotation is a way for a Secret's new contents to reach the clusters.
//
// +kubebuilder:validation:Enum=Revision;Immediate
type Rotation string

const (
	// RevisionRotation rolls them out, and back, like an image.
	RevisionRotation Rotation = "Revision"
	// ImmediateRotation writes them in place, everywhere at once. They are never rolled back.
	ImmediateRotation Rotation = "Immediate"
)

// Placement is a way to choose a daemon's nodes.
//
// +kubebuilder:validation:Enum=Template;Claims
type Placement string

const (
	// TemplatePlacement goes by the pod template alone.
	TemplatePlacement Placement = "Template"
	// ClaimsPlacement narrows that to the nodes that DaemonClaims ask for.
	ClaimsPlacement Placement = "Claims"
)

// Adoption says what becomes of an object of the same name that we did not create.
//
// +kubebuilder:validation:Enum=Never;IfEqual;Always
type Adoption string

const (
	// NeverAdopt leaves it alone, and blocks the cluster.
	NeverAdopt Adoption = "Never"
	// AdoptIfEqual takes it over if that changes nothing, and so restarts nothing.
	AdoptIfEqual Adoption = "IfEqual"
	// AlwaysAdopt takes it over, and rolls any difference out.
	AlwaysAdopt Adoption = "Always"
)

// DeletionPolicy says what becomes of the objects in a cluster that loses the daemon.
//
// +kubebuilder:validation:Enum=Delete;Orphan
type DeletionPolicy string

const (
	// DeleteObjects deletes them, adopted or not.
	DeleteObjects DeletionPolicy = "Delete"
	// OrphanObjects leaves them running.
	OrphanObjects DeletionPolicy = "Orphan"
)

// Override varies a daemon in the clusters that it selects.
type Override struct {
	// Name appears in errors.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// ClusterSelector picks among the FleetDaemonSet's clusters.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Update replaces the fields of spec.update that it sets.
	// +optional
	Update UpdateOverride `json:"update,omitzero"`
	// Patches apply in order.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Patches []Patch `json:"patches,omitempty"`
}

// UpdateOverride is an Update without defaults.
type UpdateOverride struct {
	// Strategy is as in Update.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// MaxUnavailable is as in Update.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MaxSurge is as in Update.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// Patch changes or removes shipped objects.
//
// +kubebuilder:validation:ExactlyOneOf=patch;jsonPatch;remove
type Patch struct {
	// Target defaults to the DaemonSet.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`
	// Patch is a strategic merge patch. In kinds that are not built in, lists are replaced.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Patch *runtime.RawExtension `json:"patch,omitempty"`
	// JSONPatch is a list of RFC 6902 operations.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +optional
	JSONPatch []runtime.RawExtension `json:"jsonPatch,omitempty"`
	// Remove leaves the objects out.
	// +kubebuilder:validation:Enum=true
	// +optional
	Remove bool `json:"remove,omitempty"`
}

// PatchTarget picks shipped objects. A field that is not set matches any.
type PatchTarget struct {
	// Group is an API group.
	// +optional
	Group string `json:"group,omitempty"`
	// Kind is a kind, such as ConfigMap.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// Namespace is a namespace in the cluster.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is as written in resources.
	// +optional
	Name string `json:"name,omitempty"`
}

// Tailoring is all that makes a revision's objects differ from cluster to cluster.
type Tailoring struct {
	// Overrides names those that apply.
	// +listType=atomic
	// +optional
	Overrides []string `json:"overrides,omitempty"`
	// Secrets holds the positions of the secretRefs that apply.
	// +listType=atomic
	// +optional
	Secrets []int32 `json:"secrets,omitempty"`
	// Values holds the cluster's value for each $(cluster.KEY) that is used.
	// +optional
	Values map[string]string `json:"values,omitempty"`
	// Claims is the sum of the DaemonClaims on the cluster.
	// +optional
	Claims *MergedClaims `json:"claims,omitempty"`
}
