package ship

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daemonfleet/daemonfleet/fleet/render"
	"github.com/daemonfleet/daemonfleet/reconcilers"
)

// podUsage is what a DaemonSet's pods need, as of the time that a shipment was prepared.
type podUsage struct {
	usageKey
	// inTemplate is the config that the DaemonSet's template reads, or the one that is on trial in its place.
	inTemplate sets.Set[render.ConfigName]
	// inUse adds the config of every older template that still has a pod.
	inUse sets.Set[render.ConfigName]
}

func (p podUsage) mayRead(config render.ConfigName) bool {
	return p.inUse.Has(config) || (p.otherPods && config.IsPinned())
}

// usageKey changes whenever the last pod of a template goes.
type usageKey struct {
	// generation is the DaemonSet's, as the watch shows it.
	generation int64
	templates  int
	// oldPods is also set until the cluster's controller has taken that generation up, and with it any orphans.
	oldPods bool
	// otherPods is set if a pod's template is not known, so that it may read any copy of config.
	otherPods bool
}

func (s *Shipper) usageOf(daemonSet types.NamespacedName) (usageKey, reconcilers.Usage) {
	usage, ds := s.cluster.Usage(daemonSet), s.cluster.DaemonSet(daemonSet)
	unobserved := ds != nil && ds.Status.ObservedGeneration < ds.Generation
	return usageKey{generation: usage.Generation, templates: len(usage.Templates), oldPods: usage.OldPods || unobserved, otherPods: usage.OtherPods}, usage
}

// podUsageOf takes the live DaemonSet, or nil, and adds what the watches know of its pods.
func (s *Shipper) podUsageOf(daemonSet types.NamespacedName, live *unstructured.Unstructured) (podUsage, error) {
	key, usage := s.usageOf(daemonSet)
	pods := podUsage{usageKey: key}
	if live != nil {
		encoded, err := live.MarshalJSON()
		if err != nil {
			return podUsage{}, err
		}
		pods.inTemplate = render.ConfigUsedBy(encoded)
	}
	if pods.inUse = pods.inTemplate.Clone(); markOf(live).Holds() {
		pods.inTemplate = render.ConfigUsedBy(markOf(live).Template)
		pods.inUse = pods.inUse.Union(pods.inTemplate)
	}
	for _, template := range usage.Templates {
		pods.inUse = pods.inUse.Union(render.ConfigUsedBy(template))
	}
	return pods, nil
}

// hasOldPods reports whether a workload has any, or will have once it is written.
func (it *item) hasOldPods() bool {
	switch {
	case it.live == nil, it.leftToSibling, !it.ref.runsPods(), it.ref.isJob():
		return false
	case it.changes("spec", "template"):
		return true
	case it.isDaemon:
		return it.pods.oldPods || it.pods.generation != it.live.GetGeneration()
	}
	return !isRolledOut(it.live)
}

// isRolledOut reports whether all pods of a Deployment, StatefulSet or DaemonSet are of its present template.
func isRolledOut(live *unstructured.Unstructured) bool {
	status := func(field string) int64 {
		value, _, _ := unstructured.NestedInt64(live.Object, "status", field)
		return value
	}
	allUpdated := status("updatedReplicas") >= status("replicas") && status("updatedNumberScheduled") >= status("currentNumberScheduled")
	return allUpdated && status("observedGeneration") >= live.GetGeneration()
}

// heldFor returns what an applied shipment has put off something for, given the objects that it could not prune yet.
func (s *Shipment) heldFor(unpruned []ref) (h held) {
	putOff := func(it *item) bool { return it.provisional || it.decision.action == actionWithhold }
	if len(unpruned) == 0 && !slices.ContainsFunc(s.companions, putOff) {
		return held{}
	}
	for _, it := range s.daemonSets {
		h.pods = append(h.pods, it.pods.usageKey)
	}
	for _, it := range s.companions {
		switch {
		case it.oldPods:
			h.objects = append(h.objects, it.ref)
		case it.wait.service.Name != "":
			h.objects = append(h.objects, serviceRef(it.wait.service))
		case it.wait.forRepair:
			h.objects = append(h.objects, it.ref)
		}
		h.forSiblings = h.forSiblings || (it.provisional && len(s.siblings) > 0 && !s.oldPods)
	}
	return h
}
