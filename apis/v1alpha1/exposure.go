package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Exposure says which nodes of a cluster can get a revision that the cluster has yet to prove.
//
// +kubebuilder:validation:Enum=Template;Chosen
type Exposure string

const (
	// TemplateExposure gives the DaemonSet the new pod template at once, so any node that needs a new pod gets it.
	TemplateExposure Exposure = "Template"
	// ChosenExposure lets only the nodes that the rollout has chosen run it.
	ChosenExposure Exposure = "Chosen"
)

// FailSafe has a node return to the stable release by itself if the new one cuts the controller off from its
// cluster. Such a node is called guarded. The first node to be updated in each cluster always is.
type FailSafe struct {
	// RevertAfter is how long a guarded node keeps the new pod without word from the controller, as a duration
	// such as 5m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	RevertAfter Duration `json:"revertAfter"`
	// NodeSelector picks, by their labels, the further nodes to guard. The default is those with the label
	// node-role.kubernetes.io/control-plane, and an empty selector picks all. They are updated one at a time.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
}

// Pools vary a DaemonSet from node to node, by the value of one node label. Each variant is a DaemonSet of its
// own, and the nodes that no variant names run the DaemonSet as it is written.
type Pools struct {
	// Label is the key of the node label that says which pool a node is in.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Label string `json:"label"`
	// Variants lists the pools. No two may have a value in common.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	Variants []PoolVariant `json:"variants"`
}

// PoolVariant is the form that a DaemonSet takes on the nodes of one pool.
type PoolVariant struct {
	// Name identifies the pool. Its DaemonSet is named after that of spec.daemonSet, a hyphen and this.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Values lists the values of the node label that put a node in this pool.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	Values []string `json:"values"`
	// Patch is a strategic merge patch for the DaemonSet, which is applied after spec.overrides.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Patch *runtime.RawExtension `json:"patch,omitempty"`
}

// NodeTrial is what the controller remembers of a node that it has given a trial pod: a pod of the new template,
// while the DaemonSet still has the old one. Its times are by the controller's clock.
type NodeTrial struct {
	// Node is the name of the node.
	Node string `json:"node"`
	// DaemonSet is the name of the DaemonSet that the trial pod is for.
	DaemonSet string `json:"daemonSet"`
	// Tries is how many old pods have been deleted from the node to make way for a trial pod.
	// +optional
	Tries int32 `json:"tries,omitempty"`
	// Replaced is the name of the last of those pods.
	// +optional
	Replaced string `json:"replaced,omitempty"`
	// Timer is the name of the Job at whose deadline the cluster deletes the trial pod. It is absent unless the
	// node is guarded by spec.failSafe, and not yet confirmed.
	// +optional
	Timer string `json:"timer,omitempty"`
	// ArmedTime is when that deadline was set, or last put off.
	// +optional
	ArmedTime *metav1.Time `json:"armedTime,omitempty"`
	// QueuedTime is when the scheduler was first seen to hold the trial pod of a guarded node back.
	// +optional
	QueuedTime *metav1.Time `json:"queuedTime,omitempty"`
	// ReadyTime is since when the trial pod of a guarded node has been Ready.
	// +optional
	ReadyTime *metav1.Time `json:"readyTime,omitempty"`
	// Reverts is how often the cluster has deleted the trial pod at its deadline.
	// +optional
	Reverts int32 `json:"reverts,omitempty"`
	// RefusedTime is since when the cluster has refused to create the trial pod.
	// +optional
	RefusedTime *metav1.Time `json:"refusedTime,omitempty"`
	// Reason is set if the trial has failed on this node: Rejected, TrialPodLost or RevertedByCluster.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message says, for people, why it has failed or is refused.
	// +optional
	Message string `json:"message,omitempty"`
}

const (
	// TrialPodLostReason means that a node has gone back to the old pod template time after time, as when its new pod
	// is evicted, or finds no room.
	TrialPodLostReason = "TrialPodLost"
	// RevertedByClusterReason means that a guarded node has returned to the stable release, since the controller
	// could not confirm it in time.
	RevertedByClusterReason = "RevertedByCluster"
)
