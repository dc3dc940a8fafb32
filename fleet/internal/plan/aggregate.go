package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/failures"
)

// standing is the one count under which a cluster appears.
type standing uint8

const (
	updated standing = iota
	updating
	waiting
	awaitingWindow
	offline
	failed
	standings
)

func (m *member) stands() standing {
	switch state, has := m.state(), m.runs(m.current); {
	case !m.connected:
		return offline
	case has && state != "" && m.report.Failed:
		return failed
	case has && state == v1alpha1.UpdatedState:
		return updated
	case has && state == v1alpha1.AwaitingWindowState, !has && m.window.Closed != "":
		return awaitingWindow
	case !has, m.paused, m.next.Paused, m.starved(), state == v1alpha1.AwaitingConsentState, state == v1alpha1.AwaitingApprovalState:
		return waiting
	}
	return updating
}

// tally is clusters, counted.
type tally struct {
	count [standings]int32
	first [standings]*member
	nodes v1alpha1.NodeCounts
}

func (t *tally) add(m *member) {
	s, nodes := m.stands(), &m.report.Nodes
	t.count[s], t.first[s] = t.count[s]+1, cmp.Or(t.first[s], m)
	t.nodes.Desired += nodes.Desired
	if m.speaksOfCurrent() {
		t.nodes.Updated += nodes.Updated
		t.nodes.AwaitingConsent += nodes.AwaitingConsent
		t.nodes.Failed += nodes.Failed
	}
	if m.connected {
		t.nodes.Available += nodes.Available
		t.nodes.Offline += nodes.Offline
	} else {
		t.nodes.Offline += nodes.Desired
	}
}

// speaksOfCurrent keeps the trouble of an earlier revision from being charged to this one.
func (m *member) speaksOfCurrent() bool {
	return m.next.Content == m.current.content && m.state() != ""
}

func (t *tally) clusters() v1alpha1.ClusterCounts {
	c := t.count
	return v1alpha1.ClusterCounts{
		Total:   c[updated] + c[updating] + c[waiting] + c[awaitingWindow] + c[offline] + c[failed],
		Updated: c[updated], Updating: c[updating], Waiting: c[waiting], AwaitingWindow: c[awaitingWindow], Offline: c[offline], Failed: c[failed],
	}
}

// sumUp writes the status, as things stand after this pass's orders.
func (p *pass) sumUp() {
	var all tally
	var troubles []v1alpha1.Failure
	for _, m := range p.selected {
		if all.add(m); m.speaksOfCurrent() {
			troubles = append(troubles, m.report.Failures...)
		}
	}
	p.Status.Clusters, p.Status.Nodes, p.Status.Stages = all.clusters(), all.nodes, nil
	for _, s := range p.stages {
		var t tally
		for _, m := range s.members {
			t.add(m)
		}
		if len(s.members) > 0 || s.Name != v1alpha1.RestStage {
			p.Status.Stages = append(p.Status.Stages, v1alpha1.StageStatus{Name: s.Name, Clusters: t.clusters(), Nodes: t.nodes})
		}
	}
	// The pods that failed are gone after a rollback, but why it happened must stay.
	if halt := p.progress.Halt; halt == nil || halt.RollbackTo == "" || p.Set.Status.Progress.Halt == nil {
		if halt != nil {
			troubles = p.troublesAtHalt()
		}
		p.Status.Failures = failures.Group(troubles)
	}
	v := p.verdict(&all)
	v.write(&p.Status, p.Set, p.Now)
	if was := readyReason(&p.Set.Status); v.phase != p.Set.Status.Phase || (v.reason != was && v.reason != v1alpha1.ProgressingReason) {
		if v.reason != v1alpha1.ProgressingReason || len(p.Events) == 0 {
			p.tell(v.stalled() || v.reason == v1alpha1.ClusterSilentReason, v.reason, "%s", v.message)
		}
	}
}

// troublesAtHalt goes by the standing orders, since this pass may have replaced them.
func (p *pass) troublesAtHalt() (troubles []v1alpha1.Failure) {
	for _, m := range p.selected {
		if m.standing.Content == m.current.content && m.report.Turn == m.standing.Turn {
			troubles = append(troubles, m.report.Failures...)
		}
	}
	return troubles
}

func (p *pass) verdict(t *tally) verdict {
	total := len(p.selected)
	done := fmt.Sprintf("%d of %d clusters are updated", t.count[updated], total)
	if len(p.stages) > 1 && p.Status.Stage != "" {
		done = fmt.Sprintf("stage %s: %s", p.Status.Stage, done)
	}
	queued := first(p.selected, func(m *member) bool {
		return m.canAct() && m.window.Closed == "" && (!m.runs(m.current) || m.needsTurn() || m.starved())
	})
	silent := first(p.selected, func(m *member) bool { return m.runs(m.current) && m.midTurn() && !m.canAct() && !m.excused() })
	removing := first(p.leaving, (*member).canAct)
	soaking := first(p.selected, func(m *member) bool { return m.trying && m.started() && !m.failed() && !m.proven() && !m.starved() })
	stuck := soaking == nil && p.wait.reason != v1alpha1.AwaitingApprovalReason
	switch halt := p.progress.Halt; {
	case halt != nil:
		return p.halted(halt)
	case p.Invalid != nil:
		return verdict{v1alpha1.FailedPhase, v1alpha1.InvalidSpecReason, p.Invalid.Error()}
	case p.steering.refused != "":
		return verdict{v1alpha1.FailedPhase, v1alpha1.InvalidSpecReason, p.steering.refused}
	case p.rules.Paused && (p.stable != p.current || int(t.count[updated]) < total):
		return verdict{v1alpha1.PausedPhase, v1alpha1.PausedReason, fmt.Sprintf("%s; spec.rollout.paused is set: `daemonfleet resume %s`", done, p.Set.Name)}
	case t.count[updating] > 0 && p.wait.reason != v1alpha1.ClusterSilentReason:
		return progressing(v1alpha1.ProgressingReason, "%s; %s", done, t.first[updating].says())
	case p.Status.Removals != nil:
		r := p.Status.Removals
		return verdict{v1alpha1.AwaitingApprovalPhase, v1alpha1.RemovalsHeldReason, fmt.Sprintf(
			"the daemon would be taken off %s in %s (%s): mend the selectors, or `daemonfleet approve %s --removals`",
			english.Plural(int(r.Nodes), "node", ""), english.Plural(int(r.Clusters), "cluster", ""), strings.Join(r.Examples, ", "), p.Set.Name)}
	case t.count[failed] > 0 && stuck:
		return verdict{v1alpha1.FailedPhase, v1alpha1.ClusterFailedReason, fmt.Sprintf("%d of %d clusters have failed; %s", t.count[failed], total, t.first[failed].says())}
	case queued != nil && p.clog != nil:
		return verdict{v1alpha1.FailedPhase, v1alpha1.NodesFailedReason, "failed nodes use up maxUnavailableNodes: mend or delete them, or raise it; " + p.clog.says()}
	case p.wait.reason != "":
		return verdict{p.wait.phase, p.wait.reason, done + "; " + p.wait.message}
	case total == 0 && p.current.Claims:
		return progressing(v1alpha1.NoClustersReason, "no WorkloadCluster matches spec.clusterSelector and has a DaemonClaim")
	case total == 0:
		return progressing(v1alpha1.NoClustersReason, "no WorkloadCluster matches spec.clusterSelector")
	case queued != nil && silent != nil:
		return progressing(v1alpha1.ClusterSilentReason, "%s; %s, and keeps its turn", done, silent.says())
	case queued != nil:
		return progressing(v1alpha1.ProgressingReason, "%s; cluster %s waits for its turn", done, queued.name)
	case p.stable != p.current:
		return progressing(v1alpha1.ProgressingReason, "%s; the canary has passed", done)
	case removing != nil:
		return progressing(v1alpha1.ProgressingReason, "%s; the daemon is being removed from %s", done, removing.says())
	}
	behind := cmp.Or(first(p.leaving, func(*member) bool { return true }), t.first[offline], t.first[waiting], t.first[awaitingWindow],
		first(p.selected, func(m *member) bool { return m.report.Nodes.Offline+m.report.Nodes.Failed > 0 }))
	if behind != nil {
		return verdict{v1alpha1.ConvergingPhase, v1alpha1.ConvergingReason, done + "; " + behind.says()}
	}
	return verdict{v1alpha1.CompletePhase, v1alpha1.CompleteReason, done}
}

func (p *pass) halted(halt *v1alpha1.Halt) verdict {
	next := fmt.Sprintf("change the spec, or `daemonfleet retry %s`", p.Set.Name)
	if halt.RollbackTo == "" {
		return verdict{v1alpha1.FailedPhase, halt.Reason, fmt.Sprintf("the rollout is stopped: %s; %s", halt.Message, next)}
	}
	state := "rolled back to " + halt.RollbackTo
	if behind := first(p.selected, func(m *member) bool {
		return m.report.Applied != "" && m.stable.content != "" && (m.report.Applied != m.stable.content || (m.next.Rollback && m.state() != v1alpha1.UpdatedState))
	}); behind != nil && p.rules.Paused && halt.Reason != v1alpha1.RollbackRequestedReason {
		state = fmt.Sprintf("the rollback to %s waits for `daemonfleet resume %s`", halt.RollbackTo, p.Set.Name)
	} else if behind != nil {
		state = fmt.Sprintf("rolling back to %s (%s)", halt.RollbackTo, behind.says())
	}
	return verdict{v1alpha1.RolledBackPhase, halt.Reason, fmt.Sprintf("%s: %s; %s", state, halt.Message, next)}
}

func first(members []*member, matches func(*member) bool) *member {
	if i := slices.IndexFunc(members, matches); i >= 0 {
		return members[i]
	}
	return nil
}

func deleting(leaving []*member) verdict {
	message := "the daemon has been removed"
	if len(leaving) > 0 {
		message = fmt.Sprintf("removing the daemon from %s; %s", english.Plural(len(leaving), "cluster", ""), leaving[0].says())
	}
	return verdict{v1alpha1.DeletingPhase, v1alpha1.DeletingReason, message}
}
