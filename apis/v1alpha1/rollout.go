package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout says how a revision moves across the fleet. Editing it makes no revision.
type Rollout struct {
	// Paused stops the rollout where it is. Failures are still judged.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Canary is how many nodes get a revision before any other.
	// +kubebuilder:default={}
	// +optional
	Canary Canary `json:"canary,omitzero"`
	// MaxUnavailableNodes is how many nodes may be down for the update across the
	// fleet: a number, or a percentage of all, rounded up. By default only each cluster's budget binds.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailableNodes *intstr.IntOrString `json:"maxUnavailableNodes,omitempty"`
	// MaxConcurrentClusters is how many clusters may update at once: a number, or
	// a percentage of those selected, rounded up.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxConcurrentClusters *intstr.IntOrString `json:"maxConcurrentClusters,omitempty"`
	// Stages are rolled in order. A cluster belongs to the first that selects it, or to a last one, "rest".
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.name != 'rest' && self.exists_one(b, a.name == b.name))",message="names must be unique, and not rest"
	// +listType=atomic
	// +optional
	Stages []Stage `json:"stages,omitempty"`
	// FailAfter is how long a new pod may be in error or restarting, or its node not
	// Ready, before the node counts as failed.
	// +kubebuilder:default="1m"
	// +optional
	FailAfter Duration `json:"failAfter,omitempty"`
	// ProgressDeadline is how long a cluster may make no progress before it counts
	// as failed, and how long deletion waits for one that is offline.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	// +optional
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
	// MaxFailedNodes is how many nodes may fail without stopping the rollout: a
	// number, or a percentage of those touched so far, rounded down.
	// +kubebuilder:default="2%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self in ['0%', '100%'] || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	// +optional
	MaxFailedNodes *intstr.IntOrString `json:"maxFailedNodes,omitempty"`
	// MaxFailedClusters is the same for clusters.
	// +kubebuilder:default="2%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 0 && self <= 1000000 : self in ['0%', '100%'] || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	// +optional
	MaxFailedClusters *intstr.IntOrString `json:"maxFailedClusters,omitempty"`
	// OnFailure says what follows when either limit is passed.
	// +kubebuilder:default=Rollback
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty"`
	// Removals says whether taking the daemon off a cluster, or off more nodes than its budget, needs approval.
	// +kubebuilder:default=Manual
	// +optional
	Removals Approval `json:"removals,omitempty"`
}

// Canary is the first nodes of a rollout.
type Canary struct {
	// Nodes is how many. Zero turns the canary off.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Nodes *int32 `json:"nodes,omitempty"`
	// Soak is how long they must be healthy.
	// +kubebuilder:default="1m"
	// +optional
	Soak Duration `json:"soak,omitempty"`
}

// RestStage is the name of the last stage, which holds the clusters that no other selects.
const RestStage = "rest"

// Stage is a group of clusters that must prove a revision before the next group gets it.
type Stage struct {
	// Name appears in status and in approvals.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-._a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`
	// ClusterSelector picks among the FleetDaemonSet's clusters.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Soak is how long each cluster must be healthy after its last update.
	// +optional
	Soak Duration `json:"soak,omitempty"`
	// Approval, if Manual, holds the stage before it starts.
	// +optional
	Approval Approval `json:"approval,omitempty"`
	// MaxConcurrentClusters replaces the rollout's. A percentage is of this stage.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxConcurrentClusters *intstr.IntOrString `json:"maxConcurrentClusters,omitempty"`
}

// Approval says whether a person must agree.
//
// +kubebuilder:validation:Enum=Manual;Automatic
type Approval string

const (
	// ManualApproval waits for an annotation.
	ManualApproval Approval = "Manual"
	// AutomaticApproval does not.
	AutomaticApproval Approval = "Automatic"
)

// FailureAction is what follows a failed rollout.
//
// +kubebuilder:validation:Enum=Rollback;Pause
type FailureAction string

const (
	// RollbackOnFailure returns the clusters that were touched to the stable revision.
	RollbackOnFailure FailureAction = "Rollback"
	// PauseOnFailure leaves them as they are.
	PauseOnFailure FailureAction = "Pause"
)

// Annotations that steer a FleetDaemonSet. All but the last begin with a revision, or
// with the release that first named it, and mean nothing for any other: "v2" or "v2=a,b".
const (
	// ApproveAnnotation lists stages that may start.
	ApproveAnnotation = "daemonfleet.io/approve"
	// WaiveAnnotation lists stages that may pass without evidence, and in spite of silent clusters.
	WaiveAnnotation = "daemonfleet.io/waive"
	// ApproveNodesAnnotation lists CLUSTER or CLUSTER:NODE that have consent under the OTA strategy.
	ApproveNodesAnnotation = "daemonfleet.io/approve-nodes"
	// ExpediteAnnotation drops soaks and approvals, and windows where policy allows.
	ExpediteAnnotation = "daemonfleet.io/expedite"
	// RetryAnnotation starts a failed rollout again, each time that its value changes.
	RetryAnnotation = "daemonfleet.io/retry"
	// RollbackAnnotation gives the revision to return to. With none, that is the stable one.
	RollbackAnnotation = "daemonfleet.io/rollback"
	// ApproveRemovalsAnnotation holds status.removals.id.
	ApproveRemovalsAnnotation = "daemonfleet.io/approve-removals"
)

// RolloutProgress is what the planner must remember of the present revision's rollout.
type RolloutProgress struct {
	// Serial rises with each pass that writes orders. A planner that has been replaced cannot raise it, and so writes none.
	// +optional
	Serial int64 `json:"serial,omitempty"`
	// Release is spec.release, and ReleaseRevision the revision that it first named.
	// +optional
	Release string `json:"release,omitempty"`
	// ReleaseRevision is the only revision for which steering by that release counts.
	// +optional
	ReleaseRevision string `json:"releaseRevision,omitempty"`
	// Attempt rises each time that a stopped rollout starts again.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
	// Retry is the last value of the retry annotation that was seen.
	// +optional
	Retry string `json:"retry,omitempty"`
	// CanaryPassed is true once the canary has proven the revision.
	// +optional
	CanaryPassed bool `json:"canaryPassed,omitempty"`
	// PassedStages names those whose gates have opened.
	// +listType=atomic
	// +optional
	PassedStages []string `json:"passedStages,omitempty"`
	// Halt is set while the rollout is stopped.
	// +optional
	Halt *Halt `json:"halt,omitempty"`
}

// Halt records why a rollout was stopped.
type Halt struct {
	// Reason is the cause in one word.
	Reason string `json:"reason"`
	// Message is the cause for people.
	Message string `json:"message"`
	// RollbackTo is the revision that the clusters return to, if they do.
	// +optional
	RollbackTo string `json:"rollbackTo,omitempty"`
	// Spec is a digest of the spec that failed. Another one ends the halt.
	// +optional
	Spec string `json:"spec,omitempty"`
}

// StageStatus counts one stage.
type StageStatus struct {
	// Name is the stage's.
	Name string `json:"name"`
	// Clusters counts its clusters.
	Clusters ClusterCounts `json:"clusters"`
	// Nodes counts their nodes.
	Nodes NodeCounts `json:"nodes"`
}

// Removals describes what waits for approval before it loses the daemon.
type Removals struct {
	// ID stands for exactly this set.
	ID string `json:"id"`
	// Clusters is how many clusters would lose it, wholly or in part.
	Clusters int32 `json:"clusters"`
	// Nodes is how many nodes would.
	Nodes int32 `json:"nodes"`
	// Examples names the first ten clusters.
	// +listType=atomic
	Examples []string `json:"examples"`
}
