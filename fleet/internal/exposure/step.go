package exposure

import (
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Action is one thing that is done to a pod.
type Action string

const (
	// Create makes a trial pod, which waits behind the node's old one. Until it is handed over, its controller is a holder,
	// so that the DaemonSet's own does not delete it as a duplicate.
	Create Action = "Create"
	// Replace deletes the old pod. Unless there is a timer, it then hands the trial pod over at once.
	Replace Action = "Replace"
	// HandOver makes the DaemonSet the trial pod's controller, and ends its timer.
	HandOver Action = "HandOver"
	// Discard deletes a trial pod, and ends its timer.
	Discard Action = "Discard"
	// Extend starts a timer again.
	Extend Action = "Extend"
	// Disarm ends the timer of a trial pod that is no longer held, or finds that it has run out.
	Disarm Action = "Disarm"
	// Relabel changes a pod's labels.
	Relabel Action = "Relabel"
)

// Step is an action with all that it needs.
type Step struct {
	Action    Action
	DaemonSet *appsv1.DaemonSet
	Node      string
	// Pod is the one that is acted on, and Old the one that it replaces. For Create it has only a name.
	Pod, Old *corev1.Pod
	// Manifest is the JSON of the pod to create. With a timer, its holder is yet to be set.
	Manifest []byte
	// Labels are those to change. Nil removes one.
	Labels map[string]*string
	// Timer, if set, names the Job at whose deadline the cluster deletes the pod, and the ConfigMap between the two.
	// HandOver and Extend must then use a new connection, since a firewall spares those that are established.
	Timer       string
	RevertAfter time.Duration
}

var (
	// ErrTimerRanOut is what Extend, HandOver and Disarm find if the timer has failed or gone.
	ErrTimerRanOut = errors.New("its timer has run out")
	// ErrTimerNotStarted is what Create finds until the cluster's Job controller has taken the timer up.
	ErrTimerNotStarted = errors.New("its fail-safe waits for the cluster's Job controller")
	// ErrNoNewConnection means that the cluster cannot be reached anew.
	ErrNoNewConnection = errors.New("no new connection to the cluster can be made, so it is not confirmed and will revert")
)

// Refusal is a cluster's answer that it will not create a trial pod.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }
