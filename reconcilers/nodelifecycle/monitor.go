package nodelifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/batch"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Reasons that programs and people know from Kubernetes.
const (
	statusUnknownReason = "NodeStatusUnknown"
	notReadyReason      = "NodeNotReady"
)

// monitorState is what Manage remembers of a node.
type monitorState struct {
	// wrote holds the taintsKey of each write that we have sent, and wroteUnknown is set, until the view shows them.
	wrote        []string
	wroteUnknown bool
	// wrongSince is when its taints were first seen not to match its conditions, and silentSince when its grace ran out.
	wrongSince, silentSince time.Time
	// markedFor is the readiness for which its pods have been marked, until markAgain.
	markedFor corev1.ConditionStatus
	markAgain time.Time
}

// detectOtherController notices a change that only a node controller makes, and that we have not.
func (c *monitor) detectOtherController(n *tracked, after *corev1.Node, now time.Time) {
	if readiness(after).Status == corev1.ConditionUnknown && readiness(n.Node).Status != corev1.ConditionUnknown {
		if !n.wroteUnknown {
			c.otherController.observe("set the conditions of", n.Name)
		}
		n.wroteUnknown = false
	}
	taints := taintsKey(after.Spec.Taints, isOurs)
	if taints == taintsKey(n.Spec.Taints, isOurs) {
		return
	}
	if at := slices.Index(n.wrote, taints); at >= 0 {
		n.wrote = n.wrote[at+1:]
	} else if taints == taintsKey(wantedTaints(after, slices.ContainsFunc(after.Spec.Taints, isEvicting), now), isOurs) {
		c.otherController.observe("set the taints of", n.Name)
	}
}

// updateNodes keeps conditions, taints and the readiness of pods in line with heartbeats.
func (c *monitor) updateNodes(ctx context.Context, nodes []*tracked, now time.Time) error {
	for _, n := range nodes {
		if isDown(n.Node) && !slices.ContainsFunc(n.Spec.Taints, isEvicting) && c.heartbeats.of(n.Name, now).observedFor > 0 {
			c.tainting.enqueue(n.Name, c.brake.of(n.Node))
		}
	}
	c.tainting.admit()

	var writes []func() error
	for _, n := range nodes {
		evicting := !c.brake.fullDisruption && (c.tainting.admitted[n.Name] || slices.ContainsFunc(n.Spec.Taints, isEvicting))
		if c.brake.fullDisruption {
			c.tainting.forget(n.Name)
		}
		silent := trackSince(&n.silentSince, c.outOfGrace(n, now), now)
		wrong := trackSince(&n.wrongSince, taintsKey(n.Spec.Taints, isOurs) != taintsKey(wantedTaints(n.Node, evicting, now), isOurs), now)
		switch {
		case silent && (c.otherController.seen == nil || c.otherController.mayAct(n.silentSince.Add(c.options.GracePeriod), now)):
			writes = append(writes, func() error { return c.markUnknown(ctx, n) })
		case wrong && c.otherController.mayAct(n.wrongSince, now):
			writes = append(writes, func() error { return c.retaint(ctx, n, evicting) })
		}
	}
	if c.otherController.seen != nil {
		// It does not mark the pods of a node that we have made Unknown, so we finish what we began.
		writes, nodes = nil, slices.DeleteFunc(slices.Clone(nodes), func(n *tracked) bool { return n.markedFor != pending })
	}
	err := batch.Each(writes, func(write func() error) error { return write() })
	return batch.Join(err, batch.Each(slices.DeleteFunc(slices.Clone(nodes), func(n *tracked) bool { return !n.needsMarking(now) }),
		func(n *tracked) error { return c.markPods(ctx, n, now) }))
}

// trackSince keeps the time since which something has held, and returns whether it does.
func trackSince(since *time.Time, holds bool, now time.Time) bool {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
	return holds
}

func (c *monitor) outOfGrace(n *tracked, now time.Time) bool {
	silence := c.heartbeats.of(n.Name, now).silence
	switch readiness(n.Node).Status {
	case corev1.ConditionUnknown:
		return false
	case "":
		return silence > c.options.StartupGracePeriod
	default:
		return silence > c.options.GracePeriod
	}
}

func (c *monitor) markUnknown(ctx context.Context, n *tracked) error {
	live, heard, err := c.reread(ctx, n, c.heartbeats.of(n.Name, time.Now()).last)
	if live == nil || heard || !c.outOfGrace(n, time.Now()) {
		return err
	}
	unknown := withUnknownConditions(live, metav1.Now())
	n.wroteUnknown, n.markedFor = true, pending
	if _, err := patchIfUnchanged(ctx, c.cluster.Core().Nodes(), live, unknown, "status"); apierrors.IsConflict(err) {
		n.wroteUnknown, n.markedFor = false, ""
		return nil
	} else if err != nil {
		return fmt.Errorf("setting the conditions of node %s: %w", n.Name, err)
	}
	c.events.Eventf(live, corev1.EventTypeNormal, notReadyReason, "Node %s has gone silent", n.Name)
	return nil
}

func withUnknownConditions(node *corev1.Node, now metav1.Time) *corev1.Node {
	node = node.DeepCopy()
	for _, kind := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		switch condition := daemonpods.NodeCondition(&node.Status, kind); {
		case condition == nil:
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
				Type: kind, Status: corev1.ConditionUnknown, Reason: daemonpods.NeverUpdatedReason, Message: "The kubelet has never reported.",
				LastHeartbeatTime: node.CreationTimestamp, LastTransitionTime: now,
			})
		case condition.Status != corev1.ConditionUnknown:
			condition.Status, condition.LastTransitionTime = corev1.ConditionUnknown, now
			condition.Reason, condition.Message = statusUnknownReason, "The kubelet has gone silent."
		}
	}
	return node
}

func (c *monitor) retaint(ctx context.Context, n *tracked, evicting bool) error {
	live, _, err := c.reread(ctx, n, heartbeat{})
	if live == nil {
		return err
	}
	changed := live.DeepCopy()
	changed.Spec.Taints = wantedTaints(live, evicting, time.Now())
	taints := taintsKey(changed.Spec.Taints, isOurs)
	if taints == taintsKey(live.Spec.Taints, isOurs) {
		return nil
	}
	_, err = patchIfUnchanged(ctx, c.cluster.Core().Nodes(), live, changed)
	if apierrors.IsConflict(err) {
		return nil
	}
	if !slices.Contains(n.wrote, taints) {
		n.wrote = append(n.wrote, taints)
	}
	if err != nil {
		return fmt.Errorf("setting the taints of node %s: %w", n.Name, err)
	}
	return nil
}
