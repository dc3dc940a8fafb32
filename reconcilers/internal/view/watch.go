package view

import (
	"context"
	"errors"
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Sources says where a view gets its objects. The zero value watches every kind, in all namespaces.
type Sources struct {
	// Namespace limits the view's own watches.
	Namespace string
	// These are the caller's informers, which the caller runs. For one that is nil, the view runs its own.
	Nodes, Pods, DaemonSets, Revisions toolscache.SharedInformer
	// NoNodes leaves the nodes out, and NoDaemons everything else.
	NoNodes, NoDaemons bool
}

// StatefulSets also label their pods with a revision hash, and keep ControllerRevisions.
const (
	daemonPods      = daemonpods.HashLabel + ",!" + appsv1.StatefulSetPodNameLabel
	daemonRevisions = "!controller.kubernetes.io/hash"
)

// Watch keeps the picture current until ctx ends or something fails. It calls
// synced once, when the picture is complete.
func (c *Cluster) Watch(ctx context.Context, synced func()) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	w, from := &watches{cluster: c, running: &running}, c.sources
	if !from.NoNodes {
		follow(ctx, w, from.Nodes, &corev1.Node{}, c.Core().Nodes(), "", trimNode, c.setNode)
	}
	if !from.NoDaemons {
		follow(ctx, w, from.Pods, &corev1.Pod{}, c.Core().Pods(from.Namespace), daemonPods, trimPod, c.setPod)
		follow(ctx, w, from.DaemonSets, &appsv1.DaemonSet{}, c.Apps().DaemonSets(from.Namespace), "", trimDaemonSet, c.setDaemonSet)
		follow(ctx, w, from.Revisions, &appsv1.ControllerRevision{}, c.Apps().ControllerRevisions(from.Namespace), daemonRevisions, trimRevision, c.setRevision)
	}
	if w.err != nil {
		return w.err
	}
	running.Go(func() {
		for _, done := range w.synced {
			select {
			case <-done:
			case <-ctx.Done():
				return
			}
		}
		synced()
	})
	select {
	case err := <-c.failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// watches gathers what follow has started.
type watches struct {
	cluster *Cluster
	running *sync.WaitGroup
	synced  []<-chan struct{}
	err     error
}

// follow feeds the objects of a kind to set, which gets nil for a side that does not exist.
// They come from the shared informer if there is one, and otherwise from the resource.
func follow[T, L runtime.Object](ctx context.Context, w *watches, shared toolscache.SharedInformer,
	kind T, resource Resource[L], selector string, trim func(T), set func(before, after T) []Change,
) {
	if shared == nil {
		listed := make(chan struct{})
		w.synced = append(w.synced, listed)
		w.running.Go(func() {
			newMirror(w.cluster, trim, set, func() { close(listed) }).run(ctx, sourceOf(w.cluster, resource, selector), kind)
		})
		return
	}
	handle := func(before, after any) {
		if tombstone, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
			before = tombstone.Obj
		}
		b, _ := before.(T)
		a, _ := after.(T)
		w.cluster.guard(func() { w.cluster.edit(func() []Change { return set(b, a) }) })
	}
	registration, err := shared.AddEventHandlerWithResyncPeriod(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(nil, object) },
		UpdateFunc: handle,
		DeleteFunc: func(object any) { handle(object, nil) },
	}, 0)
	if err != nil {
		w.err = errors.Join(w.err, fmt.Errorf("watching %T: %w", kind, err))
		return
	}
	w.synced = append(w.synced, registration.HasSyncedChecker().Done())
	w.running.Go(func() {
		<-ctx.Done()
		_ = shared.RemoveEventHandler(registration) // It fails only for a registration of another informer.
	})
}
