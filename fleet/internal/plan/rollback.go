package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
)

// failedRollback returns the first cluster in which the stable revision has broken healthy nodes, unless
// that is waived. Its image may be gone, or the clusters may have changed since it last ran.
func failedRollback(r *release, f fleet) *cluster {
	newRelease := r.state().rolling() && r.specHalt == nil
	if newRelease || slices.Contains(r.steering.waived, r.waivableStage()) {
		return nil
	}
	return first(f.selected, func(c *cluster) bool {
		broken := protocol.Unavailable(c.report.Nodes)
		if !c.order.Repair { // Otherwise a node that goes dark may be a late victim of the release that is undone.
			broken = max(broken, c.report.Nodes.Failed)
		}
		return c.Purpose == protocol.Rollback && c.Proof == protocol.Failed && broken > c.report.UnavailableBefore
	})
}

// sparesFromRollback is true of a cluster whose pods are all well, once the rollback has failed elsewhere. It goes on only where they are broken already.
func (r *release) sparesFromRollback(c *cluster, purpose protocol.Purpose) bool {
	isWell := protocol.Unavailable(c.report.Nodes) == 0 && c.report.Nodes.Failed == 0 && c.Proof != protocol.Failed
	return r.failedRollback != nil && purpose == protocol.Rollback && isWell && c.MidTurn()
}

// withdraws reports whether a first install that has been stopped is taken off again.
func (r *release) withdraws() bool {
	return r.state().Halted() && r.rules.Exposure == v1alpha1.ChosenExposure && r.rules.OnFailure != v1alpha1.PauseOnFailure && !r.rules.Paused
}

// withdrawsFrom is true of a cluster that has had such a release, and has nothing to return to.
func (r *release) withdrawsFrom(c *cluster) bool {
	return r.withdraws() && !c.leaving() && c.Purpose == protocol.Abandoned && c.stable.content == ""
}

// waivableStage names the stage whose waiver lets a release go on, once it is in none.
func (r *release) waivableStage() string { return cmp.Or(r.openStage, v1alpha1.RestStage) }

func failedRollbackSummary(r *release) summary {
	return summary{v1alpha1.FailedPhase, v1alpha1.RollbackFailedReason, fmt.Sprintf(
		"the rollback to %s is stopped, since it breaks healthy nodes; %s; publish another release, or `%s`; `%s` goes on regardless",
		r.describeRevision(r.wayBack()), r.failedRollback.waitMessage(), r.steer("rollback", "--to", "ANOTHER"), r.steer("approve", "--stage", r.waivableStage()))}
}

// haltSummary describes the stop of the spec's revision.
func haltSummary(r *release, f fleet) summary {
	halt, next := r.storedProgress().Halt, fmt.Sprintf("publish another release, or `%s`", r.steer("retry"))
	left, example := rollbackLeft(r, f)
	if left != nil {
		next = "" // A retry would ship the release again, to nodes that have yet to lose it.
	}
	if r.invalid != nil {
		next = "the spec must be mended first: " + r.invalid.Error()
	}
	switch {
	case halt.RollbackTo == "" && r.withdraws():
		return summary{v1alpha1.FailedPhase, halt.Reason, clauses("the install is stopped, and is taken off each cluster that has not proven it: "+halt.Message, next)}
	case halt.RollbackTo == "":
		return summary{v1alpha1.FailedPhase, halt.Reason, clauses("the rollout is stopped: "+halt.Message, next)}
	case left == nil:
		return summary{v1alpha1.RolledBackPhase, halt.Reason, clauses(fmt.Sprintf("rolled back to %s: %s", r.describeRevision(halt.RollbackTo), halt.Message), next)}
	}
	why := example.waitMessage()
	if r.holds(protocol.Rollback) {
		why = "spec.rollout.paused is set"
	}
	state := fmt.Sprintf("rolling back to %s: %s in %s %s yet to return (%s)", r.describeRevision(halt.RollbackTo),
		english.Plural(int(left.Nodes), "node", ""), english.Plural(int(left.Clusters), "cluster", ""), english.PluralWord(int(left.Nodes), "is", "are"), why)
	if left.Command != "" {
		state += fmt.Sprintf(", which `%s` hastens", left.Command)
	}
	return summary{v1alpha1.RolledBackPhase, halt.Reason, clauses(state, halt.Message, next)}
}

// rollbackLeft returns nil unless some cluster is yet to return. The example is one that a command would help, if there is any.
func rollbackLeft(r *release, f fleet) (left *v1alpha1.RollbackStatus, example *cluster) {
	if halt := cmp.Or(r.specHalt, r.progress.Halt); halt == nil || halt.RollbackTo == "" {
		return nil, nil
	}
	for _, c := range f.selected {
		if !r.yetToReturn(c) {
			continue
		}
		left, example = cmp.Or(left, &v1alpha1.RollbackStatus{}), cmp.Or(example, c)
		left.Clusters++
		left.Nodes += c.nodesToReturn()
		if left.Command == "" {
			if left.Command = r.commandToHasten(c); left.Command != "" {
				example = c
			}
		}
	}
	return left, example
}

// yetToReturn reports whether a cluster has had a revision that was given up, and has not finished its rollback.
func (r *release) yetToReturn(c *cluster) bool {
	if r.specHalt != nil {
		return r.sitsOutRotation(c)
	}
	if c.stable.content == "" || desired(r, c).purpose != protocol.Rollback {
		return false
	}
	return c.report.Applied != c.stable.content || c.Step != protocol.Updated
}

func (c *cluster) nodesToReturn() int32 {
	if hasHeard := c.order.Rollback && c.Step != protocol.Offered; hasHeard {
		return c.report.Nodes.Desired - c.report.Nodes.Updated
	}
	return max(c.report.Moved, c.report.Nodes.Updated)
}

// commandToHasten returns the command that would end the wait of a cluster's rollback, or "".
func (r *release) commandToHasten(c *cluster) string {
	awaitsWindow := c.Step == protocol.AwaitingWindow && !c.windowOpen()
	switch {
	case r.holds(protocol.Rollback):
		return r.steer("resume")
	case !c.canAct:
		return ""
	case c.runsUnknownRevision():
		return r.steer("approve", "--overwrite")
	case awaitsWindow && c.limits.firm != nil:
		return fmt.Sprintf("kubectl edit updatepolicy %s -n %s", c.limits.firm.Name, c.limits.firm.Namespace)
	case awaitsWindow:
		return r.steer("approve", "--expedite")
	case c.Step == protocol.AwaitingConsent && c.update.Strategy == v1alpha1.OTAStrategy:
		return r.steer("approve", "--cluster", c.name)
	}
	return ""
}
