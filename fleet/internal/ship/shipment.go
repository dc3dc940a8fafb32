package ship

import (
	"crypto/sha256"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/render"
)

// Source is what an order's revision holds.
type Source struct {
	// Revision is nil for an order to return to what was adopted.
	Revision *render.Revision
	// Secrets holds contents by position. Where one is absent, the cluster keeps what it has.
	Secrets map[int32]*corev1.Secret
	// Predecessors are the FleetDaemonSets that are handing a DaemonSet in this cluster over to ours.
	Predecessors []types.NamespacedName
	// Wish says how far the fences and held templates of the order's content move on.
	Wish exposure.Wish
}

// Shipment is a set of objects that has passed its checks.
type Shipment struct {
	order *v1alpha1.ClusterRolloutSpec
	// repairs is true while the order is undoing a bad release.
	repairs bool
	// companions are in the order of applying, and so are daemonSets, whose last is that of spec.daemonSet.
	companions, daemonSets []*item
	// hookJobs are the Jobs that run as hooks, and hookSteps their runs that are still to come. They are no companions.
	hookJobs  []*item
	hookSteps []hookStep
	// storedHooks is the record that the cluster has, and hookRecord the one that it is to have.
	storedHooks, hookRecord hookRecord
	// bridges stand in for bindings that are replaced.
	bridges []*item
	// withheld holds the config that must not be written yet, and why.
	withheld map[id]reason
	// namespaces are those that objects need, and that neither exist nor are shipped.
	namespaces []string
	// inventory is what the cluster's inventory lists, and ownDaemonSets what its watch shows as ours.
	inventory     []ref
	ownDaemonSets []types.NamespacedName
	// oldPods is set if any of the release's workloads has some, or will have after this shipment.
	oldPods bool
	// movesNodes is set if it takes nodes from pool to pool. DroppedPools are the DaemonSets of those that it lacks.
	movesNodes   bool
	droppedPools []types.NamespacedName
	wish         exposure.Wish

	predecessors     []types.NamespacedName
	siblings         map[string]sibling
	originals        originals
	originalsChanged bool
	// ownHooks are read for a repair, whose dry run goes on past their refusals.
	ownHooks []hook
	refusals []error
}

// item is one object of a shipment.
type item struct {
	ref ref
	// object is what we would write, and live what the cluster has, or nil. would is what a dry run has made of the two, or nil.
	object, live, would *unstructured.Unstructured
	// plain is a DaemonSet as it is ordered, if object has been given a mark.
	plain  *unstructured.Unstructured
	digest [sha256.Size]byte
	// awaitsCRD is set for an object whose kind the shipment itself brings.
	awaitsCRD bool
	decision  decision

	// isDaemon is set for one of the release's DaemonSets, which alone have pods.
	isDaemon bool
	pods     podUsage
	oldPods  bool
	// taken is set if it is not ours yet, and leftToSibling if object is no more than a claim on it.
	taken, leftToSibling bool
	// provisional is set if object has been changed for the time being, and wait says what a webhook waits for.
	provisional bool
	wait        serverWait
}

func (s *Shipment) primary() *item { return s.daemonSets[len(s.daemonSets)-1] }

// items returns all objects in the order of applying. A pod must find its companions when it starts.
// Webhooks come last, so that one which refuses everything cannot leave a shipment half applied.
func (s *Shipment) items() []*item {
	webhooks := slices.IndexFunc(s.companions, func(it *item) bool { return it.ref.isWebhooks() })
	if webhooks < 0 {
		webhooks = len(s.companions)
	}
	return slices.Concat(s.companions[:webhooks], s.gainersFirst(), s.companions[webhooks:])
}

// Adopts reports whether a rollback can return to the DaemonSet as it was before we took it over.
func (s *Shipment) Adopts() bool { return s.originals.has(s.primary().object) }

// ChangesCompanions reports whether it changes anything that old pods may depend on.
func (s *Shipment) ChangesCompanions() bool {
	return slices.ContainsFunc(s.companions, func(it *item) bool {
		if it.live == nil {
			return it.decision.action.writes() && !hasCopyMark(it.object)
		}
		return it.changes()
	})
}

// changes reports whether the write changes a field of an object that exists. With no path, any but its metadata.
func (it *item) changes(path ...string) bool {
	if it.live == nil || !it.decision.action.writes() || it.would == nil {
		return it.live != nil && it.decision.action.writes()
	}
	before, _, _ := unstructured.NestedFieldNoCopy(body(it.live), path...)
	after, _, _ := unstructured.NestedFieldNoCopy(body(it.would), path...)
	return !equality.Semantic.DeepEqual(before, after)
}

// hasContent reports whether a DaemonSet exists, and was rendered from that content.
func hasContent(live *unstructured.Unstructured, content string) bool {
	return live != nil && live.GetAnnotations()[v1alpha1.ContentAnnotation] == content
}

// finish gives the object the form in which it is written, and takes its digest.
func (it *item) finish() error {
	if hasInjectedCA(it.live) {
		dropCABundles(it.object)
	}
	setAnnotation(it.object, v1alpha1.OriginAnnotation, originAfterWrite(it.live))
	encoded, err := it.object.MarshalJSON()
	if err != nil {
		return err
	}
	it.digest = sha256.Sum256(encoded)
	return nil
}

// setAnnotation leaves the other annotations as written, so that the server refuses one that is no string.
func setAnnotation(object *unstructured.Unstructured, key, value string) {
	if err := unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key); err != nil {
		object.SetAnnotations(map[string]string{key: value}) // They were null.
	}
}

// forced is false for a new object, so that one which someone has created since the
// check stays theirs, and for a namespace that is someone else's.
func (it *item) forced() bool {
	return it.live != nil && (!it.ref.isNamespace() || originOf(it.live) == created)
}
