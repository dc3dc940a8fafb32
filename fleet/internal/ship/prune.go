package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/render"
)

// clearTheWay takes out first what a bad release has added that could bar its repair. It returns the other dropped objects.
func (s *Shipper) clearTheWay(ctx context.Context, next *Shipment, dropped []ref) (others []ref, err error) {
	if !next.repairs {
		return dropped, nil
	}
	for _, r := range dropped {
		if !r.isWebhooks() && (!r.isNamespace() || !next.order.Rollback) {
			others = append(others, r)
		} else if err := s.undo(ctx, next, r); err != nil {
			return nil, err
		}
	}
	for _, it := range next.companions {
		if it.ref.isWebhooks() && it.provisional {
			if err := s.write(ctx, next, it); err != nil {
				return nil, err
			}
		}
	}
	if len(next.refusals) > 0 {
		time.Sleep(cacheTime)
	}
	return others, nil
}

// undo takes our labels off a namespace, or deletes a webhook configuration unless it is adopted or shared.
func (s *Shipper) undo(ctx context.Context, next *Shipment, r ref) error {
	live, err := s.server.get(ctx, r)
	if live == nil {
		return err
	}
	if r.isWebhooks() {
		return s.dispose(ctx, r, live, deleteIfCreated, next.order.Update)
	}
	claim := claimOn(live)
	setAnnotation(claim, v1alpha1.OriginAnnotation, originAfterWrite(live))
	_, err = s.server.apply(ctx, r, claim, metav1.PatchOptions{FieldManager: s.manager})
	return failure(r, err)
}

// prune disposes of the objects that the order has dropped, and returns those that must wait.
func (s *Shipper) prune(ctx context.Context, next *Shipment, dropped []ref) (waiting []ref, err error) {
	if len(next.originals) > 0 && !needsOriginals(next.order) {
		if next.originals, err = nil, s.dropOriginals(ctx); err != nil {
			return nil, err
		}
	}
	for _, r := range dropped {
		pruned, err := s.pruneObject(ctx, next, r)
		if err != nil {
			return nil, err
		}
		if !pruned {
			waiting = append(waiting, r)
		}
	}
	return waiting, nil
}

func (s *Shipper) pruneObject(ctx context.Context, next *Shipment, r ref) (pruned bool, err error) {
	if r.isDaemonSet() && slices.Contains(next.droppedPools, r.key()) { // Its last pods would keep out those that take their place.
		live, err := s.server.get(ctx, r)
		return true, cmp.Or(err, s.dispose(ctx, r, live, deleteIfCreated, next.order.Update))
	}
	return s.pruneIfUnused(ctx, next, r)
}

func (s *Shipper) pruneIfUnused(ctx context.Context, next *Shipment, r ref) (pruned bool, err error) {
	state := droppedState{policy: next.order.DeletionPolicy, oldPods: next.oldPods, isCopy: r.configName().IsPinned()}
	for _, ds := range next.daemonSets {
		state.watchBehind = state.watchBehind || ds.pods.generation != ds.live.GetGeneration()
		state.inUse = state.inUse || (r.Namespace == ds.ref.Namespace && ds.pods.mayRead(r.configName()))
	}
	for _, key := range next.ownDaemonSets { // One that is dropped reads its config until it goes.
		if ds := s.cluster.DaemonSet(key); next.oldPods && ds != nil && key.Namespace == r.Namespace {
			template, _ := json.Marshal(ds.Spec.Template) // It has been decoded.
			state.inUse = state.inUse || render.ConfigUsedBy(template).Has(r.configName())
		}
	}
	// Nothing goes sooner than a copy, so what would wait even as one need not be read.
	if decidePrune(state).wait {
		return false, nil
	}
	live, err := s.server.get(ctx, r)
	if err != nil {
		return false, err
	}
	state.isCopy = isConfigCopy(r, live, next.inventory)
	d := decidePrune(state)
	if isBridge := live != nil && hasCopyMark(live) && !state.isCopy; isBridge {
		d.policy = deleteIfCreated
	}
	if d.wait {
		return false, nil
	}
	return true, s.dispose(ctx, r, live, d.policy, next.order.Update)
}

// droppedState is all that decides when and how a dropped object is pruned.
type droppedState struct {
	policy v1alpha1.DeletionPolicy
	// watchBehind is set if what we know of the pods is older than the DaemonSet's spec.
	watchBehind bool
	oldPods     bool
	// inUse is set for config that a pod may read.
	inUse bool
	// isCopy is set for one of our copies of config.
	isCopy bool
}

// pruneDecision says to wait, or under which policy to dispose of an object.
type pruneDecision struct {
	wait   bool
	policy v1alpha1.DeletionPolicy
	reason reason
}

const (
	reasonOldPods    reason = "an old pod may need it"
	reasonUnreadCopy reason = "no pod reads this copy"
	reasonNoOldPods  reason = "no old pod is left"
)

// decidePrune lets a dropped object go once no old pod is left, and a copy of config as soon as no pod reads it.
func decidePrune(o droppedState) pruneDecision {
	switch {
	case o.watchBehind:
		return pruneDecision{wait: true, reason: reasonWatchBehind}
	case o.inUse:
		return pruneDecision{wait: true, reason: reasonReadByPods}
	case o.isCopy && o.policy == v1alpha1.OrphanObjects: // That policy is for the user's objects. Copies would pile up.
		return pruneDecision{policy: deleteIfCreated, reason: reasonUnreadCopy}
	case o.isCopy:
		return pruneDecision{policy: o.policy, reason: reasonUnreadCopy}
	case o.oldPods:
		return pruneDecision{wait: true, reason: reasonOldPods}
	}
	return pruneDecision{policy: o.policy, reason: reasonNoOldPods}
}
