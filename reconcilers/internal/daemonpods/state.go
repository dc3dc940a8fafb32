package daemonpods

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// State is where one node stands in a rollout.
type State uint8

const (
	// Updated nodes have an available pod of the current template, and no other.
	Updated State = iota
	// Starting nodes have a current pod that is not yet available.
	Starting
	// Replacing nodes are between pods: they have none that is live, or several.
	Replacing
	// Outdated nodes have an available pod of an older template.
	Outdated
	// Doubtful nodes have an old pod that is not available although its containers
	// are ready, as on a node that has only just come back.
	Doubtful
	// Broken nodes have an old pod whose containers are not ready.
	Broken
	// Offline nodes went dark before this rollout touched them.
	Offline
	// Lost nodes went dark after it did.
	Lost
	// Tainted nodes would get no new pod, for a taint that it does not tolerate. They may keep an old one.
	Tainted

	// The objects alone never show the remaining states. A caller that remembers the rollout sets them.

	// Recovering nodes are Updated, and have had trouble too lately to free their budget.
	Recovering
	// Unwell nodes are Broken through no rollout's fault.
	Unwell
	// Excused nodes were unwell, and their new pod has had its time and is no better.
	Excused
)

// Old reports whether the node is Ready, and has one pod, of an older template. Behind a fence it may have none.
func (s State) Old() bool { return s == Outdated || s == Doubtful || s == Broken || s == Unwell }

// Down reports whether the node uses a budget up.
func (s State) Down() bool { return s == Broken || (s.Moved() && s != Updated) }

// Moved reports whether the node has left the old template, and may tell us something of the new one.
func (s State) Moved() bool {
	return s == Updated || s == Starting || s == Replacing || s == Lost || s == Recovering
}

// Node is a node that the daemon's selectors pick.
type Node struct {
	Name  string
	State State
	// Object is the Node that was judged.
	Object *corev1.Node
	// Pod is the pod that State is about. It may be nil, or terminating.
	Pod *corev1.Pod
	// Current is true if the node has live pods, all of the current template.
	Current bool
	// Available is true if the node is Ready and any live pod on it is available.
	Available bool
	// AvailableIn is how long until minReadySeconds has passed for a Ready pod.
	AvailableIn time.Duration
	// Ready is the node's condition. Silent is true if that is unknown, so that the status of its pods is stale.
	Ready, Silent bool
	// ReadinessChanged is when the node last became Ready, or ceased to be.
	ReadinessChanged time.Time
	// Leaving is true if someone has announced that it will go dark.
	Leaving bool
	// Churning is true if it is leaving, or is being added, as by an autoscaler.
	Churning bool
	// Shaky is true if its pod has lately crashed, or it is short of memory, disk or process IDs.
	Shaky bool

	// Template is the one that it was judged by.
	Template *Template
	// Parts is set by Combine.
	Parts []Node
	// Unchanged is true if the release has nothing new for the node, while it has for others.
	Unchanged bool
	// Fenced is true if it is on the wrong side of its DaemonSet's fence. Without a pod, it is then Outdated.
	Fenced bool
	// Departs is true if it is to lose its pod by that. It takes part only if another DaemonSet takes it on.
	Departs bool
	// Pods has all that its DaemonSet has there, or is to be handed.
	Pods []*corev1.Pod
}

// newNodeAge is how long a node that has joined during a rollout counts as being added.
const newNodeAge = 5 * time.Minute

// Judge places a node in the rollout, given the DaemonSet's pods on it. It
// returns false for a node that takes no part.
func (t *Template) Judge(node *corev1.Node, pods []*corev1.Pod, now time.Time) (n Node, takesPart bool) {
	if t.Mark.Holds() || t.Mark.Fences() {
		n, takesPart = t.judgeInTrial(node, pods, func(by *Template, pods []*corev1.Pod) (Node, bool) { return by.judge(node, pods, now) })
	} else {
		n, takesPart = t.judge(node, pods, now)
	}
	n.Pods = pods
	return n, takesPart
}

func (t *Template) judge(node *corev1.Node, pods []*corev1.Pod, now time.Time) (Node, bool) {
	fit := t.Fit(node)
	if fit == Excluded && !t.Selects(node) {
		return Node{}, false
	}
	n := Node{Name: node.Name, Object: node, Template: t, Ready: NodeReady(&node.Status), ReadinessChanged: ReadinessChanged(node)}
	ready := NodeCondition(&node.Status, corev1.NodeReady)
	n.Silent = ready != nil && ready.Status == corev1.ConditionUnknown
	everUp := ready != nil && ready.Reason != NeverUpdatedReason
	live := n.countPods(t, pods, now)
	joined := node.CreationTimestamp.After(t.Began)
	n.Leaving, n.Shaky = leaving(node, n.Pod), shaky(node, n.Pod, now)
	n.Churning = n.Leaving || (joined && now.Sub(node.CreationTimestamp.Time) < newNodeAge)

	switch {
	case fit == Excluded, fit == KeepOnly && !n.Current:
		n.State = Tainted
	case !n.Ready && everUp && !n.Leaving && !joined && t.touchedBefore(n.ReadinessChanged, n.Pod):
		n.State = Lost
	case !n.Ready:
		n.State = Offline
	case live != 1:
		n.State = Replacing
	case n.Current && n.Available:
		n.State = Updated
	case n.Current:
		n.State = Starting
	case fit == AfterOutage: // Ready again but still tainted: a pod deleted now would not be replaced.
		n.State = Offline
	case n.Available:
		n.State = Outdated
	case PodIs(n.Pod, corev1.ContainersReady) || PodIs(n.Pod, corev1.PodReady):
		n.State = Doubtful
	default:
		n.State = Broken
	}
	return n, true
}

// countPods fills in what the node's pods say, and returns how many are not being deleted.
func (n *Node) countPods(t *Template, pods []*corev1.Pod, now time.Time) (live int) {
	old := 0
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			if live == 0 {
				n.Pod = pod
			}
			continue
		}
		live++
		current := t.IsCurrent(pod)
		if !current {
			old++
		}
		if current || live == 1 {
			n.Pod = pod
		}
		available, wait := Availability(pod, t.MinReady, now)
		n.Available, n.AvailableIn = n.Available || (available && n.Ready), Sooner(n.AvailableIn, wait)
	}
	n.Current = live > 0 && old == 0
	return live
}

// touchedBefore reports whether this rollout changed the node before it went dark.
// It reads only timestamps, so that the answer survives a restart.
func (t *Template) touchedBefore(dark time.Time, pod *corev1.Pod) bool {
	var touched time.Time
	switch {
	case pod == nil:
		// A network plugin whose replacement is refused takes its node down and leaves
		// no pod to date the deletion by. Assume the worst of any node that was there.
		touched = t.Began
	case pod.DeletionTimestamp != nil:
		touched = pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
	case t.IsCurrent(pod):
		touched = pod.CreationTimestamp.Time
	default:
		return false
	}
	return !touched.Before(t.Began) && !touched.Truncate(time.Second).After(dark)
}
