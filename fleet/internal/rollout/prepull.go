package rollout

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/gates"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
)

// pullWatch is what is known of the nodes that fetch one content's images.
type pullWatch struct {
	content string
	pulls   map[string]gates.Pull
	askedAt time.Time
	verdict v1alpha1.GateStatus
	// cleared is true if the cluster is known to have no pod that pulls, and leftOver if it may have though none is wanted.
	cleared, leftOver bool
}

// pullsAhead is false of a rollback, whose images the nodes have had, and which must not wait.
func pullsAhead(order *v1alpha1.ClusterRolloutSpec) bool {
	return order.Update.PrePull && protocol.UpdatedByUs(order) && !order.Rollback
}

// prePull has the next wave of nodes fetch the images, and withholds every node that lacks them.
func (d *Driver) prePull(ctx context.Context, rollout *v1alpha1.ClusterRollout, seen *observation) {
	order, w := &rollout.Spec, &d.pulls
	if w.content != order.Content {
		w.content, w.pulls, w.verdict = order.Content, map[string]gates.Pull{}, v1alpha1.GateStatus{}
	}
	pulling := pullsAhead(order) && seen.takenUp(order)
	var wave []string
	if reported := gates.Named(rollout.Status.Gates, gates.PrePull); pulling && reported.Verdict == v1alpha1.FailVerdict {
		w.verdict = reported
	} else if pulling && !order.Paused && !outOfWindow(rollout, seen.window) && !seen.gates.Failed {
		size := min(int(protocol.LocalBudget(order, seen.progress.Desired)), podupdater.BurstReplicas, len(seen.choice.admitted))
		wave = seen.choice.admitted[:size]
	} else {
		w.verdict = v1alpha1.GateStatus{}
	}
	d.fetch(ctx, rollout, seen, wave)
	if !pulling {
		return
	}
	seen.choice = seen.choice.only(slices.DeleteFunc(slices.Clone(wave), func(node string) bool { return !w.pulls[node].Done }))
	if w.verdict.Verdict != "" {
		awaited := seen.gates.Awaited
		seen.gates.all = append(seen.gates.all, w.verdict)
		seen.gates.Sum = gates.Add(seen.gates.all)
		seen.gates.Awaited = seen.gates.Awaited || awaited
	}
}

// fetch asks the cluster only while a node of the wave lacks the images, or a pod that pulls may be left.
func (d *Driver) fetch(ctx context.Context, rollout *v1alpha1.ClusterRollout, seen *observation, wave []string) {
	order, w := &rollout.Spec, &d.pulls
	var lacking []*corev1.Node
	for _, node := range seen.choice.cluster.Nodes {
		if slices.Contains(wave, node.Name) && !w.pulls[node.Name].Done {
			lacking = append(lacking, node.Object)
		}
	}
	clears := !w.cleared && (w.leftOver || order.Update.PrePull) && !seen.paused
	if len(lacking) == 0 && !clears {
		return
	}
	every := min(closeLook(order), 2*time.Second)
	seen.recheckAfter = recheck.Soonest(seen.recheckAfter, every)
	if seen.now.Sub(w.askedAt) < every/2 {
		return
	}
	pulls, err := d.cluster.PrePull(ctx, order, seen.daemonSets(), lacking)
	w.askedAt, w.cleared, w.leftOver = seen.now, err == nil && len(lacking) == 0, true
	for _, pull := range pulls {
		pull.Problem = reconcilers.PlainText(pull.Problem, maxFigureBytes)
		w.pulls[pull.Node] = pull
	}
	if len(lacking) > 0 {
		w.judge(wave, err, gateTurn(rollout, seen))
	}
}

func (w *pullWatch) judge(wave []string, err error, turn gates.Turn) {
	pulls := make([]gates.Pull, len(wave))
	for i, node := range wave {
		pulls[i] = w.pulls[node]
		pulls[i].Node = node
	}
	if err != nil {
		w.verdict = v1alpha1.GateStatus{Name: gates.PrePull, Verdict: v1alpha1.PendingVerdict, Node: wave[0], Message: reconcilers.PlainText(err.Error(), maxFigureBytes)}
		return
	}
	w.verdict = gates.JudgePulls(pulls, w.verdict, turn)
}
