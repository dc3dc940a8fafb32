package exposure

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

const (
	// maxTries is how many old pods may be deleted from one node: the first, and three that have come back.
	maxTries = 4
	// schedulerBackoff is how long a pod that the scheduler has refused is not tried again, with a second for rounding.
	schedulerBackoff = 2 * time.Second
)

// Verdict is what the health of a node means for its timer.
type Verdict int

const (
	// Sound nodes are confirmed once their pod has been Ready for long enough.
	Sound Verdict = iota
	// Shaky ones have lately had trouble, which starts that time again.
	Shaky
	// GivenUp ones have failed, or were unwell before. If the rollout goes on without them, they must not hold it up.
	GivenUp
	// Offline ones are dark through no fault of ours. They get the stable pod when they return.
	Offline
)

// Trial is a release's DaemonSets in one pass. Tend comes first, and Begin once nodes are picked. Note takes the outcome of each of their steps.
type Trial struct {
	Order      *v1alpha1.ClusterRolloutSpec
	DaemonSets []trial.DaemonSet
	// Records begin as a copy of the report's.
	Records []v1alpha1.NodeTrial
	// Frozen is true if no old pod may go, and Proven if the whole cluster has proven the content.
	Frozen, Proven bool
	// Verdicts has those of the nodes that are not Sound.
	Verdicts map[string]Verdict
	// RunningSince is when this controller started.
	Now, RunningSince time.Time

	admitted map[string]bool
}

// Tend returns the steps that take the trial pods which there are further.
func (t *Trial) Tend() (steps []Step) {
	t.admitted = map[string]bool{}
	t.forgetWhatIsOver()
	for _, ds := range t.DaemonSets {
		for _, pod := range ds.Strays {
			steps = append(steps, Step{Action: Discard, DaemonSet: ds.DaemonSet, Pod: pod, Timer: timerOf(pod)})
		}
		for _, node := range ds.Nodes {
			if step := t.tend(ds, node); step.Action != "" {
				steps = append(steps, step)
			}
		}
	}
	return append(steps, t.relabelling()...)
}

func (t *Trial) tend(ds trial.DaemonSet, node trial.Node) Step {
	step, record := Step{DaemonSet: ds.DaemonSet, Node: node.Name, Pod: heldOn(node)}, t.recordOf(ds.Name, node.Name)
	if step.Old = boundAmong(node.Old, step.Pod); record != nil && len(node.Current) == 0 {
		noteLoss(record, step.Old)
	}
	if step.Pod == nil {
		if record != nil && record.Timer != "" {
			step.Action, step.Timer = Disarm, record.Timer
		}
		return step
	}
	return t.tendHeld(node, step, record)
}

// tendHeld completes the step of a pod that is held. The record may be nil.
func (t *Trial) tendHeld(node trial.Node, step Step, record *v1alpha1.NodeTrial) Step {
	step.Timer, step.RevertAfter = timerOf(step.Pod), t.revertAfter()
	if step.Timer != "" && (record == nil || record.Timer != step.Timer) { // Nothing is risked until the hub knows of the timer.
		t.arm(t.record(step.DaemonSet.Name, node.Name), step.Timer)
		return step
	}
	if record != nil {
		t.noteGuarded(record, step)
	}
	// An old pod that has found no room is in the way too. Behind a timer, one that waits is the way back.
	if at := slices.IndexFunc(node.Old, func(pod *corev1.Pod) bool { return pod != step.Pod }); at >= 0 && step.Old == nil && step.Pod.Spec.NodeName == "" && (step.Timer == "" || record.Tries == 0) {
		step.Old = node.Old[at]
	}
	step.Action = t.actionFor(node, step, ptr.Deref(record, v1alpha1.NodeTrial{}))
	t.admitted[node.Name] = t.admitted[node.Name] || (node.Fenced && step.Action != Discard)
	return step
}

// actionFor decides about a pod that is held.
func (t *Trial) actionFor(node trial.Node, s Step, record v1alpha1.NodeTrial) Action {
	current, guarded := slices.Contains(node.Current, s.Pod), s.Timer != ""
	mayBegin := current && !t.Frozen && node.Ready && record.Reason == ""
	switch waits := s.Pod.Spec.NodeName == "" && (s.Old != nil || node.Fenced); {
	case waits && !mayBegin, node.Fenced && !current, boundAmong(node.Current, s.Pod) != nil, guarded && t.Verdicts[node.Name] == Offline:
		return Discard
	case guarded && isOvertaken(s.Pod, s.Old) && (!isPreempting(s.Pod) || record.Tries >= maxTries):
		return Discard
	case guarded && isOvertaken(s.Pod, s.Old):
		return t.extension(record)
	case s.Old != nil && current && isTried(s.Pod) && (!guarded || t.since(record.QueuedTime) >= schedulerBackoff):
		return Replace
	case guarded && current && t.Order.FailSafe != nil && (node.Fenced || !t.isConfirmed(record)):
		return t.extension(record)
	case waits, node.Fenced:
		return ""
	}
	return HandOver
}

// isTried reports whether the scheduler has seen a pod. It will then take it up again before any that the DaemonSet makes.
func isTried(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// isOvertaken reports whether a younger pod, which may be nil, has got the node that a trial pod waits for. The scheduler's
// back-off doubles with each refusal, so that trial pod would only lose again, and the next try needs a new one.
func isOvertaken(pod, by *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && by != nil && by.Spec.NodeName != "" && pod.CreationTimestamp.Before(&by.CreationTimestamp)
}

// isPreempting reports whether a pod waits for others to end. That does not keep a stable pod off the node: the scheduler
// overlooks the anti-affinity of a pod that is only nominated.
func isPreempting(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName != "" }

// Begin returns the steps that start on the nodes which the budgets have picked.
func (t *Trial) Begin(picked []string) (steps []Step) {
	guarded, busy := t.guardedNodes(), t.Guarding() != nil
	for _, name := range picked {
		if busy || (guarded[name] && len(steps) > 0) {
			break
		}
		begun := t.beginOn(name, guarded[name])
		steps, busy = append(steps, begun...), guarded[name]
		t.admitted[name] = len(begun) == 0 // Otherwise it is admitted once it has its trial pods.
	}
	return steps
}

func (t *Trial) beginOn(name string, guarded bool) (steps []Step) {
	for _, ds := range t.DaemonSets {
		if node, found := nodeOf(ds, name); found && needsTrialPod(ds, node) {
			step := t.creation(ds, node, guarded)
			step.RevertAfter = t.revertAfter()
			steps = append(steps, step)
		}
	}
	return steps
}

func needsTrialPod(ds trial.DaemonSet, node trial.Node) bool {
	return ds.Mark.Holds() && ds.Revision != nil && !node.Departs && len(node.Current) == 0 && heldOn(node) == nil
}

// Narrow returns those of the nodes, in their order, that may go now. A node that has lost its trial pod goes before
// any other can have its allowance, and a guarded one goes alone. IsStarting is true of one whose old pod is not ready.
func (t *Trial) Narrow(nodes []string, isStarting func(node string) bool) []string {
	tried := map[string]bool{}
	for _, record := range t.Records {
		if record.Timer != "" || (record.Reason == "" && isStarting(record.Node)) {
			return nil
		}
		tried[record.Node] = true
	}
	if again := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !tried[node] }); len(again) > 0 {
		nodes = again
	}
	guarded := t.guardedNodes()
	if unguarded := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return guarded[node] }); len(unguarded) > 0 {
		return unguarded
	}
	return nodes[:min(1, len(nodes))]
}

// Latecomers returns the nodes that have joined since the trial began. They wait for its end, or a cluster that grows all day would never get there.
func (t *Trial) Latecomers() map[string]bool {
	late := map[string]bool{}
	for _, ds := range t.DaemonSets {
		for _, node := range ds.Nodes {
			if (ds.Mark.Holds() || ds.Mark.Fences()) && node.CreationTimestamp.After(ds.Mark.Since.Time) {
				late[node.Name] = true
			}
		}
	}
	return late
}

func nodeOf(ds trial.DaemonSet, name string) (_ trial.Node, found bool) {
	if at := slices.IndexFunc(ds.Nodes, func(n trial.Node) bool { return n.Name == name }); at >= 0 {
		return ds.Nodes[at], true
	}
	return trial.Node{}, false
}

func heldOn(node trial.Node) *corev1.Pod {
	for _, pods := range [][]*corev1.Pod{node.Old, node.Current} {
		if at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return trial.IsHeld(pod) }); at >= 0 {
			return pods[at]
		}
	}
	return nil
}

func boundAmong(pods []*corev1.Pod, except *corev1.Pod) *corev1.Pod {
	if at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod != except && pod.Spec.NodeName != "" }); at >= 0 {
		return pods[at]
	}
	return nil
}

func (t *Trial) since(past *metav1.Time) time.Duration {
	if past == nil {
		return 0
	}
	return t.Now.Sub(past.Time)
}

func (t *Trial) stamp() *metav1.Time { return new(metav1.NewTime(t.Now).Rfc3339Copy()) }
