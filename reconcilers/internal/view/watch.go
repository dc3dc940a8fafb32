package view

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/batch"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// builtIn maps the kinds that reconcilers use, so that no cluster needs discovery.
var builtIn = func() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), meta.RESTScopeNamespace)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), meta.RESTScopeNamespace)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	mapper.Add(networkingv1.SchemeGroupVersion.WithKind("ServiceCIDR"), meta.RESTScopeRoot)
	return mapper
}()

// StatefulSets also label their pods with a revision hash, and keep ControllerRevisions.
var (
	daemonPods = labels.NewSelector().Add(
		requirement(daemonpods.HashLabel, selection.Exists),
		requirement(appsv1.StatefulSetPodNameLabel, selection.DoesNotExist))
	daemonRevisions = labels.NewSelector().Add(requirement("controller.kubernetes.io/hash", selection.DoesNotExist))
)

func requirement(key string, operator selection.Operator) labels.Requirement {
	r, err := labels.NewRequirement(key, operator, nil)
	if err != nil {
		panic(err) // The keys are constants.
	}
	return *r
}

func (c *Cluster) configure(o *cluster.Options) {
	o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return builtIn, nil }
	o.NewClient = func(config *rest.Config, options client.Options) (client.Client, error) {
		options.Cache = nil // Cached objects are trimmed, and are read through the view.
		return client.New(config, options)
	}
	o.Cache = cache.Options{
		SyncPeriod:               new(time.Duration(0)),
		DefaultWatchErrorHandler: c.watchFailed,
		NewInformer:              newFreshInformer,
		DefaultTransform: func(object any) (any, error) {
			err := batch.Guard(func() error { trim(object); return nil })
			if err != nil {
				c.Fail(err)
			}
			return object, err
		},
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                {Label: daemonPods},
			&appsv1.ControllerRevision{}: {Label: daemonRevisions},
		},
	}
	if c.namespace != metav1.NamespaceAll {
		o.Cache.DefaultNamespaces = map[string]cache.Config{c.namespace: {}}
	}
}

// newFreshInformer never starts from "any" resource version. A lagging API server
// could answer that with pods that our predecessor has deleted, and their share
// of a budget would be spent twice.
func newFreshInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
			return inner.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: inner.WatchWithContext,
	}, kind, resync, indexers)
}

// watchFailed ends the watch for a refusal, which an informer would retry in silence for ever.
func (c *Cluster) watchFailed(ctx context.Context, _ *toolscache.Reflector, err error) {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		c.Fail(err)
	} else if ctx.Err() == nil {
		klog.FromContext(ctx).V(1).Info("A watch broke and will be retried", "error", err)
	}
}

// Watch keeps the picture current until ctx ends or something fails. It calls
// synced once, when the picture is complete.
func (c *Cluster) Watch(ctx context.Context, synced func()) error {
	nodes, nodesErr := follow(ctx, c, &corev1.Node{}, c.setNode)
	pods, podsErr := follow(ctx, c, &corev1.Pod{}, c.setPod)
	daemonSets, daemonSetsErr := follow(ctx, c, &appsv1.DaemonSet{}, c.setDaemonSet)
	revisions, revisionsErr := follow(ctx, c, &appsv1.ControllerRevision{}, c.setRevision)
	if err := errors.Join(nodesErr, podsErr, daemonSetsErr, revisionsErr); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.runtime.Start(ctx) })
	group.Go(func() error {
		if toolscache.WaitFor(ctx, "", nodes, pods, daemonSets, revisions) {
			synced()
		}
		return nil
	})
	group.Go(func() error {
		select {
		case err := <-c.failed:
			return err
		case <-ctx.Done():
			return nil
		}
	})
	return group.Wait()
}

// follow feeds the objects of a kind to set, which gets nil for a side that does not exist.
func follow[T client.Object](ctx context.Context, c *Cluster, kind T, set func(before, after T) []Change) (toolscache.DoneChecker, error) {
	informer, err := c.runtime.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watching %T: %w", kind, err)
	}
	handle := func(before, after any) {
		if tombstone, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
			before = tombstone.Obj
		}
		b, _ := before.(T)
		a, _ := after.(T)
		if err := batch.Guard(func() error {
			c.edit(func() []Change { return set(b, a) })
			return nil
		}); err != nil {
			c.Fail(err)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(nil, object) },
		UpdateFunc: handle,
		DeleteFunc: func(object any) { handle(object, nil) },
	})
	if err != nil {
		return nil, fmt.Errorf("watching %T: %w", kind, err)
	}
	return registration.HasSyncedChecker(), nil
}
