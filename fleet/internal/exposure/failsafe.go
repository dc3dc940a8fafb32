package exposure

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

var controlPlane = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "node-role.kubernetes.io/control-plane", Operator: metav1.LabelSelectorOpExists}}}

// guardedNodes returns those that need a timer with their trial pod: any, until a DaemonSet has had one confirmed, and
// then those of the selector. One that cannot be read picks all.
func (t *Trial) guardedNodes() map[string]bool {
	if t.Order.FailSafe == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(ptr.To(ptr.Deref(t.Order.FailSafe.NodeSelector, *controlPlane)))
	guarded := map[string]bool{}
	for _, ds := range t.DaemonSets {
		confirmed := slices.ContainsFunc(ds.Nodes, func(n trial.Node) bool { return slices.ContainsFunc(n.Current, isReady) && heldOn(n) == nil })
		for _, node := range ds.Nodes {
			if needsTrialPod(ds, node) && (!confirmed || err != nil || selector.Matches(labels.Set(node.Labels))) {
				guarded[node.Name] = true
			}
		}
	}
	return guarded
}

// Guarding returns the record of a node whose timer runs, or nil.
func (t *Trial) Guarding() *v1alpha1.NodeTrial {
	if at := slices.IndexFunc(t.Records, func(record v1alpha1.NodeTrial) bool { return record.Timer != "" }); at >= 0 {
		return &t.Records[at]
	}
	return nil
}

// timerOf returns "" for a held pod that has none.
func timerOf(pod *corev1.Pod) string {
	if holder := metav1.GetControllerOfNoCopy(pod); holder.Kind == "ConfigMap" {
		return holder.Name
	}
	return ""
}

func (t *Trial) revertAfter() time.Duration {
	return ptr.Deref(t.Order.FailSafe, v1alpha1.FailSafe{}).RevertAfter.Value()
}

func (t *Trial) arm(record *v1alpha1.NodeTrial, timer string) {
	record.Timer, record.ArmedTime, record.QueuedTime, record.ReadyTime = timer, t.stamp(), nil, nil
}

// noteGuarded keeps the wait, the tries and the soak of a guarded pod, and refuses one that the DaemonSet's waiting pod would preempt.
func (t *Trial) noteGuarded(record *v1alpha1.NodeTrial, s Step) {
	if s.Timer == "" {
		return
	}
	if record.QueuedTime == nil && isTried(s.Pod) {
		record.QueuedTime = t.stamp()
	}
	switch { // The scheduler itself evicts the old pods of a lower priority.
	case s.Pod.Spec.NodeName != "":
		record.Tries = max(record.Tries, 1)
	case isOvertaken(s.Pod, s.Old) && isPreempting(s.Pod):
		noteTry(record, s.Old)
	}
	if !isReady(s.Pod) || t.Verdicts[s.Node] != Sound {
		record.ReadyTime = nil
	} else if record.ReadyTime == nil {
		record.ReadyTime = t.stamp()
	}
	if s.Old != nil && ptr.Deref(s.Pod.Spec.Priority, 0) < ptr.Deref(s.Old.Spec.Priority, 0) {
		record.Reason, record.Message = v1alpha1.RejectedReason, "the new pod has a lower priority than the stable one, which would preempt it: roll this change out without rollout.failSafe"
	}
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (t *Trial) isConfirmed(record v1alpha1.NodeTrial) bool {
	if t.Verdicts[record.Node] == GivenUp {
		return !t.Frozen
	}
	return record.ReadyTime != nil && t.since(record.ReadyTime) >= t.Order.ConfirmAfter.Value()
}

// extension leaves a timer at least two thirds of its time.
func (t *Trial) extension(record v1alpha1.NodeTrial) Action {
	if t.since(record.ArmedTime) >= t.revertAfter()/3 {
		return Extend
	}
	return ""
}

// isReverted reports whether a timer that has gone took its node's new pod with it. If the pod is there, or the timer was
// far from due, we ended it ourselves: in a pass whose report was lost, or before a lagging watch had us record it again.
func (t *Trial) isReverted(record v1alpha1.NodeTrial) bool {
	keepsItsPod := slices.ContainsFunc(t.DaemonSets, func(ds trial.DaemonSet) bool {
		node, _ := nodeOf(ds, record.Node)
		return ds.Name == record.DaemonSet && len(node.Current) > 0
	})
	return record.Tries > 0 && !keepsItsPod && t.since(record.ArmedTime) >= t.revertAfter()/2
}

// noteRevert fails a node that the cluster has reverted. It is tried once more if this controller was not there to confirm it.
func (t *Trial) noteRevert(record *v1alpha1.NodeTrial) {
	record.Reverts++
	if wasDown := record.ArmedTime != nil && t.RunningSince.After(record.ArmedTime.Time); !wasDown || record.Reverts > 1 {
		record.Reason, record.Message = v1alpha1.RevertedByClusterReason, fmt.Sprintf(
			"once this node had the new pod, the controller could not reach the cluster for %s, so the cluster has put the stable pod back", t.revertAfter())
	}
}
