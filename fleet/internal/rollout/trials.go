package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// trialPoll is how often a timer or a refusal is looked at.
const trialPoll = time.Second

// trials is what one pass has found of fences and trial pods. It is zero if there are none.
type trials struct {
	*exposure.Trial
	// left has the nodes that wait for the end of the trial.
	left map[string]bool
	// stops is true if a node has failed in a way that no further node may be risked for.
	stops bool
	err   error
}

// guarded returns the record of the node whose timer runs, or nil.
func (t trials) guarded() *v1alpha1.NodeTrial {
	if t.Trial == nil {
		return nil
	}
	return t.Guarding()
}

// awaitsOwnPods reports whether the watch has yet to show a trial pod that we have made. Its node's budget would look unspent.
func (d *Driver) awaitsOwnPods() bool {
	if len(d.createdPods) == 0 {
		return false
	}
	now := d.cluster.Now()
	maps.DeleteFunc(d.createdPods, func(_ string, at time.Time) bool { return now.Sub(at) > ship.WatchPatience })
	if snapshot := d.cluster.Snapshot(now); snapshot != nil {
		for _, ds := range snapshot.Trials() {
			for _, node := range ds.Nodes {
				for _, pod := range node.Current {
					delete(d.createdPods, pod.Name)
				}
			}
		}
	}
	return len(d.createdPods) > 0
}

// tendTrials takes the trial pods further, and corrects the verdicts on nodes by what only their records tell.
func (d *Driver) tendTrials(ctx context.Context, rollout *v1alpha1.ClusterRollout, seen *observation) {
	order, last, daemonSets := &rollout.Spec, &rollout.Status, seen.snapshot.Trials()
	if len(daemonSets) == 0 {
		return
	}
	whole := last.ProvenTime != nil && last.Allowance == nil && order.Allowance == nil && last.Movable == 0
	t := &seen.trials
	t.Trial = &exposure.Trial{
		Order: order, DaemonSets: daemonSets, Records: slices.Clone(last.Trials), Now: seen.now, RunningSince: d.cluster.RunningSince(),
		Frozen: order.Paused || last.Failed || health.CheckPods(seen.turn, seen.progress, seen.nodes).Outcome == health.Fail || outOfWindow(rollout, seen.window), Verdicts: verdictsForTimers(seen),
		Proven: whole && seen.progress.Healthy > 0 && !last.Failed && last.Nodes.Failed == 0,
	}
	if seen.takenUp(order) {
		t.err = d.take(ctx, t.Trial, t.Tend())
	}
	if order.Allowance == nil && seen.progress.Healthy > 0 {
		t.left = t.Latecomers()
	}
	for _, node := range seen.nodeList {
		if _, judged := seen.nodes.States[node.Name]; t.left[node.Name] && node.State.Old() && !judged {
			seen.nodes.States[node.Name] = tracker.NodeExcused
		}
	}
	seen.blameTrials()
}

func verdictsForTimers(seen *observation) map[string]exposure.Verdict {
	verdicts := map[string]exposure.Verdict{}
	for _, node := range seen.nodeList {
		state, corrected := seen.nodes.States[node.Name]
		switch {
		case slices.Contains(seen.nodes.FailedNames, node.Name), state == tracker.NodeExcused:
			verdicts[node.Name] = exposure.GivenUp
		case state == tracker.NodeOffline, !corrected && node.State == tracker.NodeOffline:
			verdicts[node.Name] = exposure.Offline
		case corrected:
			verdicts[node.Name] = exposure.Shaky
		}
	}
	return verdicts
}

func (d *Driver) take(ctx context.Context, t *exposure.Trial, steps []exposure.Step) (first error) {
	if len(steps) == 0 {
		return nil
	}
	for i, err := range d.cluster.Expose(ctx, steps) {
		if steps[i].Action == exposure.Create && err == nil {
			d.createdPods[steps[i].Pod.Name] = d.cluster.Now()
		}
		if err = t.Note(steps[i], err); first == nil {
			first = err
		}
	}
	return first
}

// blameTrials counts a node whose trial has failed as one whose new pod never came up. It has a healthy old one, which must not free its budget.
func (o *observation) blameTrials() {
	records := o.trials.Records
	if unfit := o.trials.Unfit(); unfit != nil {
		records, o.trials.stops = append(slices.Clip(records), *unfit), true
	}
	for _, record := range records {
		if record.Message == "" || slices.Contains(o.nodes.FailedNames, record.Node) {
			continue
		}
		failure := tracker.Failure{Node: record.Node, Owner: record.DaemonSet, Reason: record.Reason, Message: record.Message}
		if record.Reason == "" {
			failure.Reason, o.recheckAfter = v1alpha1.RejectedReason, recheck.Soonest(o.recheckAfter, trialPoll)
			o.nodes.Troubled++
		} else {
			o.nodes.States[record.Node], o.nodes.FailedNames = tracker.NodeStarting, append(o.nodes.FailedNames, record.Node)
			o.nodes.Failed, o.nodes.FailedInTransit = o.nodes.Failed+1, o.nodes.FailedInTransit+1
		}
		o.nodes.Blamed = append(o.nodes.Blamed, failure)
		o.trials.stops = o.trials.stops || record.Reason == v1alpha1.RevertedByClusterReason
	}
}

// narrowToTrials withholds the nodes that must wait for one which is guarded, or has lost its trial pod.
func narrowToTrials(rollout *v1alpha1.ClusterRollout, seen *observation) choice {
	c := seen.choice
	if seen.trials.Trial == nil {
		return c
	}
	c.admitted = seen.trials.Narrow(c.admitted, func(name string) bool {
		isBroken := func(node tracker.Node) bool { return node.Name == name && node.State == tracker.NodeBroken }
		return rollout.Spec.Update.Strategy != v1alpha1.OTAStrategy && slices.ContainsFunc(seen.nodeList, isBroken)
	})
	return c.only(c.admitted)
}

// expose starts on the nodes that no deletion would update, and then moves the DaemonSets' marks on.
func (d *Driver) expose(ctx context.Context, rollout *v1alpha1.ClusterRollout, seen *observation) error {
	t := seen.trials
	if t.Trial == nil {
		return nil
	}
	err := errors.Join(t.err, d.take(ctx, t.Trial, t.Begin(seen.deleted.Expose)))
	if t.guarded() != nil || slices.ContainsFunc(t.Records, func(r v1alpha1.NodeTrial) bool { return r.RefusedTime != nil && r.Reason == "" }) {
		seen.recheckAfter = recheck.Soonest(seen.recheckAfter, trialPoll)
	}
	wish := t.Wish(t.left)
	if wish.IsZero() {
		return err
	}
	seen.recheckAfter = recheck.Soonest(seen.recheckAfter, ConflictPause)
	shipment, writeErr := d.cluster.DryRun(ctx, rollout, wish)
	if writeErr == nil {
		writeErr = shipment.Apply(ctx)
	}
	return errors.Join(err, writeErr)
}

// describeTrials says what a trial pod waits for, or nothing.
func describeTrials(order *v1alpha1.ClusterRolloutSpec, t trials) string {
	if record := t.guarded(); record != nil && order.FailSafe != nil && record.Tries > 0 {
		return fmt.Sprintf("node %s is guarded until its pod has been Ready for %s, and reverts after %s without word from the hub",
			record.Node, order.ConfirmAfter.Value(), order.FailSafe.RevertAfter.Value())
	}
	if t.Trial == nil {
		return ""
	}
	for _, ds := range t.DaemonSets {
		for _, node := range ds.Nodes {
			if at := slices.IndexFunc(node.Current, func(pod *corev1.Pod) bool { return trial.IsHeld(pod) && pod.Spec.NodeName == "" }); at >= 0 {
				return fmt.Sprintf("trial pod %s on node %s waits for the scheduler", node.Current[at].Name, node.Name)
			}
		}
	}
	return ""
}

// isUnprovenInstall reports whether a DaemonSet with these annotations is still behind the fence of its first install, or is not there at all.
func isUnprovenInstall(marks map[string]string) bool {
	mark := trial.MarkIn(marks)
	return marks == nil || (mark.Fences() && mark.New)
}
