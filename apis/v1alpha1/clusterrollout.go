package v1alpha1

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ClusterRollout is the rollout of one FleetDaemonSet in one workload cluster: its spec says what that cluster
// is to run and how fast, and its status how far it has got. Only the controller writes it. Deleting one
// removes nothing from the cluster.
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

// Action is what a ClusterRollout tells the controller to do in its cluster.
//
// +kubebuilder:validation:Enum=Run;Hold;Remove
type Action string

const (
	// RunAction brings the cluster to the ClusterRollout's spec.revision and keeps it there.
	RunAction Action = "Run"
	// HoldAction changes nothing in the cluster, and only keeps the ClusterRollout's status up to date.
	HoldAction Action = "Hold"
	// RemoveAction takes the DaemonSet and the objects shipped with it off the cluster, as spec.deletionPolicy
	// says.
	RemoveAction Action = "Remove"
)

// ClusterRolloutSpec says what one cluster is to run for one FleetDaemonSet, and within which limits. The
// controller derives it from the FleetDaemonSet, its DaemonClaims and the UpdatePolicies. The docs call it the
// cluster's order.
type ClusterRolloutSpec struct {
	// FleetDaemonSet is the name of the FleetDaemonSet, in this namespace, that is being rolled out.
	FleetDaemonSet string `json:"fleetDaemonSet"`
	// Cluster identifies the WorkloadCluster in which the rollout takes place.
	Cluster ClusterReference `json:"cluster"`
	// Target is the namespace and name of the DaemonSet in the workload cluster.
	Target Target `json:"target"`
	// Action is what to do in the cluster. Run brings it to spec.revision and keeps it there, Hold changes nothing
	// and only updates status, and Remove takes the daemon off it as spec.deletionPolicy says.
	Action Action `json:"action"`
	// Revision is the hash of the version of the FleetDaemonSet that the cluster is to run. That version is stored
	// in the ControllerRevision <fleetDaemonSet>-<revision>, in this namespace. The value "adopted" stands for what
	// the cluster had before it was taken over.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Tailoring holds the inputs that adapt spec.revision to this cluster: the overrides, Secrets, placeholder
	// values and DaemonClaims that apply to it.
	// +optional
	Tailoring Tailoring `json:"tailoring,omitzero"`
	// Content is a digest of what this cluster is to get: spec.revision as adapted by spec.tailoring. Two
	// revisions with the same digest give the cluster the same objects, so moving between them rolls nothing
	// there.
	// +optional
	Content string `json:"content,omitempty"`
	// SecretsVersion is an opaque value that changes whenever a Secret shipped with rotation: Immediate does. A
	// new value has those Secrets written to the cluster again, with no new revision.
	// +optional
	SecretsVersion string `json:"secretsVersion,omitempty"`
	// Adopt says whether to take over an object that already exists in the cluster and that daemonfleet did not
	// create: Never, IfEqual (only if it already matches) or Always. It is copied from the FleetDaemonSet's
	// spec.adopt.
	// +optional
	Adopt Adoption `json:"adopt,omitempty"`
	// DeletionPolicy says whether objects that are no longer shipped to the cluster are deleted (Delete) or left
	// there (Orphan); if it is not set, only those that daemonfleet created are deleted. It is copied from the
	// FleetDaemonSet's spec.deletionPolicy.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Turn is a counter that rises each time the cluster is given permission to start an update, which is called a
	// turn. A cluster that stops short, because of a refusal, a closed maintenance window or a missing approval,
	// needs a new turn to go on.
	// +optional
	Turn int64 `json:"turn,omitempty"`
	// Attempt is the FleetDaemonSet's status.progress.attempt, its count of restarts after a stop, at the time
	// when this cluster was last allowed to start an update. It keeps the failures of an earlier attempt from
	// counting against a retry.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
	// Stage is the name of the entry of the FleetDaemonSet's spec.rollout.stages that the cluster belongs to, or
	// "rest" if none selects it.
	// +optional
	Stage string `json:"stage,omitempty"`

	Grant `json:",inline"`
	// Paused stops the cluster's update where it is: nothing new is applied, and daemonfleet replaces no further
	// pod. It is set while the FleetDaemonSet is paused or stopped, and when the revision that the cluster was
	// trying has been given up.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Stable is true if what the cluster is to run is not on trial: its revision has passed every stage of the
	// rollout, or changes nothing here from one that has. Failures in the cluster then cause no rollback.
	// +optional
	Stable bool `json:"stable,omitempty"`
	// Rollback is true if the cluster is returning to the FleetDaemonSet's status.stableRevision from a revision
	// that was given up. The objects are then applied outside maintenance windows too, and nodes may lose the
	// daemon without approval. Healthy pods are still replaced only within a window.
	// +optional
	Rollback bool `json:"rollback,omitempty"`
	// Repair is true if the cluster's previous update failed or was cut short, so that the pods it made may be
	// broken. Under Auto and OTA, those of them that are not available are replaced at once, whatever the budgets,
	// maintenance windows and consent.
	// +optional
	Repair bool `json:"repair,omitempty"`
	// Withdraw is true if the revision was given up, and the cluster has nothing to return to. A first install that
	// the cluster has not proven is then taken off again.
	// +optional
	Withdraw bool `json:"withdraw,omitempty"`

	// Update says how pods are replaced in this cluster. It is the FleetDaemonSet's spec.update, as changed by the
	// overrides and UpdatePolicies that select the cluster.
	// +optional
	Update Update `json:"update,omitzero"`
	// Exposure says which nodes can get a revision that the cluster has yet to prove. It is copied from the
	// FleetDaemonSet's spec.rollout.exposure.
	// +optional
	Exposure Exposure `json:"exposure,omitempty"`
	// FailSafe says which nodes return to the stable release unless they are confirmed, and when. It is copied from
	// the FleetDaemonSet's spec.rollout.failSafe.
	// +optional
	FailSafe *FailSafe `json:"failSafe,omitempty"`
	// ConfirmAfter is how long the new pod of such a node must be Ready before it is confirmed. It is a duration,
	// copied from the FleetDaemonSet's spec.rollout.canary.soak.
	// +optional
	ConfirmAfter Duration `json:"confirmAfter,omitempty"`
	// Limits holds the maxUnavailable of each UpdatePolicy that selects the cluster, as a number of nodes or a
	// percentage. The smallest of these and spec.update.maxUnavailable applies.
	// +listType=atomic
	// +optional
	Limits []intstr.IntOrString `json:"limits,omitempty"`
	// Calendars holds the maintenance windows of the UpdatePolicies that select the cluster, one entry for each
	// policy that has any. The cluster is updated only while every entry has a window open.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Calendars []Calendar `json:"calendars,omitempty"`
	// Consent lists the nodes whose pods may be replaced under the OTA strategy, from the FleetDaemonSet's
	// annotation daemonfleet.io/approve-nodes. Consent that is given by annotating a pod does not appear here.
	// +optional
	Consent Consent `json:"consent,omitzero"`
	// Removals says whether a change that takes the daemon off all of the cluster's nodes, or off more than its
	// maxUnavailable, waits for approval (Manual) or not (Automatic). It is copied from the FleetDaemonSet's
	// spec.rollout.removals.
	// +optional
	Removals Approval `json:"removals,omitempty"`
	// ApprovedRemoval records the last approval to take the daemon off this cluster or some of its nodes, given by
	// the FleetDaemonSet's annotation daemonfleet.io/approve-removals.
	// +optional
	ApprovedRemoval ApprovedRemoval `json:"approvedRemoval,omitzero"`
	// Overwrite lists revisions that the hub does not store, and that may be replaced if the cluster runs one. It is
	// copied from the FleetDaemonSet's annotation daemonfleet.io/approve-overwrite.
	// +listType=atomic
	// +optional
	Overwrite []string `json:"overwrite,omitempty"`
	// HandOver lists the DaemonSets that are not removed under the action Remove, since another FleetDaemonSet is
	// to take them over. The rest of the removal waits for that.
	// +listType=atomic
	// +optional
	HandOver []HandOver `json:"handOver,omitempty"`
	// Steps say how many of the cluster's nodes get the change before the rest do, and how long they must stay
	// healthy first. They come from the FleetDaemonSet's spec.rollout.steps and canary, and are absent for a rollback.
	// +kubebuilder:validation:MaxItems=11
	// +listType=atomic
	// +optional
	Steps []RolloutStep `json:"steps,omitempty"`
	// Health sets up the health gates that judge the cluster's updated nodes. It is the FleetDaemonSet's
	// spec.rollout.health while the revision is on trial here, and absent otherwise.
	// +optional
	Health Health `json:"health,omitzero"`
	// Waived is true if the FleetDaemonSet's annotation daemonfleet.io/waive names the cluster's stage. A health
	// gate that cannot tell then holds nothing, and the canary may be any node.
	// +optional
	Waived bool `json:"waived,omitempty"`
	// CanarySelector picks the nodes that may be the canary. It is copied from the FleetDaemonSet's
	// spec.rollout.canary.nodeSelector.
	// +optional
	CanarySelector *metav1.LabelSelector `json:"canarySelector,omitempty"`
	// Classes says how the cluster's nodes are sorted into classes, and which of those may get the revision. It is
	// absent if no node waits for its class.
	// +optional
	Classes *ClassRules `json:"classes,omitempty"`
	// Soak is how long the updated nodes must stay healthy before the update counts as a success in this cluster,
	// as a duration such as 10m. It is the canary's soak during the canary, and then the stage's. It is absent if
	// no wait is needed.
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// FailAfter is how long a new pod may be in error or restarting, or its node not Ready since the update,
	// before the node counts as failed. It is a duration, copied from the FleetDaemonSet's spec.rollout.failAfter.
	// +optional
	FailAfter Duration `json:"failAfter,omitempty"`
	// ProgressDeadline is how long the update may go without a further node becoming healthy before the cluster
	// counts as failed. It is a duration, copied from the FleetDaemonSet's spec.rollout.progressDeadline.
	// +optional
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
}

// Grant is one cluster's part of the limits that hold across all clusters: canary nodes, and nodes that may be
// down. A ClusterRollout's spec offers it, and the cluster uses it only once the status shows it too.
type Grant struct {
	// Allowance is this cluster's part of the FleetDaemonSet's spec.rollout.canary.nodes: how many of its nodes
	// may be updated in all while the canary lasts. It is absent outside the canary. The value in spec is an
	// offer, which is used only once status shows it too.
	// +optional
	Allowance *int32 `json:"allowance,omitempty"`
	// Share is this cluster's part of the FleetDaemonSet's spec.rollout.maxUnavailableNodes: how many of its nodes
	// may be down for the update at once. It is absent if that limit is not set. The value in spec is an offer,
	// which is used only once status shows it too.
	// +optional
	Share *int32 `json:"share,omitempty"`
}

// Consent names the nodes of one cluster whose pods may be replaced under the OTA strategy, which replaces
// none without permission.
type Consent struct {
	// All is true if the pod on every node of the cluster may be replaced under the OTA strategy.
	// +optional
	All bool `json:"all,omitempty"`
	// Nodes lists the names of the nodes whose pods may be replaced under the OTA strategy.
	// +listType=atomic
	// +optional
	Nodes []string `json:"nodes,omitempty"`
}

// Removal describes a change that would take the daemon off nodes of one cluster, and that waits for approval.
type Removal struct {
	// Nodes is how many of the cluster's nodes would lose the daemon.
	Nodes int32 `json:"nodes"`
	// Digest is a hash of the nodes that would lose the daemon and of the change that causes it. An approval holds
	// for this digest only.
	Digest string `json:"digest"`
}

// ApprovedRemoval records an approval to take the daemon off a cluster, or off some of its nodes.
type ApprovedRemoval struct {
	// ID is the value that the FleetDaemonSet's annotation daemonfleet.io/approve-removals had when it approved
	// the removal.
	ID string `json:"id"`
	// Digest is the status.removal.digest that was approved, which identifies the nodes that may lose the daemon.
	// It is absent if the whole cluster loses the daemon.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// ClusterReference identifies a WorkloadCluster object, and the Kubernetes cluster that it stands for.
type ClusterReference struct {
	// Namespace is the namespace of the WorkloadCluster. It is absent if that is the ClusterRollout's own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the name of the WorkloadCluster.
	Name string `json:"name"`
	// UID is the UID of the cluster's kube-system namespace, as in the WorkloadCluster's status.clusterUID. If
	// another cluster takes the same name, this ClusterRollout is not carried out there.
	UID types.UID `json:"uid"`
}

// String names the cluster for people.
func (c ClusterReference) String() string { return strings.TrimPrefix(c.Namespace+"/"+c.Name, "/") }

// ClusterKey returns the namespace and name of the WorkloadCluster that the rollout is for.
func (r *ClusterRollout) ClusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Spec.Cluster.Namespace, r.Namespace), Name: r.Spec.Cluster.Name}
}

// Target names a DaemonSet in a workload cluster.
type Target struct {
	// Namespace is the namespace of the DaemonSet in the workload cluster.
	Namespace string `json:"namespace"`
	// Name is the name of the DaemonSet in the workload cluster.
	Name string `json:"name"`
}

// RolloutState is how far a cluster has got with the update that it was last allowed to start. Each such
// permission is called a turn, and is numbered by the ClusterRollout's spec.turn.
type RolloutState string

const (
	// WaitingState means that nothing changes in the cluster until it is next allowed to start an update.
	WaitingState RolloutState = "Waiting"
	// BlockedState means that the revision cannot be applied in the cluster, as when its API server rejects an
	// object or one of that name is not daemonfleet's. Other clusters may update in its place.
	BlockedState RolloutState = "Blocked"
	// HalfAppliedState means that the cluster has refused a write after its update had begun. It keeps its place in
	// the rollout and is tried again, until that succeeds or spec.progressDeadline has passed.
	HalfAppliedState RolloutState = "HalfApplied"
	// AwaitingApprovalState means that the change would take the daemon off so many nodes that it needs approval,
	// or would replace a revision that the hub does not store. Other clusters may update meanwhile.
	AwaitingApprovalState RolloutState = "AwaitingApproval"
	// AwaitingWindowState means that work is left and an UpdatePolicy's maintenance window is closed. Other
	// clusters may update meanwhile.
	AwaitingWindowState RolloutState = "AwaitingWindow"
	// UpdatingState means that the cluster is applying the revision and replacing pods. It is recorded before the
	// first write, so a cluster that has not reported it is known to be untouched.
	UpdatingState RolloutState = "Updating"
	// UpdatedState means that the update has finished on every node that can be reached. Nodes that are offline or
	// have failed may remain.
	UpdatedState RolloutState = "Updated"
	// AwaitingConsentState means that the only old pods left wait for a person: for consent under OTA, or to be
	// deleted under OnDelete. Other clusters may update meanwhile.
	AwaitingConsentState RolloutState = "AwaitingConsent"
	// CatchingUpState means that the cluster had finished its update, and is now replacing the pods of nodes that
	// have since come back or got consent.
	CatchingUpState RolloutState = "CatchingUp"
	// RemovedState means that the daemon has been taken off the cluster, or left there unmanaged if the deletion
	// policy says so.
	RemovedState RolloutState = "Removed"
)

// ClusterRolloutStatus is how far one cluster has got with a FleetDaemonSet; the docs call it the cluster's
// report. It holds no heartbeat, so for a cluster that is not connected it shows what was last seen.
type ClusterRolloutStatus struct {
	// ObservedGeneration is the metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Turn is the value of spec.turn, the count of permissions to start an update, that this status describes.
	// While the two differ, the cluster has not taken up its latest permission, and status.state is about an
	// earlier update.
	// +optional
	Turn int64 `json:"turn,omitempty"`
	// State is how far the cluster has got with its update. It is Waiting (not yet allowed to start), Updating,
	// Updated, CatchingUp (on nodes that came back or got consent later), AwaitingWindow, AwaitingConsent,
	// AwaitingApproval (of a removal, or to replace a revision unknown to the hub), Blocked (the revision cannot be
	// applied), HalfApplied (a write was refused in mid-update) or Removed.
	// +optional
	State RolloutState `json:"state,omitempty"`
	// Failed is true if the revision cannot be applied in the cluster, if failed nodes stop its update, if a
	// companion or a health gate has failed, or if it has made no progress for spec.progressDeadline.
	// +optional
	Failed bool `json:"failed,omitempty"`
	// Message says, for people, how far the cluster's update is and what it waits for.
	// +optional
	Message string `json:"message,omitempty"`
	// Nodes counts the cluster's nodes by the state of their daemon pods. A node may be in several counts.
	// +optional
	Nodes NodeCounts `json:"nodes"`
	// Failures lists what is going wrong in the cluster, grouped by cause, commonest first. Trouble appears as
	// soon as it is seen, before its node counts as failed.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Failures []Failure `json:"failures,omitempty"`
	// Parts says how each DaemonSet of the release is doing, and each companion that has a health of its own. It
	// lists up to 50, and those that are not healthy before any other. It is absent for a lone DaemonSet.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Parts []PartStatus `json:"parts,omitempty"`
	// Inventory says what the cluster's nodes run, in groups. Its size does not depend on their number.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Inventory []NodeGroup `json:"inventory,omitempty"`
	// RolledBackFailures keeps, during and after a rollback, this cluster's failures under the revision that it left.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	RolledBackFailures []Failure `json:"rolledBackFailures,omitempty"`
	// Gates holds the last verdict of each health gate on this update, with its figures.
	// +kubebuilder:validation:MaxItems=14
	// +listType=atomic
	// +optional
	Gates []GateStatus `json:"gates,omitempty"`
	// Classes says how far each class of the cluster's nodes has got, while the revision is on trial.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Classes []ClassStatus `json:"classes,omitempty"`
	// CanaryNodes is how many of the daemon's Ready nodes match spec.canarySelector.
	// +optional
	CanaryNodes int32 `json:"canaryNodes,omitempty"`
	// Inconclusive is true while the update is held because a health gate cannot tell, or no node suits the
	// canary. The message says which, and a waiver of the stage ends the hold.
	// +optional
	Inconclusive bool `json:"inconclusive,omitempty"`
	// Removal describes the nodes that the pending change would take the daemon off. It is set only while that
	// waits for approval, in the state AwaitingApproval.
	// +optional
	Removal *Removal `json:"removal,omitempty"`
	// UnknownRevision is the hash of the revision that the cluster runs, if the hub does not store it, as after a restore
	// from an old backup. It is set only while replacing it waits for approval, in the state AwaitingApproval.
	// +optional
	UnknownRevision string `json:"unknownRevision,omitempty"`

	// Grant is the part of the canary and of maxUnavailableNodes that the cluster has accepted from the spec, and
	// may be using.
	Grant `json:",inline"`
	// Moved is how many nodes have left the old pod template, whether or not their new pod is available yet.
	// During the canary, spec.allowance caps it.
	// +optional
	Moved int32 `json:"moved,omitempty"`
	// Down is how many nodes the update has left without an available pod. They count against the FleetDaemonSet's
	// spec.rollout.maxUnavailableNodes.
	// +optional
	Down int32 `json:"down,omitempty"`
	// Movable is how many nodes still have an old pod that could be replaced, and wait only for a budget, the
	// canary or a maintenance window. Nodes that are offline or lack consent are not counted.
	// +optional
	Movable int32 `json:"movable,omitempty"`
	// Wanted is how many nodes the cluster could have down for the update at once, if the FleetDaemonSet's
	// spec.rollout.maxUnavailableNodes left room. The controller sizes spec.share by it.
	// +optional
	Wanted int32 `json:"wanted,omitempty"`

	// Applied is the last spec.content, the digest of the cluster's objects, that the controller began to write to
	// the cluster, or found there. It is absent if nothing has been written.
	// +optional
	Applied string `json:"applied,omitempty"`
	// AppliedTime is when the controller began to write the objects that status.applied identifies. If they left
	// the pod template unchanged, trouble that began earlier is not blamed on them.
	// +optional
	AppliedTime *metav1.Time `json:"appliedTime,omitempty"`
	// CompanionsChanged is true if the objects that status.applied identifies changed a companion that old pods may
	// depend on. Old pods that then break count against them.
	// +optional
	CompanionsChanged bool `json:"companionsChanged,omitempty"`
	// Adopted is true while the cluster keeps the DaemonSet as it was before it was taken over, so that a rollback
	// can return to it.
	// +optional
	Adopted bool `json:"adopted,omitempty"`
	// UnavailableBefore is how many Ready nodes had no available pod at status.appliedTime, or the fewest since. A
	// rollback that leaves more than that without one has broken healthy nodes.
	// +optional
	UnavailableBefore int32 `json:"unavailableBefore,omitempty"`
	// Healthy is how many Ready nodes have an available pod of the current pod template, and no older pod.
	// +optional
	Healthy int32 `json:"healthy,omitempty"`
	// MostHealthy is the highest that status.healthy, the count of nodes with an available new pod, has been
	// during this update. Only a new high counts as progress, and moves status.deadline.
	// +optional
	MostHealthy int32 `json:"mostHealthy,omitempty"`
	// Deadline is when the cluster will count as failed unless a further node becomes healthy first. It is absent
	// once the update has succeeded, and while the cluster only waits for a pause to end or for room under the
	// fleet's maxUnavailableNodes.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// HealthySince is the time since which all updated nodes have been healthy, with no pod being replaced. The
	// wait of spec.soak is counted from it, and a crash during that wait starts it again.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
	// WitnessTime is the creation time of the newest pod that was healthy when the wait of spec.soak began. If no
	// healthy pod of that age or older is left, none has run for the whole wait, so it starts again.
	// +optional
	WitnessTime *metav1.Time `json:"witnessTime,omitempty"`
	// ProvenTime is when the update was found to have succeeded in this cluster, its updated nodes having stayed
	// healthy for spec.soak. The canary and each stage wait for it in their clusters.
	// +optional
	ProvenTime *metav1.Time `json:"provenTime,omitempty"`
	// Trusted identifies the last stable version, one that had passed every stage, to run here with no failed
	// node, as <spec.content>/<pod template generation>. While the DaemonSet still matches it, a node that stops
	// being Ready counts as offline and not as failed.
	// +optional
	Trusted string `json:"trusted,omitempty"`
	// Step is how far the cluster has got through spec.steps.
	// +optional
	Step StepStatus `json:"step,omitzero"`
	// NodeRecords is what the controller must remember of single nodes, since their objects do not tell. It lists
	// up to 50 that are in trouble, were unwell before the update, or are between pods.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	NodeRecords []NodeRecord `json:"nodeRecords,omitempty"`
	// Trials is what the controller must remember of up to 50 nodes that it has given a trial pod, under exposure:
	// Chosen. It is absent once the DaemonSet has the new template.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Trials []NodeTrial `json:"trials,omitempty"`
}

// StepStatus is how far one cluster has got through the steps of its update.
type StepStatus struct {
	// ProvenNodes is the size of the largest step that the cluster has passed, in nodes.
	// +optional
	ProvenNodes int32 `json:"provenNodes,omitempty"`
	// HealthySince is the time since which the nodes of the present step have all been healthy. Its soak is counted
	// from then.
	// +optional
	HealthySince *metav1.Time `json:"healthySince,omitempty"`
	// WitnessTime is the creation time of the newest pod that was healthy when the present step's soak began. If no
	// healthy pod of that age or older is left, the soak starts again.
	// +optional
	WitnessTime *metav1.Time `json:"witnessTime,omitempty"`
}

// NodeRecord is what the controller remembers of one node during an update. Its times are by the controller's
// clock, but for lastCrashTime.
type NodeRecord struct {
	// Name is the name of the node, which may have been deleted since.
	Name string `json:"name"`
	// TouchedTime is when the node was seen to lose its old pod while it was Ready. If it stops being Ready after
	// that, the update is suspected.
	// +optional
	TouchedTime *metav1.Time `json:"touchedTime,omitempty"`
	// Unwell is true if the node's daemon pod was failing before the update. Its trouble then fails nothing.
	// +optional
	Unwell bool `json:"unwell,omitempty"`
	// Sound names, on a node that was unwell, the release's DaemonSets whose pods there were well. Their trouble
	// is not excused.
	// +listType=atomic
	// +optional
	Sound []string `json:"sound,omitempty"`
	// Left is true if the node stopped being Ready after it was cordoned, shut down or marked for removal, or
	// before the update touched it.
	// +optional
	Left bool `json:"left,omitempty"`
	// Reason is the node's latest trouble in one word, such as CrashLoopBackOff or NodeLost.
	// +optional
	Reason string `json:"reason,omitempty"`
	// TroubleTime is when the node's trouble was first seen. The node fails if that lasts for spec.failAfter.
	// +optional
	TroubleTime *metav1.Time `json:"troubleTime,omitempty"`
	// RecoveryTime is when the node's trouble last ended. It is absent while that goes on.
	// +optional
	RecoveryTime *metav1.Time `json:"recoveryTime,omitempty"`
	// LastCrashTime is the time that the node gave for its pod's last crash. It tells a new crash from one that has
	// been counted.
	// +optional
	LastCrashTime *metav1.Time `json:"lastCrashTime,omitempty"`
}

// ClusterRolloutList is a list of ClusterRollouts.
//
// +kubebuilder:object:root=true
type ClusterRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterRollout `json:"items"`
}
