package tracker

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// NodeLostReason is the reason of a Failure whose node went dark after its update.
const NodeLostReason = "NodeLost"

// Failure is the trouble of one node. Its text comes from the cluster, unfiltered.
type Failure struct {
	Node string
	// Namespace and Owner, the name of its controller, are the pod's. They, Pod and Container are empty where they do not apply.
	Namespace string
	Owner     string
	Pod       string
	Container string
	Reason    string
	Message   string
	// ExitCode is set if the container ran and stopped.
	ExitCode *int32
	// Since is when the trouble began, by the cluster's clocks.
	Since time.Time
	// PodCreated is when the pod was, by the same.
	PodCreated time.Time
	// Recovered is true if the pod is Ready again. Since is then the time of its last crash.
	Recovered bool
	// RestartedFrom is the time of the container's last exit if it runs again, and is only not ready yet.
	RestartedFrom time.Time
	// Offline and Churning describe the node, as in Progress.
	Offline, Churning bool
}

// PodFailure returns why a pod of any workload does not run, or else its last crash. It is nil if there is neither.
func PodFailure(pod *corev1.Pod) *Failure {
	node := daemonpods.Node{Name: pod.Spec.NodeName, Pod: pod}
	if fault := daemonpods.FaultOf(pod); fault != nil || pod.DeletionTimestamp != nil {
		return newFailure(node, fault)
	}
	return lastCrashOn(node)
}

// failuresOf returns the trouble of each of a node's pods, and how long it is until time alone brings more.
// What goes on comes first, and then the latest crash.
func failuresOf(node daemonpods.Node, now time.Time) (failures []Failure, wait time.Duration) {
	for _, part := range node.Each() {
		if !node.Ready {
			part.State = node.State
		}
		failure, partWait := failureOfPart(part, now)
		if wait = daemonpods.Sooner(wait, partWait); failure != nil {
			failures = append(failures, *failure)
		}
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return b.lastSeen(now).Compare(a.lastSeen(now)) })
	return failures, wait
}

func (f *Failure) lastSeen(now time.Time) time.Time {
	if f.Recovered {
		return f.Since
	}
	return now.Add(time.Hour) // A node's clock may be ahead.
}

func failureOfPart(node daemonpods.Node, now time.Time) (*Failure, time.Duration) {
	current := node.Pod != nil && (node.Current || node.Template.IsCurrent(node.Pod))
	if current { // A pod's own fault comes first: it is why a node that needs it is not Ready.
		if fault := daemonpods.FaultOf(node.Pod); fault != nil {
			return newFailure(node, fault), 0
		}
	}
	switch {
	case node.State == daemonpods.Lost:
		return newFailure(node, &daemonpods.Fault{Reason: NodeLostReason, Message: "the node has not been Ready since its update", Since: node.ReadinessChanged}), 0
	case node.State == daemonpods.Offline, node.Pod == nil:
	case node.Pod.DeletionTimestamp != nil:
		fault, wait := daemonpods.StuckTerminating(node.Pod, now)
		return newFailure(node, fault), wait
	case current:
		return lastCrashOn(node), 0
	}
	return nil, 0
}

func lastCrashOn(node daemonpods.Node) *Failure {
	failure := newFailure(node, daemonpods.LastCrash(node.Pod))
	if failure != nil {
		failure.Recovered = true
	}
	return failure
}

// newFailure returns nil if there is no fault.
func newFailure(node daemonpods.Node, fault *daemonpods.Fault) *Failure {
	if fault == nil {
		return nil
	}
	failure := &Failure{
		Node: node.Name, Churning: node.Churning, Offline: node.State == daemonpods.Offline || node.State == daemonpods.Lost,
		Container: fault.Container, Reason: fault.Reason, Message: fault.Message, ExitCode: fault.ExitCode, Since: fault.Since, RestartedFrom: fault.RestartedFrom,
	}
	if pod := node.Pod; pod != nil {
		failure.Namespace, failure.Owner, failure.Pod, failure.PodCreated = pod.Namespace, ownerOf(pod), pod.Name, pod.CreationTimestamp.Time
	}
	return failure
}

func ownerOf(pod *corev1.Pod) string {
	if uid, name := trial.HeldFor(pod); uid != "" {
		return name
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Name
	}
	return ""
}
