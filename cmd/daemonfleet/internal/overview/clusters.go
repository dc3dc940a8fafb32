package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet"
)

// detail adds the stages and their clusters. Those that have never connected have no
// rollout, and are found by selects, which may be nil.
func (r *Rollout) detail(set *v1alpha1.FleetDaemonSet, rollouts []v1alpha1.ClusterRollout, clusters []v1alpha1.WorkloadCluster, selects func(*v1alpha1.WorkloadCluster) bool) {
	unseen, byStage := map[types.NamespacedName]*v1alpha1.WorkloadCluster{}, map[string][]Cluster{}
	for i, cluster := range clusters {
		unseen[types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}] = &clusters[i]
	}
	pins := map[string]string{}
	for _, pin := range set.Status.Pins {
		pins[pin.Cluster] = pin.Revision
	}
	slices.SortFunc(rollouts, func(a, b v1alpha1.ClusterRollout) int { return cmp.Compare(a.Name, b.Name) })
	for i := range rollouts {
		rollout := &rollouts[i]
		cluster := unseen[rollout.ClusterKey()]
		delete(unseen, rollout.ClusterKey())
		stage, described := rollout.Spec.Stage, r.withConnection(r.describeRollout(rollout, pins[rollout.Spec.Cluster.String()]), cluster)
		if cluster != nil && selects != nil && !selects(cluster) {
			stage, described = leaving, r.asLeaving(described)
		} else if described.State != Offline {
			r.add(&described)
		}
		byStage[stage] = append(byStage[stage], described)
	}
	for _, cluster := range unseen {
		if selects != nil && cluster.Status.ClusterUID == "" && selects(cluster) {
			stage := stageOf(set, cluster)
			byStage[stage] = append(byStage[stage], r.withConnection(Cluster{Name: cluster.Name, State: Waiting}, cluster))
		}
	}
	for _, s := range append(slices.Clone(set.Status.Stages), v1alpha1.StageStatus{Name: leaving}) {
		if s.Name != leaving || len(byStage[s.Name]) > 0 {
			r.addStage(s, byStage[s.Name])
		}
	}
}

// add sums a cluster's parts and gates up. A conflict holds nothing, so the status may have dropped it for what does.
func (r *Rollout) add(c *Cluster) {
	report := &c.rollout.Status
	c.Parts, r.Parts, r.Gates = withParts(nil, "", report.Parts), withParts(r.Parts, c.Name, report.Parts), withGates(r.Gates, c)
	isConflict := func(f v1alpha1.Failure) bool { return f.Reason == v1alpha1.FieldConflictReason }
	if at := slices.IndexFunc(report.Failures, isConflict); at >= 0 && !slices.ContainsFunc(r.Failures, isConflict) {
		r.Failures = append(slices.Clip(r.Failures), report.Failures[at])
	}
}

func (r *Rollout) addStage(status v1alpha1.StageStatus, clusters []Cluster) {
	stage := Stage{Name: status.Name, Nodes: status.Nodes, Clusters: append([]Cluster{}, clusters...)}
	if r.rolling == "" { // No node has a spec that is not planned.
		stage.Nodes.Updated = 0
	}
	slices.SortFunc(stage.Clusters, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	for i := range stage.Clusters {
		inventory := stage.Clusters[i].Inventory()
		stage.Runs, r.Runs = r.withRuns(stage.Runs, inventory), r.withRuns(r.Runs, inventory)
	}
	r.Stages = append(r.Stages, stage)
}

func (r *Rollout) asLeaving(c Cluster) Cluster {
	switch order := &c.rollout.Spec; {
	case c.State == Offline:
	case order.Action != v1alpha1.RemoveAction:
		c.State, c.Message, c.Next = Held, "it is no longer selected", r.steer("approve", " --removals")
	case len(order.HandOver) > 0:
		c.State, c.Message = Held, c.rollout.Status.Message
	}
	return c
}

// leaving can be no stage's name.
const leaving = "(leaving)"

func stageOf(set *v1alpha1.FleetDaemonSet, cluster *v1alpha1.WorkloadCluster) string {
	for _, stage := range set.Spec.Rollout.Stages {
		if selector, err := metav1.LabelSelectorAsSelector(&stage.ClusterSelector); err == nil && selector.Matches(labels.Set(cluster.Labels)) {
			return stage.Name
		}
	}
	return v1alpha1.RestStage
}

// shownAs gives the word for each state of a cluster that has answered a turn.
var shownAs = map[fleet.State]State{
	fleet.Updating: Updating, fleet.Updated: Updated, fleet.Failed: Failed, fleet.Held: Held, fleet.AwaitingConsent: Held, fleet.AwaitingWindow: Held,
}

// withConnection leaves a cluster as it is if its WorkloadCluster is nil.
func (r *Rollout) withConnection(c Cluster, cluster *v1alpha1.WorkloadCluster) Cluster {
	if cluster == nil {
		return c
	}
	if connected := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConnectedCondition); connected != nil && connected.Status != metav1.ConditionTrue {
		c.State, c.Message, c.LastKnown = Offline, connected.Reason+": "+connected.Message, connected.LastTransitionTime.Time
		c.Next = fmt.Sprintf("kubectl describe workloadcluster %s -n %s", cluster.Name, cluster.Namespace)
	} else if cluster.Spec.Paused && c.State != Updated {
		c.State, c.Message = Held, "the cluster is paused"
		c.Next = fmt.Sprintf(`kubectl patch workloadcluster %s -n %s --type=merge -p '{"spec":{"paused":false}}'`, cluster.Name, cluster.Namespace)
	}
	return c
}

// describeRollout is given the revision that the cluster is pinned to, or "".
func (r *Rollout) describeRollout(rollout *v1alpha1.ClusterRollout, pin string) Cluster {
	order, report, state := &rollout.Spec, &rollout.Status, fleet.ClusterState(rollout)
	c := Cluster{Name: order.Cluster.String(), State: Waiting, Nodes: v1alpha1.NodeCounts{Desired: report.Nodes.Desired}, Tally: r.tally(rollout), rollout: rollout}
	switch shown, answered := shownAs[state]; {
	case pin != "":
		c.PinnedTo, c.Failures = r.nameOf(pin), report.Failures
		c.State, c.Message, c.Next = Pinned, "to "+c.PinnedTo+": "+report.Message, r.steer("unpin", " --cluster "+c.Name)
	case order.Withdraw && report.Applied == "":
		c.State, c.Message, c.Failures = RolledBack, report.Message, report.RolledBackFailures
	case answered && (order.Revision == r.rolling || (order.Rollback && state == fleet.Failed)):
		c.State, c.Message, c.Nodes, c.Failures, c.Gates = shown, report.Message, report.Nodes, report.Failures, report.Gates
		if state == fleet.AwaitingConsent && order.Update.Strategy == v1alpha1.OTAStrategy {
			c.Next = r.steer("approve", " --cluster "+c.Name)
		} else if shown == Held {
			c.Next = r.holdingCommand(order.Stage)
		}
	case order.Rollback && r.Phase == v1alpha1.RolledBackPhase:
		c.State, c.Message, c.Failures = RolledBack, "back to "+r.nameOf(order.Revision)+": "+report.Message, report.RolledBackFailures
	default:
		c.State, c.Message, c.Next = r.describeWait(order)
	}
	return c
}

// describeWait is about a cluster that has not begun the spec's revision.
func (r *Rollout) describeWait(order *v1alpha1.ClusterRolloutSpec) (state State, message, next string) {
	switch next = r.holdingCommand(order.Stage); {
	case r.Phase == pendingPhase:
		return Waiting, "the change is not planned yet", ""
	case r.Stalled():
		return Waiting, "not touched", ""
	case next != "" && r.Phase == v1alpha1.PausedPhase:
		return Held, "the rollout is " + strings.ToLower(r.Reason), next
	case next != "":
		return Held, "stage " + order.Stage + " needs approval", next
	case len(order.Calendars) > 0:
		return Waiting, "waiting for its turn, within the windows of UpdatePolicy " + order.Calendars[0].Policy, ""
	}
	return Waiting, "waiting for its turn", ""
}

// holdingCommand ends the pause, freeze or wait for approval that holds a stage. It is empty if none does.
func (r *Rollout) holdingCommand(stage string) string {
	held := r.Phase == v1alpha1.PausedPhase || (r.Reason == v1alpha1.AwaitingApprovalReason && stage == r.Stage)
	if held && len(r.Next) > 0 {
		return r.Next[0]
	}
	return ""
}
