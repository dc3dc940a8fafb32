package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/reconcilers/nodedaemon"
)

var daemonSetKind = appsv1.SchemeGroupVersion.WithKind("DaemonSet")

// manifest returns the DaemonSet with only the fields that we set, and its template as written.
func (r *DaemonSet) manifest() (json.RawMessage, error) {
	type spec struct {
		Selector *metav1.LabelSelector `json:"selector,omitempty"`
		// MinReadySeconds is sent even if zero, so that it is ours and an edit is undone.
		MinReadySeconds int32           `json:"minReadySeconds"`
		Template        json.RawMessage `json:"template"`
	}
	return json.Marshal(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            spec              `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: daemonSetKind.Kind},
		metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Labels: r.Labels, Annotations: r.Annotations},
		spec{r.Selector, r.MinReadySeconds, r.Template},
	})
}

// finishDaemonSet adds what no patch may change.
func finishDaemonSet(ds *unstructured.Unstructured, written *DaemonSet, liveSelector *metav1.LabelSelector, in Input) error {
	if ds.GroupVersionKind() != daemonSetKind || ds.GetNamespace() != written.Namespace || ds.GetName() != written.Name {
		return errors.New("a patch must not change the DaemonSet's kind, namespace or name")
	}
	return errors.Join(Mark(ds, in), defaultSelector(ds, liveSelector))
}

// Mark makes a DaemonSet the owner's: it gives it the marks, the claims and the update strategy of an input.
func Mark(ds *unstructured.Unstructured, in Input) error {
	annotations := map[string]string{}
	maps.Copy(annotations, ds.GetAnnotations())
	// OpenYurt's annotations would set a second updater to work on our pods.
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "apps.openyurt.io/") })
	annotations[v1alpha1.OwnerAnnotation] = in.Owner.String()
	annotations[v1alpha1.RevisionAnnotation], annotations[v1alpha1.ContentAnnotation] = in.Hash, in.Content
	if claims := in.Tailoring.Claims; claims != nil {
		annotations[v1alpha1.ClaimsAnnotation] = strings.Join(slices.Sorted(maps.Keys(claims.Generations)), ",")
		if err := applyClaims(ds, claims); err != nil {
			return fmt.Errorf("merging the claims into the template: %w", err)
		}
	}
	ds.SetLabels(labels.Merge(ds.GetLabels(), labels.Set{v1alpha1.DaemonSetLabel: in.Owner.Name}))
	ds.SetAnnotations(annotations)
	return set(ds, Strategy(in.Update), "spec", "updateStrategy")
}

func set[T any](object *unstructured.Unstructured, value T, path ...string) error {
	tree, err := recode[any](value)
	if err != nil || tree == nil {
		return err
	}
	return unstructured.SetNestedField(object.Object, tree, path...)
}

// applyClaims writes back only the two fields that it changes, so that all others stay as written.
func applyClaims(ds *unstructured.Unstructured, claims *v1alpha1.MergedClaims) error {
	written, _, _ := unstructured.NestedFieldNoCopy(ds.Object, "spec", "template", "spec")
	spec, err := recode[corev1.PodSpec](written)
	if err != nil {
		return err
	}
	nodedaemon.Place(&spec, claims.Tolerations, claims.NodeSelector)
	if claims.NodeSelector != nil && spec.Affinity != nil {
		err = set(ds, spec.Affinity.NodeAffinity, "spec", "template", "spec", "affinity", "nodeAffinity")
	}
	return errors.Join(err, set(ds, spec.Tolerations, "spec", "template", "spec", "tolerations"))
}

// Strategy returns OnDelete for all but RollingUpdate: under Auto and OTA, we do the deleting.
func Strategy(update v1alpha1.Update) appsv1.DaemonSetUpdateStrategy {
	if update.Strategy != v1alpha1.RollingUpdateStrategy {
		return appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	}
	none := new(intstr.FromInt32(0))
	rolling := &appsv1.RollingUpdateDaemonSet{MaxUnavailable: update.MaxUnavailable, MaxSurge: none}
	if update.MaxSurge != nil {
		rolling.MaxUnavailable, rolling.MaxSurge = none, update.MaxSurge
	}
	return appsv1.DaemonSetUpdateStrategy{Type: appsv1.RollingUpdateDaemonSetStrategyType, RollingUpdate: rolling}
}

// defaultSelector prefers the live selector to the template's labels, for as long as they match it:
// to change a selector, the DaemonSet must be made anew.
func defaultSelector(ds *unstructured.Unstructured, live *metav1.LabelSelector) error {
	if _, given, _ := unstructured.NestedFieldNoCopy(ds.Object, "spec", "selector"); given {
		return nil
	}
	podLabels, _, err := unstructured.NestedStringMap(ds.Object, "spec", "template", "metadata", "labels")
	if err != nil {
		return fmt.Errorf("the template.metadata.labels of DaemonSet %s must map text to text (quote numbers and booleans): %w", ds.GetName(), err)
	}
	if selector, err := metav1.LabelSelectorAsSelector(live); err == nil && selector.Matches(labels.Set(podLabels)) {
		return set(ds, live, "spec", "selector")
	}
	if len(podLabels) == 0 {
		return fmt.Errorf("the template.metadata.labels of DaemonSet %s must have a label, by which it finds its pods", ds.GetName())
	}
	return set(ds, metav1.LabelSelector{MatchLabels: podLabels}, "spec", "selector")
}
