// Package trial is what a DaemonSet and its pods carry while the fleet decides which nodes get a change.
// The view of a cluster reads it, and fleet/internal/exposure decides what is written. All of it is stored in clusters.
package trial

import (
	"encoding/json"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// Annotation holds a DaemonSet's Mark.
	Annotation = "daemonfleet.io/trial"
	// HeldForLabel holds a DaemonSet's UID, on a trial pod that has yet to be handed over to it.
	HeldForLabel = "daemonfleet.io/held-for"
	// HashPrefix begins each Mark's Hash.
	HashPrefix = "trial-"
)

// Mark says what a DaemonSet is to become, while its pod template is not that yet, or its pods' labels do not say so.
type Mark struct {
	// Hash stands for Template in the label controller-revision-hash, until Kubernetes has given it a hash of its own.
	Hash  string      `json:"hash"`
	Since metav1.Time `json:"since"`
	// Template is the pod template that is ordered. It is absent for a pool that is dropped.
	Template json.RawMessage `json:"template,omitempty"`
	// Held, if set, is the proven template, which the DaemonSet keeps for now.
	Held json.RawMessage `json:"held,omitempty"`
	// Fenced is set while the DaemonSet's node affinity is a Fence, and Moves if that takes nodes from pool to pool.
	Fenced bool `json:"fenced,omitempty"`
	Moves  bool `json:"moves,omitempty"`
	// New is set if the DaemonSet has never had a proven template.
	New bool `json:"new,omitempty"`
	// SamePods is set if Template differs from the one before only in the nodes that it picks.
	SamePods bool `json:"samePods,omitempty"`
}

// MarkIn returns the mark among a DaemonSet's annotations, or nil if there is none that can be read.
func MarkIn(annotations map[string]string) *Mark {
	var mark Mark
	if text := annotations[Annotation]; text == "" || json.Unmarshal([]byte(text), &mark) != nil || mark.Hash == "" {
		return nil
	}
	return &mark
}

// Holds reports whether the DaemonSet keeps its proven template. The mark may be nil.
func (m *Mark) Holds() bool { return m != nil && m.Held != nil }

// Fences reports whether the DaemonSet has a fence. The mark may be nil.
func (m *Mark) Fences() bool { return m != nil && m.Fenced }

// HasOwnHash reports whether a pod has the hash of some mark, and so no ControllerRevision.
func HasOwnHash(pod metav1.Object) bool {
	return strings.HasPrefix(pod.GetLabels()[appsv1.DefaultDaemonSetUniqueLabelKey], HashPrefix)
}

// HeldFor returns the DaemonSet that a trial pod has yet to be handed over to. The UID is empty for any other object.
func HeldFor(pod metav1.Object) (uid types.UID, name string) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "DaemonSet" {
		return "", ""
	}
	return types.UID(pod.GetLabels()[HeldForLabel]), strings.TrimSuffix(pod.GetGenerateName(), "-")
}

// IsHeld reports whether a pod is such a one.
func IsHeld(pod metav1.Object) bool {
	uid, _ := HeldFor(pod)
	return uid != ""
}

// DaemonSet is one that has a mark or a held pod, at one instant.
type DaemonSet struct {
	*appsv1.DaemonSet
	// Mark is nil if it has only held pods, from a trial that is over.
	Mark *Mark
	// Revision records its present template. It is nil until its controller has made one.
	Revision *appsv1.ControllerRevision
	// Nodes are those that the ordered template picks, by name, and then those that it will leave.
	Nodes []Node
	// Strays are the held pods of any other node.
	Strays []*corev1.Pod
}

// Node is one of a DaemonSet's.
type Node struct {
	*corev1.Node
	Ready bool
	// Fenced is true if the node is on the wrong side of the fence, and Departs if it is to lose its pod by that.
	Fenced, Departs bool
	// Current has its pods of the ordered template, and Old the others. Neither has one that is being deleted.
	Current, Old []*corev1.Pod
}
