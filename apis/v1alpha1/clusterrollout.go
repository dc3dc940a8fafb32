package v1alpha1

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ClusterRollout is one FleetDaemonSet in one cluster. Its spec is the planner's
// order and its status is the cluster's report. Only the controller writes it;
// deleting one removes nothing from the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet
// +kubebuilder:printcolumn:name=DaemonSet,type=string,JSONPath=`.spec.fleetDaemonSet`
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.cluster.name`
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes.desired`
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=`.status.nodes.updated`
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=`.status.nodes.available`
// +kubebuilder:printcolumn:name=Offline,type=integer,JSONPath=`.status.nodes.offline`
// +kubebuilder:printcolumn:name=Failed,type=integer,JSONPath=`.status.nodes.failed`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.message`
type ClusterRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterRolloutSpec `json:"spec"`
	// +optional
	Status ClusterRolloutStatus `json:"status,omitzero"`
}

// Action is what an order tells a cluster to do.
//
// +kubebuilder:validation:Enum=Run;Hold;Remove
type Action string

const (
	// RunAction brings the cluster to the revision and keeps it there.
	RunAction Action = "Run"
	// HoldAction changes nothing, and only reports.
	HoldAction Action = "Hold"
	// RemoveAction takes the daemon off the cluster.
	RemoveAction Action = "Remove"
)

// ClusterRolloutSpec is the planner's order to one cluster.
type ClusterRolloutSpec struct {
	// FleetDaemonSet names the FleetDaemonSet, in this namespace, that the order serves.
	FleetDaemonSet string `json:"fleetDaemonSet"`
	// Cluster is the cluster that the order is for.
	Cluster ClusterReference `json:"cluster"`
	// Target is the DaemonSet in that cluster.
	Target Target `json:"target"`
	// Action is what the cluster is to do.
	Action Action `json:"action"`
	// Revision is what the cluster is to run.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Tailoring is what the revision is rendered with in this cluster.
	// +optional
	Tailoring Tailoring `json:"tailoring,omitzero"`
	// Content is a digest of the two together. It changes only if the cluster's objects do.
	// +optional
	Content string `json:"content,omitempty"`
	// SecretsVersion changes with the Secrets whose rotation is Immediate.
	// +optional
	SecretsVersion string `json:"secretsVersion,omitempty"`
	// Adopt is the FleetDaemonSet's.
	// +optional
	Adopt Adoption `json:"adopt,omitempty"`
	// DeletionPolicy is the FleetDaemonSet's.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Turn rises each time the planner lets the cluster start. A cluster that has
	// given its turn up needs a new one before it writes again.
	// +optional
	Turn int64 `json:"turn,omitempty"`
	// Attempt is the FleetDaemonSet's status.progress.attempt when the turn was given.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
	// Stage names the cluster's stage.
	// +optional
	Stage string `json:"stage,omitempty"`

	Grant `json:",inline"`
	// Paused stops the turn where it is.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Stable is true once the content has passed every gate.
	// +optional
	Stable bool `json:"stable,omitempty"`
	// Rollback is true for a return to stable content, which heeds no window and holds no removal.
	// +optional
	Rollback bool `json:"rollback,omitempty"`
	// Repair is true if the pods of the turn before are suspect. Those that are broken need no allowance, window or consent.
	// +optional
	Repair bool `json:"repair,omitempty"`

	// Update says how pods are replaced, with overrides and UpdatePolicies applied.
	// +optional
	Update Update `json:"update,omitzero"`
	// Limits are the budgets of the cluster's UpdatePolicies. The smallest binds.
	// +listType=atomic
	// +optional
	Limits []intstr.IntOrString `json:"limits,omitempty"`
	// Calendars are their windows. Each must have one open.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Calendars []Calendar `json:"calendars,omitempty"`
	// Consent is what has been given at the hub.
	// +optional
	Consent Consent `json:"consent,omitzero"`
	// Removals is the FleetDaemonSet's.
	// +optional
	Removals Approval `json:"removals,omitempty"`
	// ApprovedRemoval is the last that was approved for this cluster.
	// +optional
	ApprovedRemoval ApprovedRemoval `json:"approvedRemoval,omitzero"`
	// Soak is how long the cluster must be healthy to be proven.
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// FailAfter is how long a node may be in trouble before it counts as failed.
	// +optional
	FailAfter Duration `json:"failAfter,omitempty"`
	// ProgressDeadline is how long the cluster may make no progress before it does.
	// +optional
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
}

// Grant is a cluster's part of the fleet's budgets. An order offers it, and the
// cluster uses it only once its report says that it holds it.
type Grant struct {
	// Allowance is how many nodes may have been moved to the content in all. It is absent after the canary.
	// +optional
	Allowance *int32 `json:"allowance,omitempty"`
	// Share is how many may be down at once. It is absent without maxUnavailableNodes.
	// +optional
	Share *int32 `json:"share,omitempty"`
}

// Consent names the nodes that may be updated under the OTA strategy.
type Consent struct {
	// All stands for every node.
	// +optional
	All bool `json:"all,omitempty"`
	// Nodes are names.
	// +listType=atomic
	// +optional
	Nodes []string `json:"nodes,omitempty"`
}

// Removal is a loss of nodes that waits for approval.
type Removal struct {
	// Nodes is how many would lose the daemon.
	Nodes int32 `json:"nodes"`
	// Digest stands for those nodes, and the content that would take it off them.
	Digest string `json:"digest"`
}

// ApprovedRemoval is a Removal that may go ahead.
type ApprovedRemoval struct {
	// ID is that of the approval.
	ID string `json:"id"`
	// Digest is the Removal's. It is absent where the whole cluster loses the daemon.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// ClusterReference identifies a WorkloadCluster, and the cluster behind it.
type ClusterReference struct {
	// Namespace is the WorkloadCluster's, unless that is the order's own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the WorkloadCluster's name.
	Name string `json:"name"`
	// UID is the WorkloadCluster's status.clusterUID. No other cluster obeys the order.
	UID types.UID `json:"uid"`
}

// String names the cluster for people.
func (c ClusterReference) String() string { return strings.TrimPrefix(c.Namespace+"/"+c.Name, "/") }

// ClusterKey returns the namespace and name of the WorkloadCluster that the order is for.
func (r *ClusterRollout) ClusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Spec.Cluster.Namespace, r.Namespace), Name: r.Spec.Cluster.Name}
}

// Target names a DaemonSet in a workload cluster.
type Target struct {
	// Namespace is the DaemonSet's namespace.
	Namespace string `json:"namespace"`
	// Name is the DaemonSet's name.
	Name string `json:"name"`
}

// RolloutState is how far a cluster has got with its turn.
type RolloutState string

const (
	// WaitingState means that the cluster changes nothing until it gets a new turn.
	WaitingState RolloutState = "Waiting"
	// BlockedState means that the cluster refuses the revision, and has given its turn up.
	BlockedState RolloutState = "Blocked"
	// AwaitingApprovalState means that the revision would take the daemon off too many nodes. The turn is given up.
	AwaitingApprovalState RolloutState = "AwaitingApproval"
	// AwaitingWindowState means that a window has closed with work left. The turn is given up.
	AwaitingWindowState RolloutState = "AwaitingWindow"
	// UpdatingState means that the cluster is using its turn. It is recorded before
	// the first write, so a cluster that has not reported it is known to be untouched.
	UpdatingState RolloutState = "Updating"
	// UpdatedState means that the revision has been available on every node that can be reached.
	UpdatedState RolloutState = "Updated"
	// AwaitingConsentState means that only pods without consent are left. The turn is over.
	AwaitingConsentState RolloutState = "AwaitingConsent"
	// CatchingUpState means that, after its turn, the cluster is replacing pods that have returned or got consent.
	CatchingUpState RolloutState = "CatchingUp"
	// RemovedState means that the daemon is off the cluster.
	RemovedState RolloutState = "Removed"
)

// ClusterRolloutStatus is a cluster's report. It holds no heartbeat, and is as
// old as the cluster's last connection.
type ClusterRolloutStatus struct {
	// ObservedGeneration is the generation of the order that this report answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Turn is the turn that this report answers.
	// +optional
	Turn int64 `json:"turn,omitempty"`
	// State is how far the cluster has got with that turn.
	// +optional
	State RolloutState `json:"state,omitempty"`
	// Failed is true when the cluster refuses the revision or is stopped by failed nodes.
	// +optional
	Failed bool `json:"failed,omitempty"`
	// Message says what the cluster waits for.
	// +optional
	Message string `json:"message,omitempty"`
	// Nodes counts the cluster's nodes.
	// +optional
	Nodes NodeCounts `json:"nodes"`
	// Failures lists what is going wrong, grouped by cause.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Failures []Failure `json:"failures,omitempty"`
	// Removal is set in the state AwaitingApproval.
	// +optional
	Removal *Removal `json:"removal,omitempty"`

	// Grant is what the cluster holds.
	Grant `json:",inline"`
	// Moved is how many nodes use the allowance up.
	// +optional
	Moved int32 `json:"moved,omitempty"`
	// Down is how many use the share up.
	// +optional
	Down int32 `json:"down,omitempty"`
	// Movable is how many wait only for a grant, a window or the cluster's budget.
	// +optional
	Movable int32 `json:"movable,omitempty"`
	// Wanted is the share that the cluster could use.
	// +optional
	Wanted int32 `json:"wanted,omitempty"`

	// Applied is the last content that the cluster began to write.
	// +optional
	Applied string `json:"applied,omitempty"`
	// AppliedTime is when. Trouble that is older is not that content's.
	// +optional
	AppliedTime *metav1.Time `json:"appliedTime,omitempty"`
	// Healthy is how many nodes have an available pod of the content.
	// +optional
	Healthy int32 `json:"healthy,omitempty"`
	// MostHealthy is the most that have had one in this turn.
	// +optional
	MostHealthy int32 `json:"mostHealthy,omitempty"`
	// Deadline is when the cluster fails, unless that rises or it is proven.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// HealthySince is when the soak began.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
	// WitnessTime is when the newest pod that was healthy then had been created. Once
	// none so old is left, the soak has no witness and begins again.
	// +optional
	WitnessTime *metav1.Time `json:"witnessTime,omitempty"`
	// ProvenTime is when it was seen to have ended well.
	// +optional
	ProvenTime *metav1.Time `json:"provenTime,omitempty"`
	// Trusted names the content and template generation that were last stable and proven here, with no
	// failed node. It outlasts the turn: while the cluster has them, a dark node is offline and not failed.
	// +optional
	Trusted string `json:"trusted,omitempty"`
}

// ClusterRolloutList is a list of ClusterRollouts.
//
// +kubebuilder:object:root=true
type ClusterRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterRollout `json:"items"`
}
