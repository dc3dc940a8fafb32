package rollout

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/fleet/internal/window"
	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
)

func stepOf(rollout *v1alpha1.ClusterRollout) protocol.Step {
	return protocol.StepOf(&rollout.Spec, &rollout.Status)
}

// outOfWindow is also true once a window has reopened, until the planner gives a new turn.
func outOfWindow(rollout *v1alpha1.ClusterRollout, windowState window.State) bool {
	return windowState.Closed != "" || stepOf(rollout) == protocol.AwaitingWindow
}

// withholds reports whether the order must not be written now, given the marks on the cluster's DaemonSet.
// What the cluster already has is kept up at any hour, and what it has in part is completed.
func withholds(rollout *v1alpha1.ClusterRollout, windowState window.State, marks map[string]string) bool {
	switch order, step := &rollout.Spec, stepOf(rollout); {
	case !order.Paused && (order.Rollback || step == protocol.HalfApplied || !outOfWindow(rollout, windowState)):
		return false
	case step == protocol.Offered:
		return true
	case marks == nil:
		return !step.Finished()
	default:
		return marks[v1alpha1.ContentAnnotation] != order.Content
	}
}

// unapprovedRemoval returns what a shipment would remove, if that needs an approval that the order lacks.
func unapprovedRemoval(order *v1alpha1.ClusterRolloutSpec, shipment Shipment) *v1alpha1.Removal {
	count, served := int32(len(shipment.Displaced)), int32(shipment.Served)
	small := count == 0 || (count <= protocol.LocalBudget(order, served) && count < served)
	if small || order.Rollback || order.Removals != v1alpha1.ManualApproval {
		return nil
	}
	removal := &v1alpha1.Removal{Nodes: count, Digest: fmt.Sprintf("%.5x", sha256.Sum256(fmt.Append(nil, order.Content, shipment.Displaced)))}
	if removal.Digest == order.ApprovedRemoval.Digest {
		return nil
	}
	return removal
}

// frozen reports whether no pod may be moved now, repairs aside.
func frozen(rollout *v1alpha1.ClusterRollout, seen *observation) bool {
	stoppedByFailure := seen.nodes.Failed > 0 && health.StopsAtFirstFailure(&rollout.Spec, &rollout.Status)
	stoppedByFailure = stoppedByFailure || (seen.companions.Outcome == health.Fail && !rollout.Spec.Rollback) || seen.gates.Stops || seen.trials.stops
	// A node that has gone no longer holds its budget, so nothing moves until it has its verdict.
	return rollout.Spec.Paused || outOfWindow(rollout, seen.window) || stoppedByFailure || seen.nodes.TroubledAndGone > 0
}

// deletionRules turns an order into the bounds on the pods that one pass deletes.
func deletionRules(rollout *v1alpha1.ClusterRollout, seen *observation) podupdater.Rules {
	order := &rollout.Spec
	budget := min(protocol.LocalBudget(order, seen.progress.Desired), ptr.Deref(order.Share, math.MaxInt32))
	rules := podupdater.Rules{MaxUnavailable: intstr.FromInt32(budget), Allowance: order.Allowance, Generation: seen.generation, Withheld: seen.choice.withheld}
	if frozen(rollout, seen) {
		rules.Allowance = new(int32(0))
	} else if order.Allowance == nil && seen.nodeStep.Nodes > 0 { // The canary comes before the steps.
		rules.Allowance, rules.TryEach = &seen.nodeStep.Nodes, true
	}
	if order.Repair && !order.Paused {
		rules.Suspect = func(pod *corev1.Pod) bool { return isSuspect(pod, seen.daemons) }
	}
	if order.Update.Strategy == v1alpha1.OTAStrategy {
		rules.Consent = &podupdater.Consent{
			Message: fmt.Sprintf("to update, annotate this pod with %s=%s", v1alpha1.ConsentAnnotation, order.Revision),
			Given: func(pod *corev1.Pod) bool {
				return order.Consent.All || slices.Contains(order.Consent.Nodes, pod.Spec.NodeName) || pod.Annotations[v1alpha1.ConsentAnnotation] == order.Revision
			},
		}
	}
	return rules
}

func nodesOf(pods []*corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Spec.NodeName)
	}
	return names
}

// isSuspect reports whether a pod's template came after the last that its DaemonSet trusts.
func isSuspect(pod *corev1.Pod, daemons []daemon) bool {
	owner := daemons[max(0, slices.IndexFunc(daemons, func(d daemon) bool { return metav1.IsControlledBy(pod, d.DaemonSet) }))]
	trusted, err := strconv.Atoi(owner.Annotations[v1alpha1.TrustedGenerationAnnotation])
	generation, _ := strconv.Atoi(pod.Labels[ship.PodGenerationLabel])
	isTrialPod := generation == 0 && trial.HasOwnHash(pod)
	return isTrialPod || (err == nil && generation > trusted)
}
