package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
)

// work is what is left of a turn, once a pass has deleted its pods.
type work struct {
	podupdater.Decision
	// inFlight is true while a node that we wait for is between pods.
	inFlight bool
	// troubled is true while a node or a companion may yet fail.
	troubled bool
	// out is true while a DaemonSet serves on no node.
	out         bool
	outOfWindow bool
	// canarySpent is true if the allowance lets no more nodes move, and stepSpent if a step does.
	canarySpent, stepSpent bool
	// awaitsClass is true if every node that is left waits for its class to be proven.
	awaitsClass bool
}

// begins reports whether this pass has started on a node.
func (w work) begins() bool { return len(w.Delete)+len(w.Expose) > 0 }

func workOf(rollout *v1alpha1.ClusterRollout, seen *observation) work {
	order, progress := &rollout.Spec, seen.progress
	w := work{
		Decision: seen.deleted, troubled: seen.nodes.Troubled > 0 || seen.companions.Outcome == health.Pending || seen.companionsStale || seen.gates.Awaited || seen.trials.guarded() != nil,
		out:         slices.ContainsFunc(seen.daemons, daemon.isOut),
		outOfWindow: outOfWindow(rollout, seen.window),
	}
	switch order.Update.Strategy {
	case v1alpha1.OnDeleteStrategy:
		w.Decision = podupdater.Decision{AwaitingConsent: progress.Outdated, Down: progress.Down, Moved: progress.Moved}
	case v1alpha1.RollingUpdateStrategy:
		w.Decision = podupdater.Decision{Movable: progress.Outdated, Down: progress.Down, Moved: progress.Moved}
	default:
		w.canarySpent = order.Allowance != nil && (w.Moved >= *order.Allowance || seen.choice.exhausted)
		w.awaitsClass = order.Allowance == nil && seen.choice.exhausted
		w.stepSpent = order.Allowance == nil && seen.nodeStep.Nodes > 0 && w.Moved >= seen.nodeStep.Nodes && w.Untried == 0
	}
	w.inFlight = w.begins() || progress.InTransit-progress.Churning > seen.nodes.FailedInTransit
	return w
}

// reportProgress reports on an order that is being run.
func reportProgress(r report, rollout *v1alpha1.ClusterRollout, seen *observation) report {
	order, progress, w := &rollout.Spec, seen.progress, workOf(rollout, seen)
	step := nextStep(stepOf(rollout), w)
	r.State = v1alpha1.RolloutState(step)
	r.Nodes.AwaitingConsent, r.Movable, r.Moved, r.Healthy = w.AwaitingConsent, w.Movable, w.Moved, progress.Healthy
	r.Down, r.Wanted = grantUse(rollout, seen, step, w)
	r.Message, r.Parts = describe(r, order, seen, w), partsOf(seen)
	r = withGates(withCompanions(r, order, seen), order, seen)
	r.Classes, r.Inconclusive = seen.choice.classes, r.Inconclusive || lacksCanary(seen, w)

	mayMove := w.Movable > 0 && !w.canarySpent && !w.outOfWindow
	pods, awaitsCompanions := health.CheckPods(seen.turn, progress, seen.nodes), seen.companions.Outcome != health.Pass
	observed := health.Observation{
		Turn: seen.turn, Progress: progress, Nodes: seen.nodes, Pods: pods, Moved: w.Moved, Movable: w.Movable,
		Settled: !w.inFlight && !mayMove && !awaitsCompanions && (progress.Healthy > 0 || w.Moved == 0), Unread: seen.companionsStale || seen.withholdsProof(),
	}
	r = withNodeStep(r, seen, observed, w)
	soakingStep := w.stepSpent && r.Step.HealthySince != nil
	observed.Starved = soakingStep || isStarved(order, seen, w)
	assessment := health.Assess(health.EvidenceIn(&r.ClusterRolloutStatus), observed)
	r.Failed = pods.Outcome == health.Fail || seen.companions.Outcome == health.Fail || seen.gates.Failed || seen.trials.stops
	if pods.Outcome == health.Fail {
		r.Message += "; " + pods.Reason
	}
	assessment.MissedDeadline = assessment.MissedDeadline && !r.Failed // What has failed says more.
	r = assessed(r, order, assessment, r.Message)

	r.Message += describeSoak(r, order, seen, soakingStep)
	if w.Movable > 0 && !seen.window.Until.IsZero() {
		r.recheckIn(seen.window.Until.Sub(seen.now))
	}
	return r
}

// isStarved reports whether nothing moves, for a reason that the cluster's deadline is not about.
// A companion has a deadline of its own, as has the first node of a class. A health gate needs none.
func isStarved(order *v1alpha1.ClusterRolloutSpec, seen *observation, w work) bool {
	awaitsOthers := seen.companions.Outcome != health.Pass || w.awaitsClass || seen.gates.Awaited || seen.trials.guarded() != nil
	ungranted := order.Paused || ptr.Deref(order.Share, 1) == 0
	return !w.inFlight && (awaitsOthers || (ungranted && w.Movable > 0 && w.Down == 0))
}

// withNodeStep soaks the step that holds the cluster's other nodes back, or that will once the canary has passed.
func withNodeStep(r report, seen *observation, observed health.Observation, w work) report {
	if seen.nodeStep.Nodes == 0 || w.Movable == 0 {
		r.Step = v1alpha1.StepStatus{ProvenNodes: r.Step.ProvenNodes}
		if r.ProvenTime != nil && r.Allowance == nil && seen.progress.Outdated == 0 { // A straggler need not wait for what these have shown.
			r.Step.ProvenNodes = max(r.Step.ProvenNodes, min(r.Healthy, seen.nodeStep.Nodes))
		}
		return r
	}
	assessment := health.AssessStep(r.Step, seen.nodeStep, observed, w.inFlight || w.Untried > 0 || seen.companions.Outcome != health.Pass)
	r.Step, r.stepSoaked = assessment.StepStatus, assessment.Soaked
	r.recheckIn(assessment.RecheckAfter)
	return r
}

// describeSoak is empty while trouble matters more.
func describeSoak(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation, soakingStep bool) string {
	switch {
	case seen.nodes.Failed+seen.nodes.Troubled > 0, seen.gates.Stops, r.Inconclusive:
	case soakingStep:
		return soakingUntil(r.Step.HealthySince, seen.nodeStep.Soak)
	case r.ProvenTime == nil:
		return soakingUntil(r.HealthySince, order.Soak)
	}
	return ""
}

func soakingUntil(since *metav1.Time, soak v1alpha1.Duration) string {
	if since == nil || soak.Value() == 0 {
		return ""
	}
	return "; soaking until " + since.Add(soak.Value()).UTC().Format(time.TimeOnly) + " UTC"
}

// nextStep moves a turn that has begun on.
func nextStep(step protocol.Step, w work) protocol.Step {
	hasWork := w.Movable > 0 || w.begins()
	finishesWave := step == protocol.Updating && w.inFlight
	switch {
	case w.Movable > 0 && w.outOfWindow && !finishesWave:
		return protocol.AwaitingWindow
	case step == protocol.Updating && (hasWork || w.inFlight || w.troubled):
		return protocol.Updating
	case hasWork, w.inFlight && (step == protocol.CatchingUp || (w.out && step.Finished())):
		return protocol.CatchingUp
	case w.AwaitingConsent > 0:
		return protocol.AwaitingConsent
	}
	return protocol.Updated
}

// grantUse returns how much of its share a cluster uses, and how much it could.
func grantUse(rollout *v1alpha1.ClusterRollout, seen *observation, step protocol.Step, w work) (down, wanted int32) {
	order := &rollout.Spec
	mayMove := w.Movable > 0 && !w.canarySpent && !w.stepSpent && !w.awaitsClass && !frozen(rollout, seen)
	switch {
	case !step.ReplacesPods() && order.Stable:
		return 0, 0 // A pod that breaks after the turn is no doing of ours,
	case !step.ReplacesPods():
		return seen.nodes.Failed, 0 // unless it fails the revision.
	case order.Share == nil || !mayMove:
		return w.Down, 0
	}
	return w.Down, min(protocol.LocalBudget(order, seen.progress.Desired), w.Down+w.Movable)
}
