package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/failures"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/internal/inventory"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// controllerPatience is how long a DaemonSet may go unobserved before status says so.
const controllerPatience = 15 * time.Second

const waitingForTurn = "waiting for its turn"

// report is a status in the making.
type report struct {
	v1alpha1.ClusterRolloutStatus
	// recheckAfter is when time alone will change it, or zero.
	recheckAfter time.Duration
	// stepSoaked is true if a step lacks only the heartbeats of its nodes.
	stepSoaked bool
}

func (r *report) recheckIn(wait time.Duration) {
	r.recheckAfter = recheck.Soonest(r.recheckAfter, wait)
}

// blame adds trouble of the whole cluster.
func (r *report) blame(order *v1alpha1.ClusterRolloutSpec, reason, message string) {
	r.Failures = append(r.Failures, v1alpha1.Failure{Cluster: order.Cluster.String(), Reason: reason, Message: message, Count: 1})
}

func plain(text string) string { return reconcilers.PlainText(text, failures.MaxMessageBytes) }

// startedReport says that a turn has been taken up.
func startedReport(rollout *v1alpha1.ClusterRollout, now time.Time) v1alpha1.ClusterRolloutStatus {
	order, last := &rollout.Spec, &rollout.Status
	status := v1alpha1.ClusterRolloutStatus{
		ObservedGeneration: rollout.Generation, Turn: order.Turn, State: v1alpha1.UpdatingState, Message: "applying the revision",
		Nodes: v1alpha1.NodeCounts{Desired: last.Nodes.Desired, Available: last.Nodes.Available, Offline: last.Nodes.Offline},
		Grant: order.Grant, Down: last.Down, Wanted: ptr.Deref(order.Share, 0), Applied: order.Content, AppliedTime: last.AppliedTime, Trusted: last.Trusted,
		UnavailableBefore: last.UnavailableBefore, Step: v1alpha1.StepStatus{ProvenNodes: last.Step.ProvenNodes}, NodeRecords: last.NodeRecords,
		Parts: last.Parts, CompanionsChanged: last.CompanionsChanged, Adopted: last.Adopted, Inventory: last.Inventory, RolledBackFailures: rolledBackFailures(rollout),
	}
	if last.Applied != order.Content || last.AppliedTime == nil {
		status.AppliedTime, status.UnavailableBefore = new(metav1.NewTime(now).Rfc3339Copy()), protocol.Unavailable(last.Nodes)
		status.Step, status.CompanionsChanged = v1alpha1.StepStatus{}, false
	}
	return status
}

// rolledBackFailures keeps why a cluster was rolled back, since the pods that failed are then gone.
func rolledBackFailures(rollout *v1alpha1.ClusterRollout) []v1alpha1.Failure {
	switch order, last := &rollout.Spec, &rollout.Status; {
	case !order.Rollback && !order.Withdraw:
		return nil
	case (last.Turn != order.Turn || order.Withdraw) && last.RolledBackFailures == nil:
		return last.Failures
	default:
		return last.RolledBackFailures
	}
}

// grantAck is the last report, with the order's grant.
func grantAck(rollout *v1alpha1.ClusterRollout) v1alpha1.ClusterRolloutStatus {
	status := rollout.Status
	if !ptr.Equal(status.Allowance, rollout.Spec.Allowance) {
		status.ProvenTime, status.HealthySince = nil, nil
	}
	status.Grant = rollout.Spec.Grant
	return status
}

// newReport returns the report on an order, after a pass.
func newReport(rollout *v1alpha1.ClusterRollout, seen *observation) report {
	order := &rollout.Spec
	r := withOutcome(withNodes(carriedOver(rollout, seen), order, seen), rollout, seen)
	if r.Inventory = inventoryOf(rollout, seen); seen.err != nil {
		r.Message = seen.err.Error()
	} else if seen.paused {
		r.Message = "the cluster is paused"
	}
	for _, conflict := range seen.conflicts {
		r.blame(order, v1alpha1.FieldConflictReason, conflict)
	}
	r.Message, r.Failures = plain(r.Message), failures.Group(r.Failures)
	return r
}

// carriedOver returns what stands until there is news of it.
func carriedOver(rollout *v1alpha1.ClusterRollout, seen *observation) (r report) {
	order, last := &rollout.Spec, &rollout.Status
	if stepOf(rollout) != protocol.Offered {
		r.ClusterRolloutStatus = *last
		r.Failures, r.Inconclusive = nil, false
	}
	switch { // Neither a pause nor silence fails a cluster. One that has failed stays so.
	case r.Failed:
	case seen.paused:
		r.Deadline = nil
	case seen.downtime != nil:
		r.Deadline = seen.downtime.Postpone(r.Deadline, order.ProgressDeadline.Value())
	}
	r.ObservedGeneration, r.Turn = rollout.Generation, order.Turn
	r.Applied, r.AppliedTime, r.Trusted = cmp.Or(last.Applied, seen.content), last.AppliedTime, last.Trusted
	r.Grant, r.Down, r.UnavailableBefore = order.Grant, last.Down, last.UnavailableBefore
	r.Step.ProvenNodes, r.NodeRecords = last.Step.ProvenNodes, last.NodeRecords
	r.Parts, r.CompanionsChanged, r.Adopted = last.Parts, last.CompanionsChanged, last.Adopted
	r.RolledBackFailures = rolledBackFailures(rollout)
	if seen.generation != 0 {
		r.Adopted = seen.adopted
	}
	if (r.Allowance == nil) != (last.Allowance == nil) || protocol.Exceeds(r.Grant, last.Grant) {
		r.ProvenTime = nil // It says nothing of the nodes that the new grant lets move.
	}
	r.recheckAfter = recheck.Soonest(seen.recheckAfter, seen.nodes.RecheckAfter)
	return r
}

// withNodes adds the counts of nodes, and their trouble.
func withNodes(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation) report {
	r.Nodes, r.CanaryNodes = v1alpha1.NodeCounts{}, canaryNodes(order, seen)
	progress := seen.progress
	if progress == nil {
		return r
	}
	r.Nodes = v1alpha1.NodeCounts{Desired: progress.Desired, Available: progress.Available, Offline: progress.Offline}
	r.UnavailableBefore = min(r.UnavailableBefore, protocol.Unavailable(r.Nodes)) // Some were only between pods.
	if seen.content != order.Content {
		return r
	}
	r.Nodes.Updated, r.Nodes.Failed, r.Nodes.Unwell, r.Nodes.Stranded = progress.Updated, seen.nodes.Failed, seen.nodes.Unwell, progress.Stranded
	if r.NodeRecords, r.Trials = seen.nodes.Records, nil; seen.trials.Trial != nil {
		for _, record := range seen.trials.Records {
			record.Message = plain(record.Message)
			r.Trials = append(r.Trials, record)
		}
	}
	r.recheckIn(progress.RecheckAfter)
	for _, f := range seen.nodes.Blamed {
		r.Failures = append(r.Failures, failureIn(order, f))
	}
	return r
}

// inventoryOf calls no pod current before the cluster's controller has seen the template.
func inventoryOf(rollout *v1alpha1.ClusterRollout, seen *observation) []v1alpha1.NodeGroup {
	if seen.snapshot == nil || seen.removed || seen.withdrawn {
		return nil
	}
	revision := seen.snapshot.DaemonSet().Annotations[v1alpha1.RevisionAnnotation]
	if !seen.progress.Observed {
		revision = ""
	} else if seen.content == rollout.Spec.Content { // Many revisions may come to one content.
		revision = rollout.Spec.Revision
	}
	return inventory.Bounded(inventory.Of(tracker.NodeGroups(seen.snapshot), revision, seen.nodes.FailedNames, rollout.Status.Inventory))
}

func failureIn(order *v1alpha1.ClusterRolloutSpec, f tracker.Failure) v1alpha1.Failure {
	return v1alpha1.Failure{Cluster: order.Cluster.String(), Node: f.Node, Pod: f.Pod, Reason: f.Reason, Message: f.Message, ExitCode: f.ExitCode, Count: 1}
}

// withOutcome adds what has become of the turn.
func withOutcome(r report, rollout *v1alpha1.ClusterRollout, seen *observation) report {
	switch order := &rollout.Spec; {
	case seen.removed:
		r.ClusterRolloutStatus = v1alpha1.ClusterRolloutStatus{ObservedGeneration: r.ObservedGeneration, Turn: r.Turn}
		return givenUp(r, seen, protocol.Removed, "the daemon is removed")
	case seen.withdrawn, order.Withdraw && r.Applied == "":
		r.ClusterRolloutStatus = v1alpha1.ClusterRolloutStatus{ObservedGeneration: r.ObservedGeneration, Turn: r.Turn, Grant: r.Grant, RolledBackFailures: r.RolledBackFailures}
		return givenUp(r, seen, protocol.Idle, "the install was stopped, and is taken off")
	case seen.obstacle.unrecorded != unrecorded{}:
		return foundUnrecorded(r, seen)
	case seen.obstacle != obstacle{}:
		return obstructed(r, order, seen)
	case order.Action == v1alpha1.RemoveAction:
		return givenUp(r, seen, protocol.Idle, cmp.Or(seen.removalWait, "the DaemonSet is being deleted"))
	case order.Action == v1alpha1.HoldAction, stepOf(rollout) == protocol.Idle, seen.cleared, seen.withheld && order.Paused:
		return givenUp(r, seen, protocol.Idle, waitingForTurn)
	case seen.withheld:
		return givenUp(r, seen, protocol.AwaitingWindow, cmp.Or(seen.window.Closed, waitingForTurn))
	case seen.awaitsHooks:
		return awaitingHooks(r, order, seen)
	case seen.takenUp(order):
		return reportProgress(r, rollout, seen)
	case seen.generation != 0:
		return awaitingController(r, order, seen)
	case seen.err != nil:
		return stalled(r, order, seen, seen.err.Error())
	}
	return r
}

// givenUp ends the turn without its work done.
func givenUp(r report, seen *observation, step protocol.Step, message string) report {
	r.State, r.Message, r.Failed, r.Removal, r.UnknownRevision = v1alpha1.RolloutState(step), message, false, nil, ""
	r.Movable, r.Wanted, r.HealthySince, r.ProvenTime, r.Deadline = 0, 0, nil, nil, nil
	r.Step.HealthySince, r.Step.WitnessTime, r.Gates, r.Classes = nil, nil, nil, nil
	r.Down = min(r.Down, ptr.Deref(seen.progress, tracker.Progress{}).Down)
	return r
}

func obstructed(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation) report {
	r.recheckIn(RecheckInterval)
	if refusal := seen.obstacle.refusal; refusal != nil {
		if order.Action == v1alpha1.RunAction && protocol.Step(r.State).UnderWay() {
			return halfApplied(r, order, seen, refusal)
		}
		r = givenUp(r, seen, protocol.Refused, refusal.Message)
		r.Failed = true
		r.blame(order, refusal.Reason, refusal.Message)
		return r
	}
	removal := seen.obstacle.removal
	r = givenUp(r, seen, protocol.AwaitingApproval, "the change would take the daemon off "+english.Plural(int(removal.Nodes), "node", ""))
	r.Removal = removal
	return r
}

// foundUnrecorded hands the turn back, and tells the planner what the cluster runs. Without a time, that is no record of a write.
func foundUnrecorded(r report, seen *observation) report {
	live := seen.obstacle.unrecorded
	r.Applied, r.AppliedTime = live.content, nil
	if !live.unknown {
		return givenUp(r, seen, protocol.Idle, waitingForTurn)
	}
	r = givenUp(r, seen, protocol.AwaitingApproval, fmt.Sprintf("it runs revision %s, which the hub does not know", live.revision))
	r.UnknownRevision = live.revision
	r.recheckIn(RecheckInterval)
	return r
}

// halfApplied keeps the turn: handing it back would pass the cluster off as untouched, and let the next one begin.
func halfApplied(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation, refusal *ship.Refusal) report {
	r.State, r.Message = v1alpha1.HalfAppliedState, "the revision is applied in part: "+refusal.Message
	r.Movable, r.Wanted, r.HealthySince, r.ProvenTime = 0, 0, nil, nil
	r.blame(order, refusal.Reason, refusal.Message)
	return stalled(r, order, seen, r.Message)
}

func awaitingController(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation) report {
	r.Message = "waiting for the cluster's DaemonSet controller"
	if wasDeleted := r.Healthy > 0 && r.Nodes.Available == 0; wasDeleted && protocol.Step(r.State).Finished() {
		r.State = v1alpha1.CatchingUpState
	}
	if wait := controllerPatience - seen.now.Sub(seen.shippedAt); wait > 0 {
		r.recheckIn(min(wait, ship.WatchPatience))
	} else if seen.progress != nil && seen.progress.Generation == seen.generation {
		r.Message = "no DaemonSet controller answers in this cluster: if it runs without one, set daemonController: Fleet in a FleetPolicy"
		r.blame(order, v1alpha1.NoDaemonSetControllerReason, r.Message)
	}
	return stalled(r, order, seen, r.Message)
}

// stalled keeps the deadline of a turn that has begun, in a pass that could not judge its pods.
func stalled(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation, cause string) report {
	if !protocol.Step(r.State).UnderWay() {
		return r
	}
	return assessed(r, order, health.CheckDeadline(health.EvidenceIn(&r.ClusterRolloutStatus), order, health.Pace{Healthy: r.Healthy}, seen.now), cause)
}

// assessed adds an assessment. Cause is what the cluster waits for, in case it has missed its deadline.
func assessed(r report, order *v1alpha1.ClusterRolloutSpec, a health.Assessment, cause string) report {
	r.ClusterRolloutStatus = a.Into(r.ClusterRolloutStatus)
	r.recheckIn(a.RecheckAfter)
	if a.MissedDeadline {
		r.Failed, r.Message = true, fmt.Sprintf("no progress for %s: %s", order.ProgressDeadline, cause)
		r.blame(order, v1alpha1.ProgressDeadlineExceededReason, r.Message)
	}
	return r
}
