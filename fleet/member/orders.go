package member

import (
	"cmp"
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// orders has the ClusterRollouts of the clusters that this replica serves. Of all others it keeps only the names.
// It never goes back to an older version of one: a driver that forgot its last report would act twice.
type orders struct {
	live client.Reader

	mu        sync.Mutex
	known     map[client.ObjectKey]*knownOrder
	byCluster map[types.NamespacedName]sets.Set[client.ObjectKey]
	// subscribers has one for each cluster that is served.
	subscribers map[types.NamespacedName]func(client.ObjectKey)
}

type knownOrder struct {
	cluster types.NamespacedName
	uid     types.UID
	version string
	// whole is nil unless the cluster is served. It is shared: do not change it.
	whole *v1alpha1.ClusterRollout
	// fresh is true once it has been read from the server, after any report of the replica that served the cluster before.
	fresh bool
}

func newOrders(live client.Reader) *orders {
	return &orders{
		live: live, known: map[client.ObjectKey]*knownOrder{}, byCluster: map[types.NamespacedName]sets.Set[client.ObjectKey]{},
		subscribers: map[types.NamespacedName]func(client.ObjectKey){},
	}
}

func isOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

// seen takes a rollout from the watch.
func (o *orders) seen(rollout *v1alpha1.ClusterRollout) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key, cluster := client.ObjectKeyFromObject(rollout), rollout.ClusterKey()
	was := o.known[key]
	if was != nil && isOlder(rollout.ResourceVersion, was.version) {
		return
	}
	if was == nil || was.cluster != cluster || was.uid != rollout.UID {
		o.forget(key)
		o.known[key], o.byCluster[cluster] = &knownOrder{cluster: cluster, uid: rollout.UID}, o.byCluster[cluster].Union(sets.New(key))
	}
	o.known[key].version = rollout.ResourceVersion
	if notify := o.subscribers[cluster]; notify != nil {
		o.known[key].whole = rollout
		notify(key)
	}
}

// gone takes the news that a rollout has been deleted.
func (o *orders) gone(key client.ObjectKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.forget(key)
}

func (o *orders) forget(key client.ObjectKey) {
	was := o.known[key]
	if was == nil {
		return
	}
	if delete(o.known, key); o.byCluster[was.cluster].Delete(key).Len() == 0 {
		delete(o.byCluster, was.cluster)
	}
	if notify := o.subscribers[was.cluster]; notify != nil {
		notify(key)
	}
}

// keepOnly forgets the rollouts that no longer exist, after a time in which no watch ran.
func (o *orders) keepOnly(exists func(client.ObjectKey) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key := range o.known {
		if !exists(key) {
			o.forget(key)
		}
	}
}

// answered takes a rollout as the server has just returned it. Only the watch tells of one that is new.
func (o *orders) answered(rollout *v1alpha1.ClusterRollout) {
	o.mu.Lock()
	defer o.mu.Unlock()
	was := o.known[client.ObjectKeyFromObject(rollout)]
	if was == nil || was.uid != rollout.UID || o.subscribers[was.cluster] == nil {
		return
	}
	if isLatest := !isOlder(rollout.ResourceVersion, was.version); isLatest {
		rollout.ManagedFields = nil
		was.whole, was.version = rollout, rollout.ResourceVersion
	}
	was.fresh = was.whole != nil
}

// get returns nil for a rollout that does not exist. Do not change it.
func (o *orders) get(ctx context.Context, key client.ObjectKey) (*v1alpha1.ClusterRollout, error) {
	kept := func() knownOrder {
		o.mu.Lock()
		defer o.mu.Unlock()
		return *cmp.Or(o.known[key], &knownOrder{fresh: true})
	}
	if was := kept(); was.fresh {
		return was.whole, nil
	}
	var live v1alpha1.ClusterRollout
	if err := o.live.Get(ctx, key, &live); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if o.answered(&live); kept().fresh {
		return kept().whole, nil
	}
	return &live, nil
}

// of returns the rollouts that name a cluster. Do not change them.
func (o *orders) of(ctx context.Context, cluster types.NamespacedName) (rollouts []*v1alpha1.ClusterRollout, _ error) {
	o.mu.Lock()
	keys := o.byCluster[cluster].UnsortedList()
	o.mu.Unlock()
	for _, key := range keys {
		rollout, err := o.get(ctx, key)
		if err != nil {
			return nil, err
		}
		if rollout != nil {
			rollouts = append(rollouts, rollout)
		}
	}
	return rollouts, nil
}

// subscribe calls notify for each rollout of a cluster, now and whenever it changes. Notify must not block.
func (o *orders) subscribe(cluster types.NamespacedName, notify func(client.ObjectKey)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.subscribers[cluster] = notify
	for key := range o.byCluster[cluster] {
		notify(key)
	}
}

func (o *orders) unsubscribe(cluster types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.subscribers, cluster)
	for key := range o.byCluster[cluster] {
		o.known[key].whole, o.known[key].fresh = nil, false
	}
}
