package rollout

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/fleet/internal/window"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// applied is what a pass has done about the order's objects.
type applied struct {
	// generation is the sum of the DaemonSets' after our last apply. It is zero unless the order is being run.
	generation int64
	shippedAt  time.Time
	adopted    bool
	// awaitsHooks is true if the turn has begun, and its DaemonSets are held back for a hook.
	awaitsHooks bool
	conflicts   []string

	// removed is true if the daemon has been taken off for good, and withdrawn if a failed install has.
	removed, withdrawn bool
	// removalWait is what a removal waits for.
	removalWait string
	// withheld is true if the order was not applied, for a pause or a window.
	withheld bool
	// obstacle is what keeps it from being applied, and cleared is true if one has gone.
	obstacle obstacle
	cleared  bool
	// err is trouble that may pass.
	err          error
	recheckAfter time.Duration
}

// obstacle is why an order cannot be applied. It is zero if nothing is in the way.
type obstacle struct {
	refusal *ship.Refusal
	removal *v1alpha1.Removal
	// unrecorded is what the order would replace unawares.
	unrecorded unrecorded
}

// dryRun is what the check of one generation of the order ran into.
type dryRun struct {
	obstacle
	generation int64
	at         time.Time
}

// apply brings the cluster's objects to the order, if it may, and takes the order's grant.
func (d *Driver) apply(ctx context.Context, rollout *v1alpha1.ClusterRollout, windowState window.State) applied {
	result := d.carryOut(ctx, rollout, windowState)
	if apierrors.IsConflict(result.err) {
		return result
	}
	if refusal := d.lastingRefusal(result.err, rollout); refusal != nil {
		d.lastDryRun.obstacle = obstacle{refusal: refusal}
		result.obstacle, result.err = d.lastDryRun.obstacle, nil
	}
	// A grant is used only once the hub has recorded that we hold it. The planner can
	// thus hand out what no order and no report shows, and nothing is spent twice.
	if result.generation != 0 && protocol.Exceeds(rollout.Spec.Grant, rollout.Status.Grant) {
		if err := d.report(ctx, rollout, grantAck(rollout)); err != nil {
			result.generation, result.err = 0, err
		}
	}
	return result
}

// lastingRefusal returns the cluster's "no", unless that may yet prove a "not now".
func (d *Driver) lastingRefusal(err error, rollout *v1alpha1.ClusterRollout) *ship.Refusal {
	step := stepOf(rollout)
	refusal, refused := errors.AsType[*ship.Refusal](err)
	isNew, now := refused && step != protocol.Refused && step != protocol.HalfApplied, d.cluster.Now()
	mayPass, unanswered := isNew && refusal.MayPass, isNew && refusal.Unanswered
	if !unanswered {
		d.unansweredSince = time.Time{}
	} else if d.unansweredSince.IsZero() {
		d.unansweredSince = now
	}
	if lasts := d.denial.Lasts(mayPass, now); mayPass && !lasts {
		return nil
	}
	if unanswered && now.Sub(d.unansweredSince) < rollout.Spec.ProgressDeadline.Value() {
		return nil
	}
	return refusal
}

func (d *Driver) carryOut(ctx context.Context, rollout *v1alpha1.ClusterRollout, windowState window.State) applied {
	switch order, step := &rollout.Spec, stepOf(rollout); {
	case d.paused, order.Action == v1alpha1.HoldAction:
		return applied{}
	case order.Action == v1alpha1.RemoveAction:
		wait, err := d.cluster.Remove(ctx, order)
		return applied{removed: err == nil && wait == "", removalWait: wait, err: err}
	case order.Withdraw && rollout.Status.Applied != "" && isUnprovenInstall(d.liveMarks()):
		removal := *order
		removal.DeletionPolicy = "" // What it has created goes, and what it has adopted stays.
		_, err := d.cluster.Remove(ctx, &removal)
		return applied{withdrawn: err == nil, err: err}
	case step == protocol.Idle:
		return applied{}
	case step == protocol.Refused, step == protocol.AwaitingApproval:
		return d.recheckObstacle(ctx, rollout)
	case step == protocol.HalfApplied && d.obstacleStands(rollout):
		return applied{obstacle: d.lastDryRun.obstacle}
	}
	return d.run(ctx, rollout, windowState)
}

// obstacleStands reports whether this very order has met one, too recently to be tried again.
func (d *Driver) obstacleStands(rollout *v1alpha1.ClusterRollout) bool {
	last := d.lastDryRun
	return last.obstacle != obstacle{} && last.generation == rollout.Generation && d.cluster.Now().Sub(last.at) < RecheckInterval
}

// recheckObstacle writes nothing, even if the way is clear now: the turn is gone.
func (d *Driver) recheckObstacle(ctx context.Context, rollout *v1alpha1.ClusterRollout) (result applied) {
	if !d.obstacleStands(rollout) {
		_, result.err = d.dryRun(ctx, rollout)
	}
	result.obstacle = d.lastDryRun.obstacle
	result.cleared = result.err == nil && result.obstacle == obstacle{}
	return result
}

// run writes the order if that is due.
func (d *Driver) run(ctx context.Context, rollout *v1alpha1.ClusterRollout, windowState window.State) applied {
	due, again, err := d.cluster.Due(ctx, &rollout.Spec)
	if err != nil {
		return applied{err: err, recheckAfter: again}
	}
	if due || stepOf(rollout) == protocol.Offered {
		if withholds(rollout, windowState, d.liveMarks()) {
			return applied{withheld: true, recheckAfter: again}
		}
		if met, err := d.write(ctx, rollout); err != nil || met != (obstacle{}) {
			return applied{obstacle: met, err: err, recheckAfter: again}
		}
		again = ConflictPause
	}
	if stepOf(rollout) == protocol.HalfApplied { // It is whole now.
		if err := d.report(ctx, rollout, startedReport(rollout, d.cluster.Now())); err != nil {
			return applied{err: err}
		}
	}
	shipped := d.cluster.Shipped()
	return applied{generation: shipped.Generation, shippedAt: shipped.At, adopted: shipped.Adopted, awaitsHooks: shipped.AwaitsHooks, conflicts: d.cluster.Conflicts(), recheckAfter: again}
}

func (d *Driver) write(ctx context.Context, rollout *v1alpha1.ClusterRollout) (obstacle, error) {
	shipment, err := d.dryRun(ctx, rollout)
	if err != nil || d.lastDryRun.obstacle != (obstacle{}) {
		return d.lastDryRun.obstacle, err
	}
	// The cluster has just answered, and is still untouched. Saying so first lets
	// the planner take back a turn that has not been begun, and no other.
	if stepOf(rollout) == protocol.Offered {
		if err := d.begin(ctx, rollout, shipment); err != nil {
			return obstacle{}, err
		}
	}
	return obstacle{}, shipment.Apply(ctx)
}

// begin reports that a turn has been taken up, with how the nodes and the companions were before it.
func (d *Driver) begin(ctx context.Context, rollout *v1alpha1.ClusterRollout, shipment Shipment) error {
	before, err := shipment.Baseline(ctx)
	if err != nil {
		return err
	}
	now, history := d.cluster.Now(), health.History{}
	if snapshot := d.cluster.Snapshot(now); snapshot != nil {
		history = health.Begin(health.Turn{Order: &rollout.Spec, Report: &rollout.Status, Now: now}, tracker.Nodes(snapshot), d.recall(rollout))
	}
	status := startedReport(rollout, now)
	status.NodeRecords = history.Records(func(string) bool { return false })
	status.Parts = health.BeginCompanions(before, rollout.Status.Parts, now)
	status.Parts = status.Parts[:min(len(status.Parts), maxParts)]
	status.CompanionsChanged, status.Adopted = status.CompanionsChanged || shipment.ChangesCompanions, shipment.Adopts
	err = d.report(ctx, rollout, status)
	if d.history, d.companionHistory = nil, nil; err == nil { // After an error, the report may have been written all the same.
		d.history, d.historyTurn = history, status.Turn
	}
	return err
}

func (d *Driver) dryRun(ctx context.Context, rollout *v1alpha1.ClusterRollout) (Shipment, error) {
	d.lastDryRun = dryRun{generation: rollout.Generation, at: d.cluster.Now()}
	live, err := d.findUnrecorded(ctx, rollout)
	if err != nil {
		return Shipment{}, err
	}
	if live.holds(rollout) {
		d.lastDryRun.unrecorded = live
		return Shipment{}, nil
	}
	shipment, err := d.cluster.DryRun(ctx, rollout, exposure.Wish{})
	d.lastDryRun.removal, d.lastDryRun.at = unapprovedRemoval(&rollout.Spec, shipment), d.cluster.Now()
	return shipment, err
}

func (d *Driver) findUnrecorded(ctx context.Context, rollout *v1alpha1.ClusterRollout) (unrecorded, error) {
	live := unrecordedIn(d.liveMarks(), rollout)
	if live == (unrecorded{}) {
		return live, nil
	}
	known, err := d.cluster.HubKnows(ctx, live.revision)
	live.unknown = !known
	return live, err
}

// liveMarks returns the annotations of our DaemonSet, or nil if the cluster has none.
func (d *Driver) liveMarks() map[string]string {
	if snapshot := d.cluster.Snapshot(d.cluster.Now()); snapshot != nil {
		return snapshot.DaemonSet().Annotations
	}
	return nil
}
