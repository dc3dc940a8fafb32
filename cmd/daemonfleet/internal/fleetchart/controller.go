package fleetchart

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// +kubebuilder:rbac:groups=daemonfleet.io,resources=fleetcharts,verbs=get;list;watch
// +kubebuilder:rbac:groups=daemonfleet.io,resources=fleetcharts/status,verbs=update
// +kubebuilder:rbac:groups=daemonfleet.io,resources=fleetdaemonsets,verbs=create;patch;approve
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;create;update;delete

// workers is how many charts are fetched or rendered at once, each in a process that may take its limit of memory.
const workers = 2

type reconciler struct {
	hub  client.Client
	live client.Reader
	// allowed are the prefixes that charts may come from.
	allowed []string
	// attempts holds the last attempt of each FleetChart. It only saves requests.
	attempts sync.Map
}

// Setup adds the controller to a manager of the hub, unless that was installed before there were FleetCharts.
func Setup(ctx context.Context, mgr manager.Manager, allowedSources []string) error {
	if err := mgr.GetAPIReader().List(ctx, &v1alpha1.FleetChartList{}, client.Limit(1)); meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		mgr.GetLogger().Info("FleetCharts are not served: run `daemonfleet install`, and restart the controller", "cause", err.Error())
		return nil
	}
	return builder.ControllerManagedBy(mgr).Named("chart").
		For(&v1alpha1.FleetChart{}).Watches(&v1alpha1.FleetDaemonSet{}, &handler.EnqueueRequestForObject{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{hub: mgr.GetClient(), live: mgr.GetAPIReader(), allowed: allowedSources})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var fleetChart v1alpha1.FleetChart
	if err := r.hub.Get(ctx, request.NamespacedName, &fleetChart); err != nil || fleetChart.DeletionTimestamp != nil {
		r.attempts.Delete(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var set v1alpha1.FleetDaemonSet
	if err := r.hub.Get(ctx, request.NamespacedName, &set, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	remembered, _ := r.attempts.Load(request)
	last, _ := remembered.(attempt)
	if last.isDue(&fleetChart, &set, time.Now()) {
		written, rendering, err := r.write(ctx, &fleetChart)
		if ctx.Err() != nil || apierrors.IsConflict(err) {
			return reconcile.Result{}, err
		}
		last = last.next(&fleetChart, written, rendering, err, time.Now())
		r.attempts.Store(request, last)
	}
	result := reconcile.Result{}
	if last.failure != nil {
		result.RequeueAfter = max(time.Until(last.retryAt), time.Millisecond)
	}
	status := statusOf(&fleetChart, last, &set)
	if equality.Semantic.DeepEqual(status, fleetChart.Status) {
		return result, nil
	}
	fleetChart.Status = status
	if err := r.hub.Status().Update(ctx, &fleetChart); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, fmt.Errorf("writing status: %w", err)
	}
	return result, nil
}

// write brings the FleetDaemonSet to the FleetChart's spec, in one request or not at all, and returns it.
func (r *reconciler) write(ctx context.Context, fleetChart *v1alpha1.FleetChart) (*v1alpha1.FleetDaemonSet, *Rendering, error) {
	live, err := ownSet(ctx, r.live, fleetChart)
	if err != nil {
		return nil, nil, err
	}
	rendering, err := r.renderingOf(ctx, fleetChart, live)
	if err != nil {
		return nil, nil, err
	}
	for _, secret := range rendering.Secrets {
		if err := createSecret(ctx, r.hub, fleetChart, secret); err != nil {
			return nil, nil, err
		}
	}
	if live, err = ownSet(ctx, r.live, fleetChart); err != nil { // Rendering takes long enough for someone to pause.
		return nil, nil, err
	}
	set := compose(fleetChart, rendering, live)
	switch {
	case live.DeletionTimestamp != nil:
		return nil, nil, errSetIsGoing
	case live.UID == "":
		err = r.hub.Create(ctx, set)
	default:
		err = r.hub.Patch(ctx, set, client.MergeFrom(live))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("writing FleetDaemonSet %s: %w", set.Name, err)
	}
	return set, rendering, pruneSecrets(ctx, r.live, r.hub, fleetChart, set)
}

var errSetIsGoing = errors.New("the FleetDaemonSet is being deleted, and is written again once it has gone")

// ownSet returns an empty one if there is none.
func ownSet(ctx context.Context, hub client.Reader, fleetChart *v1alpha1.FleetChart) (*v1alpha1.FleetDaemonSet, error) {
	var set v1alpha1.FleetDaemonSet
	if err := hub.Get(ctx, client.ObjectKeyFromObject(fleetChart), &set); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading FleetDaemonSet %s: %w", fleetChart.Name, err)
	}
	return &set, checkOwnable(fleetChart, &set)
}

func (r *reconciler) renderingOf(ctx context.Context, fleetChart *v1alpha1.FleetChart, live *v1alpha1.FleetDaemonSet) (*Rendering, error) {
	rendering, err := storedRendering(ctx, r.live, fleetChart)
	if rendering != nil || err != nil {
		return rendering, err
	}
	source, err := withCredentials(ctx, r.live, fleetChart, sourceOf(fleetChart))
	if source.Allowed = r.allowed; err != nil {
		return nil, err
	}
	if rendering, err = render(ctx, fleetChart, source, live); err != nil {
		return nil, err
	}
	return rendering, storeRendering(ctx, r.hub, fleetChart, rendering)
}
