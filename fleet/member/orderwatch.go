package member

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// orderWatch feeds orders from a watch that keeps nothing itself. The leader's planner caches all ClusterRollouts
// anyway, so a replica that becomes the leader shares that cache from then on.
type orderWatch struct {
	mgr    manager.Manager
	orders *orders
	// synced is closed once every rollout is known.
	synced     chan struct{}
	markSynced func()
}

func newOrderWatch(mgr manager.Manager, orders *orders) *orderWatch {
	synced := make(chan struct{})
	return &orderWatch{mgr: mgr, orders: orders, synced: synced, markSynced: sync.OnceFunc(func() { close(synced) })}
}

// NeedLeaderElection is false, since every replica serves clusters.
func (*orderWatch) NeedLeaderElection() bool { return false }

func (w *orderWatch) Start(ctx context.Context) error {
	if err := w.watchUntilElected(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	informer, err := w.mgr.GetCache().GetInformer(ctx, &v1alpha1.ClusterRollout{})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The process is ending.
	} else if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { _ = w.Add(object) }, UpdateFunc: func(_, object any) { _ = w.Add(object) }, DeleteFunc: func(object any) { _ = w.Delete(object) },
	})
	if err != nil || !toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		return err
	}
	w.orders.keepOnly(func(key client.ObjectKey) bool {
		return w.mgr.GetCache().Get(ctx, key, &v1alpha1.ClusterRollout{}, client.UnsafeDisableDeepCopy) == nil
	})
	w.markSynced()
	return nil
}

func (w *orderWatch) watchUntilElected(ctx context.Context) error {
	hub, err := client.NewWithWatch(w.mgr.GetConfig(), client.Options{HTTPClient: w.mgr.GetHTTPClient(), Scheme: w.mgr.GetScheme(), Mapper: w.mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &v1alpha1.ClusterRolloutList{}
			return list, hub.List(ctx, list, &client.ListOptions{Raw: &options, Limit: options.Limit, Continue: options.Continue})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return hub.Watch(ctx, &v1alpha1.ClusterRolloutList{}, &client.ListOptions{Raw: &options})
		},
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		select {
		case <-w.mgr.Elected():
		case <-ctx.Done():
		}
	}()
	toolscache.NewReflector(source, &v1alpha1.ClusterRollout{}, reflected{w}, 0).RunWithContext(ctx)
	return nil
}

// Add takes a rollout that is new or has changed.
func (w *orderWatch) Add(object any) error {
	w.orders.seen(object.(*v1alpha1.ClusterRollout))
	return nil
}

// Delete takes one that has gone, or its tombstone.
func (w *orderWatch) Delete(object any) error {
	name, err := toolscache.DeletionHandlingObjectToName(object)
	w.orders.gone(name.AsNamespacedName())
	return err
}

// reflected is the store of the watch. Unlike the cache's, its objects are ours to trim.
type reflected struct{ *orderWatch }

func (r reflected) Add(object any) error {
	object.(*v1alpha1.ClusterRollout).ManagedFields = nil
	return r.orderWatch.Add(object)
}

func (r reflected) Update(object any) error { return r.Add(object) }
func (reflected) Resync() error             { return nil }

func (r reflected) Replace(objects []any, _ string) error {
	listed := sets.New[client.ObjectKey]()
	for _, object := range objects {
		rollout := object.(*v1alpha1.ClusterRollout)
		listed.Insert(client.ObjectKeyFromObject(rollout))
		_ = r.Add(rollout)
	}
	r.orders.keepOnly(listed.Has)
	r.markSynced()
	return nil
}
