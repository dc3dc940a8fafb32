package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout says how a new revision of a FleetDaemonSet moves from cluster to cluster, and what happens if it
// fails. Editing it makes no new revision.
//
// +kubebuilder:validation:XValidation:rule="!has(self.failSafe) || (has(self.exposure) && self.exposure == 'Chosen')",message="failSafe needs exposure: Chosen"
type Rollout struct {
	// Paused stops the rollout where it is, and holds back an automatic rollback too. Failures are still counted,
	// and a rollback that is asked for still goes ahead.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Exposure says which nodes can get a revision that their cluster has yet to prove. Under Template, the default,
	// that is any node that joins or loses its pod, and all nodes at a first install. Under Chosen it is only those
	// that the rollout has chosen, and a first install that fails is taken off again. Chosen needs the strategy Auto
	// or OTA.
	// +optional
	Exposure Exposure `json:"exposure,omitempty"`
	// FailSafe has some nodes return to the stable release by themselves, if the new one cuts the controller off
	// from their cluster. It needs exposure: Chosen.
	// +optional
	FailSafe *FailSafe `json:"failSafe,omitempty"`
	// Canary says how many nodes try a new revision first, and how long they must stay healthy before any other
	// node gets it.
	// +kubebuilder:default={}
	// +optional
	Canary Canary `json:"canary,omitzero"`
	// Steps say how many nodes of each cluster get a change before the rest do, and how long they must stay
	// healthy first. By default there is one step, of one node for canary.soak, or none if canary.nodes is zero.
	// They do not bind a rollback, a first install under exposure: Template, nor the strategies RollingUpdate and OnDelete.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Steps []RolloutStep `json:"steps,omitempty"`
	// Health sets up the health gates, which compare a cluster's updated nodes with those that still wait, to
	// catch a revision whose pods are Ready but wrong.
	// +kubebuilder:default={}
	// +optional
	Health Health `json:"health,omitzero"`
	// MaxUnavailableNodes is how many nodes may be down for the update at once in all clusters together: a number,
	// or a percentage of all the daemon's nodes, rounded up. It does not bind a first install under
	// exposure: Template, nor the strategies RollingUpdate and OnDelete. By default only each cluster's maxUnavailable applies.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailableNodes *intstr.IntOrString `json:"maxUnavailableNodes,omitempty"`
	// MaxConcurrentClusters is how many clusters may update at once: a number, or a percentage of the selected
	// clusters, rounded up. A stage may set its own.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxConcurrentClusters *intstr.IntOrString `json:"maxConcurrentClusters,omitempty"`
	// Stages are groups of clusters that get a new revision one group after another, each once the group before is
	// updated and healthy. A cluster belongs to the first stage that selects it, or else to an implicit last one,
	// "rest".
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.name != 'rest' && self.exists_one(b, a.name == b.name))",message="names must be unique, and not rest"
	// +listType=atomic
	// +optional
	Stages []Stage `json:"stages,omitempty"`
	// FailAfter is how long a new pod may be in error or restarting, or its node not Ready since the update,
	// before the node counts as failed. It is a duration such as 90s. A node that is not heard from at all, as in a
	// reboot, has three times as long.
	// +kubebuilder:default="1m"
	// +optional
	FailAfter Duration `json:"failAfter,omitempty"`
	// ProgressDeadline is how long an updating cluster may go without a further node becoming healthy before it
	// counts as failed, as a duration such as 10m. It is also how long the deletion of the FleetDaemonSet waits
	// for clusters that are offline or paused.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
	// MaxFailedNodes is how many nodes may fail on a new revision without stopping its rollout: a number, or a
	// percentage of the nodes that it has reached so far, rounded down.
	// +kubebuilder:default="2%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self in ['0%', '100%'] || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	// +optional
	MaxFailedNodes *intstr.IntOrString `json:"maxFailedNodes,omitempty"`
	// MaxFailedClusters is how many clusters may fail on a new revision without stopping its rollout: a number, or
	// a percentage of the clusters that have started on it, rounded down. Clusters that go offline in mid-update
	// hold their stage only if they exceed what is left of it.
	// +kubebuilder:default="2%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self in ['0%', '100%'] || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	// +optional
	MaxFailedClusters *intstr.IntOrString `json:"maxFailedClusters,omitempty"`
	// OnFailure says what happens when more nodes or clusters fail than maxFailedNodes or maxFailedClusters
	// allows. The rollout stops either way. Rollback also returns the updated clusters to status.stableRevision,
	// if there is one, and Pause leaves them as they are.
	// +kubebuilder:default=Rollback
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty"`
	// Removals says whether a change waits for approval (Manual) or not (Automatic) if it takes the daemon off a
	// whole cluster, or off more of a cluster's nodes than its maxUnavailable. Deleting the FleetDaemonSet needs
	// no approval.
	// +kubebuilder:default=Manual
	// +optional
	Removals Approval `json:"removals,omitempty"`
}

// Canary describes the few nodes that try a new revision before any other node gets it.
type Canary struct {
	// Nodes is how many nodes, in all clusters together, try a new revision first; zero turns the canary off. A
	// first install under exposure: Template, and the strategies RollingUpdate and OnDelete, take a whole cluster as the canary.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Nodes *int32 `json:"nodes,omitempty"`
	// Soak is how long the canary nodes must stay healthy on a new revision before any other node gets it, as a
	// duration such as 5m. The last nodes of each cluster must stay healthy for as long, before its stage passes.
	// +kubebuilder:default="1m"
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// NodeSelector picks, by their labels, the nodes that may be the canary. They are taken from one cluster of the
	// first stage, and the rollout holds if there is none. Such nodes are also preferred as the first of a class.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// The lists are pointers so that a Canary can be compared with ==, and an empty list told from none.

	// Classes lists what tells one class of node from another: Architecture, Kernel (to its minor version) or
	// OSImage. After the canary, one node of each class must stay healthy for soak before any other of that class
	// is updated, in any cluster. The default is Architecture, and an empty list names nothing.
	// +kubebuilder:validation:MaxItems=3
	// +listType=set
	// +optional
	Classes *[]NodeProperty `json:"classes,omitempty"`
	// ClassLabels lists node labels whose values also tell one class of node from another, such as
	// nvidia.com/gpu.product. One node of each class tries a new revision before any other of that class.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=set
	// +optional
	ClassLabels *[]string `json:"classLabels,omitempty"`
}

// RolloutStep is a part of one cluster's nodes that must stay healthy on a change before more of them get it.
type RolloutStep struct {
	// Nodes is how many of the cluster's nodes have the change at the end of this step, those of earlier steps
	// included: a number, or a percentage, rounded up. Steps are taken from the smallest to the largest.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	Nodes intstr.IntOrString `json:"nodes"`
	// Soak is how long the nodes of this step must stay healthy before more get the change, as a duration such as
	// 5m. Without it they need only become available.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}

// RestStage is the name of the implicit last stage of a rollout, which holds the clusters that no other stage
// selects.
const RestStage = "rest"

// Stage is a group of clusters in which a new revision must run, and stay healthy, before the next group gets
// it.
type Stage struct {
	// Name identifies the stage in status and in approvals. It must be unique, and not "rest".
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-._a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`
	// ClusterSelector picks the stage's clusters among those of the FleetDaemonSet, by the labels of their
	// WorkloadClusters. An empty selector picks all that no earlier stage has.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Soak is how long each cluster of the stage must stay healthy after its last pod is updated, before the next
	// stage may start. It is a duration such as 10m. While there is a canary, it is never less than canary.soak.
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// Approval, if Manual, keeps a new revision out of the stage until someone runs
	// `daemonfleet approve NAME --stage STAGE` or sets the annotation daemonfleet.io/approve. By default the stage
	// starts by itself.
	// +optional
	Approval Approval `json:"approval,omitempty"`
	// MaxConcurrentClusters is how many of this stage's clusters may update at once, in place of
	// spec.rollout.maxConcurrentClusters. It is a number, or a percentage of the stage's clusters, rounded up.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxConcurrentClusters *intstr.IntOrString `json:"maxConcurrentClusters,omitempty"`
}

// Approval says whether a step of a rollout waits for a person to agree.
//
// +kubebuilder:validation:Enum=Manual;Automatic
type Approval string

const (
	// ManualApproval waits until someone approves, by `daemonfleet approve` or by the annotation that it sets on
	// the FleetDaemonSet.
	ManualApproval Approval = "Manual"
	// AutomaticApproval goes ahead without waiting for anyone.
	AutomaticApproval Approval = "Automatic"
)

// FailureAction is what happens when more nodes or clusters fail on a new revision than the rollout allows.
//
// +kubebuilder:validation:Enum=Rollback;Pause
type FailureAction string

const (
	// RollbackOnFailure stops the rollout, and returns the clusters that it has changed to the last revision that
	// passed every stage.
	RollbackOnFailure FailureAction = "Rollback"
	// PauseOnFailure stops the rollout, and leaves every cluster as it is.
	PauseOnFailure FailureAction = "Pause"
)

// Annotations that steer the rollout of a FleetDaemonSet. In their values, REVISION is the hash in
// status.revision, or the spec.release that first named it. They mean nothing for any other revision.
const (
	// ApproveAnnotation, as "REVISION=STAGE,...", lets the listed stages with approval: Manual start on that
	// revision.
	ApproveAnnotation = "daemonfleet.io/approve"
	// WaiveAnnotation, as "REVISION=STAGE,...", lets the listed stages pass although none of their nodes has run
	// that revision, clusters went offline in mid-update, a health gate cannot tell, or no node suits the canary.
	WaiveAnnotation = "daemonfleet.io/waive"
	// ApproveNodesAnnotation, as "REVISION=CLUSTER,CLUSTER:NODE,...", lets the OTA strategy replace the pods of
	// the listed clusters and nodes with that revision.
	ApproveNodesAnnotation = "daemonfleet.io/approve-nodes"
	// ExpediteAnnotation, as "REVISION", rolls that revision out without soak times or stage approvals, and
	// outside the maintenance windows of UpdatePolicies that set allowExpedite. Budgets and health checks stay.
	// As "REVISION=rollback", it hastens only the rollback from that revision.
	ExpediteAnnotation = "daemonfleet.io/expedite"
	// RetryAnnotation, as "REVISION=ANYTHING", starts the stopped rollout of that revision again from its canary,
	// each time that the value changes.
	RetryAnnotation = "daemonfleet.io/retry"
	// RollbackAnnotation, as "REVISION=EARLIER", gives that revision up and returns the clusters to the earlier
	// one, for as long as the annotation stays, even if a Secret rotates. Without "=EARLIER" they
	// return to status.stableRevision.
	RollbackAnnotation = "daemonfleet.io/rollback"
	// ApproveOverwriteAnnotation, as "REVISION=HASH,...", lets that revision replace the listed ones, which clusters
	// run and the hub does not store, as after a restore from an old backup.
	ApproveOverwriteAnnotation = "daemonfleet.io/approve-overwrite"
	// ApproveRemovalsAnnotation, set to the value of status.removals.id, lets the daemon be taken off exactly the
	// clusters and nodes that wait for that approval.
	ApproveRemovalsAnnotation = "daemonfleet.io/approve-removals"
)

// RolloutProgress is the controller's record of how far a FleetDaemonSet's current revision has got, from
// which it resumes after a restart.
type RolloutProgress struct {
	// Serial is a counter that the controller raises before each batch of writes to the FleetDaemonSet's
	// ClusterRollouts. A replica with an outdated view fails to raise it, and so writes none.
	// +optional
	Serial int64 `json:"serial,omitempty"`
	// Release is the value of spec.release that the controller last saw.
	// +optional
	Release string `json:"release,omitempty"`
	// ReleaseRevision is the hash of the revision that was current when spec.release got its present value. An
	// annotation that names the release, such as an approval, counts for this revision only.
	// +optional
	ReleaseRevision string `json:"releaseRevision,omitempty"`
	// Attempt is a counter that rises each time a stopped rollout starts again, by a retry or a change of the
	// spec. Failures from an earlier attempt do not count against the present one.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
	// Retry is the last value of the annotation daemonfleet.io/retry that the controller saw. A different value
	// starts a stopped rollout again.
	// +optional
	Retry string `json:"retry,omitempty"`
	// CanaryPassed is true once the canary nodes have stayed healthy on the current revision for
	// spec.rollout.canary.soak, so that other nodes may get it.
	// +optional
	CanaryPassed bool `json:"canaryPassed,omitempty"`
	// PassedStages names the stages that the current revision has passed. They no longer hold up later stages.
	// +listType=atomic
	// +optional
	PassedStages []string `json:"passedStages,omitempty"`
	// ProvenClasses names the classes of node, as spec.rollout.canary tells them apart, of which one node has stayed
	// healthy on the current revision. Their other nodes may get it.
	// +listType=atomic
	// +optional
	ProvenClasses []string `json:"provenClasses,omitempty"`
	// Halt says why the rollout is stopped. It is set when too many nodes or clusters have failed or a rollback
	// was asked for, and is absent otherwise.
	// +optional
	Halt *Halt `json:"halt,omitempty"`
	// Rotation is set while the rollout is stopped, and Secrets that have rotated since then are being rolled out
	// with the stable release. The status's counts, stage, canaryPassed and passedStages then describe that.
	// +optional
	Rotation *RotationProgress `json:"rotation,omitempty"`
}

// RotationProgress is the rollout of new Secret contents with the stable release, while the spec's release is stopped.
type RotationProgress struct {
	// Revision is the hash of the stable revision with the new contents of its Secrets. It passes the canary and
	// the stages like any other, and then becomes status.stableRevision.
	Revision string `json:"revision"`
	// Halt says why the new contents have been stopped too. The next rotation of a Secret is a new try.
	// +optional
	Halt *Halt `json:"halt,omitempty"`
}

// Halt records why the rollout of a revision was stopped, and whether the clusters are rolled back.
type Halt struct {
	// Reason is why the rollout was stopped: NodesFailed, ClusterFailed or RollbackRequested.
	Reason string `json:"reason"`
	// Message describes why the rollout was stopped, for people.
	Message string `json:"message"`
	// RollbackTo is the hash of the revision that the clusters return to, or "adopted" for what they had
	// before it was taken over. It is absent if they stay as they are.
	// +optional
	RollbackTo string `json:"rollbackTo,omitempty"`
	// Spec is a digest of the limits in spec.rollout that stopped the rollout: failAfter with maxFailedNodes, or with
	// maxFailedClusters and progressDeadline. An edit of those starts it again. It is absent if no edit would.
	// +optional
	Spec string `json:"spec,omitempty"`
	// Request is the value of the annotation daemonfleet.io/rollback that is being obeyed. It is absent for a stop
	// that failures have caused.
	// +optional
	Request string `json:"request,omitempty"`
}

// RollbackStatus counts what still runs a revision that was given up.
type RollbackStatus struct {
	// Clusters is how many clusters are yet to return to the stable revision, in whole or in part.
	Clusters int32 `json:"clusters"`
	// Nodes is how many nodes of those clusters are not yet known to run the stable revision again.
	Nodes int32 `json:"nodes"`
	// Command would hasten the rollback, which waits for a pause, a maintenance window, consent or an approval. It
	// is absent if no command would.
	// +optional
	Command string `json:"command,omitempty"`
}

// StageStatus counts the clusters and nodes of one stage of a rollout.
type StageStatus struct {
	// Name is the name of the stage in spec.rollout.stages, or "rest" for the clusters that none of them selects.
	Name string `json:"name"`
	// Clusters counts the stage's clusters by how far they are with the current revision. Each is counted in total
	// and in exactly one other field.
	Clusters ClusterCounts `json:"clusters"`
	// Nodes counts the nodes of the stage's clusters by the state of their daemon pods. A node may be in several
	// counts.
	Nodes NodeCounts `json:"nodes"`
}

// Removals describes the clusters and nodes that a change would take the daemon off, once that is approved.
type Removals struct {
	// ID is a digest of exactly this set of pending removals. To approve them, set the annotation
	// daemonfleet.io/approve-removals to it.
	ID string `json:"id"`
	// Clusters is how many clusters would lose the daemon, on all their nodes or on some.
	Clusters int32 `json:"clusters"`
	// Nodes is how many nodes would lose the daemon, in all clusters together.
	Nodes int32 `json:"nodes"`
	// Examples names up to ten of the clusters that would lose the daemon, on all their nodes or on some.
	// +listType=atomic
	Examples []string `json:"examples"`
}
