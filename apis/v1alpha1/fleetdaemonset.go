package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// FleetDaemonSet runs a DaemonSet, or several, in every workload cluster that it selects. Each change to what it
// ships makes a new revision, which is rolled out to a few canary nodes and then to the clusters, stage by stage.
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
	// Status sums up the rollout in all selected clusters. Its observedGeneration starts at -1, so that tools
	// built on kstatus do not take a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FleetDaemonSetStatus `json:"status,omitzero"`
}

// FleetDaemonSetSpec says which DaemonSet runs in which clusters, and how changes to it are rolled out.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.pools) || (has(self.rollout) && has(self.rollout.exposure) && self.rollout.exposure == 'Chosen')) || !has(self.update) || !has(self.update.strategy) || self.update.strategy in ['Auto', 'OTA']",message="pools and exposure: Chosen need update.strategy Auto or OTA"
type FleetDaemonSetSpec struct {
	Scope `json:",inline"`
	// TargetNamespace is the namespace of the DaemonSet in each workload cluster. It is created if missing, and
	// the field cannot be changed.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="must not change: create another FleetDaemonSet to move a daemon"
	TargetNamespace string `json:"targetNamespace"`
	// Release is a name for this version, such as v2, for people to read. Approvals and other steering annotations
	// may use it in place of the hash of the revision that it first named. Changing it alone rolls nothing.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Release string `json:"release,omitempty"`
	// DaemonSet describes the apps/v1 DaemonSet that each cluster gets.
	DaemonSet DaemonSetTemplate `json:"daemonSet"`
	// MoreDaemonSets describes further DaemonSets of the same release. They share its revision, canary, verdict and
	// rollback. A node's pods are replaced together, and the node is charged to the budgets once.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MoreDaemonSets []FurtherDaemonSet `json:"moreDaemonSets,omitempty"`
	// Pools vary spec.daemonSet from node to node, by the value of one node label. They need the strategy Auto or OTA.
	// +optional
	Pools *Pools `json:"pools,omitempty"`
	// Resources are whole manifests of any kind to apply in each cluster along with the DaemonSet, such as RBAC,
	// ConfigMaps, CRDs or a Deployment. A namespaced one without a namespace goes into spec.targetNamespace.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// SecretRefs lists Secrets in this namespace to copy to the workload clusters. Each must be labelled
	// daemonfleet.io/distribute: "true".
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	SecretRefs []SecretRef `json:"secretRefs,omitempty"`
	// Placement says how the daemon's nodes are chosen. Template goes by the pod template alone, and Claims
	// narrows that to the clusters and nodes that DaemonClaims ask for.
	// +kubebuilder:default=Template
	// +optional
	Placement Placement `json:"placement,omitempty"`
	// Adopt says what to do when a cluster already has an object of a shipped name that daemonfleet did not
	// create. Never leaves it alone and blocks the rollout in that cluster, IfEqual takes it over if that changes
	// nothing but metadata, and Always takes it over and rolls out the difference.
	// +kubebuilder:default=Never
	// +optional
	Adopt Adoption `json:"adopt,omitempty"`
	// DeletionPolicy says what becomes of objects that are no longer shipped to a cluster: Delete deletes them,
	// and Orphan leaves them there. If it is not set, those that daemonfleet created are deleted and those that it
	// adopted stay. Namespaces and CRDs are never deleted.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Overrides vary the shipped objects and the update strategy from cluster to cluster. Every override that
	// selects a cluster applies, in the order of the list.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="names must be unique"
	// +listType=atomic
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
	// Update says how pods are replaced within one cluster. Editing it makes no new revision.
	// +kubebuilder:default={}
	// +optional
	Update Update `json:"update,omitzero"`
	// Rollout says how a new revision moves from cluster to cluster, and what happens if it fails. Editing it
	// makes no new revision.
	// +kubebuilder:default={}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
}

// DaemonSetTemplate describes the apps/v1 DaemonSet that a FleetDaemonSet creates in each cluster.
//
// +kubebuilder:validation:XValidation:rule="(has(self.metadata) && has(self.metadata.name)) == (has(oldSelf.metadata) && has(oldSelf.metadata.name))",message="metadata.name must not change: create another FleetDaemonSet to rename a daemon"
type DaemonSetTemplate struct {
	// Metadata holds the name, labels and annotations of the DaemonSet itself. Those of its pods go in the pod
	// template.
	// +optional
	Metadata DaemonSetMetadata `json:"metadata,omitzero"`
	// Selector is the DaemonSet's label selector for its pods. It defaults to the selector of the DaemonSet that
	// the cluster already has, if the pod template matches that, or else to the labels of the pod template.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// MinReadySeconds is how many seconds a new pod must be Ready before it counts as available.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`
	// Template is the pod template, as in a DaemonSet's spec.template. It is stored as written, so that fields
	// newer than the controller survive, and each cluster checks it with a strict dry run before any write.
	// +kubebuilder:pruning:PreserveUnknownFields
	Template runtime.RawExtension `json:"template"`
}

// DaemonSetMetadata is the part of a DaemonSet's metadata that a user chooses.
type DaemonSetMetadata struct {
	// Name is the name of the DaemonSet in each cluster, and defaults to the name of the FleetDaemonSet. It has at
	// most 242 characters, and cannot be changed.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || size(self) <= 242",optionalOldSelf=true,message="must be at most 242 characters, or Kubernetes cannot name the DaemonSet's revisions and makes no pods"
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="must not change: create another FleetDaemonSet to rename a daemon"
	// +optional
	Name string `json:"name,omitempty"`
	// Labels are put on the DaemonSet in each cluster, and not on its pods.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are put on the DaemonSet in each cluster, and not on its pods. Those under apps.openyurt.io/ are
	// left out, since they would set a second updater to work.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Strategy is a way to replace a daemon's old pods within one cluster.
//
// +kubebuilder:validation:Enum=Auto;OTA;RollingUpdate;OnDelete
type Strategy string

const (
	// AutoStrategy has daemonfleet delete old pods, within maxUnavailable. Nodes that are not Ready are skipped,
	// and follow when they return.
	AutoStrategy Strategy = "Auto"
	// OTAStrategy (over the air) has daemonfleet delete an old pod, within maxUnavailable, only once someone has
	// consented to that by ConsentAnnotation or ApproveNodesAnnotation.
	OTAStrategy Strategy = "OTA"
	// RollingUpdateStrategy leaves the replacing of pods to the cluster's own DaemonSet controller.
	RollingUpdateStrategy Strategy = "RollingUpdate"
	// OnDeleteStrategy replaces a pod only when someone else deletes it.
	OnDeleteStrategy Strategy = "OnDelete"
)

// Update says how pods are replaced within one cluster. Editing it makes no new revision.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxSurge) || (has(self.strategy) && self.strategy == 'RollingUpdate')",message="maxSurge must be used with the strategy RollingUpdate"
type Update struct {
	// Strategy says who deletes old pods. Under Auto daemonfleet does, skipping nodes that are not Ready, and
	// under OTA (over the air) it also waits for consent to each pod, such as the pod annotation
	// daemonfleet.io/consent=<revision>. RollingUpdate and OnDelete work as in a plain DaemonSet.
	// +kubebuilder:default=Auto
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// MaxUnavailable is how many of one cluster's nodes may be without an available daemon pod during an update.
	// It is a number, or a percentage of the nodes that should run one, rounded up.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MaxSurge is how many of one cluster's nodes may run an old and a new pod at once, as a number or a
	// percentage, and needs the strategy RollingUpdate. If it is set, no available pod is deleted before its
	// successor is available, and maxUnavailable is not used.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// PrePull has each node fetch the new images while its old pod still runs, under the strategies Auto and OTA.
	// A slow link then costs no downtime, and an image that cannot be pulled harms no node.
	// +optional
	PrePull bool `json:"prePull,omitempty"`
}

// FleetDaemonSetList is a list of FleetDaemonSets.
//
// +kubebuilder:object:root=true
type FleetDaemonSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetDaemonSet `json:"items"`
}
