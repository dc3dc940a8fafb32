package ship

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/render"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// maxMarkBytes leaves room below Kubernetes' limit on an object's annotations.
const maxMarkBytes = 200 << 10

func markOf(live *unstructured.Unstructured) *trial.Mark { return trial.MarkIn(annotationsOf(live)) }

// poolsOf changes with which nodes are in which pool. It is empty for a DaemonSet that has nothing to do with pools.
func poolsOf(ds *unstructured.Unstructured) string { return annotationsOf(ds)[trial.PoolsAnnotation] }

func templateOf(ds *unstructured.Unstructured) []byte {
	if ds == nil {
		return nil
	}
	template, _, _ := unstructured.NestedMap(ds.Object, "spec", "template")
	return trial.Template(template).JSON()
}

// movesNodes reports whether an order takes nodes from pool to pool, given its first DaemonSet and the live one.
func movesNodes(ordered, live *unstructured.Unstructured) bool {
	mark := markOf(live)
	return live != nil && (poolsOf(live) != poolsOf(ordered) || (mark.Fences() && mark.Moves))
}

// addDroppedPools keeps the DaemonSet of a pool that the order lacks among its objects, for as long as that has nodes to give.
func (s *Shipper) addDroppedPools(next *Shipment, objects *render.Objects, live liveDaemonSets) error {
	next.movesNodes = movesNodes(objects.DaemonSet, live[s.daemonSet.key()])
	for _, key := range next.ownDaemonSets {
		ds := live[key]
		if poolsOf(ds) == "" || slices.ContainsFunc(daemonSetsIn(objects), func(o *render.Objects) bool { return client.ObjectKeyFromObject(o.DaemonSet) == key }) {
			continue
		}
		if next.droppedPools = append(next.droppedPools, key); !next.movesNodes || next.wish.Lift || !protocol.UpdatedByUs(next.order) {
			continue
		}
		kept := originalOf(ds)
		if err := render.Mark(kept, render.Input{Owner: s.owner, Hash: next.order.Revision, Content: next.order.Content, Update: next.order.Update}); err != nil {
			return err
		}
		objects.More = append(objects.More, &render.Objects{DaemonSet: kept})
	}
	return nil
}

// limitExposure gives the DaemonSets, which have passed their dry run as ordered, the fence or the proven template that they are to have for now.
func (s *Shipper) limitExposure(ctx context.Context, next *Shipment) error {
	isNew := !hasContent(next.primary().live, next.order.Content)
	if !protocol.UpdatedByUs(next.order) && isNew && (exposure.Chooses(next.order) || (next.movesNodes && !next.order.Rollback)) {
		return rejected("exposure: Chosen and a change of pools need the strategy Auto or OTA, and this cluster has %s: change update.strategy, or the override that sets it", next.order.Update.Strategy)
	}
	for _, it := range next.daemonSets {
		change, err := s.changeOf(ctx, next, it)
		if err != nil {
			return err
		}
		template, mark := exposure.Shape(change, next.wish)
		if mark == nil {
			continue
		}
		encoded, _ := json.Marshal(mark) // Its templates have been decoded.
		switch {
		case mark.Holds() && it.decision.action == actionReplace:
			return rejected("%s: no trial pod can have another selector than its DaemonSet: roll this change out with exposure: Template", it.ref)
		case len(encoded) > maxMarkBytes:
			return rejected("%s: its old and new pod templates have %d bytes together, and exposure: Chosen and pools allow %d: move the largest values to a ConfigMap", it.ref, len(encoded), maxMarkBytes)
		}
		it.plain, it.object, it.provisional = it.object, it.object.DeepCopy(), true
		trial.Set(it.object.Object, template, "spec", "template")
		setAnnotation(it.object, trial.Annotation, string(encoded))
	}
	return nil
}

func (s *Shipper) changeOf(ctx context.Context, next *Shipment, it *item) (_ exposure.Change, err error) {
	change := exposure.Change{Mark: markOf(it.live), Begun: hasContent(it.live, next.order.Content), Now: s.clock.Now()}
	// Where no node is Ready, they may all be waiting for this very daemon, and there is nothing to harm.
	total, ready := s.cluster.NodeCounts()
	change.Chosen = exposure.Chooses(next.order) && (it.live != nil || ready > 0 || total == 0)
	if next.movesNodes && protocol.UpdatedByUs(next.order) && next.isPool(it) {
		change.Pools = selectorOf(next.primary().object)
	}
	if change.Mark == nil && !change.Chosen && change.Pools == nil {
		return exposure.Change{Begun: true}, nil
	}
	if change.Live = templateOf(it.live); slices.Contains(next.droppedPools, it.ref.key()) {
		return change, nil
	}
	would := it.would
	if it.decision.action == actionAdopt { // The dry run has kept the fields of its installer, and the write will not.
		would, err = s.wouldIfReplaced(ctx, it)
	}
	if would == nil {
		would = it.object
	}
	change.Written, change.Ordered = templateOf(it.object), templateOf(would)
	return change, failure(it.ref, err)
}

func selectorOf(ds *unstructured.Unstructured) *metav1.LabelSelector {
	return asDaemonSet(ds).Spec.Selector
}

// isPool is true of the first DaemonSet and of its variants.
func (s *Shipment) isPool(it *item) bool { return it == s.primary() || poolsOf(it.object) != "" }

// gainersFirst returns the DaemonSets in the order of writing. A node that changes its pool has a pod waiting before it loses one.
func (s *Shipment) gainersFirst() []*item {
	gains := func(it *item) bool { return slices.Contains(s.wish.Gainers, it.ref.Name) }
	return append(slices.DeleteFunc(slices.Clone(s.daemonSets), func(it *item) bool { return !gains(it) }), slices.DeleteFunc(slices.Clone(s.daemonSets), gains)...)
}
