package daemonpods

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// way holds the placements that lead to an ordered one: the DaemonSet's present one, and the one before its fence.
type way struct{ live, before Placement }

// ordered returns the template that a DaemonSet's mark describes, as though the DaemonSet had it.
func (t *Template) ordered(ds *appsv1.DaemonSet, history []*appsv1.ControllerRevision) *Template {
	mark := trial.MarkIn(ds.Annotations)
	if mark == nil {
		return t
	}
	ordered := *t
	ordered.Ordered, ordered.Mark, ordered.Began, ordered.isCurrent = &ordered, mark, mark.Since.Time, map[string]bool{mark.Hash: true}
	ordered.way = way{live: t.Placement, before: placementBy(trial.FenceIn(&ds.Spec.Template.Spec).From)}
	if ordered.Placement = placementBy(nil); mark.Template != nil {
		ordered.Placement = PlacementOf(trial.Decode(mark.Template).Spec())
	}
	if mark.Holds() {
		ordered.generation = ""
		return &ordered
	}
	live, _ := json.Marshal(ds.Spec.Template) // It has been decoded.
	if t.Revision != nil {
		live = templateIn(t.Revision)
	}
	pods := []byte(trial.WithoutPlacement(live))
	for _, revision := range history {
		ordered.isCurrent[RevisionHash(revision)] = SameData([]byte(trial.WithoutPlacement(templateIn(revision))), pods)
	}
	return &ordered
}

func templateIn(revision *appsv1.ControllerRevision) []byte {
	var recorded struct {
		Spec struct{ Template json.RawMessage }
	}
	_ = json.Unmarshal(revision.Data.Raw, &recorded) // One that cannot be read is like no other.
	return recorded.Spec.Template
}

// placementBy takes an empty term to match every node.
func placementBy(terms []corev1.NodeSelectorTerm) Placement {
	if slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool { return len(term.MatchExpressions)+len(term.MatchFields) == 0 }) {
		return PlacementOf(&corev1.PodSpec{})
	}
	return PlacementOf(&corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}})
}

// judgeInTrial is Judge for a DaemonSet that holds its proven template, or has a fence.
func (t *Template) judgeInTrial(node *corev1.Node, pods []*corev1.Pod, judge func(*Template, []*corev1.Pod) (Node, bool)) (Node, bool) {
	if !t.Selects(node) {
		return t.judgeDeparting(node, pods, judge)
	}
	serving, stopping := t.podsThatCount(pods)
	n, _ := judge(t, serving)
	n.Fenced = t.Mark.Fenced && !t.way.live.Selects(node)
	byTaints := t.way.live.fitByTaints(node)
	switch {
	case n.State == Tainted:
		n.Fenced = false
	case n.Pod == nil && byTaints == Excluded: // Its controller would delete a trial pod from there.
		return Node{}, false
	case n.Pod == nil && !n.Ready && n.Fenced:
		n.State = Offline
	case n.Pod == nil && n.Ready && (n.Fenced || byTaints == KeepOnly): // No pod comes unless we bring one.
		n.State = Outdated
	case stopping && n.Ready:
		n.State = Replacing
	}
	n.Unchanged = t.Mark.SamePods && !n.State.Old() && t.way.before.Selects(node)
	return n, true
}

// podsThatCount leaves out a pod that only waits for another to leave its node. It reports whether that is a current one.
func (t *Template) podsThatCount(pods []*corev1.Pod) (counted []*corev1.Pod, currentWaits bool) {
	if len(pods) < 2 || !slices.ContainsFunc(pods, isBound) {
		return pods, false
	}
	for _, pod := range pods {
		if isBound(pod) {
			counted = append(counted, pod)
		} else if t.IsCurrent(pod) && pod.DeletionTimestamp == nil {
			currentWaits = true
		}
	}
	return counted, currentWaits
}

func isBound(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

// judgeDeparting judges a node that has a pod, and that the ordered template does not pick. All its pods are old.
func (t *Template) judgeDeparting(node *corev1.Node, pods []*corev1.Pod, judge func(*Template, []*corev1.Pod) (Node, bool)) (Node, bool) {
	if !t.Mark.Fenced || len(pods) == 0 {
		return Node{}, false
	}
	left := Template{Placement: Placement{tolerations: t.way.live.tolerations}, MinReady: t.MinReady, Began: t.Began}
	n, _ := judge(&left, pods)
	if n.Departs, n.Fenced = true, t.way.live.Selects(node); !n.Fenced && n.Ready {
		n.State = Replacing
	}
	return n, true
}
