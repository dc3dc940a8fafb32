// Package member is one cluster's half of a rollout. It assembles the cluster's
// stack, carries out its ClusterRollouts and reports on them. It never reads the
// state of another cluster.
package member

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/hub"
	"github.com/daemonfleet/daemonfleet/fleet/internal/store"
)

const clusterIndex = "spec.cluster"

// Options configure the stacks of all clusters.
type Options struct {
	// OmitFailureLogs keeps the last log lines of failed containers out of status.
	OmitFailureLogs bool
	// SystemNamespace is the only one whose orders bind clusters in others.
	SystemNamespace string
	// DriftInterval is how often companions are checked for edits. Zero means 5 minutes.
	DriftInterval time.Duration
}

// dispatcher passes the hub's one watch of ClusterRollouts on to each cluster's stack.
type dispatcher struct {
	hub       client.Client
	live      client.Reader
	options   Options
	revisions *store.Library
	started   time.Time

	mu          sync.RWMutex
	subscribers map[types.NamespacedName]func(rollout client.ObjectKey) // by cluster
}

// NewStack returns the stack to run for every cluster of a hub.
func NewStack(ctx context.Context, mgr manager.Manager, options Options) (clusters.Stack, error) {
	hubClient, err := hub.NewClient(mgr)
	if err != nil {
		return nil, fmt.Errorf("setting up members: %w", err)
	}
	options.DriftInterval = cmp.Or(options.DriftInterval, 5*time.Minute)
	d := &dispatcher{started: time.Now(), revisions: store.NewLibrary(hubClient), hub: hubClient, live: mgr.GetAPIReader(), options: options, subscribers: map[types.NamespacedName]func(client.ObjectKey){}}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterRollout{}, clusterIndex, func(o client.Object) []string {
		return []string{o.(*v1alpha1.ClusterRollout).ClusterKey().String()}
	}); err != nil {
		return nil, fmt.Errorf("indexing ClusterRollouts: %w", err)
	}
	if _, err := mgr.GetCache().GetInformer(ctx, &appsv1.ControllerRevision{}); err != nil {
		return nil, fmt.Errorf("watching revisions: %w", err)
	}
	rollouts, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.ClusterRollout{})
	if err != nil {
		return nil, fmt.Errorf("watching ClusterRollouts: %w", err)
	}
	if _, err := rollouts.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: d.dispatch, DeleteFunc: d.dispatch, UpdateFunc: func(_, after any) { d.dispatch(after) },
	}); err != nil {
		return nil, fmt.Errorf("watching ClusterRollouts: %w", err)
	}
	return d.runStack, nil
}

func (d *dispatcher) dispatch(object any) {
	if tombstone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if rollout, ok := object.(*v1alpha1.ClusterRollout); ok {
		d.mu.RLock()
		defer d.mu.RUnlock()
		if notify := d.subscribers[rollout.ClusterKey()]; notify != nil {
			notify(client.ObjectKeyFromObject(rollout))
		}
	}
}

// subscribe calls notify for each rollout of a cluster, now and whenever it changes.
func (d *dispatcher) subscribe(ctx context.Context, cluster types.NamespacedName, notify func(client.ObjectKey)) {
	d.mu.Lock()
	d.subscribers[cluster] = notify
	d.mu.Unlock()

	rollouts, err := d.rolloutsOf(ctx, cluster)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot list ClusterRollouts")
	}
	for i := range rollouts {
		notify(client.ObjectKeyFromObject(&rollouts[i]))
	}
}

// rolloutsOf returns the cached ones that name a cluster. Do not change them.
func (d *dispatcher) rolloutsOf(ctx context.Context, cluster types.NamespacedName) ([]v1alpha1.ClusterRollout, error) {
	var rollouts v1alpha1.ClusterRolloutList
	err := d.hub.List(ctx, &rollouts, client.MatchingFields{clusterIndex: cluster.String()}, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency)
	return rollouts.Items, err
}

// binds does not take the planner's word: anyone who can write in a namespace can write an order there.
func (d *dispatcher) binds(rollout *v1alpha1.ClusterRollout, connection *clusters.Connection) bool {
	return rollout.ClusterKey() == connection.Cluster && rollout.Spec.Cluster.UID == connection.UID &&
		clusters.Scopes{SystemNamespace: d.options.SystemNamespace}.Reaches(rollout.Namespace, connection.Cluster.Namespace)
}

func (d *dispatcher) unsubscribe(cluster types.NamespacedName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.subscribers, cluster)
}
