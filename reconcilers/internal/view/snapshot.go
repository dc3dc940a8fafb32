package view

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Snapshot is a Rollout as those outside the stack hold it.
type Snapshot struct{ rollout *Rollout }

// DaemonSet returns the DaemonSet that is described, or the first of several. Do not change it.
func (s *Snapshot) DaemonSet() *appsv1.DaemonSet { return s.rollout.DaemonSet }

// Parts returns the snapshots that were combined into this one, or else itself.
func (s *Snapshot) Parts() (parts []*Snapshot) {
	for _, part := range s.rollout.Parts() {
		parts = append(parts, Wrap(part))
	}
	return parts
}

// WithStates returns a snapshot in which the nodes of these names are in other states.
// It is for a caller that knows more of the rollout than the cluster's objects tell.
func (s *Snapshot) WithStates(states map[string]daemonpods.State) *Snapshot {
	rollout := *s.rollout
	rollout.Nodes = slices.Clone(rollout.Nodes)
	for i, node := range rollout.Nodes {
		if state, known := states[node.Name]; known {
			rollout.Nodes[i].State = state
		}
	}
	return &Snapshot{&rollout}
}

// Wrap returns nil for nil.
func Wrap(rollout *Rollout) *Snapshot {
	if rollout == nil {
		return nil
	}
	return &Snapshot{rollout}
}

// Unwrap returns nil for nil.
func Unwrap(snapshot *Snapshot) *Rollout {
	if snapshot == nil {
		return nil
	}
	return snapshot.rollout
}

// NewRollout judges objects that come from no watch.
func NewRollout(ds *appsv1.DaemonSet, history []*appsv1.ControllerRevision, nodes []*corev1.Node, pods []*corev1.Pod, now time.Time) *Rollout {
	rollout := &Rollout{DaemonSet: ds, Template: daemonpods.NewTemplate(ds, history).Ordered, At: now}
	byNode := make(map[string][]*corev1.Pod, len(nodes))
	for _, pod := range pods {
		if byNode[daemonpods.TargetNode(pod)] = append(byNode[daemonpods.TargetNode(pod)], pod); trial.IsHeld(pod) {
			rollout.held = append(rollout.held, pod)
		}
	}
	for _, node := range nodes {
		rollout.add(node, byNode[node.Name])
	}
	return rollout.sorted()
}

func (r *Rollout) add(node *corev1.Node, pods []*corev1.Pod) {
	if judged, takesPart := r.Template.Judge(node, pods, r.At); judged.Departs {
		r.departing = append(r.departing, judged)
	} else if takesPart {
		r.Nodes = append(r.Nodes, judged)
	}
}

func (r *Rollout) sorted() *Rollout {
	byName := func(a, b daemonpods.Node) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(r.Nodes, byName)
	slices.SortFunc(r.departing, byName)
	return r
}
