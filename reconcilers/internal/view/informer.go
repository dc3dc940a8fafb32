package view

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/batch"
)

// Resource is a typed client of one kind, whose list is L.
type Resource[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// sourceOf lists and watches the objects that have these labels.
//
// It never starts from "any" resource version. A lagging API server could answer that with pods
// that our predecessor has deleted, and their share of a budget would be spent twice.
func sourceOf[L runtime.Object](c *Cluster, resource Resource[L], selector string) toolscache.ListerWatcher {
	return toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.LabelSelector = selector; options.ResourceVersion == "0" {
				options.ResourceVersion = ""
			}
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return resource.Watch(ctx, options)
		},
	}, c.clients)
}

// NewInformer returns an informer, not yet running, of the objects that have these labels. It passes each to trim first.
// If the server refuses it, the view's Watch fails.
func NewInformer[T, L runtime.Object](c *Cluster, kind T, resource Resource[L], selector string, trim func(T)) (toolscache.SharedIndexInformer, error) {
	informer := toolscache.NewSharedIndexInformer(sourceOf(c, resource, selector), kind, 0, toolscache.Indexers{})
	return informer, errors.Join(informer.SetWatchErrorHandlerWithContext(c.watchFailed), informer.SetTransform(func(object any) (any, error) {
		if typed, ok := object.(T); ok {
			c.guard(func() { trim(typed) })
		}
		return object, nil
	}))
}

// watchFailed ends the watch for a refusal, which an informer would retry in silence for ever.
func (c *Cluster) watchFailed(ctx context.Context, _ *toolscache.Reflector, err error) {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		c.Fail(err)
	} else if ctx.Err() == nil {
		klog.FromContext(ctx).V(1).Info("A watch broke and will be retried", "error", err)
	}
}

// guard runs work on an informer's goroutine, where a panic would end the process.
func (c *Cluster) guard(work func()) {
	if err := batch.Guard(func() error { work(); return nil }); err != nil {
		c.Fail(err)
	}
}
