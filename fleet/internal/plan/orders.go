package plan

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
)

// nextOrders returns the order that each cluster is left with.
func nextOrders(r *release, intents []intent, grants grants) []v1alpha1.ClusterRolloutSpec {
	orders, steps := make([]v1alpha1.ClusterRolloutSpec, len(intents)), stepsOf(r, intents)
	classes := classTrialsOf(r, intents)
	for at := range intents {
		orders[at] = nextOrder(r, &intents[at], grants.each[at])
		orders[at].Steps = steps.of(&orders[at])
		if orders[at].Health.BuiltIn != "" { // It is a trial.
			orders[at].Classes = classes.of(intents[at].cluster)
		}
	}
	return orders
}

func nextOrder(r *release, i *intent, g grant) v1alpha1.ClusterRolloutSpec {
	order := i.withSettings(r)
	order.Action, order.Paused, order.Stable, order.ApprovedRemoval, order.Grant = i.action, i.pause, i.isStable, i.approvedRemoval, g.Grant
	order.Health, order.Waived, order.Classes = v1alpha1.Health{}, false, nil
	order.Withdraw = !g.newTurn && r.withdrawsFrom(i.cluster)
	if order.HandOver = nil; i.leaving() {
		if i.action == v1alpha1.RemoveAction {
			order.HandOver = i.handOver
		}
		return order
	}
	onTrial := i.staysOnTrial()
	if i.hasTarget || g.newTurn {
		order.Revision, order.Tailoring, order.Content = i.target.revision, i.target.tailoring, i.target.content
	}
	if g.newTurn {
		onTrial = i.target.purpose == protocol.Trial
		order.Action, order.Turn, order.Attempt = v1alpha1.RunAction, order.Turn+1, r.progress.Attempt
		order.Paused, order.Stable, order.Rollback, order.Repair = false, !onTrial, i.target.purpose == protocol.Rollback, i.suspectsOldPods()
	}
	order.Consent, order.Soak, order.Overwrite = v1alpha1.Consent{}, "", r.steering.overwrite
	if order.Revision == r.current.Hash || order.Rollback || i.pinned() || (order.Stable && cmp.Or(r.specHalt, r.progress.Halt) != nil) {
		order.Consent = r.steering.consents[i.name]
	}
	if onTrial {
		order.Soak, order.Waived = soakOf(r, i.cluster, order.Allowance != nil), r.stages[i.stage].waived
		order.Health = v1alpha1.Health{BuiltIn: cmp.Or(r.rules.Health.BuiltIn, v1alpha1.EnforceGates), Checks: r.rules.Health.Checks}
	}
	return order
}

// suspectsOldPods reports whether a new turn is to repair the pods of the last that wrote anything.
func (i *intent) suspectsOldPods() bool {
	order, report := i.order, i.report
	replacesContent := report.Applied != "" && report.Applied == order.Content && order.Content != i.target.content
	if !replacesContent {
		return order.Repair
	}
	troubled := report.Failed || report.Nodes.Failed > 0
	unproven := report.ProvenTime == nil && (!i.isStable || order.Repair || i.needsRepair())
	return troubled || unproven
}

// soakOf gives the last nodes of a cluster no less time to fail than the canary had.
func soakOf(r *release, c *cluster, isCanary bool) v1alpha1.Duration {
	switch {
	case r.steering.expedite:
		return ""
	case isCanary, canaryNodes(r.rules) > 0 && r.rules.Canary.Soak.Value() > r.stages[c.stage].Soak.Value():
		return r.rules.Canary.Soak
	}
	return r.stages[c.stage].Soak
}

// withSettings returns the cluster's order, with what the spec and its UpdatePolicies now say.
func (c *cluster) withSettings(r *release) v1alpha1.ClusterRolloutSpec {
	order := withSetSettings(r, *c.order)
	order.Update, order.Limits, order.Calendars = c.update, c.limits.maxUnavailable, c.limits.calendars
	if !c.leaving() {
		order.Stage = r.stages[c.stage].Name
	}
	return order
}

// withSetSettings returns an order with the settings that are the same for every cluster.
func withSetSettings(r *release, order v1alpha1.ClusterRolloutSpec) v1alpha1.ClusterRolloutSpec {
	order.FailAfter, order.ProgressDeadline, order.Removals = r.rules.FailAfter, r.rules.ProgressDeadline, r.rules.Removals
	order.Adopt, order.DeletionPolicy, order.CanarySelector = r.set.Spec.Adopt, r.set.Spec.DeletionPolicy, r.rules.Canary.NodeSelector
	order.Exposure, order.FailSafe, order.ConfirmAfter = r.rules.Exposure, r.rules.FailSafe, ""
	if order.FailSafe != nil && !r.steering.expedite {
		order.ConfirmAfter = r.rules.Canary.Soak
	}
	order.SecretsVersion = ptr.Deref(r.secretsVersion, order.SecretsVersion)
	return order
}

// changedOrders returns the orders that differ from what is stored.
func changedOrders(clusters []*cluster) (orders []Order) {
	for _, c := range clusters {
		if c.order.Cluster.UID != "" && (c.rollout == nil || !protocol.SameOrder(c.order, &c.rollout.Spec)) {
			orders = append(orders, Order{Rollout: c.rollout, Spec: *c.order})
		}
	}
	return orders
}
