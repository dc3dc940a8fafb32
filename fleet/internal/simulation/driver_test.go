package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/rollout"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

var errLost = errors.New("no answer")

// drive runs one pass of the cluster's real driver. The methods below are what that sees of the world.
func (c *simCluster) drive() {
	s, stored := c.sim, c.sim.rollouts[c.name]
	switch {
	case c.dark:
		return
	case c.driver == nil || stored == nil || c.cached == nil || c.cached.UID != stored.UID:
		c.driver, c.shipped, c.cached = rollout.NewDriver(c, c.paused, time.Time{}), "", stored
	case !s.fails(30):
		c.cached = stored
	}
	if c.cached == nil {
		return
	}
	order := *c.cached // A pass changes nothing that the rollout points to.
	s.tamperWithOrder(&order.Spec)
	again, _ := c.driver.Drive(context.Background(), &order)
	s.digest.addWait(again)
}

func (c *simCluster) Now() time.Time { return c.sim.time }

func (c *simCluster) Report(_ context.Context, clusterRollout *v1alpha1.ClusterRollout, status v1alpha1.ClusterRolloutStatus) error {
	s, stored := c.sim, c.sim.rollouts[c.name]
	switch {
	case s.fails(5):
		return errLost
	case stored == nil || stored.ResourceVersion != clusterRollout.ResourceVersion:
		return apierrors.NewConflict(schema.GroupResource{}, c.name, errLost)
	}
	stored = new(*stored)
	stored.Status = *status.DeepCopy()
	s.tamperWithReport(&stored.Status)
	s.watchReport(c, stored)
	s.store(c.name, stored)
	s.record("report "+c.name, &stored.Status)
	if s.fails(5) {
		return errLost // It was written all the same.
	}
	*clusterRollout, c.cached = *stored, stored
	return nil
}

func (c *simCluster) HubKnows(_ context.Context, revision string) (bool, error) {
	return c.sim.revisions[revision] != nil, nil
}

func shipmentOf(order *v1alpha1.ClusterRolloutSpec) string {
	return order.Content + string(order.Update.Strategy) + strconv.FormatInt(order.Turn, 10)
}

func (c *simCluster) Due(_ context.Context, order *v1alpha1.ClusterRolloutSpec) (bool, time.Duration, error) {
	return c.shipped != shipmentOf(order), 0, nil
}

func (c *simCluster) DryRun(_ context.Context, clusterRollout *v1alpha1.ClusterRollout, wish exposure.Wish) (rollout.Shipment, error) {
	s, order := c.sim, &clusterRollout.Spec
	nature := natureOf(s.releaseOf(order.Revision))
	if c.stalled {
		return rollout.Shipment{}, &ship.Refusal{Reason: v1alpha1.RejectedReason, Message: "failed calling webhook", Unanswered: true}
	}
	if c.refuses || nature == "refused" {
		c.unlucky = c.unlucky || c.refuses
		return rollout.Shipment{}, &ship.Refusal{Reason: v1alpha1.RejectedReason, Message: "the dry run is refused", MayPass: c.refuses}
	}
	next := rollout.Shipment{Served: len(c.nodes), Baseline: c.baseline, Apply: func(context.Context) error {
		c.shipped = ""
		switch {
		case s.fails(10):
			return errLost
		case nature == "half":
			s.watchHalfApply(c)
			return &ship.Refusal{Reason: v1alpha1.RejectedReason, Message: "the DaemonSet is refused, after its companions"}
		}
		c.apply(clusterRollout, wish)
		return nil
	}}
	if nature == "goodnarrow" && c.ds != nil && c.ds.Annotations[v1alpha1.ContentAnnotation] != order.Content {
		for _, n := range c.nodes {
			next.Displaced = append(next.Displaced, n.Name)
		}
	}
	return next, nil
}

func (c *simCluster) apply(clusterRollout *v1alpha1.ClusterRollout, wish exposure.Wish) {
	order := &clusterRollout.Spec
	if c.ds == nil {
		c.ds, c.template, c.recorded = &appsv1.DaemonSet{}, "", map[template]bool{}
		c.ds.Annotations = map[string]string{appsv1.DeprecatedTemplateGeneration: "0", v1alpha1.TrustedGenerationAnnotation: "0"}
	}
	c.ds.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	if order.Update.Strategy == v1alpha1.RollingUpdateStrategy {
		c.ds.Spec.UpdateStrategy.Type = appsv1.RollingUpdateDaemonSetStrategyType
	}
	if kind := c.sim.kind; kind != nil {
		isNew := natureOf(c.sim.releaseOf(order.Revision)) == newRelease
		if c.podTemplate = kind.OldTemplate(); isNew {
			c.podTemplate = kind.NewTemplate(slices.Index(c.sim.clusters, c))
		}
		c.operator.template = kind.CompanionTemplate(isNew)
	}
	if c.sim.playsTrials() {
		c.applyShaped(clusterRollout, wish)
		return
	}
	marks := c.ds.Annotations
	marks[v1alpha1.TrustedGenerationAnnotation] = ship.TrustedGeneration(marks, clusterRollout)
	if next := c.sim.templateFor(order); next != c.template {
		c.sim.watchApply(c, next)
		c.ds.Generation++
		c.template, c.unlucky, marks[appsv1.DeprecatedTemplateGeneration] = next, false, strconv.FormatInt(c.ds.Generation, 10)
		if !c.recorded[next] {
			c.recorded[next], c.newestRecorded = true, c.sim.time
		}
	}
	marks[v1alpha1.ContentAnnotation], marks[v1alpha1.RevisionAnnotation], c.shipped = order.Content, order.Revision, shipmentOf(order)
}

func (c *simCluster) Remove(context.Context, *v1alpha1.ClusterRolloutSpec) (string, error) {
	c.ds, c.template, c.shipped = nil, "", ""
	for _, n := range c.nodes {
		n.pod, n.waiting, n.takenFor, n.movedIn = nil, nil, "", ""
	}
	return "", nil
}

func (c *simCluster) Shipped() ship.Shipped {
	return ship.Shipped{Generation: c.ds.Generation, At: c.sim.time}
}

func (*simCluster) NoteFailingPods(int) time.Duration { return 0 }

func (c *simCluster) Conflicts() []string { return nil }

func (c *simCluster) Snapshot(now time.Time) *reconcilers.Snapshot {
	if c.ds == nil {
		return nil
	}
	nodes, pods := make([]*corev1.Node, 0, len(c.nodes)), make([]*corev1.Pod, 0, len(c.nodes))
	for _, n := range c.nodes {
		nodes = append(nodes, n.Node)
		if n.pod != nil {
			pods = append(pods, n.pod)
		}
	}
	if c.sim.playsTrials() {
		return reconcilers.Combine([]*reconcilers.Snapshot{reconcilers.NewSnapshot(c.ds.DeepCopy(), c.revisions, nodes, c.allPods(), now)}, func(*appsv1.DaemonSet) bool { return true })
	}
	revision := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: string(c.template), CreationTimestamp: metav1.NewTime(c.newestRecorded)}}
	revision.Data.Raw = []byte("{}")
	return reconcilers.NewSnapshot(c.ds, []*appsv1.ControllerRevision{revision}, nodes, pods, now)
}

func (c *simCluster) DeletePods(_ context.Context, snapshot *reconcilers.Snapshot, rules podupdater.Rules) (podupdater.Decision, error) {
	decision, err := podupdater.Decide(snapshot, rules)
	for _, pod := range decision.Delete {
		if c.sim.fails(5) {
			return decision, errLost
		}
		c.sim.record(fmt.Sprintf("delete in %s, for %s, the pod of %s on", c.name, c.template, templateOf(pod)), pod.Spec.NodeName)
		if c.sim.kind != nil {
			for _, n := range c.nodes {
				c.end(n, pod)
			}
			continue
		}
		c.sim.watchDelete(c, c.node(pod.Spec.NodeName))
		pod.DeletionTimestamp = new(metav1.NewTime(c.sim.time))
	}
	return decision, err
}

func (c *simCluster) Heartbeat(_ context.Context, node string) (time.Time, error) {
	return c.node(node).heartbeat, nil
}

func (c *simCluster) MissingPodCauses(_ context.Context, _ *v1alpha1.ClusterRolloutSpec, progress *tracker.Progress) time.Duration {
	progress.Failures = append(progress.Failures, c.causesInEvents()...)
	return 0
}

func (*simCluster) AttachLogs(context.Context, *v1alpha1.ClusterRolloutSpec, *v1alpha1.ClusterRolloutStatus, *tracker.Progress) time.Duration {
	return 0
}
