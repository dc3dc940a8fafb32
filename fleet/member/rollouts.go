package member

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/probes"
	"github.com/daemonfleet/daemonfleet/fleet/internal/rollout"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/reconcilers"
)

// rollouts is the part of the stack that carries out the cluster's ClusterRollouts.
type rollouts struct {
	dispatcher *dispatcher
	cluster    *reconcilers.Cluster
	server     *ship.Server
	connection clusters.Connection

	mu      sync.Mutex
	drivers map[client.ObjectKey]*driverEntry
}

// driverEntry is a driver with what it drives.
type driverEntry struct {
	driver        *rollout.Driver
	shipper       *ship.Shipper
	uid           types.UID
	owner, target types.NamespacedName
	daemonSets    []types.NamespacedName
	// restUntil is the earliest time for the next pass.
	restUntil time.Time
}

// restPerNode spaces the passes out. A pass looks at every node, so in a large
// cluster it takes in a burst of pod events at once rather than one by one.
const restPerNode = 50 * time.Microsecond

func newRollouts(dispatcher *dispatcher, cluster *reconcilers.Cluster, server *ship.Server, connection clusters.Connection) reconcilers.Part {
	r := &rollouts{dispatcher: dispatcher, cluster: cluster, server: server, connection: connection, drivers: map[client.ObjectKey]*driverEntry{}}
	return reconcilers.Loop[client.ObjectKey]{Name: "member", Workers: 2, Watch: r.watch, Reconcile: r.reconcile}
}

func (r *rollouts) watch(ctx context.Context, enqueue func(client.ObjectKey)) {
	r.cluster.OnDaemonSet(ctx, func(ds types.NamespacedName) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for key, d := range r.drivers {
			if d.target == ds || slices.Contains(d.daemonSets, ds) {
				enqueue(key)
			}
		}
	})
	r.dispatcher.orders.subscribe(r.connection.Cluster, enqueue)
}

func (r *rollouts) reconcile(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	stored, err := r.dispatcher.orders.get(ctx, key)
	if err != nil {
		return 0, err
	}
	// Without an order that is meant for this very cluster, everything stays as it is.
	if stored == nil || !r.dispatcher.binds(stored, &r.connection) {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.drivers, key)
		return 0, nil
	}
	entry := r.entryFor(stored)
	if rest := time.Until(entry.restUntil); rest > 0 {
		return rest, nil
	}
	clusterRollout := stored.DeepCopy()
	r.noteDaemonSets(entry, clusterRollout)
	again, err := entry.driver.Drive(ctx, clusterRollout)
	entry.restUntil = time.Now().Add(time.Duration(clusterRollout.Status.Nodes.Desired) * restPerNode)
	if apierrors.IsConflict(err) {
		return rollout.ConflictPause, nil
	}
	return again, err
}

// noteDaemonSets has changes to all of a rollout's wake its driver.
func (r *rollouts) noteDaemonSets(entry *driverEntry, clusterRollout *v1alpha1.ClusterRollout) {
	all := entry.shipper.DaemonSets()
	for _, handOver := range clusterRollout.Spec.HandOver {
		all = append(all, types.NamespacedName(handOver.DaemonSet))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	entry.daemonSets = all
}

func (r *rollouts) entryFor(clusterRollout *v1alpha1.ClusterRollout) *driverEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(clusterRollout)
	owner := types.NamespacedName{Namespace: clusterRollout.Namespace, Name: clusterRollout.Spec.FleetDaemonSet}
	target := types.NamespacedName(clusterRollout.Spec.Target)
	if entry := r.drivers[key]; entry == nil || entry.uid != clusterRollout.UID || entry.owner != owner || entry.target != target {
		options := r.dispatcher.options
		live := &liveCluster{
			dispatcher: r.dispatcher, cluster: r.cluster, connection: &r.connection, owner: owner, target: target, logs: logTails{off: options.OmitFailureLogs},
			Shipper: ship.New(r.server, r.cluster, owner, clusterRollout.Spec.Target, cmp.Or(r.connection.Policy.Client.DriftInterval.Value(), options.DriftInterval)),
		}
		live.Prober = &probes.Prober{Cluster: r.connection.Cluster.Name, Owner: owner, Config: r.connection.Config, Client: r.cluster.Client(), Source: live.healthSource}
		r.drivers[key] = &driverEntry{
			uid: clusterRollout.UID, owner: owner, target: target, shipper: live.Shipper, driver: rollout.NewDriver(live, r.connection.Paused, r.connection.DownSince),
		}
	}
	return r.drivers[key]
}
