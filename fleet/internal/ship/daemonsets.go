package ship

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

const (
	// PodGenerationLabel is the generation of the template that a daemon pod was made from.
	PodGenerationLabel = "pod-template-generation"
	// cacheTime lets the caches of the cluster's own components take in a write of ours.
	cacheTime = time.Second
)

func daemonSetRef(key types.NamespacedName) ref {
	return ref{Group: appsv1.GroupName, Version: "v1", Kind: "DaemonSet", Resource: "daemonsets", Namespace: key.Namespace, Name: key.Name}
}

// asDaemonSet returns an empty one for nil, and for one that the server will refuse, and say why.
func asDaemonSet(object *unstructured.Unstructured) *appsv1.DaemonSet {
	var ds appsv1.DaemonSet
	if object == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &ds) != nil {
		return &appsv1.DaemonSet{}
	}
	return &ds
}

// NewSpecs returns, for each DaemonSet that the cluster has and the shipment changes, the specs under which a node keeps
// the daemon: its own, or those of all pools. The only one is nil for a DaemonSet that is dropped.
func (s *Shipment) NewSpecs() map[types.NamespacedName][]*appsv1.DaemonSetSpec {
	if hasContent(s.primary().live, s.order.Content) {
		return nil
	}
	specs := map[types.NamespacedName][]*appsv1.DaemonSetSpec{}
	for _, key := range s.ownDaemonSets {
		specs[key] = []*appsv1.DaemonSetSpec{nil}
	}
	var ofPools []*appsv1.DaemonSetSpec
	pools := slices.Clone(s.droppedPools)
	for _, it := range s.daemonSets {
		key, spec := it.ref.key(), &asDaemonSet(cmp.Or(it.plain, it.object)).Spec
		if delete(specs, key); it.live != nil {
			specs[key] = []*appsv1.DaemonSetSpec{spec}
		}
		if s.isPool(it) && !slices.Contains(s.droppedPools, key) {
			ofPools, pools = append(ofPools, spec), append(pools, key)
		}
	}
	for _, key := range pools {
		if specs[key] != nil {
			specs[key] = ofPools
		}
	}
	return specs
}

// DaemonSets returns the names of the watched DaemonSets that are marked as the owner's, sorted.
func (s *Shipper) DaemonSets() []types.NamespacedName {
	keys := slices.DeleteFunc(s.cluster.DaemonSets(), func(key types.NamespacedName) bool { return s.ownerOf(key) != s.owner.String() })
	slices.SortFunc(keys, func(a, b types.NamespacedName) int {
		return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
	})
	return keys
}

func (s *Shipper) ownerOf(daemonSet types.NamespacedName) string {
	if ds := s.cluster.DaemonSet(daemonSet); ds != nil {
		return ds.Annotations[v1alpha1.OwnerAnnotation]
	}
	return ""
}

// gatherOrphans gives a DaemonSet that is about to be created the pods and the history of the last of its name, if
// those were left behind. That is how a selector changes. It needs no memory, so a crash between the two loses no pod.
func (s *Shipper) gatherOrphans(ctx context.Context, it *item) error {
	ds := asDaemonSet(it.object)
	selector, err := metav1.LabelSelectorAsSelector(ds.Spec.Selector)
	if err != nil {
		return rejected("%s: %v", it.ref, err)
	}
	newest, relabelled := 0, false
	for _, kind := range []ref{{Version: "v1", Kind: "Pod", Resource: "pods"}, {Group: appsv1.GroupName, Version: "v1", Kind: "ControllerRevision", Resource: "controllerrevisions"}} {
		all, err := s.server.metadata.Resource(kind.resource()).Namespace(ds.Namespace).List(ctx, metav1.ListOptions{LabelSelector: appsv1.DefaultDaemonSetUniqueLabelKey})
		if err != nil {
			return failure(it.ref, err)
		}
		for _, orphan := range slices.DeleteFunc(all.Items, func(o metav1.PartialObjectMetadata) bool { return !isOrphanOf(ds.Name, &o) }) {
			generation, _ := strconv.Atoi(orphan.Labels[PodGenerationLabel])
			if newest = max(newest, generation); selector.Matches(labels.Set(orphan.Labels)) {
				continue
			}
			kind.Namespace, kind.Name, relabelled = orphan.Namespace, orphan.Name, true
			if err := s.relabel(ctx, kind, selector, ds.Spec.Template.Labels); err != nil {
				return err
			}
		}
	}
	if newest > 0 { // Generations would start again, and an old pod of the first would pass for a new one.
		setAnnotation(it.object, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(newest+1))
	}
	if relabelled { // A controller that does not see them match yet would make each node a second pod.
		time.Sleep(cacheTime)
	}
	return nil
}

// isOrphanOf knows a pod or ControllerRevision by the name that its DaemonSet has given it.
func isOrphanOf(daemonSet string, object metav1.Object) bool {
	named := object.GetGenerateName() == daemonSet+"-" || object.GetName() == daemonSet+"-"+object.GetLabels()[appsv1.DefaultDaemonSetUniqueLabelKey]
	return named && metav1.GetControllerOfNoCopy(object) == nil && object.GetLabels()[appsv1.StatefulSetPodNameLabel] == ""
}

// relabel makes an object match a selector as the template does.
func (s *Shipper) relabel(ctx context.Context, r ref, selector labels.Selector, template map[string]string) error {
	requirements, _ := selector.Requirements()
	change := map[string]*string{}
	for _, requirement := range requirements {
		change[requirement.Key()] = nil
		if value, has := template[requirement.Key()]; has {
			change[requirement.Key()] = &value
		}
	}
	return client.IgnoreNotFound(s.patchMetadata(ctx, r, metadataPatch{Labels: change}, nil))
}
