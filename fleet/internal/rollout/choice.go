package rollout

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/classes"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// choice says which nodes may be updated next, as far as the canary's selector and the classes go.
type choice struct {
	cluster classes.Cluster
	classes []v1alpha1.ClassStatus
	// admitted are in their order. Withheld has the others that wait.
	admitted []string
	withheld map[string]bool
	// exhausted is true if nodes wait, and none is admitted. Outside the canary, awaitedClass then names the class of one.
	exhausted    bool
	awaitedClass string
}

func choose(rollout *v1alpha1.ClusterRollout, seen *observation) (c choice) {
	order := &rollout.Spec
	if order.Health.BuiltIn == "" && !pullsAhead(order) && seen.trials.Trial == nil {
		return c
	}
	c.cluster = classes.Cluster{Rules: order.Classes, Nodes: tracker.Nodes(seen.snapshot), Failed: seen.nodes.FailedNames, Now: seen.now}
	if protocol.UpdatedByUs(order) {
		c.cluster.Queue = podupdater.Queue(seen.snapshot, deletionRules(rollout, seen))
	}
	if c.cluster.Names = classes.Sort(order.Classes, c.cluster.Nodes); order.Classes != nil {
		c.classes = classes.Survey(c.cluster, rollout.Status.Classes)
	}
	chosen := chosenNodes(order, c.cluster.Nodes)
	switch c.admitted = c.cluster.Queue; {
	case order.Allowance != nil && order.CanarySelector != nil && !order.Waived:
		c.admitted = slices.DeleteFunc(slices.Clone(c.admitted), func(node string) bool { return !chosen[node] })
	case order.Allowance == nil && order.Classes != nil:
		c.admitted, c.awaitedClass = classes.Admit(c.cluster, c.classes, func(node string) bool { return chosen[node] })
	}
	c.exhausted = len(c.admitted) == 0 && len(c.cluster.Queue) > 0
	return c.only(c.admitted)
}

// only withholds every node of the queue but these.
func (c choice) only(nodes []string) choice {
	if c.withheld = nil; len(nodes) < len(c.cluster.Queue) {
		c.withheld = make(map[string]bool, len(c.cluster.Queue))
		for _, node := range c.cluster.Queue {
			c.withheld[node] = true
		}
		for _, node := range nodes {
			delete(c.withheld, node)
		}
	}
	return c
}

// chosenNodes returns those that could be the canary, and match its selector. One that cannot be read matches none, and the planner says so.
func chosenNodes(order *v1alpha1.ClusterRolloutSpec, nodes []tracker.Node) map[string]bool {
	chosen := map[string]bool{}
	if selector, err := metav1.LabelSelectorAsSelector(order.CanarySelector); err == nil && order.CanarySelector != nil {
		for _, node := range nodes {
			if node.Ready && node.State != tracker.NodeTainted && selector.Matches(labels.Set(node.Object.Labels)) {
				chosen[node.Name] = true
			}
		}
	}
	return chosen
}

func canaryNodes(order *v1alpha1.ClusterRolloutSpec, seen *observation) int32 {
	if order.CanarySelector == nil || seen.snapshot == nil {
		return 0
	}
	return int32(len(chosenNodes(order, tracker.Nodes(seen.snapshot))))
}

// lacksCanary reports whether the canary's selector has left the cluster no node to try.
func lacksCanary(seen *observation, w work) bool {
	return seen.choice.exhausted && !w.awaitsClass && w.Moved == 0
}

// proveClasses passes each class that has had a healthy node for a whole soak: the cluster's, or else its own.
func (d *Driver) proveClasses(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, next report, seen *observation) report {
	heard := d.classHeartbeats
	next.Classes, d.classHeartbeats = slices.Clone(seen.choice.classes), map[string]health.Heartbeats{}
	for i, class := range next.Classes {
		if class.HealthySince == nil || seen.withholdsProof() {
			continue
		}
		proven := next.ProvenTime != nil && next.WitnessTime != nil && classes.Witnessed(seen.choice.cluster, class.Name, next.WitnessTime.Time)
		if left := class.HealthySince.Add(order.Classes.Soak.Value()).Sub(seen.now); !proven && order.Allowance == nil {
			var wait time.Duration
			proven, wait = d.soakClass(ctx, class, left, heard[class.Name])
			next.recheckIn(wait)
		}
		if proven {
			next.Classes[i] = v1alpha1.ClassStatus{Name: class.Name, State: v1alpha1.ProvenClass}
			next.recheckIn(ConflictPause)
		}
	}
	return next
}

// soakClass reports whether a class's own soak is over, and its node has been heard from since. If not, it says when to ask again.
func (d *Driver) soakClass(ctx context.Context, class v1alpha1.ClassStatus, left time.Duration, heard health.Heartbeats) (bool, time.Duration) {
	if left > 0 {
		return false, left
	}
	at, err := d.cluster.Heartbeat(ctx, class.Node)
	result, heard := health.AwaitHeartbeats(class.HealthySince.Time, []health.Heartbeat{{Node: class.Node, Time: at, Err: err}}, heard)
	d.classHeartbeats[class.Name] = heard
	return result.Outcome == health.Pass, heartbeatPoll
}
