// Package rollout carries out one ClusterRollout: it applies the order, deletes the
// pods that the order allows, and reports. It reaches the world only through Cluster.
package rollout

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/gates"
	"github.com/daemonfleet/daemonfleet/fleet/internal/health"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// Cluster is a workload cluster, and the hub, as one Driver sees them. It decides nothing.
type Cluster interface {
	Now() time.Time
	// RunningSince returns when this controller started.
	RunningSince() time.Time
	// Report writes a status at the hub, on condition that the rollout has not changed, and updates the rollout.
	Report(ctx context.Context, rollout *v1alpha1.ClusterRollout, status v1alpha1.ClusterRolloutStatus) error
	// HubKnows reports whether the hub stores a revision of the FleetDaemonSet.
	HubKnows(ctx context.Context, revision string) (bool, error)

	// Due reports whether the order has to be applied, for the first time or again. If not, it says when to ask again.
	Due(ctx context.Context, order *v1alpha1.ClusterRolloutSpec) (due bool, again time.Duration, err error)
	// DryRun has the cluster check the order, and writes nothing. A lasting "no" is a *ship.Refusal.
	DryRun(ctx context.Context, rollout *v1alpha1.ClusterRollout, wish exposure.Wish) (Shipment, error)
	// Remove takes the daemon off the cluster, or says what that waits for.
	Remove(ctx context.Context, order *v1alpha1.ClusterRolloutSpec) (waitsFor string, err error)
	// Shipped describes the last apply.
	Shipped() ship.Shipped
	// Companions says how those of the last apply are doing. It blanks out Secrets in the messages.
	Companions(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, look ship.Look) ship.Readings
	// Hooks runs those of the last apply in their order, and says how the present one is doing, likewise.
	Hooks(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, look ship.HookLook) ship.Readings
	// NoteFailingPods has the companions checked for edits soon, if more daemon pods fail than did. It returns when.
	NoteFailingPods(count int) time.Duration
	// Conflicts describes each object whose fields someone keeps taking from us.
	Conflicts() []string

	// Snapshot returns nil unless the cluster has a DaemonSet of ours. It combines all that have the content of the first.
	Snapshot(now time.Time) *reconcilers.Snapshot
	// DeletePods deletes as many old pods as the rules allow.
	DeletePods(ctx context.Context, snapshot *reconcilers.Snapshot, rules podupdater.Rules) (podupdater.Decision, error)
	// Expose acts on trial pods, and returns the error of each step. It blanks out Secrets in those.
	Expose(ctx context.Context, steps []exposure.Step) []error
	// Heartbeat returns a time that changes with each of a node's heartbeats, or zero if it has no Lease.
	Heartbeat(ctx context.Context, node string) (time.Time, error)
	// MissingPodCauses adds to the progress what only events tell: why nodes have no pod, or one that cannot be created. It
	// blanks out Secrets in the messages, and returns when to ask again.
	MissingPodCauses(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, progress *tracker.Progress) time.Duration
	Probes
	// AttachLogs adds the last log lines to a report's crashes. It returns when to ask again.
	AttachLogs(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, status *v1alpha1.ClusterRolloutStatus, progress *tracker.Progress) time.Duration
}

// Probes are the requests of the health gates. Their errors are fit for a status.
type Probes interface {
	// Neighbours reads the pods of these nodes, but for those of the DaemonSets.
	Neighbours(ctx context.Context, nodes []string, own []*appsv1.DaemonSet) (gates.Neighbours, error)
	// Query returns what a check's query gives at a time. Zero is the present, by the source's clock.
	Query(ctx context.Context, check *v1alpha1.HealthCheck, at time.Time) (gates.Values, error)
	// CallWebhook asks a check's webhook for its verdict.
	CallWebhook(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, check *v1alpha1.HealthCheck, groups gates.Groups) (gates.Reply, error)
	// RunJob starts a check's Job unless it has, and says what has become of it.
	RunJob(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, check *v1alpha1.HealthCheck, beside *appsv1.DaemonSet, run gates.JobRun) (gates.JobResult, error)
	// PrePull has these nodes, and no others, fetch the images of the DaemonSets. With none, it only clears up.
	PrePull(ctx context.Context, order *v1alpha1.ClusterRolloutSpec, daemonSets []*appsv1.DaemonSet, nodes []*corev1.Node) ([]gates.Pull, error)
}

// Shipment is an order that has passed its dry run.
type Shipment struct {
	// Displaced are the nodes that it would take the daemon off, and Served is how many have the daemon now.
	Displaced []string
	Served    int
	// ChangesCompanions and Adopts are as the report's CompanionsChanged and Adopted.
	ChangesCompanions, Adopts bool
	// Baseline reads the companions as they are before Apply.
	Baseline func(context.Context) ([]health.Companion, error)
	Apply    func(context.Context) error
}
