package member

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/probes"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/fleet/internal/rollout"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/fleet/internal/trialpods"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// liveCluster is the rollout.Cluster of a real cluster.
type liveCluster struct {
	*ship.Shipper
	*probes.Prober
	dispatcher    *dispatcher
	cluster       *reconcilers.Cluster
	owner, target types.NamespacedName
	connection    *clusters.Connection

	vacant, blocked eventCauses
	logs            logTails
	secrets         redactor
}

func (*liveCluster) Now() time.Time { return time.Now() }

func (c *liveCluster) RunningSince() time.Time { return c.dispatcher.started }

func (c *liveCluster) Report(ctx context.Context, clusterRollout *v1alpha1.ClusterRollout, status v1alpha1.ClusterRolloutStatus) error {
	updated := clusterRollout.DeepCopy()
	updated.Status = status
	if err := c.dispatcher.queue.send(ctx, func(ctx context.Context) error { return c.dispatcher.hub.Status().Update(ctx, updated) }); err != nil {
		return err
	}
	updated.DeepCopyInto(clusterRollout)
	c.dispatcher.orders.answered(updated)
	return nil
}

func (c *liveCluster) DryRun(ctx context.Context, clusterRollout *v1alpha1.ClusterRollout, wish exposure.Wish) (rollout.Shipment, error) {
	source, err := c.source(ctx, &clusterRollout.Spec)
	if err != nil {
		return rollout.Shipment{}, err
	}
	if source.Predecessors, err = c.predecessors(ctx); err != nil {
		return rollout.Shipment{}, err
	}
	source.Wish = wish
	shipment, err := c.Prepare(ctx, clusterRollout, source)
	if err != nil {
		return rollout.Shipment{}, c.secrets.redactError(err)
	}
	next := rollout.Shipment{
		ChangesCompanions: shipment.ChangesCompanions(), Adopts: shipment.Adopts(),
		Baseline: func(ctx context.Context) ([]health.Companion, error) { return c.Baseline(ctx, shipment) },
		Apply:    func(ctx context.Context) error { return c.secrets.redactError(c.Apply(ctx, shipment)) },
	}
	for key, specs := range shipment.NewSpecs() {
		displaced, served := tracker.Displaced(c.cluster, key, specs[0])
		for _, spec := range specs[1:] {
			also, _ := tracker.Displaced(c.cluster, key, spec)
			displaced = sets.List(sets.New(displaced...).Intersection(sets.New(also...)))
		}
		next.Displaced, next.Served = append(next.Displaced, displaced...), max(next.Served, served)
	}
	slices.Sort(next.Displaced)
	next.Displaced = slices.Compact(next.Displaced)
	return next, nil
}

func (c *liveCluster) Snapshot(now time.Time) *reconcilers.Snapshot {
	var parts []*reconcilers.Snapshot
	for _, key := range c.releasedDaemonSets() {
		if snapshot := c.cluster.Snapshot(key, now); snapshot != nil {
			parts = append(parts, snapshot)
		} else if key == c.target {
			return nil
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return reconcilers.Combine(parts, func(ds *appsv1.DaemonSet) bool { return !ship.SameTemplate(ds.Annotations) })
}

// releasedDaemonSets returns the target, if it is ours, and then our others of the same content.
func (c *liveCluster) releasedDaemonSets() []types.NamespacedName {
	contentOf := func(key types.NamespacedName) string {
		return cmp.Or(c.cluster.DaemonSet(key), &appsv1.DaemonSet{}).Annotations[v1alpha1.ContentAnnotation]
	}
	own, content := c.DaemonSets(), contentOf(c.target)
	if !slices.Contains(own, c.target) {
		return nil
	}
	return append([]types.NamespacedName{c.target}, slices.DeleteFunc(own, func(key types.NamespacedName) bool { return key == c.target || contentOf(key) != content })...)
}

func (c *liveCluster) Companions(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, look ship.Look) ship.Readings {
	return c.redactReadings(ctx, order, c.Shipper.Companions(ctx, look))
}

func (c *liveCluster) Hooks(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, look ship.HookLook) ship.Readings {
	return c.redactReadings(ctx, order, c.Shipper.Hooks(ctx, look))
}

func (c *liveCluster) redactReadings(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, readings ship.Readings) ship.Readings {
	for i := range readings.Companions {
		reading := &readings.Companions[i]
		texts := append(slices.Clone(reading.Troubles), tracker.Failure{Message: reading.Message})
		if reading.Message != "" || len(reading.Troubles) > 0 {
			readings.Again = recheck.Soonest(readings.Again, c.redactFailures(ctx, order, texts))
		}
		reading.Troubles, reading.Message = texts[:len(texts)-1], texts[len(texts)-1].Message
	}
	return readings
}

func (c *liveCluster) DeletePods(ctx context.Context, snapshot *reconcilers.Snapshot, rules podupdater.Rules) (podupdater.Decision, error) {
	return podupdater.Step(ctx, c.cluster, snapshot, rules)
}

func (c *liveCluster) Expose(ctx context.Context, steps []exposure.Step) []error {
	errs := trialpods.Run(ctx, c.connection.Config, steps)
	for i, err := range errs {
		if refusal, refused := errors.AsType[*exposure.Refusal](err); refused {
			refusal.Message = c.secrets.redact(refusal.Message)
		} else {
			errs[i] = c.secrets.redactError(err)
		}
	}
	return errs
}

func (c *liveCluster) Heartbeat(ctx context.Context, node string) (time.Time, error) {
	var lease coordinationv1.Lease
	err := c.cluster.Client().Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node}, &lease)
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}, client.IgnoreNotFound(err)
	}
	return lease.Spec.RenewTime.Time, nil
}

func (c *liveCluster) MissingPodCauses(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, progress *tracker.Progress) time.Duration {
	ofEach := func(explain func(context.Context, *reconcilers.Cluster, types.NamespacedName) ([]tracker.Failure, error)) func() ([]tracker.Failure, error) {
		return func() (all []tracker.Failure, err error) {
			for _, key := range c.releasedDaemonSets() {
				causes, failure := explain(ctx, c.cluster, key)
				all, err = append(all, causes...), cmp.Or(err, failure)
			}
			return all, err
		}
	}
	refused, refusedAgain := c.vacant.explain(progress.Vacant, ofEach(tracker.ExplainVacancies))
	blocked, blockedAgain := c.blocked.explain(progress.Creating, ofEach(tracker.ExplainBlockedPods))
	progress.Failures = slices.Concat(progress.Failures, refused, blocked)
	return recheck.Soonest(recheck.Soonest(refusedAgain, blockedAgain), c.redactFailures(ctx, order, progress.Failures))
}

// redactFailures screens what a kubelet or a webhook has said, which may quote a pod's environment.
func (c *liveCluster) redactFailures(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, failures []tracker.Failure) (again time.Duration) {
	quotesCluster := func(f tracker.Failure) bool { return f.ExitCode == nil && f.Reason != tracker.NodeLostReason }
	if order.Revision == "" || !slices.ContainsFunc(failures, quotesCluster) {
		return 0
	}
	err := c.learnSecrets(ctx, order)
	for i, failure := range failures {
		switch {
		case !quotesCluster(failure):
		case err != nil:
			failures[i].Message, again = "its message is withheld, since the Secrets that it could show cannot be read: "+err.Error(), rollout.RecheckInterval
		default:
			failures[i].Message = c.secrets.redact(failure.Message)
		}
	}
	return again
}

func (c *liveCluster) AttachLogs(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, status *v1alpha1.ClusterRolloutStatus, progress *tracker.Progress) time.Duration {
	return c.logs.attach(status.Failures, progress.Failures, func(failure tracker.Failure) logTail { return c.readTail(ctx, order, failure) })
}
