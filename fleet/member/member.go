// Package member is one cluster's half of a rollout. It assembles the cluster's
// stack, carries out its ClusterRollouts and reports on them. It never reads the
// state of another cluster.
package member

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/store"
)

// Options configure the stacks of all clusters.
type Options struct {
	// OmitFailureLogs keeps the last log lines of failed containers out of status.
	OmitFailureLogs bool
	// SystemNamespace is the only one whose orders bind clusters in others.
	SystemNamespace string
	// DriftInterval is how often companions are checked for edits. Zero means 5 minutes.
	DriftInterval time.Duration
}

// dispatcher is what the stacks of all clusters share of the hub.
type dispatcher struct {
	hub  client.Client
	live client.Reader
	// Drivers send their writes through queue, and read live only from queued.
	queue     hubQueue
	queued    client.Reader
	options   Options
	revisions *store.Library
	orders    *orders
	// ordersKnown is closed once orders has heard of every rollout.
	ordersKnown <-chan struct{}
	started     time.Time
}

func newDispatcher(hub client.Client, live client.Reader, options Options) *dispatcher {
	queue := newHubQueue()
	queued := queuedReader{live: live, queue: queue}
	return &dispatcher{started: time.Now(), revisions: store.NewLibrary(hub), hub: hub, live: live, queue: queue, queued: queued, orders: newOrders(queued), options: options}
}

// NewStack returns the stack to run for every cluster of a hub.
func NewStack(ctx context.Context, mgr manager.Manager, options Options) (clusters.Stack, error) {
	options.DriftInterval = cmp.Or(options.DriftInterval, 5*time.Minute)
	d := newDispatcher(client.WithFieldOwner(mgr.GetClient(), "daemonfleet"), mgr.GetAPIReader(), options)
	if _, err := mgr.GetCache().GetInformer(ctx, &appsv1.ControllerRevision{}); err != nil {
		return nil, fmt.Errorf("watching revisions: %w", err)
	}
	watch := newOrderWatch(mgr, d.orders)
	d.ordersKnown = watch.synced
	return d.runStack, mgr.Add(watch)
}

// binds does not take the planner's word: anyone who can write in a namespace can write an order there.
func (d *dispatcher) binds(rollout *v1alpha1.ClusterRollout, connection *clusters.Connection) bool {
	return rollout.ClusterKey() == connection.Cluster && rollout.Spec.Cluster.UID == connection.UID &&
		clusters.Scopes{SystemNamespace: d.options.SystemNamespace}.Reaches(rollout.Namespace, connection.Cluster.Namespace)
}
