package daemonpods

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// leavingTaints are those with which autoscalers and clouds mark a node that they are about to end.
var leavingTaints = []string{
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption", "cloud.google.com/impending-node-termination",
}

// ShuttingDown is in the message of a node's Ready condition during a graceful shutdown.
const ShuttingDown = "node is shutting down"

// NeverUpdatedReason is that of the conditions of a node whose kubelet has never reported.
const NeverUpdatedReason = "NodeStatusNeverUpdated"

// leaving reports whether a node is being drained, shut down or removed. Its pod may be nil.
func leaving(node *corev1.Node, pod *corev1.Pod) bool {
	ready := NodeCondition(&node.Status, corev1.NodeReady)
	shuttingDown := ready != nil && strings.Contains(ready.Message, ShuttingDown)
	marked := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(leavingTaints, taint.Key) })
	return node.Spec.Unschedulable || node.DeletionTimestamp != nil || marked || shuttingDown || (pod != nil && endedByShutdown(pod))
}

func endedByShutdown(pod *corev1.Pod) bool {
	return pod.Status.Reason == "Terminated" || pod.Status.Reason == "NodeShutdown"
}

// backOffReset is how long a container must run for its kubelet to forget its crashes.
const backOffReset = 10 * time.Minute

func shaky(node *corev1.Node, pod *corev1.Pod, now time.Time) bool {
	if pod != nil {
		if crash := LastCrash(pod); crash != nil && now.Sub(crash.Since) < backOffReset {
			return true
		}
	}
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == corev1.NodeMemoryPressure || c.Type == corev1.NodeDiskPressure || c.Type == corev1.NodePIDPressure)
	})
}
