package health

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// noticeTime is how long Kubernetes may take to find that a node has died, with room to spare.
const noticeTime = 2 * time.Minute

// judged is one node, in the state that its record puts it in.
type judged struct {
	tracker.Node
	record
	// shown is the state that its objects alone show. A node that is gone has none.
	shown tracker.NodeState
	gone  bool
	// blameless is trouble that is reported, and fails nothing.
	blameless *tracker.Failure
}

// observeNode brings a node's record up to date. Its trouble may be nil.
func observeNode(turn Turn, node tracker.Node, trouble *tracker.Failure, r record, wellness wellness) judged {
	n := judged{Node: node, shown: node.State}
	trouble, n.blameless = faultOfPod(node, trouble)
	n.record = r.withPast(turn, node, trouble, wellness)
	n.State = n.stateAfterTouch(turn, trouble != nil)
	n.record = n.withTrouble(turn, n.troubleOf(trouble))
	return n
}

// faultOfPod returns what a node's trouble says of its pod as it is now. Whether the node is lost is for its record to say.
func faultOfPod(node tracker.Node, trouble *tracker.Failure) (fault, blameless *tracker.Failure) {
	switch {
	case trouble == nil, trouble.Reason == tracker.NodeLostReason:
		return nil, nil
	case node.Silent, awaitsWebhook(trouble.Message):
		return nil, trouble
	}
	return asItIsNow(*trouble), nil
}

func awaitsWebhook(message string) bool { return strings.Contains(message, "failed calling webhook") }

// asItIsNow takes a container that runs again, and starts slowly, to have crashed once and not for all that time.
func asItIsNow(trouble tracker.Failure) *tracker.Failure {
	if !trouble.RestartedFrom.IsZero() {
		trouble.Recovered, trouble.Since = true, trouble.RestartedFrom
	}
	return &trouble
}

// withPast notes how a node is before we touch it, and that we have.
func (r record) withPast(turn Turn, node tracker.Node, trouble *tracker.Failure, wellness wellness) record {
	r.left = node.Leaving || (r.left && !node.Ready)
	inTransit := node.State == tracker.NodeReplacing || node.State == tracker.NodeStarting
	switch {
	case turn.isOver():
		r.touched, r.unwell = time.Time{}, r.unwell && (node.State != tracker.NodeUpdated || node.Shaky)
	case node.State == tracker.NodeOutdated && !node.Shaky:
		r.touched, r.unwell = time.Time{}, false
	case node.State.Old():
		if !r.unwell && r.touched.IsZero() && wellness.isUnwell(node) {
			r.unwell, r.wellAtWrite, r.sound = true, true, strings.Join(node.Sound, " ")
		}
	case turn.SameTemplate && trouble != nil && !r.open && !trouble.Recovered && trouble.Since.Before(turn.applied()):
		r.unwell = true
	case r.touched.IsZero() && node.Ready && (inTransit || r.open):
		r.touched = turn.Now
	}
	return r
}

// stateAfterTouch decides whether a node that is dark, or tainted, is so through us.
func (n judged) stateAfterTouch(turn Turn, podFails bool) tracker.NodeState {
	touched := !n.touched.IsZero()
	innocent := n.left || (!podFails && turn.outlivedBy(n.Node))
	darkBefore := !touched && !podFails && !n.ReadinessChanged.After(turn.applied())
	switch {
	case n.State == tracker.NodeLost && (innocent || darkBefore):
		return tracker.NodeOffline
	case innocent || !touched:
		return n.State
	case !n.Ready:
		return tracker.NodeLost
	case n.State == tracker.NodeTainted && n.Pod == "":
		return tracker.NodeReplacing
	}
	return n.State
}

// troubleOf returns what counts against the content, given the fault of the node's pod.
func (n judged) troubleOf(fault *tracker.Failure) *tracker.Failure {
	switch {
	case n.departed():
		return nil
	case fault != nil && (fault.Recovered || n.State != tracker.NodeUpdated): // A cause from events may be out of date.
		return fault
	case n.State == tracker.NodeLost:
		return &tracker.Failure{Node: n.Name, Pod: n.Pod, Reason: tracker.NodeLostReason, Message: "the node has not been Ready since its update", Offline: true}
	case n.shown == tracker.NodeTainted && n.State == tracker.NodeReplacing:
		return &tracker.Failure{Node: n.Name, Reason: nodeTaintedReason, Message: "the node has lost its old pod, and now has a taint that the new one does not tolerate"}
	}
	return nil
}

func (n judged) departed() bool { return n.gone || (n.left && !n.Ready) }

// withTrouble moves the node's episode on. Trouble is dated by when we first saw it.
func (n judged) withTrouble(turn Turn, trouble *tracker.Failure) record {
	r, failAfter := n.record, turn.Order.FailAfter.Value()
	if n.departed() {
		r.episode = n.afterDeparture(turn)
		return r
	}
	if r.isDark() && n.Ready {
		r.episode = r.returned(n.Name, turn.Now)
	} else if r.isDark() && n.State != tracker.NodeLost {
		r.episode = episode{}
	}
	if trouble != nil && n.left && trouble.ExitCode != nil && !isCrash(trouble) { // It was cordoned for this reboot.
		r.lastCrash, trouble = trouble.Since, nil
	}
	if trouble != nil && r.open && r.excuses(r.latest) != r.excuses(trouble) { // It is another pod's, and gets its own time.
		r.episode = episode{}
	}
	switch {
	case trouble == nil, trouble.Recovered && trouble.Since.Equal(r.lastCrash):
		r.episode = r.quiet(turn.Now)
	case trouble.Recovered:
		r.lastCrash, r.episode = trouble.Since, r.with(trouble, n.dateOf(trouble, turn.Now), failAfter)
	default:
		r.episode = r.with(trouble, turn.Now, failAfter)
	}
	r.silent = r.open && n.Silent
	triesAnew := n.State.Old() && r.is(corev1.PodReasonUnschedulable) // The stable pod has taken the place of a trial pod, whose tries are counted.
	r.episode = r.closeIfOver(n.State == tracker.NodeUpdated || triesAnew, failAfter, turn.Now)
	return r
}

// dateOf returns the time of a crash that is over. Only if we were not watching the node is its own clock believed.
func (n judged) dateOf(crash *tracker.Failure, now time.Time) time.Time {
	if watched := !n.touched.IsZero() && !n.recalled; watched || crash.Since.After(now) {
		return now
	}
	return crash.Since
}

// afterDeparture returns the episode of a node that has been deleted, or has gone dark as announced. Its trouble still counts.
func (n judged) afterDeparture(turn Turn) episode {
	failAfter, trouble := turn.Order.FailAfter.Value(), n.latest
	wasLost := n.is(tracker.NodeLostReason)
	switch {
	case !n.open, n.unwell && !wasLost, turn.Order.Stable, wasLost && n.left:
		return episode{}
	case n.failed(failAfter), n.is(nodeGoneReason): // Its verdict stands.
	case wasLost, n.left, !n.ongoing: // It might have recovered.
		trouble = &tracker.Failure{Node: n.Name, Reason: nodeGoneReason, Message: "the node went away while it had " + trouble.Reason}
	}
	ongoing := *trouble
	ongoing.Recovered = false
	return n.with(&ongoing, turn.Now, failAfter)
}

// mayBeChance reports whether a node's loss could well have another cause: someone took it away, or it had long been healthy.
func (n judged) mayBeChance(turn Turn, othersAreHealthy bool) bool {
	updated := later(later(n.PodCreated, n.touched), turn.applied())
	lostLate := n.is(tracker.NodeLostReason) && n.Pod != "" && n.first.Sub(updated) > noticeTime
	return n.is(nodeGoneReason) || (lostLate && othersAreHealthy)
}
