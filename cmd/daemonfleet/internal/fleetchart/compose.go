package fleetchart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// steeringAnnotation holds, on the FleetDaemonSet, the steering that its FleetChart last had.
const steeringAnnotation = "daemonfleet.io/chart-steering"

// steering is what both a FleetChart and the commands may set. Each part is written only when the FleetChart changes it.
type steering struct {
	v1alpha1.FleetDaemonSetMetadata `json:",inline"`
	Paused                          bool `json:"paused,omitempty"`
}

// checkOwnable refuses a FleetDaemonSet that someone else has made, unless they have handed it over. Live is empty if there is none.
func checkOwnable(fleetChart *v1alpha1.FleetChart, live *v1alpha1.FleetDaemonSet) error {
	owner := metav1.GetControllerOfNoCopy(live)
	switch {
	case owner != nil && (owner.Kind != "FleetChart" || owner.Name != fleetChart.Name):
		return failure{v1alpha1.NotOursReason, fmt.Errorf("FleetDaemonSet %s belongs to %s %s: give the FleetChart another name", live.Name, owner.Kind, owner.Name)}
	case live.UID != "" && owner == nil && live.Labels[v1alpha1.ChartLabel] != fleetChart.Name:
		return failure{v1alpha1.NotOursReason, fmt.Errorf("FleetDaemonSet %s exists already, and is left alone: hand it over with `kubectl label fleetdaemonset %[1]s -n %s %s=%[1]s`, or give the FleetChart another name",
			live.Name, live.Namespace, v1alpha1.ChartLabel)}
	}
	return nil
}

// compose returns the FleetDaemonSet as a FleetChart wants it, from the live one or an empty one.
func compose(fleetChart *v1alpha1.FleetChart, rendering *Rendering, live *v1alpha1.FleetDaemonSet) *v1alpha1.FleetDaemonSet {
	settings, set := fleetChart.Spec.Template.Spec.DeepCopy(), live.DeepCopy()
	set.Namespace, set.Name, set.Spec = fleetChart.Namespace, fleetChart.Name, *rendering.Spec.DeepCopy()
	spec := &set.Spec
	spec.Scope, spec.Release, spec.Rollout = settings.Scope, cmp.Or(settings.Release, rendering.Version), settings.Rollout
	spec.Pools, spec.Placement, spec.Adopt, spec.DeletionPolicy = settings.Pools, settings.Placement, settings.Adopt, settings.DeletionPolicy
	spec.Resources, spec.SecretRefs = append(spec.Resources, settings.Resources...), append(spec.SecretRefs, settings.SecretRefs...)
	spec.Overrides, spec.Update = append(spec.Overrides, settings.Overrides...), updateOf(spec.Update, settings.Update)
	if live.UID != "" && live.Spec.DaemonSet.Metadata.Name == "" && spec.DaemonSet.Metadata.Name == set.Name {
		spec.DaemonSet.Metadata.Name = "" // One that was handed over may have left it out, and cannot gain it.
	}

	var last steering
	_ = json.Unmarshal([]byte(live.Annotations[steeringAnnotation]), &last) // Without one, all is new.
	now := steering{fleetChart.Spec.Template.Metadata, settings.Rollout.Paused}
	if now.Paused == last.Paused {
		spec.Rollout.Paused = live.Spec.Rollout.Paused
	}
	set.Labels, set.Annotations = withChanges(set.Labels, last.Labels, now.Labels), withChanges(set.Annotations, last.Annotations, now.Annotations)
	encoded, _ := json.Marshal(now) // This type always encodes.
	set.Labels[v1alpha1.ChartLabel], set.Annotations[steeringAnnotation] = fleetChart.Name, string(encoded)
	set.OwnerReferences = append(slices.DeleteFunc(set.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == "FleetChart" }), ownerRef(fleetChart))
	return set
}

func ownerRef(fleetChart *v1alpha1.FleetChart) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "FleetChart", Name: fleetChart.Name, UID: fleetChart.UID, Controller: new(true)}
}

func updateOf(ofChart v1alpha1.Update, given v1alpha1.UpdateOverride) v1alpha1.Update {
	update := v1alpha1.Update{Strategy: cmp.Or(given.Strategy, ofChart.Strategy), MaxUnavailable: cmp.Or(given.MaxUnavailable, ofChart.MaxUnavailable), MaxSurge: given.MaxSurge}
	if update.Strategy == v1alpha1.RollingUpdateStrategy && given.MaxUnavailable == nil {
		update.MaxSurge = cmp.Or(given.MaxSurge, ofChart.MaxSurge)
	}
	return update
}

// withChanges makes in live the changes that lead from before to after.
func withChanges(live, before, after map[string]string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, live)
	for key, value := range before {
		if _, stays := after[key]; !stays && live[key] == value {
			delete(changed, key)
		}
	}
	for key, value := range after {
		if was, had := before[key]; !had || was != value {
			changed[key] = value
		}
	}
	return changed
}
