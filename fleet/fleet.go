// Package fleet is the hub's half of a rollout. It turns each FleetDaemonSet into
// a revision and one order for each cluster, and sums the clusters' reports into
// its status. It never talks to a workload cluster: package member does.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/hub"
	"github.com/daemonfleet/daemonfleet/fleet/internal/store"
)

// +kubebuilder:rbac:groups=daemonfleet.io,resources=fleetdaemonsets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=daemonfleet.io,resources=fleetdaemonsets/status;clusterrollouts/status,verbs=update
// +kubebuilder:rbac:groups=daemonfleet.io,resources=clusterrollouts,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	// debounceTime lets the news of many clusters share one planning pass.
	debounceTime = 200 * time.Millisecond

	setIndex = "spec.fleetDaemonSet"
)

// CacheOptions returns options for the hub's manager that keep it from caching
// what the fleet does not read.
func CacheOptions() cache.Options {
	ours, _ := labels.NewRequirement(v1alpha1.DaemonSetLabel, selection.Exists, nil) // The key is a constant.
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&appsv1.ControllerRevision{}: {Label: labels.NewSelector().Add(*ours), Transform: cache.TransformStripManagedFields()},
		&v1alpha1.ClusterRollout{}:   {Transform: cache.TransformStripManagedFields()},
	}}
}

// Options configure the planner.
type Options struct {
	// SystemNamespace is the one whose objects may select clusters in others.
	SystemNamespace string
}

// Setup adds the planner to a manager of the hub.
func Setup(_ context.Context, mgr manager.Manager, options Options) error {
	hubClient, err := hub.NewClient(mgr)
	if err != nil {
		return fmt.Errorf("setting up the planner: %w", err)
	}
	// An index starts its cache, so only the leader makes it, when its planner starts.
	index := source.Func(func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[request]) error {
		return mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterRollout{}, setIndex, func(o client.Object) []string {
			return []string{o.(*v1alpha1.ClusterRollout).Spec.FleetDaemonSet}
		})
	})
	scopes := clusters.Scopes{Hub: mgr.GetCache(), SystemNamespace: options.SystemNamespace}
	p := &planner{
		hub: hubClient, live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("daemonfleet"), scopes: scopes, revisions: store.NewLibrary(hubClient),
		revisionCache: revisionCache{bySet: map[types.NamespacedName]*cachedRevision{}, secretChanges: map[string]int{}},
	}
	relatedSets := enqueueRelated(scopes, &v1alpha1.FleetDaemonSetList{})
	secrets, err := p.revisionCache.watchSecrets(mgr, relatedSets)
	if err != nil {
		return fmt.Errorf("watching Secrets: %w", err)
	}
	specChanged := builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	return errors.Join(setUpClaimStatus(mgr, scopes), setUpPolicyStatus(mgr, options.SystemNamespace), builder.ControllerManagedBy(mgr).Named("planner").
		For(&v1alpha1.FleetDaemonSet{}, specChanged).
		Owns(&appsv1.ControllerRevision{}).
		Watches(&v1alpha1.ClusterRollout{}, debounced(func(_ context.Context, o client.Object) []request {
			return []request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: o.(*v1alpha1.ClusterRollout).Spec.FleetDaemonSet}}}
		})).
		Watches(&v1alpha1.FleetDaemonSet{}, debounced(relatedSets), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.WorkloadCluster{}, debounced(relatedSets)).
		Watches(&v1alpha1.UpdatePolicy{}, debounced(relatedSets), specChanged).
		Watches(&v1alpha1.DaemonClaim{}, debounced(relatedSets), specChanged).
		Watches(&corev1.Namespace{}, debounced(relatedSets), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(secrets).WatchesRawSource(index).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(p))
}

type request = reconcile.Request

// enqueueRelated maps an object to those of a kind that it may concern: in its own namespace, and in
// the system namespace. One in the system namespace may concern all.
func enqueueRelated(scopes clusters.Scopes, kind client.ObjectList) handler.MapFunc {
	return func(ctx context.Context, o client.Object) (requests []request) {
		list := kind.DeepCopyObject().(client.ObjectList)
		if err := scopes.Hub.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot list", "kind", fmt.Sprintf("%T", kind))
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It is a list.
			if key := client.ObjectKeyFromObject(item.(client.Object)); scopes.Reaches(key.Namespace, o.GetNamespace()) || scopes.Reaches(o.GetNamespace(), key.Namespace) {
				requests = append(requests, request{NamespacedName: key})
			}
			return nil
		})
		return requests
	}
}

// debounced enqueues what an event concerns, after debounceTime.
func debounced(concerns handler.MapFunc) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, o client.Object, q queue) {
		for _, request := range concerns(ctx, o) {
			q.AddAfter(request, debounceTime)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue(ctx, e.Object, q) },
	}
}
