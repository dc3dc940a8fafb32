// Package daemonpods answers, in pure functions, the questions that every
// reconciler asks: may this node run the daemon, is this pod current, is it
// available, and what is wrong with it.
package daemonpods

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Fit is how well a node suits a daemon, worst first.
type Fit uint8

const (
	// Excluded nodes must lose their pod.
	Excluded Fit = iota
	// KeepOnly nodes may keep their pod, but would not get another.
	KeepOnly
	// AfterOutage nodes are KeepOnly for no other reason than that they are not Ready.
	AfterOutage
	// Eligible nodes should have a pod.
	Eligible
)

// Placement is the part of a pod template that picks nodes, parsed once.
type Placement struct {
	nodeName    string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

// PlacementOf returns the placement of a daemon with this pod spec.
func PlacementOf(spec *corev1.PodSpec) Placement {
	return Placement{
		nodeName:    spec.NodeName,
		affinity:    nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}),
		tolerations: Tolerations(spec),
	}
}

// Selects reports whether a node's name and labels suit the daemon, whatever its taints.
func (p Placement) Selects(node *corev1.Node) bool {
	matches, _ := p.affinity.Match(node) // A term that cannot be parsed matches no node, which is all that the error says.
	return matches && (p.nodeName == "" || p.nodeName == node.Name)
}

// Fit judges a node by its name, labels and taints alone, as Kubernetes does.
func (p Placement) Fit(node *corev1.Node) Fit {
	if !p.Selects(node) {
		return Excluded
	}
	return p.fitByTaints(node)
}

func (p Placement) fitByTaints(node *corev1.Node) Fit {
	fit := Eligible
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		switch {
		case taint.Effect == corev1.TaintEffectPreferNoSchedule || Tolerates(p.tolerations, taint):
		case taint.Effect == corev1.TaintEffectNoExecute:
			return Excluded
		case IsOutageTaint(taint.Key):
			fit = min(fit, AfterOutage)
		default:
			fit = KeepOnly
		}
	}
	return fit
}

// Tolerates reports whether any of the tolerations matches the taint.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	// A server stores the comparison operators only where they are switched on.
	const comparisonOperators = true
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerations, taint, comparisonOperators)
}

// IsOutageTaint reports whether a taint with this key says that a node is not Ready.
func IsOutageTaint(key string) bool {
	return key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable
}

// Tolerations returns the spec's tolerations with those that every daemon pod gets.
func Tolerations(spec *corev1.PodSpec) []corev1.Toleration {
	all := slices.Clone(spec.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			unlimited := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			present := false
			for i := range all {
				if all[i].MatchToleration(&unlimited) {
					all[i], present = unlimited, true
				}
			}
			if !present {
				all = append(all, unlimited)
			}
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}
