package rollout

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/failures"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
)

// describe says how far the cluster is, and the first thing that it waits for.
func describe(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation, w work) string {
	text := fmt.Sprintf("%d of %d nodes are updated", seen.progress.Updated, seen.progress.Desired)
	if why := cmp.Or(describeWait(r, order, seen, w), describeLeftBehind(r, seen)); why != "" {
		return text + "; " + why
	}
	return text
}

func describeWait(r report, order *v1alpha1.ClusterRolloutSpec, seen *observation, w work) string {
	switch trialWait := describeTrials(order, seen.trials); {
	case len(r.Failures) > int(seen.nodes.Unwell):
		return failures.Describe(failures.Group(r.Failures)[0])
	case trialWait != "":
		return trialWait
	case seen.progress.WaitingFor != "":
		return seen.progress.WaitingFor
	case protocol.Step(r.State) == protocol.AwaitingWindow:
		return cmp.Or(seen.window.Closed, waitingForTurn)
	case w.Movable > 0 && order.Paused:
		return "paused"
	case lacksCanary(seen, w):
		return "no node that may be updated matches canary.nodeSelector"
	case w.Movable > 0 && w.canarySpent:
		return "the others wait for the canary"
	case w.Movable > 0 && w.stepSpent:
		return "the others wait for the step of " + english.Plural(int(seen.nodeStep.Nodes), "node", "")
	case w.awaitsClass:
		return fmt.Sprintf("nodes of class %s wait for the first of their kind to prove the revision", seen.choice.awaitedClass)
	case w.Movable > 0 && ptr.Deref(order.Share, 1) == 0:
		return "the others wait for a share of maxUnavailableNodes"
	case w.AwaitingConsent > 0 && order.Update.Strategy == v1alpha1.OnDeleteStrategy:
		return english.Plural(int(w.AwaitingConsent), "waits for its pod", "wait for their pods") + " to be deleted"
	case w.AwaitingConsent > 0:
		return fmt.Sprintf("%s consent, which is the pod annotation %s=%s", english.Plural(int(w.AwaitingConsent), "awaits", "await"), v1alpha1.ConsentAnnotation, order.Revision)
	}
	return ""
}

// describeLeftBehind names a node that the update goes on without.
func describeLeftBehind(r report, seen *observation) string {
	switch progress := seen.progress; {
	case seen.nodes.Unwell > 0 && len(r.Failures) > 0:
		return fmt.Sprintf("%s unwell before the update: %s", english.Plural(int(seen.nodes.Unwell), "was", "were"), failures.Describe(failures.Group(r.Failures)[0]))
	case seen.nodes.Unwell > 0:
		return fmt.Sprintf("node %s was unwell before the update, and its new pod is not available", seen.nodes.FirstUnwell)
	case progress.Offline == 1:
		return fmt.Sprintf("node %s is offline", progress.FirstOffline)
	case progress.Offline > 1:
		return fmt.Sprintf("%d are offline, such as %s", progress.Offline, progress.FirstOffline)
	case progress.Stranded == 1:
		return fmt.Sprintf("node %s keeps an old pod, since it has a taint that a new one does not tolerate", progress.FirstStranded)
	case progress.Stranded > 1:
		return fmt.Sprintf("%d more keep an old pod, since they have a taint that a new one does not tolerate, such as %s", progress.Stranded, progress.FirstStranded)
	}
	return ""
}
