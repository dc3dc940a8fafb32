package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/failures"
	"github.com/daemonfleet/daemonfleet/fleet/internal/plan"
	"github.com/daemonfleet/daemonfleet/fleet/internal/recheck"
	"github.com/daemonfleet/daemonfleet/fleet/internal/store"
	"github.com/daemonfleet/daemonfleet/reconcilers"
)

// maxEventBytes is the API server's limit on an event's note.
const maxEventBytes = 1024

// restPerCluster spaces the passes out. Each looks at every cluster, so at a fixed rate a rollout would cost the square of their number.
const restPerCluster = 200 * time.Microsecond

// planner reads the hub, calls plan.Next, and writes the result.
type planner struct {
	hub           client.Client
	live          client.Reader
	events        events.EventRecorder
	scopes        clusters.Scopes
	revisions     *store.Library
	revisionCache revisionCache
	// trusted holds the serial at which each set's cached rollouts are known to include every
	// order that was written. That is not so after a start, another planner's pass, or a write of unknown outcome.
	trusted sync.Map
	// denials holds a *failures.Denial for each set.
	denials sync.Map
	// restUntil holds the earliest time for each set's next pass.
	restUntil sync.Map
}

func (p *planner) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var set v1alpha1.FleetDaemonSet
	if err := p.hub.Get(ctx, request.NamespacedName, &set); apierrors.IsNotFound(err) {
		return reconcile.Result{}, p.dropLeftovers(ctx, request.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if until, rests := p.restUntil.Load(request.NamespacedName); rests && time.Now().Before(until.(time.Time)) {
		return reconcile.Result{RequeueAfter: time.Until(until.(time.Time))}, nil
	}
	again, err := p.pass(ctx, &set)
	err = errors.Join(err, p.reportRefusal(ctx, &set, err))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: debounceTime}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (p *planner) pass(ctx context.Context, set *v1alpha1.FleetDaemonSet) (time.Duration, error) {
	if set.DeletionTimestamp == nil {
		if err := p.editFinalizer(ctx, set, controllerutil.AddFinalizer); err != nil {
			return 0, err
		}
	} else if going, err := p.deletedUnasked(ctx, set); err != nil {
		return 0, err
	} else if going != "" {
		klog.FromContext(ctx).Info("The daemon is left in every cluster", "deletedWith", going)
		return 0, p.finish(ctx, set, nil)
	}
	in, err := p.observe(ctx, set)
	if err != nil {
		return 0, err
	}
	next := plan.Next(in)
	p.restUntil.Store(client.ObjectKeyFromObject(set), time.Now().Add(time.Duration(len(in.Clusters))*restPerCluster))
	if in.ClaimsCRD != nil && in.ClaimsCRD.GoneWith != "" {
		next.RecheckAfter = recheck.Soonest(next.RecheckAfter, teardownRecheck)
	}
	if next.Store != nil {
		if err := store.Add(ctx, p.hub, set, *next.Store); err != nil {
			return 0, err
		}
	}
	serial := set.Status.Progress.Serial
	if len(next.Orders) > 0 {
		next.Status.Progress.Serial++
	}
	fence := time.Now().Add(fenceTime)
	if err := p.report(ctx, set, next.Status); err != nil {
		return 0, err
	}
	p.trusted.CompareAndSwap(client.ObjectKeyFromObject(set), serial, set.Status.Progress.Serial)
	for _, event := range next.Events {
		p.recordEvent(set, event)
	}
	if err := p.carryOut(ctx, set, next, fence); errors.Is(err, errFenced) {
		return debounceTime, nil
	} else if err != nil {
		return 0, err
	}
	if next.Finished {
		if err := store.Forget(ctx, p.hub, set); err != nil {
			return 0, err
		}
		return 0, p.finish(ctx, set, next.Abandoned)
	}
	return next.RecheckAfter, store.Conclude(ctx, p.hub, set, outcomeOf(set))
}

// recordEvent records an event. The recorder merges those that differ only in their note, but not in their action.
func (p *planner) recordEvent(set *v1alpha1.FleetDaemonSet, event plan.Event) {
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	action := fmt.Sprintf("Plan/%x", crc32.ChecksumIEEE([]byte(event.Note)))
	p.events.Eventf(set, nil, kind, event.Reason, action, "%s", reconcilers.PlainText(event.Note, maxEventBytes))
}

func (p *planner) observe(ctx context.Context, set *v1alpha1.FleetDaemonSet) (in plan.Input, err error) {
	if set.Status.Revision == "" {
		if set.Status, err = store.Recover(ctx, p.live, set); err != nil {
			return in, err
		}
	}
	rollouts, err := p.rollouts(ctx, client.ObjectKeyFromObject(set), set.Status.Progress.Serial)
	if err != nil {
		return in, err
	}
	in, err = readInputs(ctx, p.scopes, set)
	if err == nil {
		in.Successors, err = successorsOf(ctx, p.scopes, set, rollouts)
	}
	if in.Rollouts = rollouts; err != nil || set.DeletionTimestamp != nil {
		return in, err
	}
	if plan.MissesClaims(in) {
		goneWith, crd, err := p.teardown(ctx, set.Namespace, claimsCRD)
		if err != nil {
			return in, err
		}
		in.ClaimsCRD = &plan.ClaimsCRD{GoneWith: goneWith, UID: crd.UID, Created: crd.CreationTimestamp.Time}
	}
	current, err := p.record(ctx, set, in.Rollouts)
	if err != nil {
		return in, err
	}
	in.Invalid, in.Revision, in.SecretsVersion = cmp.Or(in.Invalid, current.invalid), current.spec.Hash, current.spec.SecretsVersion
	in.Revisions, err = p.loadRevisions(ctx, in)
	return in, err
}

// readInputs reads the clusters, claims and policies that bear on a set.
func readInputs(ctx context.Context, scopes clusters.Scopes, set *v1alpha1.FleetDaemonSet) (in plan.Input, err error) {
	in = plan.Input{Set: set, Now: time.Now()}
	if in.Clusters, err = scopes.Candidates(ctx, set.Namespace); err != nil {
		return in, err
	}
	in.Selects, err = scopes.Selector(ctx, set.Namespace, &set.Spec.Scope)
	if _, invalid := errors.AsType[clusters.ScopeError](err); invalid {
		in.Invalid = err
	} else if err != nil {
		return in, err
	}
	if in.Claims, err = claimsOn(ctx, scopes.Hub, set); err != nil {
		return in, err
	}
	if in.History, err = notedHistory(ctx, scopes.Hub, set); err != nil {
		return in, err
	}
	in.Policies, err = updatePolicies(ctx, scopes, set.Namespace)
	return in, err
}

func claimsOn(ctx context.Context, hub client.Reader, set *v1alpha1.FleetDaemonSet) ([]v1alpha1.DaemonClaim, error) {
	var claims v1alpha1.DaemonClaimList
	if err := hub.List(ctx, &claims, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing DaemonClaims: %w", err)
	}
	return slices.DeleteFunc(claims.Items, func(claim v1alpha1.DaemonClaim) bool { return claim.Spec.DaemonSetRef.Name != set.Name }), nil
}

// rollouts lists a set's ClusterRollouts, from the server until the cache has been seen to agree.
func (p *planner) rollouts(ctx context.Context, set client.ObjectKey, serial int64) ([]v1alpha1.ClusterRollout, error) {
	var cached, live v1alpha1.ClusterRolloutList
	if err := p.hub.List(ctx, &cached, client.InNamespace(set.Namespace), client.MatchingFields{setIndex: set.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ClusterRollouts: %w", err)
	}
	if at, _ := p.trusted.Load(set); at == serial {
		return cached.Items, nil
	}
	if err := p.live.List(ctx, &live, client.InNamespace(set.Namespace), client.MatchingLabels{v1alpha1.DaemonSetLabel: set.Name}); err != nil {
		return nil, fmt.Errorf("listing ClusterRollouts: %w", err)
	}
	if maps.Equal(generations(cached.Items), generations(live.Items)) {
		p.trusted.Store(set, serial)
	}
	return live.Items, nil
}

func generations(rollouts []v1alpha1.ClusterRollout) map[types.UID]int64 {
	byUID := make(map[types.UID]int64, len(rollouts))
	for i := range rollouts {
		byUID[rollouts[i].UID] = rollouts[i].Generation
	}
	return byUID
}

func (p *planner) report(ctx context.Context, set *v1alpha1.FleetDaemonSet, status v1alpha1.FleetDaemonSetStatus) error {
	if equality.Semantic.DeepEqual(&status, &set.Status) {
		return nil
	}
	set.Status = status
	if err := p.hub.Status().Update(ctx, set); err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	return nil
}

// reportRefusal shows a write that the hub itself refuses, by a quota for example.
func (p *planner) reportRefusal(ctx context.Context, set *v1alpha1.FleetDaemonSet, err error) error {
	denial, _ := p.denials.LoadOrStore(client.ObjectKeyFromObject(set), &failures.Denial{})
	if !denial.(*failures.Denial).Lasts(apierrors.IsForbidden(err), time.Now()) && !apierrors.IsInvalid(err) && !apierrors.IsRequestEntityTooLargeError(err) {
		return nil
	}
	return p.report(ctx, set, plan.Stalled(set, v1alpha1.RejectedReason, err.Error(), time.Now()))
}

func (p *planner) finish(ctx context.Context, set *v1alpha1.FleetDaemonSet, abandoned []string) error {
	for names := range slices.Chunk(abandoned, 10) {
		note := fmt.Sprintf("The daemon is left in place in clusters that are offline or paused: %s", strings.Join(names, ", "))
		p.recordEvent(set, plan.Event{Warning: true, Reason: v1alpha1.ClusterAbandonedReason, Note: note})
	}
	return client.IgnoreNotFound(p.editFinalizer(ctx, set, controllerutil.RemoveFinalizer))
}

func (p *planner) editFinalizer(ctx context.Context, set *v1alpha1.FleetDaemonSet, edit func(client.Object, string) bool) error {
	if before := set.DeepCopy(); edit(set, v1alpha1.Finalizer) {
		return p.hub.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	return nil
}

// dropLeftovers drops the rollouts of a set whose finalizer was removed by hand. Its daemons stay.
func (p *planner) dropLeftovers(ctx context.Context, key client.ObjectKey) error {
	defer p.trusted.Delete(key)
	p.denials.Delete(key)
	p.restUntil.Delete(key)
	p.revisionCache.keep(key, nil)
	rollouts, err := p.rollouts(ctx, key, -1)
	if err != nil || len(rollouts) == 0 {
		return err
	}
	if err := p.live.Get(ctx, key, &v1alpha1.FleetDaemonSet{}); !apierrors.IsNotFound(err) {
		return err
	}
	for i := range rollouts {
		if err := p.drop(ctx, &rollouts[i]); err != nil {
			return err
		}
	}
	return nil
}
