package ship

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
	"github.com/daemonfleet/daemonfleet/fleet/render"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// liveDaemonSets holds nil for one that does not exist.
type liveDaemonSets map[types.NamespacedName]*unstructured.Unstructured

// read renders an order for the cluster as it is now, and fetches the live version of each object.
func (s *Shipper) read(ctx context.Context, rollout *v1alpha1.ClusterRollout, source Source) (_ *Shipment, err error) {
	order := &rollout.Spec
	next := &Shipment{
		order: order, withheld: secretsWithoutContents(order, source), ownDaemonSets: s.DaemonSets(),
		repairs: (order.Rollback || order.Repair) && (isOffered(rollout) || rollout.Status.ProvenTime == nil),
		wish:    source.Wish, predecessors: source.Predecessors, siblings: s.siblingsOf(source.Predecessors),
	}
	if next.originals, err = s.readOriginals(ctx); err != nil {
		return nil, err
	}
	objects, err := s.readDaemonSets(ctx, next, rollout, source)
	if err != nil {
		return nil, err
	}
	if next.companions, err = s.readCompanions(ctx, objects.Companions, next.daemonSets); err != nil {
		return nil, err
	}
	next.hookJobs = slices.DeleteFunc(slices.Clone(next.companions), func(it *item) bool { return !isHookJob(it) })
	next.companions = slices.DeleteFunc(next.companions, isHookJob)
	hasNodes := len(next.siblings) == 0 || slices.ContainsFunc(next.daemonSets, func(it *item) bool { return s.cluster.HasNodeFor(&asDaemonSet(it.object).Spec.Template.Spec) })
	for _, it := range next.items() {
		if it.leftToSibling = !it.isDaemon && leftToSibling(it.live, hasNodes, next.siblings); it.leftToSibling {
			it.object = claimOn(it.object)
		}
		if err := it.finish(); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func isOffered(rollout *v1alpha1.ClusterRollout) bool {
	return protocol.StepOf(&rollout.Spec, &rollout.Status) == protocol.Offered
}

// readDaemonSets gives a shipment its DaemonSets, and returns the order's objects with the copies of config that those read.
func (s *Shipper) readDaemonSets(ctx context.Context, next *Shipment, rollout *v1alpha1.ClusterRollout, source Source) (_ *render.Objects, err error) {
	live := liveDaemonSets{}
	for _, key := range s.daemonSetKeys(source.Revision, next.originals) {
		if live[key], err = s.server.get(ctx, daemonSetRef(key)); err != nil {
			return nil, err
		}
	}
	objects, err := renderOrder(s.owner, rollout, source, live)
	if err == nil && next.restores() {
		err = s.withOriginals(objects, next.originals, next.order)
	}
	if err == nil {
		err = s.addDroppedPools(next, objects, live)
	}
	if err != nil {
		return nil, err
	}
	for _, each := range slices.Backward(daemonSetsIn(objects)) {
		key := client.ObjectKeyFromObject(each.DaemonSet)
		it := &item{ref: daemonSetRef(key), object: each.DaemonSet, live: live[key], isDaemon: true}
		setAnnotation(it.object, v1alpha1.TrustedGenerationAnnotation, trustedGeneration(annotationsOf(it.live), annotationsOf(live[s.daemonSet.key()]), rollout))
		if it.pods, err = s.podUsageOf(key, it.live); err != nil {
			return nil, err
		}
		if err := s.pinConfig(ctx, next, it, each); err != nil {
			return nil, err
		}
		next.daemonSets = append(next.daemonSets, it)
	}
	collectCopies(objects)
	return objects, nil
}

// restores reports whether the objects that were taken over are part of the order.
func (s *Shipment) restores() bool {
	return s.order.Rollback || s.order.Revision == v1alpha1.AdoptedRevision
}

// daemonSetKeys returns the names of all DaemonSets that an order may have. Revision may be nil.
func (s *Shipper) daemonSetKeys(revision *render.Revision, kept originals) []types.NamespacedName {
	keys := sets.New(s.daemonSet.key())
	for _, more := range cmp.Or(revision, &render.Revision{}).More {
		keys.Insert(types.NamespacedName{Namespace: more.Namespace, Name: more.Name})
	}
	for _, variant := range cmp.Or(cmp.Or(revision, &render.Revision{}).Pools, &v1alpha1.Pools{}).Variants {
		keys.Insert(types.NamespacedName{Namespace: revision.Namespace, Name: revision.Name + "-" + variant.Name})
	}
	for _, key := range s.DaemonSets() {
		if ds := s.cluster.DaemonSet(key); ds != nil && ds.Annotations[trial.PoolsAnnotation] != "" {
			keys.Insert(key)
		}
	}
	for _, original := range kept {
		if original.GroupVersionKind() == s.daemonSet.groupVersionKind() {
			keys.Insert(client.ObjectKeyFromObject(original))
		}
	}
	return keys.UnsortedList()
}

// daemonSetsIn returns each DaemonSet with its config, that of spec.daemonSet first.
func daemonSetsIn(objects *render.Objects) []*render.Objects {
	if objects.DaemonSet == nil {
		return objects.More
	}
	return append([]*render.Objects{objects}, objects.More...)
}

func annotationsOf(live *unstructured.Unstructured) map[string]string {
	if live == nil {
		return nil
	}
	return live.GetAnnotations()
}

// renderOrder returns an order's objects for a cluster that has these DaemonSets.
func renderOrder(owner types.NamespacedName, rollout *v1alpha1.ClusterRollout, source Source, live liveDaemonSets) (*render.Objects, error) {
	if source.Revision == nil {
		return &render.Objects{}, nil
	}
	order, selectors := &rollout.Spec, map[types.NamespacedName]*metav1.LabelSelector{}
	for key, ds := range live {
		selectors[key] = asDaemonSet(ds).Spec.Selector
	}
	objects, err := render.Render(source.Revision, render.Input{
		Owner: owner, Hash: order.Revision, Content: order.Content, Tailoring: order.Tailoring, Update: order.Update,
		LiveSelector: selectors[types.NamespacedName(order.Target)], MoreLiveSelectors: selectors, Secrets: source.Secrets,
	})
	if err != nil {
		return nil, rejected("%v", err)
	}
	dropCopyMarks(objects.Companions)
	for _, object := range objects.Companions {
		ownAccountAlias(object)
	}
	for _, each := range daemonSetsIn(objects) {
		ownAccountAlias(each.DaemonSet)
	}
	return objects, nil
}

// ownAccountAlias spells a pod's serviceAccountName in the deprecated field too, as the server will. Unless we own
// both, a revision without an account leaves the deprecated one, from which the server fills the other in again.
func ownAccountAlias(object *unstructured.Unstructured) {
	if !slices.Contains([]string{"apps", "batch"}, object.GroupVersionKind().Group) {
		return
	}
	for _, path := range [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		spec, _ := field.(map[string]any)
		name, _ := spec["serviceAccountName"].(string)
		alias, _ := spec["serviceAccount"].(string)
		if account := cmp.Or(name, alias); account != "" {
			spec["serviceAccountName"], spec["serviceAccount"] = account, account
		}
	}
}

// secretsWithoutContents returns the Secrets of an order that would be written empty.
func secretsWithoutContents(order *v1alpha1.ClusterRolloutSpec, source Source) map[id]reason {
	withheld := map[id]reason{}
	for _, at := range order.Tailoring.Secrets {
		if source.Secrets[at] == nil && int(at) < len(source.Revision.Secrets) {
			secret := source.Revision.Secrets[at]
			withheld[id{kind: "Secret", namespace: secret.Namespace, name: secret.Name}] = reasonNoContents
		}
	}
	return withheld
}

// pinConfig reads what decidePin needs, and edits the rendered objects as it says.
func (s *Shipper) pinConfig(ctx context.Context, next *Shipment, ds *item, objects *render.Objects) error {
	for _, config := range objects.Config {
		plain := configRef(ds.ref.Namespace, config.ConfigName)
		state := configState{
			contentApplied: hasContent(ds.live, next.order.Content),
			inTemplate:     ds.pods.inTemplate.Has(config.ConfigName),
			inUse:          ds.pods.inUse.Has(config.ConfigName),
			wanted:         config.Plain,
		}
		if state.needsLive() {
			live, err := s.server.get(ctx, plain)
			if err != nil {
				return err
			}
			state.live = live
		}
		d := decidePin(state)
		if d.pin {
			pinToCopy(objects, config)
		}
		if d.withholdPlain {
			next.withheld[plain.id()] = d.reason
		}
	}
	return nil
}
