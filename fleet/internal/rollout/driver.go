package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/failures"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/fleet/internal/window"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

const (
	// ReportInterval is the least time between two reports that differ only in counts.
	ReportInterval = time.Second
	// RecheckInterval is how often something that only a request can tell is asked again.
	RecheckInterval = 10 * time.Second
	// ConflictPause lets a cache catch up with the write that came before ours.
	ConflictPause = 100 * time.Millisecond
	// heartbeatPoll is how often a canary's Lease is read once its soak is over.
	heartbeatPoll = time.Second
)

// Driver carries out one ClusterRollout. What it remembers only saves requests or
// time: a new one, given the same order and report, keeps the same bounds.
type Driver struct {
	cluster Cluster
	// paused is the cluster's own pause.
	paused bool

	// downtime is that before this driver's first pass, and inheritedDeadline the one that it then found.
	downtime          health.Downtime
	inheritedDeadline *metav1.Time
	reportedAt        time.Time
	lastDryRun        dryRun
	denial            failures.Denial
	// unansweredSince is when a webhook began not to answer, or zero.
	unansweredSince time.Time
	heartbeats      health.Heartbeats
	// The histories are of the turn historyTurn. They have more than the report keeps.
	history          health.History
	companionHistory health.CompanionHistory
	historyTurn      int64
	gates            gateWatch
	pulls            pullWatch
	// classHeartbeats are those of the nodes that try the content for a class, by its name.
	classHeartbeats map[string]health.Heartbeats
	// createdPods has when each trial pod was made that the watch has not shown.
	createdPods map[string]time.Time
}

// NewDriver returns a driver for a cluster, which may be paused. DownSince is when the cluster last had one, if that is known.
func NewDriver(cluster Cluster, paused bool, downSince time.Time) *Driver {
	return &Driver{cluster: cluster, paused: paused, downtime: health.Downtime{From: downSince}, createdPods: map[string]time.Time{}}
}

// observation is what one pass did and saw.
type observation struct {
	applied
	now    time.Time
	window window.State
	paused bool
	// downtime is set until a report has made up for it.
	downtime *health.Downtime

	// snapshot and progress are nil if the cluster has no DaemonSet of ours. Content is what that one is marked with.
	snapshot *reconcilers.Snapshot
	progress *tracker.Progress
	content  string
	// turn and nodes are zero unless that is the order's content.
	turn    health.Turn
	nodes   health.NodeVerdicts
	daemons []daemon
	// companions is zero unless the order is being run, too. Stale is set if they could not all be read.
	companions      health.CompanionVerdicts
	companionsStale bool
	// nodeList has the nodes as their objects show them.
	nodeList []tracker.Node
	// nodeStep is the step that the cluster has yet to pass.
	nodeStep protocol.NodeStep
	// gates and choice are zero unless the order is taken up.
	gates  gateVerdicts
	choice choice
	trials trials
	// deleted is what was done about old pods.
	deleted podupdater.Decision
}

// withholdsProof reports whether a health gate has yet to pass, or a guarded node to be confirmed.
func (o *observation) withholdsProof() bool {
	return o.gates.withholdsProof() || o.trials.guarded() != nil
}

// takenUp reports whether the cluster's own controller has taken up what we have applied.
func (o *observation) takenUp(order *v1alpha1.ClusterRolloutSpec) bool {
	hasOrder := o.generation != 0 && o.progress != nil && o.content == order.Content
	return hasOrder && o.progress.Generation == o.generation && o.progress.Observed
}

// Drive applies the order, looks at the result, deletes the pods that may go, and reports. It returns when to do so again.
func (d *Driver) Drive(ctx context.Context, rollout *v1alpha1.ClusterRollout) (time.Duration, error) {
	if d.downtime.To.IsZero() {
		d.downtime.To, d.inheritedDeadline = d.cluster.Now(), rollout.Status.Deadline
	}
	if d.awaitsOwnPods() {
		return trialPoll, nil
	}
	windowState := window.At(rollout.Spec.Calendars, d.cluster.Now())
	result := d.apply(ctx, rollout, windowState)
	if apierrors.IsConflict(result.err) {
		return 0, result.err
	}
	seen := d.observe(ctx, rollout, result, windowState)
	if seen.takenUp(&rollout.Spec) {
		seen.choice = choose(rollout, &seen)
		seen.choice = narrowToTrials(rollout, &seen)
		d.watchGates(ctx, rollout, &seen)
	}
	if d.prePull(ctx, rollout, &seen); seen.takenUp(&rollout.Spec) {
		seen.err = d.replacePods(ctx, rollout, &seen)
	}
	if apierrors.IsConflict(seen.err) {
		return 0, seen.err
	}
	next := newReport(rollout, &seen)
	if loggable := seen.loggable(); loggable != nil {
		next.recheckIn(d.cluster.AttachLogs(ctx, &rollout.Spec, &next.ClusterRolloutStatus, loggable))
	}
	if seen.progress != nil {
		next = d.awaitHeartbeats(ctx, rollout, next, &seen)
	}
	if seen.takenUp(&rollout.Spec) && next.Classes != nil {
		next = d.proveClasses(ctx, &rollout.Spec, next, &seen)
	}
	wait, err := d.reportIfChanged(ctx, rollout, &next.ClusterRolloutStatus, seen.now)
	return recheck.Soonest(next.recheckAfter, wait), errors.Join(seen.err, err)
}

// replacePods starts on as many nodes as the order allows.
func (d *Driver) replacePods(ctx context.Context, rollout *v1alpha1.ClusterRollout, seen *observation) error {
	err := seen.err
	if protocol.UpdatedByUs(&rollout.Spec) {
		seen.deleted, err = d.cluster.DeletePods(ctx, seen.snapshot, deletionRules(rollout, seen))
		d.history.Touch(nodesOf(seen.deleted.Delete), seen.nodeList, seen.now)
	}
	return errors.Join(err, d.expose(ctx, rollout, seen))
}

// observe measures the DaemonSet and judges its nodes.
func (d *Driver) observe(ctx context.Context, rollout *v1alpha1.ClusterRollout, result applied, windowState window.State) observation {
	order, seen := &rollout.Spec, observation{applied: result, now: d.cluster.Now(), window: windowState, paused: d.paused}
	if d.inheritedDeadline != nil && d.inheritedDeadline.Equal(rollout.Status.Deadline) {
		seen.downtime = &d.downtime
	}
	if d.historyTurn != rollout.Status.Turn {
		d.companionHistory = nil
	}
	if seen.awaitsHooks {
		hook := d.runHooks(ctx, rollout, false)
		seen.companions, d.companionHistory = health.JudgeCompanions(health.Turn{Order: order, Report: &rollout.Status, Now: seen.now}, hook.Companions, d.companionHistory)
		seen.recheckAfter = recheck.Soonest(seen.recheckAfter, hook.Again, seen.companions.RecheckAfter)
		d.history, d.historyTurn = d.recall(rollout), rollout.Status.Turn
	}
	seen.snapshot = d.cluster.Snapshot(seen.now)
	if seen.snapshot == nil {
		return seen
	}
	marks := seen.snapshot.DaemonSet().Annotations
	seen.progress, seen.content = new(tracker.Measure(seen.snapshot)), marks[v1alpha1.ContentAnnotation]
	seen.recheckAfter = recheck.Soonest(seen.recheckAfter, d.cluster.MissingPodCauses(ctx, order, seen.progress))
	if seen.content != order.Content || seen.awaitsHooks {
		return seen
	}
	seen.daemons = daemonsIn(seen.snapshot, seen.progress)
	seen.turn = health.Turn{Order: order, Report: &rollout.Status, TemplateID: ship.TemplateID(marks), SameTemplate: sameTemplates(seen.daemons), Now: seen.now}
	failing := failingPods(seen.progress)
	seen.nodeList = tracker.Nodes(seen.snapshot)
	seen.nodes, d.history = health.JudgeNodes(seen.turn, seen.nodeList, seen.progress.Failures, d.recall(rollout))
	d.historyTurn = rollout.Status.Turn
	if d.tendTrials(ctx, rollout, &seen); len(seen.nodes.States) > 0 { // Budgets, counts and verdicts must go by the same states.
		seen.snapshot = seen.snapshot.WithStates(seen.nodes.States)
		seen.progress = new(tracker.Measure(seen.snapshot))
	}
	if seen.generation != 0 {
		d.judgeCompanions(ctx, rollout, &seen, failing)
	}
	seen.progress.Failures = slices.Concat(seen.nodes.Blamed, blamedPods(seen.companions)) // Those whose logs may be asked for.
	if protocol.UpdatedByUs(order) {
		seen.nodeStep = protocol.NextNodeStep(order, rollout.Status.Step.ProvenNodes, seen.progress.Desired)
	}
	return seen
}

// recall returns the history of the turn that the report is about.
func (d *Driver) recall(rollout *v1alpha1.ClusterRollout) health.History {
	if d.history != nil && d.historyTurn == rollout.Status.Turn {
		return d.history
	}
	return health.Recall(rollout.Status.NodeRecords)
}

// awaitHeartbeats withholds a canary's new proof, or a step's, until its nodes have been heard from.
func (d *Driver) awaitHeartbeats(ctx context.Context, rollout *v1alpha1.ClusterRollout, next report, seen *observation) report {
	var result health.Result
	switch allowance := rollout.Spec.Allowance; {
	case allowance != nil && next.ProvenTime != nil && rollout.Status.ProvenTime == nil:
		if result = d.hearFrom(ctx, seen.progress.HealthyNodes, *allowance, next.HealthySince); result.Outcome != health.Pass {
			next.ProvenTime = nil
		}
	case allowance == nil && next.stepSoaked:
		if result = d.hearFrom(ctx, seen.progress.HealthyNodes, seen.nodeStep.Nodes, next.Step.HealthySince); result.Outcome == health.Pass {
			next.Step = v1alpha1.StepStatus{ProvenNodes: seen.nodeStep.Nodes}
			next.recheckIn(ConflictPause)
		}
	}
	if result.Outcome == health.Pending {
		next.Message = plain(result.Reason)
		next.recheckIn(heartbeatPoll)
	}
	return next
}

func (d *Driver) hearFrom(ctx context.Context, nodes []string, count int32, soakBegan *metav1.Time) (result health.Result) {
	var readings []health.Heartbeat
	for _, node := range nodes[:min(len(nodes), max(1, int(count)))] {
		at, err := d.cluster.Heartbeat(ctx, node)
		readings = append(readings, health.Heartbeat{Node: node, Time: at, Err: err})
	}
	result, d.heartbeats = health.AwaitHeartbeats(soakBegan.Time, readings, d.heartbeats)
	return result
}

// reportIfChanged writes a report that has news. If that can wait, and the last report is recent, it returns for how long.
func (d *Driver) reportIfChanged(ctx context.Context, rollout *v1alpha1.ClusterRollout, next *v1alpha1.ClusterRolloutStatus, now time.Time) (time.Duration, error) {
	if equality.Semantic.DeepEqual(next, &rollout.Status) {
		return 0, nil
	}
	if wait := ReportInterval - now.Sub(d.reportedAt); wait > 0 && !urgent(next, &rollout.Status) {
		return wait, nil
	}
	return 0, d.report(ctx, rollout, *next)
}

// urgent reports whether the planner, or the next pass, would act on the difference between two reports.
func urgent(next, last *v1alpha1.ClusterRolloutStatus) bool {
	newAnswer := next.ObservedGeneration != last.ObservedGeneration || next.Turn != last.Turn || next.State != last.State
	newFailure := next.Failed != last.Failed || next.Nodes.Failed > last.Nodes.Failed
	newProof := (next.ProvenTime == nil) != (last.ProvenTime == nil) || (next.HealthySince == nil && last.HealthySince != nil)
	newStep := next.Step.ProvenNodes != last.Step.ProvenNodes || !next.Step.HealthySince.Equal(last.Step.HealthySince)
	newTrial := !slices.EqualFunc(next.Trials, last.Trials, func(a, b v1alpha1.NodeTrial) bool {
		return a.Node == b.Node && a.Tries == b.Tries && a.Timer == b.Timer && a.Reason == b.Reason &&
			a.ArmedTime.Equal(b.ArmedTime) && a.QueuedTime.Equal(b.QueuedTime) && a.ReadyTime.Equal(b.ReadyTime) && a.RefusedTime.Equal(b.RefusedTime)
	})
	return newAnswer || newFailure || newProof || newStep || newTrial
}

func (d *Driver) report(ctx context.Context, rollout *v1alpha1.ClusterRollout, status v1alpha1.ClusterRolloutStatus) error {
	if err := d.cluster.Report(ctx, rollout, status); err != nil {
		return fmt.Errorf("reporting to the hub: %w", err)
	}
	d.reportedAt = d.cluster.Now()
	return nil
}
